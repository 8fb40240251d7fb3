"""Mention F1 of the CRF, the network and their combination, and of transfer from English to Spanish.

python benchmarks/mentions.py DATA STORE [en es zh sw transfer] [--no-neural] [--job JOB.toml]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import kgemb
from kgemb.corpus import read_labelled
from kgemb.entity_store.languages import in_language
from kgemb.evaluate.tagging import evaluate_tagger
from kgemb.linker.tagging.inputs import Inputs
from kgemb.linker.tagging.labels import Tagged
from kgemb.linker.tagging.tagger import Tagger, tagger_of

SETS = {
    "en": ("wikineural-en-val.tsv.bz2", "wikineural-en-test.tsv.bz2"),
    "es": ("wikineural-es-val.tsv.bz2", "wikineural-es-test.tsv.bz2"),
    "zh": ("uner-zh-train.iob2.bz2", "uner-zh-test.iob2.bz2"),
    "sw": ("masakhaner-sw-train.txt.bz2", "masakhaner-sw-test.txt.bz2"),
}
TRANSFER_JOB = Path(__file__).parents[1] / "jobs" / "transfer-tagger.toml"


class WithControls(Tagger):
    """Shows what the floors on probability do without the combination, and the combination without them."""

    def answers(self, inputs: Inputs) -> tuple[Tagged, dict[str, Tagged]]:
        whole, parts = super().answers(inputs)
        if parts and not self.combiner:
            best, other = (parts[name] for name in self.ensembles["trained"])
            parts |= {
                "no floors": best.then(other, inputs.size),
                "best above 0.4": best.where(best.probability >= 0.4),
            }
        return whole, parts


def add_language(store: kgemb.EntityStore, lang: str, folder: Path) -> None:
    dictionary = folder / f"dictionary-{lang}-en.tsv.bz2"
    if dictionary.exists():
        kgemb.add_language(store, lang, titles=folder / "interlanguage.tsv.bz2", dictionary=dictionary)
    elif lang != "en":
        kgemb.add_language(store, lang)


def run(name: str, store: kgemb.EntityStore, data: Path, neural: bool, job: Path | None) -> None:
    folder, lang = data / "mentions", "es" if name == "transfer" else name
    add_language(store, lang, data / "languages")
    options = {"corpus": folder / SETS[lang][0], "job": job}
    if name == "transfer":
        options = {
            "corpus": folder / "wikiann-es-train.tsv.bz2",
            "source": folder / SETS["en"][0],
            "pivot_silver": folder / "wikiann-en-train.tsv.bz2",
            "job": job or TRANSFER_JOB,
        }
    began = time.process_time()
    kgemb.train_tagger(store, lang=lang, neural=neural, **options)
    trained, view = time.process_time(), in_language(store, lang)
    metrics = evaluate_tagger(WithControls(*tagger_of(view)), view, read_labelled(folder / SETS[lang][1]))
    scores = metrics.parts | {"whole": metrics.nerc, "spans only": metrics.ner}
    tested = time.process_time()
    print(
        f"{name}: n={metrics.mentions}, training {trained - began:.0f} s, testing {tested - trained:.0f} s;",
        ", ".join(f"{part} {100 * score.f1:.1f}" for part, score in scores.items()),
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=kgemb.EntityStore.open)
    parser.add_argument("runs", nargs="*", default=[*SETS, "transfer"])
    parser.add_argument("--neural", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--job", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as copy:
        store = arguments.store.save(Path(copy))
        for name in arguments.runs:
            run(name, store, arguments.data, arguments.neural, arguments.job)
