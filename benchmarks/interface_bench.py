"""What the rows of interfaces.py are made of: inputs, scratch stores, and servers."""

import subprocess
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec
import requests
from processes import KGEMB

import kgemb
from kgemb.corpus import Document, Mention, read_documents
from kgemb.entity_store.store import writing

EXAMPLE = Path(kgemb.__file__).parent / "example"

Call = Callable[[], object]


class Row(NamedTuple):
    """One input through each interface that has the feature. A job changes its store, and so runs once."""

    input: str
    python: Call | None = None
    http: Call | None = None
    command: Call | None = None
    is_job: bool = False


def command(*words: object, **options: object) -> Call:
    for name, value in options.items():
        words += (f"--{name.replace('_', '-')}", *([] if value is True else [value]))

    def run() -> None:
        ran = subprocess.run([*KGEMB, *map(str, words)], capture_output=True)
        assert ran.returncode == 0, ran.stderr.decode()

    return run


def size_of(documents: list[Document]) -> str:
    words = sum(len(document.text.split()) for document in documents)
    return f"{words:,} words" + (f" in {len(documents):,} documents" if len(documents) > 1 else "")


def joined(documents: Iterable[Document]) -> Document:
    """One long document, with all their mentions."""
    text, mentions = "", []
    for document in documents:
        mentions += [
            Mention(len(text) + m.start, len(text) + m.end, m.entity) for m in document.mentions or ()
        ]
        text += document.text + "\n"
    return Document(text, mentions=mentions)


def lines(documents: Iterable[Document], most: int) -> list[Document]:
    """One-line documents, each a mention with the words around it."""

    def around(text: str, mention: Mention) -> Document:
        start = text.rfind(" ", 0, max(mention.start - 40, 0)) + 1
        line = text[start : mention.end + 40].replace("\n", " ")
        return Document(line, mentions=[Mention(mention.start - start, mention.end - start, mention.entity)])

    return list(islice((around(d.text, m) for d in documents for m in d.mentions or ()), most))


class Server:
    def __init__(self, stack: ExitStack, store: Path, *options: str) -> None:
        words = [*KGEMB, "serve", str(store), "--port", "0", *options]
        self.process = stack.enter_context(subprocess.Popen(words, stdout=subprocess.PIPE, text=True))
        stack.callback(self.process.terminate)
        self._address, self._session = self.process.stdout.readline().split()[-1], requests.Session()
        self._session.trust_env = False

    def get(self, path: str, **parameters: object) -> Call:
        return lambda: self._session.get(self._address + path, params=parameters).raise_for_status()

    def post(self, path: str, **given: Any) -> Call:
        return lambda: self._session.post(self._address + path, **given).raise_for_status()


class Bench(ExitStack):
    def __init__(self, data: Path, store: Path) -> None:
        super().__init__()
        self.data, self.store = data, kgemb.EntityStore.open(store)
        self._folder, self._numbers = Path(self.enter_context(TemporaryDirectory())), count()
        # This also loads the libraries, so that the first row does not pay for them.
        tables = {"entities": EXAMPLE / "entities.csv", "relations": EXAMPLE / "relations.tsv"}
        self.example = kgemb.build(EXAMPLE / "corpus.jsonl", self.path(), **tables)

    @cached_property
    def server(self) -> Server:
        return Server(self, self.store.path)

    def path(self, suffix: str = "") -> Path:
        return self._folder / f"{next(self._numbers)}{suffix}"

    def copy(self, store: kgemb.EntityStore) -> Path:
        with writing(folder := self.path()):
            store.save(folder)
        return folder

    def documents(self, name: str, most: int | None = None) -> list[Document]:
        return list(islice(read_documents(self.data / f"{name}.jsonl.bz2"), most))

    def jsonl(self, records: Iterable[object]) -> Path:
        (path := self.path(".jsonl")).write_bytes(msgspec.json.Encoder().encode_lines(records))
        return path

    def tsv(self, rows: Iterable[Iterable[str]]) -> Path:
        (path := self.path(".tsv")).write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
        return path
