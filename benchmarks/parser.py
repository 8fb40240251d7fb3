"""Speed of the parsers and the pattern rules, and how far parsers agree with a teacher and with gold trees.

python benchmarks/parser.py DATA --teacher en_core_web_sm
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from kgemb.corpus import read_documents
from kgemb.features.parsers import DEFAULT_PARSER, load_parser
from kgemb.features.patterns import extract_patterns
from kgemb.features.sentences import cut_sentences, sentence_starts
from kgemb.features.tokens import tokenize
from kgemb.features.trees import Names, Trees

BATCH = 1000
FIRST_SENTENCE = """
import sys, time
from kgemb.features.parsers import load_parser
load_parser(sys.argv[1]).parse(["Seattle beat Portland yesterday."])
print(time.process_time())
"""


def f1(found: set[tuple], wanted: set[tuple]) -> str:
    return f"{200 * len(found & wanted) / (len(found) + len(wanted)):.1f}"


def rows(*columns: np.ndarray) -> set[tuple]:
    return set(zip(*(column.tolist() for column in columns), strict=True))


def pattern_rows(trees: Trees, mentions: Names) -> set[tuple]:
    patterns = extract_patterns(trees, *mentions[:3])
    return rows(patterns.mention, patterns.key)


def untyped(trees: Trees) -> Trees:
    return replace(trees, entity_type=np.zeros_like(trees.entity_type))


def speed(name: str, sentences: list[str]) -> dict[str, str]:
    """By processor time, on sentences that the parser has not seen."""
    start = subprocess.run([sys.executable, "-c", FIRST_SENTENCE, name], capture_output=True, check=True)
    parser = load_parser(name)
    figures = {"New process to first tree, s": f"{float(start.stdout):.2f}"}
    batches = [sentences[first : first + BATCH] for first in range(0, len(sentences), BATCH)]
    began = time.process_time()
    tokens = sum(len(parser.parse(batch).head) for batch in batches)
    figures["parse, tokens a second"] = f"{tokens / (time.process_time() - began):,.0f}"
    began = time.process_time()
    for batch in batches:
        parser.find_names(batch)
    figures["find_names on the same text again, tokens a second"] = (
        f"{tokens / (time.process_time() - began):,.0f}"
    )
    began = time.process_time()
    for _ in range(200):
        parser.parse(["Seattle beat Portland yesterday."])
    figures["One short sentence, ms"] = f"{(time.process_time() - began) * 5:.2f}"
    return figures


def agreement(student: Trees, teacher: Trees) -> dict[str, str]:
    def tokens(trees: Trees, *columns: np.ndarray) -> set[tuple]:
        return rows(np.arange(len(trees)).repeat(np.diff(trees.offsets)), trees.start, *columns)

    def heads(trees: Trees) -> np.ndarray:
        return trees.start[trees.head + trees.offsets[:-1].repeat(np.diff(trees.offsets))]

    pair, mentions = (student, teacher), teacher.names()
    return {
        "Heads": f1(*(tokens(trees, heads(trees)) for trees in pair)),
        "Heads with labels": f1(*(tokens(trees, heads(trees), trees.label) for trees in pair)),
        "Parts of speech": f1(*(tokens(trees, trees.pos) for trees in pair)),
        "Lemmas": f1(*(tokens(trees, np.array(trees.lemmas)[trees.lemma]) for trees in pair)),
        "Name spans": f1(*(rows(*trees.names()[:3]) for trees in pair)),
        "Name spans with types": f1(*(rows(*trees.names()) for trees in pair)),
        "Patterns": f1(*(pattern_rows(trees, mentions) for trees in pair)),
    }


def gold_trees(path: Path) -> tuple[list[str], Trees]:
    pairs = [(document.text, tree) for document in read_documents(path) for tree in document.trees or []]
    trees = Trees.from_tokens([tree for _, tree in pairs], [tree[0].start for _, tree in pairs])
    return [text[tree[0].start : tree[-1].end] for text, tree in pairs], trees


def pattern_figures(trees: Trees) -> dict[str, str]:
    mentions = trees.names()[:3]
    extract_patterns(trees, *mentions)
    began = time.process_time()
    patterns = extract_patterns(trees, *mentions)
    seconds, count = time.process_time() - began, len(mentions[0])
    _, inverse, counts = np.unique(patterns.key, return_inverse=True, return_counts=True)
    covered = np.unique(patterns.mention[counts[inverse] >= 20])
    return {
        "Mentions": f"{count:,}",
        "Microseconds a mention": f"{seconds / count * 1e6:.1f}",
        "Patterns a mention": f"{len(patterns) / count:.1f}",
        "Mentions with a pattern that 20 share, %": f"{100 * len(covered) / count:.1f}",
    }


def show(title: str, figures: dict[str, str]) -> None:
    print(f"\n{title}", *(f"  {name}: {value}" for name, value in figures.items()), sep="\n")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path, help="the folder that holds wikipedia/ and gum/")
    arguments.add_argument("--teacher", default="en_core_web_sm")
    arguments.add_argument("--student", default=DEFAULT_PARSER)
    options = arguments.parse_args()
    documents = list(read_documents(options.data / "wikipedia" / "dev.jsonl.bz2"))
    tokens = tokenize([document.text for document in documents])
    sentences = cut_sentences(documents, tokens, sentence_starts(tokens)[:24_000]).texts
    held_out = sentences[::8]
    student, teacher = load_parser(options.student), load_parser(options.teacher)
    show("Speed of the student", speed(options.student, sentences))
    show("Speed of the teacher", speed(options.teacher, sentences[:2000]))
    show("Patterns", pattern_figures(student.parse(sentences[:10_000])))
    show(
        "Student against teacher, Wikipedia, F1", agreement(student.parse(held_out), teacher.parse(held_out))
    )

    texts, gold = gold_trees(options.data / "gum" / "dev.conllu.bz2")
    parsed = {"Student": student.parse(texts), "Teacher": teacher.parse(texts)}
    show("Student against teacher, GUM, F1", agreement(*parsed.values()))
    mentions = gold.names()
    for name, trees in parsed.items():
        figures = {
            "With entity types": f1(pattern_rows(trees, mentions), pattern_rows(gold, mentions)),
            "Without": f1(pattern_rows(untyped(trees), mentions), pattern_rows(untyped(gold), mentions)),
        }
        show(f"{name}'s patterns against those of GUM's gold trees, F1", figures)


if __name__ == "__main__":
    main()
