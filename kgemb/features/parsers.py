"""One interface over the bundled parser, other spaCy pipelines and Stanza."""

import os
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from kgemb.errors import KgembError
from kgemb.features.thinc_loading import give_thinc_torch, load_thinc_without_torch
from kgemb.features.trees import Names, Trees

DEFAULT_PARSER = "slim"
SLIM_FOLDER = Path(__file__).parent / "models" / "en_slim"
SLIM_LEMMAS = "lemmas.json"  # The file that tells a distilled pipeline from any other.

_LONGEST_WORD = 100
# Words, and at most a few symbols in a row. Lone surrogates are left out, as no parser can encode them.
_PIECE = re.compile(r"(?:\w|[^\w\s\ud800-\udfff]{1,8}+(?![^\w\s])){1,500}")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class Parser(ABC):
    """Parses sentences on one thread. A sentence's tree does not depend on the rest of its batch."""

    lang: str

    def __init__(self) -> None:
        self._pools = ThreadpoolController()
        self._lock = threading.Lock()

    def parse(self, sentences: Sequence[str]) -> Trees:
        """Trees, lemmas, parts of speech and entities."""
        return self._run(sentences, names_only=False)

    def find_names(self, sentences: Sequence[str]) -> Names:
        """The same as `parse(sentences).names()`, at less cost."""
        return self._run(sentences, names_only=True).names()

    @abstractmethod
    def _annotate(self, sentences: list[str], names_only: bool) -> Trees:
        """Parse one or more tidy sentences. With `names_only`, only offsets and entities need be right."""

    def _run(self, sentences: Sequence[str], names_only: bool) -> Trees:
        if len(sentences) == 0:
            return Trees.from_tokens([], [])
        texts = list(sentences)
        sources = {}
        for index, text in enumerate(texts):
            if not _is_tidy(text):
                texts[index], sources[index] = _tidy(text)
        with self._lock, self._pools.limit(limits=1):
            trees = self._annotate(texts, names_only)
        for index, source in sources.items():
            tokens = slice(trees.offsets[index], trees.offsets[index + 1])
            trees.start[tokens] = source[trees.start[tokens]]
            trees.end[tokens] = source[trees.end[tokens] - 1] + 1
        return trees


def _is_tidy(text: str) -> bool:
    """Models misread runs of white space, and tokenizers take quadratic time over long runs of symbols."""
    words = text.split()
    return (
        " ".join(words) == text
        and max(map(len, words), default=0) <= _LONGEST_WORD
        and (text.isascii() or not _SURROGATE.search(text))
    )


def _tidy(text: str) -> tuple[str, np.ndarray]:
    """The text as words between single spaces, and the place in `text` of each of its characters."""
    pieces = list(_PIECE.finditer(text))
    source = [place for piece in pieces for place in range(piece.start(), piece.end() + 1)]
    return " ".join(piece[0] for piece in pieces), np.array(source, np.int32)


@cache
def load_parser(name: str = DEFAULT_PARSER) -> Parser:
    """Load "slim", a spaCy model package or folder, "stanza:LANG" or "stanza:FOLDER". Downloads nothing."""
    if name.startswith("stanza:"):
        from kgemb.features.stanza_parser import StanzaParser

        return StanzaParser(name.removeprefix("stanza:"))
    folder = _spacy_folder(name)
    if (folder / SLIM_LEMMAS).is_file():
        load_thinc_without_torch()
        from kgemb.features.slim_parser import SlimParser

        return SlimParser(folder)
    give_thinc_torch()
    from kgemb.features.spacy_parser import SpacyParser

    return SpacyParser(folder)


def parser_reference(name: str) -> str:
    """A name that loads the same parser from any working directory. A missing parser is refused now."""
    if name == DEFAULT_PARSER:
        return name
    load_parser(name)
    place = name.removeprefix("stanza:")
    folder = Path(place).expanduser()
    return name.removesuffix(place) + str(folder.resolve()) if folder.is_dir() else name


def parser_version(name: str | None) -> list[object]:
    """Changes when the model's files do, so that cached parses of an older model are not reused."""
    if name is None:
        return []
    folder = Path(name.removeprefix("stanza:")) if name.startswith("stanza:") else _spacy_folder(name)
    stats = (path.stat() for path in sorted(folder.rglob("*")) if path.is_file())
    return [name, *((stat.st_size, stat.st_mtime_ns) for stat in stats)]


def _spacy_folder(name: str) -> Path:
    """Find a pipeline's files without importing anything: the name may come from a stranger's store."""
    if name == DEFAULT_PARSER:
        return SLIM_FOLDER
    folders = [Path(name)] if name else []
    for package in entry_points(group="spacy_models", name=name):
        if package.dist is not None:
            folders.insert(0, Path(str(package.dist.locate_file(package.module))))
    for folder in filter(os.path.isdir, folders):  # Unlike Path.is_dir, this accepts any string.
        # A model package keeps its pipeline one level down, in a folder named after its version.
        for candidate in (folder, *sorted(folder.glob(f"{folder.name}-*"))):
            if (candidate / "config.cfg").is_file() and (candidate / "meta.json").is_file():
                return candidate.resolve()
    install = f"Install it with: python -m spacy download {name}" if name.isidentifier() else "Check the path"
    raise KgembError(
        f'No parser "{name}": it is neither an installed spaCy model nor a folder that holds one. '
        f'{install}, or use the bundled parser, "{DEFAULT_PARSER}".'
    )
