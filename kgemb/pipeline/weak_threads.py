"""XREF's weak supervision: pages become threads, and names in the replies become anaphors and nicknames.

A page's lead is the parent of its later sentences. What a replaced name meant is known, so it needs no label.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kgemb.corpus import Document
from kgemb.entity_store.counts import values_at
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit
from kgemb.entity_store.words import CLOSES_NAME, HINT_KINDS, OPENS_NAME
from kgemb.factorize.workers import Workers
from kgemb.features.wording import wording_of
from kgemb.linker.setting.anaphors import PRONOUNS
from kgemb.linker.setting.pronouns import pronoun_shares
from kgemb.pipeline.views import Page, Use, read_pages, spliced

_THREADS_A_PAGE, _TURNS, _LEAD, _BEFORE = 3, 4, 3, 8
_COMMENTS = 0.25  # The share of threads that are comments under the lead, and not turns.
_PRONOUN, _NOMINAL = 0.45, 0.45  # What a name becomes that is fresh in the reader's mind.
_EQUATED = 0.03  # A name that is new is said to be its nominal.
_BORROWED = 0.35


class Substitutes(NamedTuple):
    """What an entity can be called in place of its name."""

    pronoun: str
    nouns: list[str]


def weak_threads(
    store: EntityStore, documents: Sequence[Document], rng: np.random.Generator
) -> list[Document]:
    """Labelled threads, parents first. A document that has a parent keeps it, and is reworded whole."""
    pages = read_pages(store, documents, rng)
    writer = _Writer(store, _substitutes(store, pages, rng), rng)
    threads: list[Document] = []
    by_id = {page.document.id: page for page in pages if page.document.id is not None}
    articles: dict[str, str] = {}
    for page in pages:
        if (parent := page.document.parent) in by_id:
            if parent not in articles:
                articles[parent] = f"{len(threads)}"
                threads.append(Document(by_id[parent].document.text, id=articles[parent]))
            threads.append(writer.reply(page, by_id[parent], articles[parent]))
        for _ in range(min(_THREADS_A_PAGE, (len(page.origins) + 2) // 4)):
            threads += writer.thread(page, f"{len(threads)}")
    return threads


class _Writer:
    def __init__(
        self, store: EntityStore, substitutes: dict[str, Substitutes], rng: np.random.Generator
    ) -> None:
        self.substitutes, self.rng, self.wording = substitutes, rng, wording_of(store.facts["lang"])
        self.space = " " * self.wording.spaced

    def thread(self, page: Page, name: str) -> Iterator[Document]:
        """Comments under the lead, or else turns that follow one another."""
        sentences, rng = page.sentences(), self.rng
        lead = list(range(min(_LEAD, len(sentences) - 1)))
        # Sentences that return to something are those in which people point back.
        met, later = set[object](), []
        for number, (_, _, uses) in enumerate(sentences):
            if number >= len(lead) and any(use.mention.entity in met for use in uses):
                later.append(number)
            met.update(use.mention.entity for use in uses)
        if not later or not lead:
            return
        comments, at = rng.random() < _COMMENTS, later[int(len(later) * rng.random() ** 2)]
        if comments:
            root, turns = lead, rng.choice(later, min(_TURNS, len(later)), replace=False).tolist()
        else:
            root = sorted({*lead, *range(max(at - int(rng.integers(1, _BEFORE + 1)), 0), at)})
            turns = list(range(at, min(at + 2 * _TURNS, len(sentences)), 2))
        # For each entity, how many sentences ago it was mentioned, and how often.
        seen: dict[str, tuple[int, int]] = {}
        for number in root:
            seen = _after(seen, sentences[number][2])
        text = "\n".join(page.document.text[sentences[number][0] : sentences[number][1]] for number in root)
        yield Document(text, id=name)
        parent = name
        for number in turns:
            # People write more than a sentence at a time.
            said = sentences[number : number + int(rng.integers(1, 3))]
            uses = [use for _, _, some in said for use in some]
            turn = self._reworded(page, said[0][0], said[-1][1], uses, dict(seen), comments)
            turn.id, turn.parent = f"{name}/{number}", parent
            yield turn
            if not comments:
                parent, seen = turn.id, _after(seen, uses)

    def reply(self, page: Page, parent: Page, parent_id: str) -> Document:
        turn = self._reworded(
            page, 0, len(page.document.text), page.uses, _after({}, parent.uses), comment=True
        )
        turn.parent = parent_id
        return turn

    def _reworded(
        self,
        page: Page,
        start: int,
        end: int,
        uses: list[Use],
        seen: dict[str, tuple[int, int]],
        comment: bool,
    ) -> Document:
        text, edits = page.document.text, []
        for use in uses:
            mention, entity = use.mention, str(use.mention.entity)
            if entity not in self.substitutes and self.rng.random() > 0.15:
                continue
            wording = self._wording(use, text[mention.start : mention.end], seen.get(entity), comment)
            edits.append((mention, wording))
            seen[entity] = 0, seen.get(entity, (0, 0))[1] + 1
        return spliced(text, edits, start, end)

    def _wording(self, use: Use, written: str, seen: tuple[int, int] | None, comment: bool) -> list[str]:
        """The mention's new text. Of several pieces, the first and the last are mentions."""
        rng, substitutes = self.rng, self.substitutes.get(str(use.mention.entity))
        if substitutes is None or not self.wording.definite or (not use.named and use.carried):
            return [written]
        nominal = self.wording.words("definite")[0] + self.space + str(rng.choice(substitutes.nouns or [""]))
        if seen is None:
            if rng.random() < _EQUATED and substitutes.nouns:
                copula = (
                    self.space + self.wording.words("copulas")[0] + self.space
                    if rng.random() < 0.75
                    else ", "
                )
                return [nominal, copula, written] if rng.random() < 0.5 else [written, copula, nominal]
            return [use.name if rng.random() < 0.5 else written]
        # Writers point at what is fresh in the reader's mind, or at what the whole text is about.
        ago, count = seen
        fresh = min(0.7 / (1 + (ago / 1.5) ** 3) * (not comment or not ago) + 0.25 * (count - 0.8), 1)
        if (draw := rng.random() / fresh) < _PRONOUN:
            return [substitutes.pronoun]
        if draw < _PRONOUN + _NOMINAL and substitutes.nouns:
            return [nominal]
        return [self._nickname(written, use.name) if use.named else written]

    def _nickname(self, written: str, short: str) -> str:
        words, draw = written.split() if self.space else [written[:1], written[1:]], self.rng.random()
        if draw < 0.2:
            name = str(self.rng.choice([word for word in words if not word.islower()] or words))
        elif draw < 0.23:
            name = words[0][: self.rng.integers(3, 6)]
        else:
            name = short
        return (name or written).lower() if self.rng.random() < 0.15 else name or written


def _after(seen: dict[str, tuple[int, int]], uses: list[Use]) -> dict[str, tuple[int, int]]:
    after = {entity: (ago + 1, count) for entity, (ago, count) in seen.items()}
    for use in uses:
        after[str(use.mention.entity)] = 1, after.get(str(use.mention.entity), (0, 0))[1] + 1
    return after


def _substitutes(store: EntityStore, pages: list[Page], rng: np.random.Generator) -> dict[str, Substitutes]:
    ids = list(dict.fromkeys(str(use.mention.entity) for page in pages for use in page.uses))
    rows = store.entities.rows(ids)
    ids, rows = [entity for entity, row in zip(ids, rows, strict=True) if row >= 0], rows[rows >= 0]
    shares = pronoun_shares(store, rows) ** 2
    pronoun = (shares.cumsum(axis=1) < rng.random((len(rows), 1)) * shares.sum(axis=1, keepdims=True)).sum(
        axis=1
    )
    forms = [[*wording_of(store.facts["lang"]).words(name), "?"][0] for name in PRONOUNS]
    nouns = _kind_nouns(store, rows)
    # People seldom use the very word of a description, so some nouns are those of a similar entity.
    lenders, vectors = np.flatnonzero([*map(len, nouns)]), unit(store.space("syntax").take(rows))
    lenders = lenders[:2000]
    if len(lenders) > 1:
        with Workers(1):
            likeness = vectors @ vectors[lenders].T
        likeness[lenders, np.arange(len(lenders))] = -1
        lent = [nouns[lender] for lender in lenders[likeness.argmax(axis=1)]]
        nouns = [
            other if not own or rng.random() < _BORROWED else own
            for own, other in zip(nouns, lent, strict=True)
        ]
    return {entity: Substitutes(forms[pronoun[n]], nouns[n]) for n, entity in enumerate(ids)}


def _kind_nouns(store: EntityStore, rows: np.ndarray) -> list[list[str]]:
    """Up to two of each entity's hints that are nouns for a kind, as those that end many names are."""
    size, every = store.lexicon("words").size, store.counts("hints").indices
    endings = store.cached(
        "name endings",
        lambda: np.bincount(every[every % HINT_KINDS == CLOSES_NAME] // HINT_KINDS, minlength=size),
    )
    hints = store.counts("hints").cells(rows)
    word, place = np.divmod(hints.indices, HINT_KINDS)
    lower, capital = (values_at(store.array(f"words.{name}"), word) for name in ("lower", "capital"))
    strength = (values_at(endings, word) + 2) * (lower >= capital / 2) * (place != OPENS_NAME)
    order = np.lexsort((-strength, hints.row))
    best = strength[order][hints.indptr[hints.row]]
    order = order[(strength[order] > best / 3) & (np.arange(len(order)) - hints.indptr[hints.row] < 2)]
    nouns: list[list[str]] = [[] for _ in rows]
    for row, noun in zip(hints.row[order].tolist(), store.lexicon("words").spell(word[order]), strict=True):
        nouns[row] += [noun] * noun.isalpha()
    return nouns
