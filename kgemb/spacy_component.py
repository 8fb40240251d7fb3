"""The `kgemb_linker` pipe. spaCy imports this for every pipeline, so the linker loads only on first use."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

import kgemb

if TYPE_CHECKING:
    from kgemb.linker.linker import Linker
    from kgemb.linker.results import Link

FOUND_LABEL = "ENTITY"
_QUANTITIES = ["CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"]


@Language.factory(
    "kgemb_linker",
    default_config={"type": None, "min_confidence": 0.0, "skip_labels": _QUANTITIES},
    assigns=["doc.ents", "token.ent_kb_id", "span._.kgemb_confidence", "span._.kgemb_candidates"],
)
def make_linker(
    nlp: Language, name: str, store: str, type: str | None, min_confidence: float, skip_labels: list[str]
) -> "SpacyLinker":
    return SpacyLinker(store, type, min_confidence, skip_labels)


class SpacyLinker:
    """Links the entities that earlier pipes marked. If no pipe looked for any, it finds them itself."""

    def __init__(self, store: str, type: str | None, min_confidence: float, skip_labels: list[str]) -> None:
        self._configured, self._folder = store, Path(store).absolute()
        self._type, self._min_confidence, self._skip_labels = type, min_confidence, skip_labels
        Span.set_extension("kgemb_confidence", default=None, force=True)
        Span.set_extension("kgemb_candidates", default=(), force=True)

    @cached_property
    def linker(self) -> "Linker":
        return kgemb.Linker(self._folder, type=self._type, min_confidence=self._min_confidence)

    def __getstate__(self) -> dict[str, Any]:
        """A worker process maps the store itself, which shares its pages."""
        return {name: value for name, value in vars(self).items() if name != "linker"}

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            given = [self._given(doc) for doc in batch]
            linked = self.linker.link_many(map(self._as_input, batch, given))
            for doc, spans, links in zip(batch, given, linked, strict=True):
                for span, link in _mark(doc, links) if spans is None else zip(spans, links, strict=True):
                    _annotate(span, link)
                yield doc

    def _given(self, doc: Doc) -> list[Span] | None:
        if not doc.has_annotation("ENT_IOB"):
            return None
        return [span for span in doc.ents if span.label_ not in self._skip_labels]

    def _as_input(self, doc: Doc, spans: list[Span] | None) -> dict[str, Any]:
        """A language that the store lacks, such as the multilingual "xx", is read as the store's own."""
        lang = doc.lang_ if doc.lang_ in self.linker.store.facts.get("languages", ()) else None
        mentions = None if spans is None else [{"start": s.start_char, "end": s.end_char} for s in spans]
        return {"text": doc.text, "lang": lang, "mentions": mentions}

    def to_disk(self, path: Path, *, exclude: Iterable[str] = ()) -> None:
        """Keep a copy of the store, so that the saved pipeline works wherever it is moved."""
        from kgemb.entity_store.store import writing

        with writing(path / "store"):
            self.linker.store.save(path / "store")
        (path / "source.txt").write_text(self._configured, "utf-8")

    def from_disk(self, path: Path, *, exclude: Iterable[str] = ()) -> "SpacyLinker":
        """Use the saved copy, unless the config was overridden to name another store."""
        if (path / "source.txt").read_text("utf-8") == self._configured:
            self._folder = (path / "store").absolute()
            vars(self).pop("linker", None)
        return self


def _mark(doc: Doc, links: list["Link"]) -> list[tuple[Span, "Link"]]:
    """Make found mentions the document's entities. Widened to spaCy's tokens, two may overlap."""
    spans: dict[Span, Link] = {}
    for link in links:
        if span := doc.char_span(link.start, link.end, link.type or FOUND_LABEL, alignment_mode="expand"):
            spans.setdefault(span, link)
    kept = filter_spans(spans)
    doc.set_ents(kept)
    return [(span, spans[span]) for span in kept]


def _annotate(span: Span, link: "Link") -> None:
    for token in span:
        token.ent_kb_id_ = link.entity or ""
    span._.kgemb_confidence = float(link.confidence)
    # Tuples, as that is what a document's user data holds after crossing a process.
    span._.kgemb_candidates = tuple(
        (candidate.entity, candidate.probability) for candidate in link.candidates
    )
