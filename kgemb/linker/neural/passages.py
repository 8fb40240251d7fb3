"""The text that the context network reads, as word numbers. Any gap is -1."""

import numpy as np

from kgemb.entity_store.entities import Strings
from kgemb.entity_store.words import Words
from kgemb.features.bags import distinct
from kgemb.features.cooccurrence import nearby, rank_in_group
from kgemb.features.tokens import CASELESS, SENTENCE, Tokens, tokenize
from kgemb.linker.naming import titles_of
from kgemb.linker.neural.clues import clues
from kgemb.linker.neural.shortlist import Cases, Shortlist, padded

# Both a chain and a paragraph open with this many words of a name.
NAME = 4
_CHAIN, _PARAGRAPH, _SIDE = 20, 16, 6
_CHAIN_MENTIONS, _PARAGRAPH_CHARS = 3, 300
# Function words have no vector, but the fine context turns on them: common words are also hashed.
COMMON_WORDS, _COMMON_SHARE = 4093, 1e-4
SHAPES = 2 * (CASELESS + 1) * (SENTENCE + 1)


def context_cases(shortlist: Shortlist) -> Cases:
    batch, spans = shortlist.batch, shortlist.spans
    name = _opening(batch.surface, batch.surface_words.word, NAME)[shortlist.clusters]
    tokens, offsets = _described(shortlist), batch.text.tokens.offsets
    low, high = offsets[spans.document], offsets[spans.document + 1]
    # Each side is read towards the mention, and ends on its nearest word.
    steps = np.arange(_SIDE - 1, -1, -1)
    left, right = (
        tokens[np.where((at >= low[:, None]) & (at < high[:, None]), at, -1)]
        for at in (spans.first[:, None] - steps, spans.stop[:, None] - 1 + steps)
    )
    of_case = {"chain": np.hstack([name, _chain(shortlist)]), "left": left, "right": right}
    return shortlist.cases(clues(shortlist), of_case, {"paragraph": _paragraphs(shortlist)})


def _opening(tokens: Tokens, word: np.ndarray, width: int) -> np.ndarray:
    """The first content words of each string."""
    bounds = np.flatnonzero(word >= 0).searchsorted(tokens.offsets)
    return padded(word[word >= 0].astype(np.int32), bounds[:-1], bounds[1:], width)


def _chain(shortlist: Shortlist) -> np.ndarray:
    """The content words nearest to the mentions of each coreference chain, in reading order."""
    batch, text = shortlist.batch, shortlist.batch.text
    cluster = batch.clusters.of_mention
    speaks = (shortlist.pairs.sizes > 0)[cluster] & (batch.rank_in_cluster < _CHAIN_MENTIONS)
    speaks[shortlist.mention] = True
    spans, offsets = batch.spans.where(speaks), text.tokens.offsets
    content = np.where(text.words.word >= 0, np.arange(len(text.words.word)), -1)
    mention, token, distance = nearby(
        content, offsets[spans.document], spans.first, spans.stop, offsets[spans.document + 1], _CHAIN // 2
    )
    cells = ((shortlist.clusters.searchsorted(cluster[speaks])[mention] << 32) + token)[
        distance.argsort(stable=True)
    ]
    cells = cells[np.sort(np.unique(cells, return_index=True)[1])]
    cells = np.sort(cells[rank_in_group(cells >> 32) < _CHAIN])
    bounds = (cells >> 32).searchsorted(np.arange(shortlist.size + 1))
    return padded(text.words.word[cells & 0xFFFFFFFF].astype(np.int32), bounds[:-1], bounds[1:], _CHAIN)


def _described(shortlist: Shortlist) -> np.ndarray:
    """(tokens + 1, 3): each token's word, hash and shape, and then a gap."""
    text = shortlist.batch.text
    tokens, common = text.tokens, (text.words.share > _COMMON_SHARE) & (text.store is shortlist.home)
    columns = np.full((len(tokens.key) + 1, 3), -1, np.int32)
    columns[:-1, 0] = text.words.word
    columns[:-1, 1][common] = tokens.key[common] % COMMON_WORDS
    columns[:-1, 2] = 2 * (tokens.gap * (CASELESS + 1) + tokens.case) + tokens.numeric
    return columns


def _paragraphs(shortlist: Shortlist) -> np.ndarray:
    """Each candidate's title, and the start of its description."""
    home, (entities, slot) = shortlist.home, distinct(shortlist.pairs.entity)
    descriptions = tokenize(
        [d[:_PARAGRAPH_CHARS] for d in Strings(home.entities.table["description"]).take(entities)]
    )
    texts = (titles_of(home, entities), NAME), (descriptions, _PARAGRAPH)
    return np.hstack([_opening(tokens, Words.of(home, tokens).word, width) for tokens, width in texts])[slot]
