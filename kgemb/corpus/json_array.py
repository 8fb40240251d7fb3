"""Stream the records of a JSON file in any layout: an array on one line or indented, or joined values."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from kgemb.corpus.files import read_lines
from kgemb.corpus.limits import MAX_RECORD_CHARS
from kgemb.errors import KgembError

TOO_DEEP = "the JSON is nested too deeply. Remove the field that holds so many levels."
_READ_CHARS = 1 << 18
_LONGEST_TOKEN = 16  # A fault this near the end of the window may be no more than its edge.
_NEXT = re.compile(r"[^\s,\ufeff]")
_SCANNER = json.JSONDecoder(parse_int=str)  # It only finds where a record ends.


def array_texts(path: Path) -> Iterator[str]:
    """The undecoded text of each item of an array, and of each value that stands outside one."""
    window, in_array = _Window(path), False
    while character := window.next_character():
        if character == ("]" if in_array else "["):
            window.at, in_array = window.at + 1, not in_array
        else:
            yield window.take_value()
    if in_array:
        raise KgembError(f'{path}: the array has no closing "]". The file seems to be cut off.')


class _Window:
    """The part of the file that holds the record being read, which starts at `at`."""

    def __init__(self, path: Path) -> None:
        self.path, self.parts = path, read_lines(path, cut=_READ_CHARS)
        self.text, self.at, self.first_line = "", 0, 1

    def next_character(self) -> str:
        while not (found := _NEXT.search(self.text, self.at)):
            self.at = len(self.text)
            if not self._advance():
                return ""
        self.at = found.start()
        return found[0]

    def take_value(self) -> str:
        while True:
            try:
                start, self.at = self.at, _SCANNER.raw_decode(self.text, self.at)[1]
                return self.text[start : self.at]
            except RecursionError as error:
                raise self._fault(self.at, TOO_DEEP) from error
            except json.JSONDecodeError as error:
                at_edge = error.msg.startswith("Unterminated") or len(self.text) - error.pos < _LONGEST_TOKEN
                if not (at_edge and self._advance()):
                    near = self.text[max(0, error.pos - 20) : error.pos + 20]
                    raise self._fault(error.pos, f"broken JSON: {error.msg} in {near!r}.") from error

    def _advance(self) -> bool:
        """Read on, at least doubling the unread text, so that a long record is scanned few times."""
        parts = [self.text[self.at :]]
        wanted = min(max(len(parts[0]), _READ_CHARS), MAX_RECORD_CHARS - len(parts[0]))
        if wanted <= 0:
            limit = f"a record may have {MAX_RECORD_CHARS:,} characters at most."
            raise self._fault(self.at, f"{limit} Write an array of records, or one record a line.")
        while wanted > 0 and (part := next(self.parts, "")):
            parts.append(part)
            wanted -= len(part)
        if len(parts) == 1:
            return False
        self.first_line += self.text.count("\n", 0, self.at)
        self.text, self.at = "".join(parts), 0
        return True

    def _fault(self, position: int, cause: str) -> KgembError:
        line = self.first_line + self.text.count("\n", 0, position)
        return KgembError(f"{self.path}, line {line}: {cause}")
