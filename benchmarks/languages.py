"""Link French, Spanish and Chinese with the English Wikipedia store, and group Spanish mentions.

python benchmarks/languages.py DATA STORE [--encoder NAME] [--only french spanish chinese]

The store is left as it is. Settings were chosen on an eighth of french-train, and on the third of meantime-es
and of chinese-test that `is_tuning` picks, so those two are also scored without that third.
"""

import argparse
import time
import zlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import kgemb
from kgemb.corpus import Document, read_documents
from kgemb.evaluate.clusters import ClusterTally
from kgemb.evaluate.linking import outcomes
from kgemb.linker.results import Link


def is_tuning(document: Document) -> bool:
    """Questions about one entity stay together."""
    name = document.mentions[0].entity if document.lang == "zh" else document.id
    return zlib.crc32(name.encode()) % 3 == 0


@contextmanager
def timed(label: str) -> Iterator[None]:
    began = time.process_time()
    yield
    print(f"  {label}: {time.process_time() - began:.1f} s", flush=True)


def accuracy(store: kgemb.EntityStore, documents: list[Document], split: bool) -> None:
    with timed("linking"):
        linked = list(outcomes(kgemb.Linker(store), documents))
    known = [o for o in linked if o.known]
    line = f"  known {len(known)}: {fmean(o.right for o in known):.3f}"
    if split:
        line += f", untuned part {fmean(o.right for o in known if not is_tuning(o.document)):.3f}"
    line += f", candidates {fmean(o.proposed for o in known):.3f}"
    line += f"; all {len(linked)}: right {fmean(o.right for o in linked):.3f}"
    print(f"{line}, mean confidence {fmean(o.link.confidence for o in linked):.3f}")


def b_cubed(store: kgemb.EntityStore, documents: list[Document]) -> None:
    linked = list(kgemb.Linker(store).stream(documents))

    def score(some: Sequence[tuple[Document, list[Link]]], group: Callable[[Link], Hashable]) -> float:
        tally = ClusterTally()
        for number, (document, links) in enumerate(some):
            gold = [(number, mention.cluster) for mention in document.mentions]
            tally.add(dict(enumerate(gold)), dict(enumerate((number, group(link)) for link in links)))
        return tally.scores().b_cubed.f1

    for name, some in (
        ("all", linked),
        ("untuned part", [pair for pair in linked if not is_tuning(pair[0])]),
    ):
        own, equal = score(some, lambda link: link.cluster), score(some, lambda link: link.text.lower())
        print(f"  B-cubed, {name}: {own:.3f}, equal strings {equal:.3f}")


def run(data: Path, source: kgemb.EntityStore, copy: Path, encoder: str | None, only: list[str]) -> None:
    folder = data / "languages"
    titles = folder / "interlanguage.tsv.bz2"

    def add(title: str, lang: str, test: str, *corpus: Path, **given: object) -> kgemb.EntityStore:
        print(title)
        with timed("add-language"):
            store = kgemb.add_language(copy, lang, corpus, threads=1, **given)
        if mapping := store.facts["languages"][lang]["mapping"]:
            print("  mean reciprocal rank of held-out translations:", mapping)
        accuracy(store, documents(test), split=lang != "fr")
        return store

    def documents(name: str) -> list[Document]:
        return list(read_documents(folder / f"{name}.jsonl.bz2"))

    words = {lang: folder / f"dictionary-{lang}-en.tsv.bz2" for lang in ("fr", "es", "zh")}
    source.save(copy)
    if "french" in only:
        corpus = folder / "french-train.jsonl.bz2"
        add(
            "French: corpus, titles, dictionary",
            "fr",
            "french-test",
            corpus,
            titles=titles,
            dictionary=words["fr"],
        )
        add("French: dictionary", "fr", "french-test", dictionary=words["fr"])
    if encoder:
        given = {"titles": titles, "encoder": encoder}
        add("Chinese: titles, dictionary, encoder", "zh", "chinese-test", dictionary=words["zh"], **given)
        add("Chinese: titles, encoder", "zh", "chinese-test", **given)
    if "chinese" in only:
        add("Chinese: titles, dictionary", "zh", "chinese-test", titles=titles, dictionary=words["zh"])
        add("Chinese: dictionary", "zh", "chinese-test", dictionary=words["zh"])
    if "spanish" in only:
        store = add("Spanish: titles, dictionary", "es", "meantime-es", titles=titles, dictionary=words["es"])
        b_cubed(store, documents("meantime-es"))
        print("Spanish: with coreference learned from English")
        with timed("train-coreference"):
            store = kgemb.train_coreference(copy, data / "gum" / "train.conllu.bz2", threads=1)
        print("  B-cubed on held-out English:", store.facts["coreference"])
        accuracy(store, documents("meantime-es"), split=True)
        b_cubed(store, documents("meantime-es"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=kgemb.EntityStore.open)
    parser.add_argument(
        "--encoder", help="such as sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    )
    parser.add_argument("--only", nargs="*", default=["french", "spanish", "chinese"])
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        run(arguments.data, arguments.store, Path(temporary), arguments.encoder, arguments.only)
