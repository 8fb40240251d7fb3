"""What requests and responses hold, and the limits on them."""

from typing import Annotated

from pydantic import BaseModel, Field, StrictInt

MAX_BODY_BYTES = 1_000_000
MAX_BATCH = 256
MAX_TEXT_CHARS = 100_000
MAX_NAME_CHARS = 500
MAX_ID_CHARS = 2000
MAX_MENTIONS = 2000
MAX_K = 100

Id = Annotated[str, Field(max_length=MAX_ID_CHARS)]


class Span(BaseModel):
    start: StrictInt
    end: StrictInt
    candidates: Annotated[list[Id], Field(max_length=MAX_K)] | None = None


class Text(BaseModel):
    """A document. With `mentions`, exactly those spans are linked. Offsets count code points.

    It may reply to `parent_text`, or to the document of its batch whose id is `parent`.
    """

    text: str = Field(max_length=MAX_TEXT_CHARS, examples=["Seattle beat Portland yesterday."])
    id: Id | StrictInt | None = None
    lang: Id | None = None
    parent: Id | StrictInt | None = None
    parent_text: Annotated[str, Field(max_length=MAX_TEXT_CHARS)] | None = None
    focus: Id | StrictInt | None = None
    mentions: Annotated[list[Span], Field(max_length=MAX_MENTIONS)] | None = None


class Batch(BaseModel):
    documents: list[Text] = Field(max_length=MAX_BATCH)


class Explanation(BaseModel):
    """`signals` add up to the score. The lists hold the context that spoke most for the candidate."""

    signals: dict[str, float]
    patterns: list[str]
    words: list[str]
    entities: list[str]
    relation: str | None = None


class Candidate(BaseModel):
    entity: str
    name: str
    probability: float
    score: float
    explanation: Explanation


class Mention(BaseModel):
    """`entity` is null for a name not in the store. `type` needs a tagger, and `ranking` needs `explain`."""

    start: int
    end: int
    text: str
    entity: str | None
    name: str | None
    confidence: float
    type: str | None = None
    ranking: list[Candidate] = []


class LinkedText(BaseModel):
    id: str | None = None
    text: str
    lang: str | None = None
    parent: str | None = None
    focus: str | None = None
    mentions: list[Mention]


class LinkedBatch(BaseModel):
    documents: list[LinkedText]


class Entity(BaseModel):
    id: str
    name: str
    aliases: list[str]
    types: list[str]
    description: str
    popularity: float | None
    lat: float | None
    lon: float | None


class Neighbor(BaseModel):
    entity: str
    name: str
    score: float


class Point(Neighbor):
    x: float
    y: float


class Completion(BaseModel):
    """A type, pattern or fact. A fact's `name` is its relation, and `entity` its other end."""

    kind: str
    name: str
    score: float
    seen: bool
    entity: str | None
    entity_name: str | None
    reverse: bool


class Info(BaseModel):
    name: str
    entities: int
    spaces: list[str]


class Problem(BaseModel):
    detail: str
