"""Count the commonest words of a corpus into the list that a new store's vocabulary starts from.

python jobs/count_background.py enwiki-2006-first-100MB.xml.bz2 kgemb/features/background/en.tsv
"""

import argparse
from itertools import islice
from pathlib import Path

from kgemb.corpus import read_documents
from kgemb.entity_store.words import WordCounts
from kgemb.features.tokens import tokenize


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--words", type=int, default=20_000)
    parser.add_argument(
        "--scale", type=float, default=0.2, help="Below 1, so that a user's corpus soon outweighs it."
    )
    arguments = parser.parse_args()
    counts, documents = WordCounts.empty(), read_documents([arguments.corpus])
    while texts := [document.text for document in islice(documents, 500)]:
        counts.update(WordCounts.of(tokenize(texts)))
    lines = ["\t".join(["word", *WordCounts._fields])]
    for word, _ in counts.total.most_common(arguments.words):
        lines.append("\t".join([word, *(str(round(count[word] * arguments.scale)) for count in counts)]))
    arguments.out.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
