"""The settings of a build, as a job file gives them. docs/building.md explains each."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from kgemb.errors import KgembError
from kgemb.pipeline.mining.settings import Mining
from kgemb.pipeline.tagger_settings import Tagging

Count = Annotated[int, Meta(ge=1)]


class Features(Struct, forbid_unknown_fields=True):
    sentences_per_entity: Count = 30
    word_window: Count = 10
    entity_window: Count = 5


class WordSpace(Struct, forbid_unknown_fields=True):
    rank: Count = 128


class Training(Struct, forbid_unknown_fields=True):
    held_out_share: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    held_out_links: Count = 150_000


class Settings(Struct, forbid_unknown_fields=True):
    """`syntax`, `graph` and `relations` hold keywords of LogisticMF, embed_graph and ComplEx."""

    lang: str = "en"
    parser: str | None = None
    seed: Annotated[int, Meta(ge=0)] = 0
    threads: Count | None = None
    memory: str | Count | None = None
    scheduler: str | None = None
    features: Features = msgspec.field(default_factory=Features)
    words: WordSpace = msgspec.field(default_factory=WordSpace)
    syntax: dict[str, Any] = {}
    graph: dict[str, Any] = {}
    relations: dict[str, Any] = {}
    mining: Mining = msgspec.field(default_factory=Mining)
    linker: Training = msgspec.field(default_factory=Training)
    tagger: Tagging = msgspec.field(default_factory=Tagging)
    neural: dict[str, Any] | None = None

    def portable(self) -> dict[str, Any]:
        """As a store records them: without what belongs to the machine and changes no result."""
        plain = msgspec.to_builtins(msgspec.structs.replace(self, threads=None))
        return {name: value for name, value in plain.items() if name not in ("memory", "scheduler")}

    def options(self, space: str) -> dict[str, Any]:
        """The keywords for the model behind "syntax", "graph" or "relations"."""
        return {"seed": self.seed, "threads": self.threads} | getattr(self, space)


def load_settings(job: str | PathLike[str] | dict[str, Any] | None = None, **overrides: Any) -> Settings:
    """A job file or its contents, with those overrides that are not None laid over it."""
    place = "The settings" if job is None or isinstance(job, dict) else str(job)
    try:
        if job and not isinstance(job, dict):
            job = msgspec.toml.decode(Path(job).read_text("utf-8-sig"))
        given: Any = job or {}
        return msgspec.convert(given | {k: v for k, v in overrides.items() if v is not None}, Settings)
    except (OSError, msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise KgembError(f"{place}: {error}") from error
