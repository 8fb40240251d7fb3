"""The records that every reader yields. Offsets are half-open and count code points."""

from msgspec import UNSET, Struct, UnsetType


class Mention(Struct, omit_defaults=True, gc=False):
    """A span of text. `entity` is an id, None for "in no knowledge base", or UNSET for unlabelled."""

    start: int
    end: int
    entity: str | UnsetType | None = UNSET
    candidates: list[str] | None = None
    cluster: str | None = None  # Gold coreference, for scoring only.
    type: str | None = None  # Its class, such as PER. Only a tagger's training and scoring read it.


class Token(Struct, array_like=True, gc=False):
    """One word of a given dependency tree."""

    start: int
    end: int
    lemma: str
    pos: str
    head: int  # Index within the sentence; the root points to itself.
    label: str
    entity_type: str = ""  # Of the named mention that this word heads.


class Document(Struct, omit_defaults=True):
    """A text. `mentions` is None where the spans are still to be found."""

    text: str
    id: str | None = None
    lang: str | None = None
    entity: str | None = None
    parent: str | None = None
    focus: str | None = None
    mentions: list[Mention] | None = None
    trees: list[list[Token]] | None = None


class Entity(Struct, omit_defaults=True):
    """A row of the knowledge base. The name defaults to the id."""

    id: str
    name: str | None = None
    aliases: list[str] = []
    types: list[str] = []
    description: str = ""
    popularity: float | None = None
    lat: float | None = None
    lon: float | None = None


class Triple(Struct, array_like=True, frozen=True, gc=False):
    """A fact. An edge of a plain undirected graph has no relation."""

    head: str
    relation: str | None
    tail: str


class Redirect(Struct, array_like=True, frozen=True, gc=False):
    """A title that stands for another. With no target it is no entity, as a disambiguation page is not."""

    source: str
    target: str | None
