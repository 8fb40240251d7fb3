"""The mentions of some documents with their candidates: what every signal scores."""

import warnings
from collections.abc import Hashable
from functools import cached_property

import numpy as np

from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit
from kgemb.entity_store.words import Words
from kgemb.errors import KgembWarning
from kgemb.features.bags import Bag, distinct
from kgemb.features.cooccurrence import nearby, rank_in_group
from kgemb.features.sentences import MentionPatterns
from kgemb.features.spans import Spans
from kgemb.features.tokens import tokenize
from kgemb.linker import candidates, coreference
from kgemb.linker.beliefs import Beliefs
from kgemb.linker.detect import context_mentions
from kgemb.linker.naming import like_names
from kgemb.linker.products import dots
from kgemb.linker.setting.anaphors import NO_ANAPHOR, Anaphors
from kgemb.linker.setting.nicknames import nicknamed
from kgemb.linker.setting.referents import Spelling
from kgemb.linker.setting.surroundings import Setting, offered
from kgemb.linker.text import Text

# A cluster's context comes from this many of its mentions, and this many content words on each side.
_MENTIONS, _WINDOW = 8, 12


class CandidateBatch:
    """Mentions are in reading order. Those that were not asked for stand around them as context.

    A bag has one row for each cluster, or for each section.
    """

    def __init__(
        self,
        text: Text,
        asked: Spans,
        choices: list[list[str] | None],
        allowed: np.ndarray | None,
        setting: Setting,
    ) -> None:
        """`choices` holds, for each asked span, the only ids that it may take, or None."""
        self.text, self.store, self.setting, self.allowed = text, text.store, setting, allowed
        spans = asked.followed_by(context_mentions(text, asked))
        order = np.lexsort((spans.end, spans.start, spans.document))
        self.spans = spans.where(order)
        self.section = text.section_of(self.spans.document, self.spans.first)
        self.asked_mentions = np.argsort(order)[: asked.size]
        constraints = [None if ids is None else frozenset(ids) for ids in choices] + [None] * (
            spans.size - asked.size
        )
        constraints = [constraints[index] for index in order.tolist()]
        surface = self.mention_surface = tokenize(self.spans.texts(text.documents))
        self.anaphors = Anaphors.of(surface, text.wording)
        points = self.anaphors.kind != NO_ANAPHOR
        # Where a text has a setting, what an anaphor points at is weighed later, and not ruled on here.
        apart: list[Hashable] = [*constraints]
        for mention in np.flatnonzero(points & setting.placed[self.spans.document]).tolist():
            apart[mention] = mention
        self.clusters = coreference.resolve(text, self.spans, surface, apart)
        self.size = len(self.clusters.head)
        self.asked = np.zeros(self.size, bool)
        self.asked[self.clusters.of_mention[self.asked_mentions]] = True
        self.surface = surface.selected(self.clusters.head)
        self.surface_words = Words.of(self.store, self.surface)
        given = _given_rows(self.store, [constraints[head] for head in self.clusters.head.tolist()])
        self.chosen_from = given.copy()
        for cluster in np.flatnonzero(self.clusters.kind >= coreference.HE):
            given.setdefault(int(cluster), np.empty(0, np.int64))  # With no antecedent it names nothing.
        self.cluster_section = self.section[self.clusters.head]
        self.cluster_document = self.spans.document[self.clusters.head]
        self.is_anaphor = points[self.clusters.head]
        meant = self.nicknames = nicknamed(self)
        if meant is not None:
            given = {
                c: meant.indices[meant.indptr[c] : meant.indptr[c + 1]] for c in meant.row.tolist()
            } | given
        self.rank_in_cluster = rank_in_group(self.clusters.of_mention)
        # Set as ranking goes on: what it believes so far, and the patterns of the parsed mentions.
        self.beliefs: Beliefs | None = None
        self.patterns: MentionPatterns | None = None
        # For each asked span: its class by a tagger, and whether it is reported only if it is linked.
        self.types: list[str | None] = []
        self.tentative = np.zeros(asked.size, bool)
        self.handed_down = False  # Whether replies will read what its names turn out to be.
        # Pairs that the setting put forward, and those among them whose name is cut short.
        self.offered = self.abbreviated = np.empty(0, np.int64)
        offer = self._offer if setting.placed.any() else None
        antecedent = self.clusters.antecedent
        self.narrow(
            candidates.gather(self.store, self.surface, self.asked, antecedent, given, allowed, offer)
        )

    def _offer(self, named: np.ndarray) -> np.ndarray:
        self.offered, self.abbreviated = offered(self, named)
        return self.offered

    def permits(self, pairs: np.ndarray) -> np.ndarray:
        """Which pairs, as `(cluster << 32) + entity`, the linker's type and the given candidates allow."""
        chosen = np.concatenate([pairs[:0], *((c << 32) + rows for c, rows in self.chosen_from.items())])
        free = ~np.isin(pairs >> 32, [*self.chosen_from]) | np.isin(pairs, chosen)
        return free if self.allowed is None else free & self.allowed[pairs & 0xFFFFFFFF]

    @cached_property
    def spelling(self) -> Spelling:
        """Of each mention."""
        return Spelling.of(self.store, self.mention_surface)

    @cached_property
    def named(self) -> np.ndarray:
        """Whether each mention is written like a name."""
        return like_names(self.mention_surface)

    def narrow(self, pairs: candidates.Candidates) -> None:
        """Have the signals score just these pairs. Context is gathered only for clusters that have one."""
        self.pairs = pairs
        self.entities, self.slot = distinct(pairs.entity)
        self.pair_section = self.cluster_section[pairs.cluster]
        self.speaks = (self.rank_in_cluster < _MENTIONS) & (pairs.sizes > 0)[self.clusters.of_mention]
        self._vectors: dict[str, np.ndarray] = {}

    @cached_property
    def near_words(self) -> Bag:
        return self.words_around()

    def words_around(self, width: int = _WINDOW) -> Bag:
        spans, offsets = self.spans.where(self.speaks), self.text.tokens.offsets
        low, high = offsets[spans.document], offsets[spans.document + 1]
        mention, word, distance = nearby(self.text.words.word, low, spans.first, spans.stop, high, width)
        return self.text.word_bag(
            self.clusters.of_mention[self.speaks][mention], word, self.size, 8 / (7 + distance)
        )

    @cached_property
    def section_words(self) -> Bag:
        return self.text.word_bag(self.text.token_sections, self.text.words.word, self.text.sections)

    @cached_property
    def near_vectors(self) -> np.ndarray:
        return self.text.embed_words(self.near_words)

    @cached_property
    def section_vectors(self) -> np.ndarray:
        return self.text.embed_words(self.section_words)

    def vectors(self, space: str) -> np.ndarray:
        """Unit vectors of the distinct candidates, which `slot` points into."""
        if space not in self._vectors:
            self._vectors[space] = unit(self.store.space(space).take(self.entities))
        return self._vectors[space]

    def cosines(self, space: str, queries: np.ndarray, query: np.ndarray) -> np.ndarray:
        """Of each pair's entity and its row `query` of `queries`."""
        return dots(self.vectors(space), self.slot, unit(queries), query)


def _given_rows(store: EntityStore, constraints: list[frozenset[str] | None]) -> dict[int, np.ndarray]:
    ids = sorted({entity for constraint in constraints if constraint for entity in constraint})
    rows = dict(zip(ids, store.entities.rows(ids).tolist(), strict=True))
    if unknown := [entity for entity, row in rows.items() if row < 0]:
        message = f'{len(unknown)} given candidates, such as "{unknown[0]}", are not in the store.'
        warnings.warn(message, KgembWarning, stacklevel=2)
    return {
        cluster: np.array([rows[entity] for entity in constraint if rows[entity] >= 0], np.int64)
        for cluster, constraint in enumerate(constraints)
        if constraint is not None
    }
