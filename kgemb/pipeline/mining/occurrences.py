"""Where the store's names stand in unlabelled text, and which of them leave no doubt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgemb.corpus import Document
from kgemb.entity_store.counts import MAX_COLUMNS
from kgemb.entity_store.names import KINDS
from kgemb.entity_store.store import EntityStore
from kgemb.features.cooccurrence import nearby, rank_in_group, tally
from kgemb.features.spans import Spans
from kgemb.features.tokens import SENTENCE, SPACE, span_keys
from kgemb.linker.detect import NAME_THRESHOLD, PHRASE_THRESHOLD, known_names
from kgemb.linker.naming import strength
from kgemb.linker.text import Text
from kgemb.pipeline.mining.gibbs import Passages

KIND_STRENGTH = strength(np.eye(KINDS))
# A name is unambiguous when one entity has this share of its uses.
_SOLE_SHARE = 0.95
# A one-word name that is written small this often may be the everyday word instead.
_EVERYDAY = 0.3
# A passage holds the words around this many uses of a name.
_USES = 2


class Occurrences(NamedTuple):
    """The first use of each name in each document. A name means one thing throughout a document."""

    document: np.ndarray
    start: np.ndarray
    end: np.ndarray
    name: np.ndarray  # Its row of the names.
    entity: np.ndarray  # -1 while in doubt.

    def where(self, chosen: np.ndarray) -> "Occurrences":
        return Occurrences(*(field[chosen] for field in self))


def senses(store: EntityStore, names: np.ndarray, of_kind: np.ndarray = KIND_STRENGTH) -> sparse.csr_array:
    """(names, entities): how strongly the store ties each name to each entity."""
    cells = store.counts("names").take(names).tocoo()
    entity, kind = np.divmod(cells.col, KINDS)
    return tally(cells.row, entity, (len(names), MAX_COLUMNS), cells.data * of_kind[kind])


def find_occurrences(
    store: EntityStore, documents: Sequence[Document], window: int
) -> tuple[Occurrences, Passages]:
    """The occurrences in reading order, and for each a passage: the words around its first few uses."""
    text = Text(store, documents)
    uses = _whole_names(text)
    name, form = (store.lexicon("names").find(k) for k in span_keys(text.tokens, uses.first, uses.stop))
    name = np.where(form >= 0, form, name)
    _, first, occurrence = np.unique((uses.document << 32) + name, return_index=True, return_inverse=True)
    # Numbered in reading order.
    first, occurrence = np.sort(first), np.argsort(np.argsort(first))[occurrence]
    spans, name = uses.where(first), name[first]
    everyday = (spans.stop - spans.first == 1) & (text.words.lower_share[spans.first] > _EVERYDAY)
    entity = _evident(senses(store, name), spans.document, everyday)
    early = rank_in_group(occurrence) < _USES
    found = Occurrences(spans.document, spans.start, spans.end, name, entity)
    return found, _passages(text, uses.where(early), occurrence[early], spans.size, window)


def _passages(text: Text, uses: Spans, occurrence: np.ndarray, size: int, window: int) -> Passages:
    low, high = text.tokens.offsets[uses.document], text.tokens.offsets[uses.document + 1]
    use, word, _ = nearby(text.words.word, low, uses.first, uses.stop, high, window)
    # A word counts once, since the model takes each as a separate piece of evidence.
    bags = tally(occurrence[use], word, (size, MAX_COLUMNS))
    return Passages(bags.indptr.astype(np.int64), bags.indices)


def _whole_names(text: Text) -> Spans:
    """Known names, but not "York" in "York Road", nor in a document about Susannah York."""
    tokens, capital = text.tokens, text.capital
    spans = known_names(text, np.zeros(len(capital), bool), NAME_THRESHOLD, PHRASE_THRESHOLD)
    opener = (tokens.gap == SENTENCE) & (text.words.lower_share > 0.5)
    continues = np.append(capital & np.roll(capital & ~opener, 1) & (tokens.gap <= SPACE), False)
    in_document = tokens.key + tokens.owners().astype(np.uint64)
    surnames = in_document[continues[:-1] & ~continues[1:] & (np.roll(text.words.lower_share, 1) < 0.1)]
    shortened = (spans.stop - spans.first == 1) & np.isin(in_document[spans.first], surnames)
    return spans.where(~(continues[spans.first] | continues[spans.stop] | shortened))


def _evident(meanings: sparse.csr_array, document: np.ndarray, everyday: np.ndarray) -> np.ndarray:
    """The entity of each name that has only one, or only one that its document names in full; else -1."""
    cells, entity = meanings.tocoo(), np.full(len(document), -1)
    sole = (cells.data >= _SOLE_SHARE * meanings.sum(axis=1)[cells.row]) & ~everyday[cells.row]
    entity[cells.row[sole]] = cells.col[sole]
    in_document = (document[cells.row] << 32) + cells.col
    named = np.isin(in_document, in_document[sole]) & (entity[cells.row] < 0)
    # "Portland, Oregon" settles "Portland". A rare meaning of a name is not settled so easily.
    named &= np.bincount(cells.row[named], minlength=len(document))[cells.row] == 1
    strongest = np.zeros(len(document), np.float32)
    np.maximum.at(strongest, cells.row, cells.data)
    named &= cells.data >= 0.5 * strongest[cells.row]
    entity[cells.row[named]] = cells.col[named]
    return entity
