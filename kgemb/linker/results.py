"""What the linker returns."""

from typing import Any

from msgspec import Struct

from kgemb.corpus.records import Document


class Explanation(Struct, omit_defaults=True, gc=False):
    """`signals` add up to the candidate's score. The lists hold the context that spoke most for it."""

    signals: dict[str, float]
    patterns: list[str]
    words: list[str]
    entities: list[str]
    relation: str | None = None  # The likeliest way from the document's focus to the candidate.


class Candidate(Struct, omit_defaults=True, gc=False):
    """`score` is the log odds against NIL."""

    entity: str
    probability: float
    score: float
    explanation: Explanation | None = None


class Link(Struct, gc=False):
    """`entity` is None for NIL, and `confidence` is the probability that this answer is right.

    Mentions of one document with the same `cluster` were linked together. Candidates come best first.
    """

    start: int
    end: int
    text: str
    entity: str | None
    confidence: float
    candidates: list[Candidate]
    cluster: int
    nil_id: str | None = None  # Shared across documents by `cluster_nil`.
    type: str | None = None  # The mention's class, where a trained tagger found it.


class Links(list[Link]):
    """The links of one text: a list, which a notebook shows as the text with its links marked."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.text = text

    def _repr_html_(self) -> str:
        from kgemb.linker.display import render_links

        return render_links(self.text, self)


def as_record(document: Document, links: list[Link], explain: bool = False) -> dict[str, Any]:
    """A linked document in the input format, so that it can be read again."""
    mentions: list[dict[str, Any]] = []
    for link in links:
        mentions.append(
            {name: getattr(link, name) for name in ("start", "end", "text", "entity", "confidence")}
        )
        mentions[-1] |= {name: value for name in ("nil_id", "type") if (value := getattr(link, name))}
        if explain:
            mentions[-1]["ranking"] = link.candidates
    fields = {name: getattr(document, name) for name in ("id", "text", "lang", "parent", "focus")}
    return {name: value for name, value in fields.items() if value is not None} | {"mentions": mentions}
