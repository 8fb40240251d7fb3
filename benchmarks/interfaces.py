"""Each query feature through Python, the command line and HTTP, on a tiny input and a large one.

python benchmarks/interfaces.py DATA STORE

The store is the Wikipedia one; French and the networks are timed if it has them. Python and HTTP are warm,
and the command line starts a process each time.
"""

import argparse
import subprocess
import time
import timeit
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import msgspec
import requests
from processes import KGEMB

import kgemb
from kgemb.corpus import Document, read_documents

PORT, ENTITY = 8377, "Lisbon"
TINY = "Mercury orbits the Sun, and Jordan borders Syria."


def seconds(function: Callable[[], object], repeat: int) -> str:
    return f"{median(timeit.repeat(function, number=1, repeat=repeat)):8.4f}"


def command(*words: object) -> Callable[[], object]:
    return partial(subprocess.run, [*KGEMB, *map(str, words)], capture_output=True, check=True)


def workloads(data: Path, store: kgemb.EntityStore) -> dict[str, tuple[list[Document], list[Document]]]:
    def first(name: str, count: int) -> list[Document]:
        documents = islice(read_documents(data / f"{name}.jsonl.bz2"), count)
        return [Document(d.text[:5000], d.id, d.lang, parent=d.parent) for d in documents]

    news = first("news/cweb-test", 120)
    found = {
        "link": ([Document(TINY)], news),
        "parent": (
            [Document("Angela Merkel spoke in Paris.", "a"), Document("She was right.", parent="a")],
            first("threads/reddit", 250),
        ),
        "focus": ([Document(TINY, focus=ENTITY)], [Document(d.text, focus=ENTITY) for d in news]),
    }
    if "fr" in store.facts.get("languages", ()):
        french = [Document(d.text, lang="fr") for d in first("languages/french-test", 120)]
        found["French"] = [Document("Les Alliés débarquent en Normandie.", lang="fr")], french
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=kgemb.EntityStore.open)
    arguments = parser.parse_args()
    store, session, address = arguments.store, requests.Session(), f"http://127.0.0.1:{PORT}"
    session.trust_env = False

    def ask(method: str, path: str, **given: object) -> None:
        session.request(method, address + path, **given).raise_for_status()

    def row(
        name: str, python: Callable[[], object], cli: Callable[[], object], http: Callable | None
    ) -> None:
        for warm in (python, http or python):
            warm()
        print(
            f"{name:<34}", seconds(python, 3), seconds(cli, 1), seconds(http, 3) if http else "", flush=True
        )

    with (
        TemporaryDirectory() as folder,
        subprocess.Popen([*KGEMB, "serve", store.path, "--port", str(PORT)]) as server,
    ):
        try:
            time.sleep(10)
            print(f"{'seconds':<34} {'Python':>8} {'command':>8} {'HTTP':>8}")
            for name, sizes in workloads(arguments.data, store).items():
                for documents in sizes:
                    file = Path(folder) / "documents.jsonl"
                    file.write_bytes(msgspec.json.Encoder().encode_lines(documents))
                    words, body = sum(len(d.text.split()) for d in documents), msgspec.to_builtins(documents)
                    # A new linker each time, which remembers no parent.
                    row(
                        f"{name}, {words:,} words",
                        lambda documents=documents: kgemb.Linker(store).link_many(documents),
                        command("link", store.path, file, "--json"),
                        partial(ask, "POST", "/link/batch", json={"documents": body}),
                    )
                    if name == "link" and store.facts.get("neural"):
                        link = partial(kgemb.Linker(store, neural=True).link_many, documents)
                        row(
                            f"neural, {words:,} words",
                            link,
                            command("link", store.path, file, "--neural"),
                            None,
                        )
            row(
                "explain",
                partial(kgemb.Linker(store).link, TINY, explain=True),
                command("link", store.path, "--text", TINY, "--explain"),
                partial(ask, "POST", "/link", params={"explain": True}, json={"text": TINY}),
            )
            for query in ("neighbors", "complete"):
                for k in (1, 100):
                    row(
                        f"{query}, k = {k}",
                        partial(getattr(store, query), ENTITY, k),
                        command(query, store.path, ENTITY, "-k", k),
                        partial(ask, "GET", f"/{query}", params={"id": ENTITY, "k": k}),
                    )
        finally:
            server.terminate()
