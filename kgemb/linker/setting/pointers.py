"""Find in raw text what only its setting makes a mention: "she", "Bingbing", "the director"."""

from unicodedata import normalize

import numpy as np

from kgemb.entity_store.names import covered, longest_first
from kgemb.entity_store.words import HINT_KINDS, OPENS_NAME
from kgemb.features.spans import Spans, among, at_token, count_in
from kgemb.features.tokens import JOINED, SENTENCE, SPACE, UPPER, span_keys, word_keys
from kgemb.features.wording import PRONOUN_LISTS
from kgemb.linker.setting.anaphors import NO_ANAPHOR
from kgemb.linker.setting.surroundings import Setting
from kgemb.linker.text import Text

_GENDERED = "masculine", "feminine"
# 他 is no "he" in 其他.
(_OTHER,) = word_keys("其")


def find_pointers(text: Text, setting: Setting, wanted: np.ndarray, found: Spans) -> Spans:
    """More mentions for the `wanted` documents, outside those `found`. "It" too often means nothing."""
    tokens, wording, owner = text.tokens, text.wording, text.tokens.owners()
    documents = np.flatnonzero(wanted)
    which, row = setting.rows_of(documents)
    rows, document = setting.referents.where(row), documents[which].astype(np.uint64)
    named = (rows.anaphor == NO_ANAPHOR) & (rows.named | (not wording.spaced))
    # A key plus its document's number stands for that word in that document.
    in_name = np.isin(tokens.key + owner.astype(np.uint64), (rows.words + document[:, None])[named])
    if wording.spaced:
        in_name &= np.where(text.capital & (tokens.gap != SENTENCE), True, text.words.lower_share < 0.3)
    joined = np.append(in_name & np.roll(in_name, 1) & (tokens.gap <= SPACE), False)
    first, stop = np.flatnonzero(in_name & ~joined[:-1]), np.flatnonzero(in_name & ~joined[1:]) + 1
    long_enough = tokens.letter_offsets[stop] - tokens.letter_offsets[first] > 1
    hints = text.store.counts("hints").cells(rows.entity)
    kinds = ((documents[which][hints.row] << 32) + hints.indices // HINT_KINDS)[
        hints.indices % HINT_KINDS != OPENS_NAME
    ]
    nominals = _nominals(text, np.isin((owner.astype(np.int64) << 32) + text.words.word, kinds))
    names = first[long_enough], stop[long_enough]
    first, stop = map(np.concatenate, zip(names, _pronouns(text), nominals, strict=True))
    kept = longest_first(first, stop, covered(found.first, found.stop, len(owner)) | ~wanted[owner])
    return Spans.over(tokens, first[kept], stop[kept])


def _pronouns(text: Text) -> tuple[np.ndarray, np.ndarray]:
    """Each "he" and "she", as its list spells it: keys fold accents away, but "el" is not "él"."""
    tokens, wording = text.tokens, text.wording
    first = np.flatnonzero(np.isin(tokens.key, wording.keys(*_GENDERED)) & (tokens.case != UPPER))
    stop = first + 1
    if not wording.spaced:  # The next character may make another pronoun of it, as in 他们 and 彼女.
        joined = np.append(tokens.gap == JOINED, False)
        first = first[~joined[first] | (at_token(tokens.key, first - 1) != _OTHER)]
        stop = first + 1 + joined[first + 1]
        stop = np.where(
            among(span_keys(tokens, first, stop)[0], wording.keys(*PRONOUN_LISTS)), stop, first + 1
        )
    words, written = wording.words(*_GENDERED), Spans.over(tokens, first, stop).texts(text.documents)
    listed = np.array([normalize("NFKC", word).lower() in words for word in written], bool)
    return first[listed], stop[listed]


def _nominals(text: Text, is_kind: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A definite word followed by a word for the kind of some referent."""
    tokens, wording = text.tokens, text.wording
    nouns = np.flatnonzero(is_kind & (text.words.word >= 0) & ~text.capital & (tokens.gap <= SPACE))
    sizes = np.arange(1, 2 if wording.spaced else max(map(len, wording.words("definite")), default=0) + 1)
    first, noun = (nouns[:, None] - sizes).ravel().clip(0), nouns.repeat(len(sizes))
    definite = np.isin(span_keys(tokens, first, noun)[0], wording.keys("definite"))
    definite &= count_in(tokens.gap == SENTENCE, first + 1, noun + 1) == 0
    # Where words are not spaced, only a word's first character has its number, and most have two.
    longer = np.append((text.words.word < 0) & (tokens.gap < SPACE), False)[noun + 1] & (not wording.spaced)
    return first[definite], (noun + 1 + longer)[definite]
