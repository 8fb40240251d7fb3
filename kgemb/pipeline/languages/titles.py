"""Another language's names for the store's entities: titles, and the anchors of a corpus."""

from collections.abc import Sequence
from pathlib import Path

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
from kgemb.features.spans import like_full_name
from kgemb.features.tokens import Tokens, span_keys, tokenize
from kgemb.pipeline.counting import Labels, with_occurrences
from kgemb.pipeline.name_sums import RunningUses
from kgemb.pipeline.shards import Corpus, Shard
from kgemb.pipeline.workspace import Workspace

# A title counts as this share of its entity's links, at least.
_LEAST_INHERITED = 0.3
# A small corpus would go unheard beside the home language's counts.
_MOST_AMPLIFIED = 4


def title_rows(store: EntityStore, titles: Sequence[Title], asked_for: str | None) -> np.ndarray:
    """The row that each title names, or -1. With `asked_for`, a language, at least one must name some."""
    rows = np.full(len(titles), -1)
    for choice in (0, -1):
        missing = np.flatnonzero(rows < 0)
        rows[missing] = store.entities.rows([titles[index].ids[choice] for index in missing.tolist()])
    missing = np.flatnonzero(rows < 0)
    rows[missing] = store.entities.rows(
        [normalise_title(titles[index].ids[-1]) for index in missing.tolist()]
    )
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
) -> tuple[NameUses, EntityStore]:
    """The anchors, and a store of the corpus's words. A link goes to a foreign title or to a store's id.

    One that leads to neither has the entity -1.
    """
    labels, words = Labels(corpus.redirects), WordCounts.empty()
    mapped = {t.name: row for t, row in zip(titles[::-1], rows[::-1].tolist(), strict=True) if not t.alias}
    sums, none = RunningUses(), np.empty(0, np.int64)
    sums.add(NameUses.of(tokenize([]), none, none, none, LINK))
    tasks = ((shard, work.folder) for shard in corpus.shards)
    for uses, targets, more in work.map("words", _survey, tasks, len(corpus.shards)):
        targets = [labels.resolve(target) or "" for target in targets]
        entity = list(map(mapped.get, targets, store.entities.rows(targets).tolist()))
        sums.add(uses._replace(entity=np.array(entity, np.int32)))
        words.update(more)
    anchors = sums.joined().summed()
    if corpus.links and not mapped_links(anchors):
        warn(f"None of the corpus's {corpus.links:,} links leads to an entity of this store. Give --titles.")
    return anchors, with_words(EntityStore({}, {}), words)


def mapped_links(anchors: NameUses) -> int:
    return int(anchors.weight[anchors.entity >= 0].sum(dtype=float))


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
    anchors: NameUses,
    shards: Sequence[Shard],
    work: Workspace,
) -> EntityStore:
    """The language's own names, spellings and link probabilities."""
    entries = {(t.alias, row, t.name) for t, row in zip(titles, rows.tolist(), strict=True) if row >= 0}
    ordered = sorted(entries)  # Rows ascend as popularity falls, which is the fuzzy index's order.
    tokens, owner = tokenize([name for *_, name in ordered]), np.array([e[1] for e in ordered], np.int32)
    is_alias = np.array([entry[0] for entry in ordered], bool)
    named, inherited, occurrences = _title_uses(store, tokens, owner, is_alias)
    ratio = store.array("entities.links").sum() / max(mapped_links(anchors), 1)
    weight = np.float32(np.clip(ratio**0.5, 1, _MOST_AMPLIFIED))
    anchors = anchors._replace(weight=anchors.weight * weight)
    own = names.with_names(layer(store, "new"), NameUses.join([named, inherited, anchors]))
    own = with_occurrences(own, shards, work)

    def summed(base: np.ndarray, uses: NameUses, values: np.ndarray) -> np.ndarray:
        found = own.lexicon("names").find(np.append(uses.name, uses.form))
        return added(base, found[found >= 0], np.tile(values, 2)[found >= 0])

    lost = anchors.where(anchors.entity < 0)  # They still show that their text is a name.
    changes = {
        "names.mentions": summed(own.array("names.mentions"), lost, lost.weight),
        "names.occurrences": summed(own.array("names.occurrences") * weight, inherited, occurrences),
        "entities.links": store.array("entities.links"),
    }
    return spellings.with_spellings(own.changed(changes), tokens, owner, int(np.sum(~is_alias)))


def _title_uses(
    store: EntityStore, titles: Tokens, rows: np.ndarray, is_alias: np.ndarray
) -> tuple[NameUses, NameUses, np.ndarray]:
    """The titles as names, then the links and the occurrences that they take over from the home names."""
    first, stop, bare = titles.offsets[:-1], titles.offsets[1:], names.bare_stops(titles)
    full, short = NameUses.of(titles, first, stop, rows, TITLE), NameUses.of(titles, first, bare, rows, BARE)
    full.kind[is_alias] = ALIAS
    home = store.spellings.selected(store.array("entities.title", np.int32)[rows])
    home_span = home.offsets[:-1], names.bare_stops(home)
    person = like_full_name(home, np.zeros(len(home.key)), *home_span)
    given = names.given_names(titles, np.where(person, rows, -1))
    name = store.lexicon("names").find(span_keys(home, *home_span)[0])
    cells = store.counts("names").cells(name)
    links = cells.sums(cells.data * (cells.indices == rows[cells.row] * KINDS + LINK))
    links = np.maximum(
        links, _LEAST_INHERITED * values_at(store.array("entities.links"), rows) * (bare == stop)
    )
    links = np.where(is_alias, np.minimum(links, 1), links).astype(np.float32)
    mentions, seen = (values_at(store.array(f"names.{part}"), name) for part in ("mentions", "occurrences"))
    inherited = short._replace(kind=np.full(len(rows), LINK, np.uint8), weight=links)
    return (
        NameUses.join([full, short.where(bare < stop), given]),
        inherited,
        links * np.maximum((seen + 1) / (mentions + 1), 1),
    )
