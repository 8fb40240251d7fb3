"""Tell from its first lines how a BIO file parts its columns, and which hold the words and the tags."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kgemb.corpus.files import read_lines

TAG = re.compile(r"O|([BIMESLU])[-_](\S.*)|[BI]", re.IGNORECASE)
_SAMPLE_LINES, _MOST, _MOST_COLUMNS = 3000, 0.7, 100
_NUMBER = re.compile(r"(\d[\d.:-]*)?")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_WORD_HEADER = re.compile(r"(word|token|form|text)s?", re.IGNORECASE)
_SENTENCE_HEADER = re.compile(r"sent(ence)?[\W_]*(id|idx|no|number)?", re.IGNORECASE)
_CHUNK_TAGS = frozenset({"B-NP", "I-NP", "B-VP", "I-VP"})


class Layout(NamedTuple):
    """`tag` counts from the end of the row, since a word may hold the separator."""

    separator: str
    width: int = 0
    word: int = 0
    tag: int = -1
    sentence: int | None = None
    first_line: int = 1  # Those before it are a title or a header.

    def cells(self, line: str) -> list[str]:
        line = line.rstrip("\r\n")
        if self.separator == " ":
            return re.findall(r"[^ \t]+", line)
        if self.separator != "\t":
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=self.separator), [])
        elif '"' in line:  # A lone quotation mark is a word, and opens no field.
            cells = [q[1].replace('""', '"') if (q := _QUOTED.fullmatch(c)) else c for c in line.split("\t")]
        else:
            cells = line.split("\t")
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def word_in(self, cells: list[str]) -> str:
        return self.separator.join(cells[self.word : self.word + 1 + len(cells) - self.width])


def find_layout(path: Path) -> Layout | None:
    lines = list(islice(read_lines(path), _SAMPLE_LINES))
    return next(filter(None, (_layout(lines, Layout(separator)) for separator in "\t,;| ")), None)


def _layout(lines: list[str], parted: Layout) -> Layout | None:
    split = [(number, parted.cells(line)) for number, line in enumerate(lines, 1) if not line.startswith("#")]
    filled = [(number, cells) for number, cells in split if cells and "-DOCSTART-" not in cells]
    width = max(Counter(len(cells) for _, cells in filled).most_common(1), default=(0,))[0]
    rows = [(number, cells) for number, cells in filled if len(cells) == width]
    if not 2 <= width <= _MOST_COLUMNS or len(rows) < _MOST * len(filled):
        return None
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    tagged = [n for n in range(width) if _mostly(TAG, columns[n])]
    named = [n for n in tagged if not _CHUNK_TAGS.intersection(columns[n])] or tagged
    if not named:
        return None
    # Of the columns for outer and for nested mentions, the outer is the fuller.
    tag = min(reversed(named), key=lambda n: columns[n].count("O"))
    first = next(n for n, cell in enumerate(columns[tag]) if TAG.fullmatch(cell))
    header = rows[first - 1][1] if first else []
    sentence = next((n for n, name in enumerate(header) if _SENTENCE_HEADER.fullmatch(name)), None)
    texts = [n for n in range(width) if n not in (*tagged, sentence) and not _mostly(_NUMBER, columns[n])]
    # With no header to say so, the words are the most varied column: more so than lemmas, tags or ids.
    words = [n for n, name in enumerate(header) if _WORD_HEADER.fullmatch(name) and n in texts]
    words += sorted(texts, key=lambda n: -len(set(columns[n])))
    if not words or "O" not in map(str.upper, columns[tag]):
        return None
    return Layout(parted.separator, width, words[0], tag - width, sentence, rows[first][0])


def _mostly(pattern: re.Pattern[str], column: tuple[str, ...]) -> bool:
    return sum(pattern.fullmatch(cell) is not None for cell in column) > _MOST * len(column)
