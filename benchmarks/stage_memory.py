"""Peak memory of the optional stages and commands, on a small input and on the same ten times over.

python benchmarks/stage_memory.py DATA OUT mining neural language tagger coreference --memory 2GB
"""

import argparse
import shutil
from collections.abc import Iterable
from pathlib import Path

import msgspec
from processes import KGEMB, run

import kgemb
from kgemb.corpus import read_documents, read_entities, read_labelled
from kgemb.disk import CACHE_SUFFIX
from kgemb.linker.linker import in_batches

# Each input, and how many characters of it are taken.
INPUTS = {
    "mining": ("wikipedia/train/part-0.jsonl.bz2", 4_000_000),
    "neural": ("wikipedia/train/part-0.jsonl.bz2", 2_000_000),
    "language": ("languages/french-train.jsonl.bz2", 4_000_000),
    "tagger": ("mentions/wikineural-en-val.tsv.bz2", 300_000),
    "coreference": ("gum/train.conllu.bz2", 300_000),
}
# Low enough that the tenfold input passes each bound.
JOB = "linker.held_out_links = 6000\ntagger.labelled_chars = 1_000_000\n"


def written(path: Path, records: Iterable[object]) -> Path:
    path.write_bytes(msgspec.json.Encoder().encode_lines(records))
    return path


def command(name: str, inputs: list[Path], data: Path, out: Path, store: Path) -> list[object]:
    table, base, job = out / "described.jsonl", out / "described", out / "job.toml"
    job.write_text(JOB)
    if not table.exists():
        written(table, (e for e in read_entities(data / "wikipedia" / "entities.jsonl.bz2") if e.description))
    build = ["build", "--out", store, "--parser=none", "--threads=1", "--job", job]
    if name == "mining":
        return [*build, "--entities", table, *(f"--unlabelled={path}" for path in inputs)]
    if name == "neural":
        return [*build, *inputs, "--neural"]
    if not base.exists():
        kgemb.build(out=base, entities=table, parser="none", threads=1)
    shutil.copytree(base, store)
    if name == "language":
        titles, words = (data / "languages" / f"{x}.tsv.bz2" for x in ("interlanguage", "dictionary-fr-en"))
        return [
            "add-language",
            store,
            "fr",
            *inputs,
            "--titles",
            titles,
            "--dictionary",
            words,
            "--threads=1",
        ]
    if name == "tagger":
        return ["train-tagger", store, *inputs, "--job", job]
    return ["train-coreference", store, *inputs, "--threads=1"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+", choices=INPUTS)
    parser.add_argument("--memory", default="2GB")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10])
    arguments = parser.parse_args()
    data, out = arguments.data, arguments.out
    out.mkdir(parents=True, exist_ok=True)
    for name in arguments.runs:
        source, chars = INPUTS[name]
        read = read_labelled if name == "tagger" else read_documents
        part = written(out / f"{name}.jsonl", next(in_batches(read(data / source), chars)))
        for times in arguments.times:
            store = out / f"{name}-{times}"
            for folder in (store, store.with_name(store.name + CACHE_SUFFIX)):
                shutil.rmtree(folder, ignore_errors=True)
            words = command(name, [part] * times, data, out, store)
            cost = run(*KGEMB, *words, "--memory", arguments.memory, quiet=False)
            print(
                f"{name} x {times}: {cost.processor_seconds:.0f} s of processor time, "
                f"{cost.megabytes:,.0f} MB ({cost.private_megabytes:,.0f} MB without mapped files)",
                flush=True,
            )
