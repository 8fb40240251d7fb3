"""Link a column of a table. Each cell is one name, or else running text in which to find mentions."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from typing import Any

from kgemb.corpus import Document, Entity, Mention
from kgemb.corpus.tables import is_frame, scan_table
from kgemb.corpus.values import as_text, column_key
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.linker.linker import Linker
from kgemb.linker.results import Link

_SPAN_FIELDS: dict[str, Any] = {"mention": str, "start": int, "end": int}
_ENTITY_FIELDS: dict[str, Any] = {"entity": str, "entity_name": str, "confidence": float}
_PANDAS_TYPES = {str: "string", int: "Int64", float: "Float64"}


def name_in_context(name: str, context: Iterable[str | Entity] = ()) -> Document:
    """A document whose first mention is the name. An entity in the context is pinned to its id."""
    text = name.strip()
    if not text:
        return Document("", mentions=[])
    mentions = [Mention(0, len(text))]
    for item in filter(None, context):
        start = len(text) + 2
        text += ", " + (item if isinstance(item, str) else item.name or item.id)
        if isinstance(item, Entity):
            mentions.append(Mention(start, len(text), candidates=[item.id]))
    return Document(text, mentions=mentions)


class ColumnLinker:
    """Links one column of the rows under `header`. `added` holds the names and types of the new columns."""

    def __init__(
        self, linker: Linker, header: Sequence[Any], column: str, context: Sequence[str], find_mentions: bool
    ) -> None:
        if find_mentions and context:
            raise KgembError("Running text is its own context. Give context columns only for names.")
        self._linker, self._find_mentions = linker, find_mentions
        self.read = [_position(list(header), name) for name in (column, *context)]
        fields = (_SPAN_FIELDS if find_mentions else {}) | _ENTITY_FIELDS
        self.added = {f"{column}_{field}": kind for field, kind in fields.items()}
        if taken := [name for name in self.added if name in header]:
            raise KgembError(f'The table has a column "{taken[0]}" already. Rename or drop it.')

    def link(self, rows: Iterable[Sequence[str]]) -> Iterator[list[list[Any]]]:
        """For each row of the cells in `read`, the new cells of each of its links. There is at least one."""
        documents = (row[0] if self._find_mentions else name_in_context(row[0], row[1:]) for row in rows)
        for _, links in self._linker.stream(documents, candidates=False):
            yield [self._cells(link) for link in links] or [[None] * len(self.added)]

    def _cells(self, link: Link) -> list[Any]:
        store = self._linker.store
        name = None if link.entity is None else store.entities.names[store.row(link.entity)]
        return [link.text, link.start, link.end, link.entity, name, link.confidence][-len(self.added) :]


def _position(header: list[Any], name: str) -> int:
    if header.count(name) != 1:
        problem = "several columns" if name in header else "no column"
        raise KgembError(f'The table has {problem} "{name}". Its columns: {", ".join(map(str, header))}.')
    return header.index(name)


def link_column(
    linker: Linker | EntityStore | str | os.PathLike[str],
    frame: Any,
    column: str,
    *,
    context: str | Sequence[str] = (),
    find_mentions: bool = False,
) -> Any:
    """A copy of a pandas or Polars frame with the entity of each cell of `column`, and the confidence.

    `context` names columns that tell namesakes apart. With `find_mentions`, a row repeats for each mention.
    """
    if not is_frame(frame):
        raise KgembError(f"link_column takes a pandas or Polars DataFrame, not {type(frame).__name__}.")
    linker = linker if isinstance(linker, Linker) else Linker(linker)
    context = [context] if isinstance(context, str) else context
    job = ColumnLinker(linker, frame.columns, column, context, find_mentions)
    is_polars = hasattr(frame, "with_columns")
    series = [frame[name] for name in (column, *context)]
    texts = (map(as_text, s.to_list() if is_polars else s.to_numpy(object, na_value=None)) for s in series)
    linked = [(row, new) for row, links in enumerate(job.link(zip(*texts, strict=True))) for new in links]
    rows = [row for row, _ in linked]
    columns = [
        (name, [new[i] for _, new in linked], kind) for i, (name, kind) in enumerate(job.added.items())
    ]
    if is_polars:
        import polars

        return frame.select(polars.all().gather(rows)).with_columns(
            polars.Series(name, values, kind) for name, values, kind in columns
        )
    import pandas

    arrays = {name: pandas.array(values, _PANDAS_TYPES[kind]) for name, values, kind in columns}
    return frame.iloc[rows].assign(**arrays)


def link_table(
    linker: Linker,
    path: str | os.PathLike[str],
    column: str,
    *,
    context: Sequence[str] = (),
    find_mentions: bool = False,
) -> Iterator[list[Any]]:
    """The header and then the rows of a table file with their new cells, in flat memory."""
    scan = scan_table(path, {column_key(name) for name in (column, *context)})
    _, header = scan.first_row()
    job = ColumnLinker(linker, header, column, context, find_mentions)
    yield [*header, *job.added]
    rows, ahead = tee(cells for _, cells in scan.body(header))
    for cells, links in zip(rows, job.link([cells[i] for i in job.read] for cells in ahead), strict=True):
        yield from ([*cells, *new] for new in links)
