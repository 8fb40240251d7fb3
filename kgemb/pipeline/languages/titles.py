"""Another language's names for the store's entities: titles, and the anchors of a corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kgemb.corpus import normalise_title
from kgemb.corpus.bilingual import Title
from kgemb.corpus.problems import warn
from kgemb.entity_store import names, spellings
from kgemb.entity_store.counts import values_at
from kgemb.entity_store.languages import layer
from kgemb.entity_store.names import ALIAS, BARE, KINDS, LINK, TITLE, NameUses, added
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import WordCounts, with_words
from kgemb.errors import KgembError
from kgemb.features.tokens import Tokens, span_keys, tokenize
from kgemb.pipeline.counting import Labels, with_occurrences
from kgemb.pipeline.shards import Corpus, Shard
from kgemb.pipeline.workspace import Workspace

# A title counts as this share of its entity's links, at least.
_LEAST_INHERITED = 0.3
# A small corpus would go unheard beside the home language's counts.
_MOST_AMPLIFIED = 4


class Anchors(NamedTuple):
    """The links of a corpus. Those whose target the store lacks have the entity -1."""

    uses: NameUses

    @property
    def mapped(self) -> float:
        return float(self.uses.weight[self.uses.entity >= 0].sum(dtype=float))


def title_rows(store: EntityStore, titles: Sequence[Title], asked_for: str | None) -> np.ndarray:
    """The row that each title names, or -1. With `asked_for`, a language, at least one must name some."""
    rows = np.full(len(titles), -1)
    for choice in (0, -1):
        missing = np.flatnonzero(rows < 0)
        rows[missing] = store.entities.rows([titles[index].ids[choice] for index in missing])
    missing = np.flatnonzero(rows < 0)
    rows[missing] = store.entities.rows([normalise_title(titles[index].ids[-1]) for index in missing])
    if asked_for and not titles:
        raise KgembError(f'The titles hold none in the language "{asked_for}". Check the file and the code.')
    if asked_for and (rows < 0).all():
        raise KgembError(
            f'None of the {len(titles):,} titles names an entity of this store, as in "{titles[0].ids[-1]}". '
            'The "title" column holds the foreign name, and the "entity" column the store\'s id.'
        )
    return rows


def count_corpus(
    store: EntityStore, corpus: Corpus, titles: Sequence[Title], rows: np.ndarray, work: Workspace
) -> tuple[Anchors, EntityStore]:
    """The anchors, and a store of the corpus's words. A link goes to a foreign title or to a store's id."""
    labels, words = Labels(corpus.redirects), WordCounts.empty()
    mapped = {t.name: row for t, row in zip(titles[::-1], rows[::-1].tolist(), strict=True) if not t.alias}
    parts = [NameUses.of(tokenize([]), *[np.empty(0, np.int64)] * 3, LINK)]
    tasks = ((shard, work.folder) for shard in corpus.shards)
    for uses, targets, more in work.map("words", _survey, tasks, len(corpus.shards)):
        targets = [labels.resolve(target) or "" for target in targets]
        entity = list(map(mapped.get, targets, store.entities.rows(targets).tolist()))
        parts.append(uses._replace(entity=np.array(entity, np.int32)).summed())
        words.update(more)
    anchors = Anchors(NameUses.join(parts).summed())
    if corpus.links and not anchors.mapped:
        warn(f"None of the corpus's {corpus.links:,} links leads to an entity of this store. Give --titles.")
    return anchors, with_words(EntityStore({}, {}), words)


def _survey(shard: Shard, folder: Path) -> tuple[NameUses, list[str], WordCounts]:
    documents = shard.documents(folder)
    links = [
        (d.text[m.start : m.end], m.entity)
        for d in documents
        for m in d.mentions or ()
        if isinstance(m.entity, str)
    ]
    tokens = tokenize([text for text, _ in links])
    uses = NameUses.of(tokens, tokens.offsets[:-1], tokens.offsets[1:], np.zeros(len(links)), LINK)
    return uses, [target for _, target in links], WordCounts.of(tokenize([d.text for d in documents]))


def with_titles(
    store: EntityStore,
    titles: Sequence[Title],
    rows: np.ndarray,
    anchors: Anchors,
    shards: Sequence[Shard],
    work: Workspace,
) -> EntityStore:
    """The language's own names, spellings and link probabilities."""
    entries = {(t.alias, row, t.name) for t, row in zip(titles, rows.tolist(), strict=True) if row >= 0}
    ordered = sorted(entries)  # Rows ascend as popularity falls, which is the fuzzy index's order.
    tokens, owner = tokenize([name for *_, name in ordered]), np.array([e[1] for e in ordered], np.int32)
    main = sum(not alias for alias, *_ in ordered)
    first, stop, bare = tokens.offsets[:-1], tokens.offsets[1:], names.bare_stops(tokens)
    full, short = (
        NameUses.of(tokens, first, stop, owner, ALIAS),
        NameUses.of(tokens, first, bare, owner, BARE),
    )
    full.kind[:main] = TITLE
    links, occurrences = _inherited(store, owner, bare < stop, store.spellings)
    links[main:] = np.minimum(links[main:], 1)
    inherited = short._replace(kind=np.full(len(owner), LINK, np.uint8), weight=links)
    weight = np.clip(
        (store.array("entities.links").sum() / max(anchors.mapped, 1)) ** 0.5, 1, _MOST_AMPLIFIED
    )
    counted = anchors.uses._replace(weight=anchors.uses.weight * np.float32(weight))
    own = names.with_names(
        layer(store, "new"), NameUses.join([full, short.where(bare < stop), inherited, counted])
    )
    own = with_occurrences(own, shards, work)
    lexicon, lost = own.lexicon("names"), counted.where(counted.entity < 0)

    def summed(base: np.ndarray, uses: NameUses, values: np.ndarray) -> np.ndarray:
        found = lexicon.find(np.append(uses.name, uses.form))
        return added(base, found[found >= 0], np.tile(values, 2)[found >= 0])

    own = own.changed(
        {
            "names.mentions": summed(own.array("names.mentions"), lost, lost.weight),
            "names.occurrences": summed(own.array("names.occurrences") * weight, inherited, occurrences),
            "entities.links": store.array("entities.links"),
        }
    )
    return spellings.with_spellings(own, tokens, owner, main)


def _inherited(
    store: EntityStore, rows: np.ndarray, qualified: np.ndarray, spelt: Tokens
) -> tuple[np.ndarray, np.ndarray]:
    """The links and occurrences that a title takes over from its entity's name in the home language."""
    home = spelt.selected(store.array("entities.title", np.int32)[rows])
    bare = names.bare_stops(home)
    name = store.lexicon("names").find(span_keys(home, home.offsets[:-1], bare)[0])
    cells = store.counts("names").cells(name)
    links = cells.sums(cells.data * (cells.indices == rows[cells.row] * KINDS + LINK))
    least = _LEAST_INHERITED * values_at(store.array("entities.links"), rows) * ~qualified
    links = np.maximum(links, least).astype(np.float32)
    mentions, seen = (values_at(store.array(f"names.{part}"), name) for part in ("mentions", "occurrences"))
    return links, links * np.maximum((seen + 1) / (mentions + 1), 1)
