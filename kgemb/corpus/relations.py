"""Read a knowledge base's facts, or a plain graph's edges, from files, frames or records."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from kgemb.corpus.delimited import SAMPLE_ROWS, Row
from kgemb.corpus.problems import Tally, warn
from kgemb.corpus.rdf import rdf_facts
from kgemb.corpus.records import Triple
from kgemb.corpus.sources import parts_of
from kgemb.corpus.tables import SEPARATORS, TABLE_FORMATS, TableScan, scan_table
from kgemb.corpus.values import as_text, column_key
from kgemb.corpus.wikidata import is_wikidata, item_facts
from kgemb.errors import KgembError

# The names of the head, relation and tail columns, the most telling first.
_NAMES = [
    [name + suffix for name in names.split() for suffix in ("", "id", "entity")]
    for names in (
        "head subject source src from fromnode node1 entity1",
        "relation predicate relationship relationtype rel property type label",
        "tail object target dst destination to tonode node2 entity2",
    )
]
_EXPECTED = frozenset(chain(*_NAMES))
_RELATION_NAMES = frozenset({"relation", "predicate"})  # Unlike "type", these name no real relation.
_TABLE_FORMATS = (*TABLE_FORMATS, ".edges", ".edgelist")
_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_ADD_HEADER = 'Add a header that names the "head" and "tail" columns, and "relation" if there is one.'


def read_relations(source: Any) -> Iterator[Triple]:
    """The facts of a path, a frame, or an iterable of paths, Triples, dicts or tuples, streamed."""
    incomplete = Tally("left out a row that lacks its head, relation or tail.")
    for kind, place, part in parts_of(source, _TABLE_FORMATS, "relations"):
        if kind == "table":
            yield from _from_table(part, incomplete)
        elif kind == "rdf":
            yield from rdf_facts(part)
        else:
            yield from item_facts(part, place) if is_wikidata(part) else _from_record(part, place, incomplete)
    incomplete.report()


@lru_cache(maxsize=256)
def _named_columns(names: tuple[Any, ...]) -> list[int] | None:
    """The positions of head, relation (if it is named) and tail, or None if this is no header."""
    keys = [column_key(str(name)) for name in names]
    found = [next((keys.index(name) for name in role if name in keys), None) for role in _NAMES]
    return None if found[0] is None or found[2] is None else [index for index in found if index is not None]


def _triple(values: Sequence[str]) -> Triple:
    return Triple(values[0], values[1] if len(values) == 3 else None, values[-1])


def _from_record(record: Any, place: str, incomplete: Tally) -> Iterator[Triple]:
    if isinstance(record, Triple):
        record = record.head, record.relation, record.tail
    elif isinstance(record, Mapping) and (columns := _named_columns(tuple(record))):
        given = list(record.values())
        record = [given[index] for index in columns]
    elif hasattr(record, "tolist"):
        record = record.tolist()
    if (
        not isinstance(record, list | tuple)
        or len(record) not in (2, 3)
        or any(isinstance(value, list | dict) for value in record)
    ):
        raise KgembError(f'{place}: a fact is one "head", "relation" and "tail", or one "head" and "tail".')
    if record[1] is None and len(record) == 3:
        record = record[0], record[2]
    values = [as_text(value) for value in record]
    if all(values):
        yield _triple(values)
    else:
        incomplete.add(place)


def _from_table(source: Any, incomplete: Tally) -> Iterator[Triple]:
    scan = scan_table(source, _EXPECTED, SEPARATORS + " ")
    sample = list(islice(scan.rows, SAMPLE_ROWS))
    if not sample:
        raise KgembError(f"{scan.name}: the table is empty.")
    first = sample[0][1]
    scan.rows = chain(sample[1:], scan.rows)
    rows: Iterable[Row]
    if columns := _named_columns(tuple(first)):
        rows = scan.body(first)
        unread = [name for index, name in enumerate(first) if name and index not in columns]
        if len(columns) == 2 and unread:
            warn(f'{scan.name}: no column is named "relation", so read plain edges, without "{unread[0]}".')
    else:
        columns = _unnamed_columns(scan, sample)
        is_header = scan.has_header or (
            len(columns) == 3 and len(first) > columns[2] and column_key(first[columns[1]]) in _RELATION_NAMES
        )
        if not is_header and len(columns) == 3 and len(first) > columns[2]:
            head, relation, tail = (first[index] for index in columns)
            warn(  # Nothing in a file can show that its heads and tails have changed places.
                f'{scan.place(sample[0][0])}: with no header, took "{head}" for the head, "{relation}" for '
                f'the relation and "{tail}" for the tail. A header that names the columns ends this notice.'
            )
        rows = scan.body(first) if is_header else _without_header(scan, sample[0], columns[-1] + 1)
    for number, cells in rows:
        values = [cells[index] for index in columns]
        if all(values):
            yield _triple(values)
        else:
            incomplete.add(scan.place(number))


def _unnamed_columns(scan: TableScan, sample: list[Row]) -> list[int]:
    used = sorted({index for _, cells in sample for index, cell in enumerate(cells) if cell})
    if len(used) not in (2, 3):
        number = next(number for number, cells in sample if any(cells[used[-1] :]))
        raise KgembError(f"{scan.place(number)}: found {len(used)} column(s), not 2 or 3. {_ADD_HEADER}")
    if all(column_key(cell) in _EXPECTED for cell in sample[0][1] if cell):
        raise KgembError(f'{scan.place(sample[0][0])}: the header lacks a "head" or a "tail" column.')
    if len(used) == 3:
        _check_order(scan.name, [[c[i] for _, c in sample[1:] if len(c) > i and c[i]] for i in used])
    if len(used) == 2 and used[-1] == 2:
        warn(f"{scan.name}: one of three columns is empty, so read the others as plain edges.")
    return used


def _check_order(name: str, columns: list[list[str]]) -> None:
    """Relations are few and often repeated, and their names are not those of entities."""
    first, middle, last = map(set, columns)
    if last and all(map(_DECIMAL.fullmatch, last)):
        raise KgembError(f"{name}: the third column looks like weights, not entities. {_ADD_HEADER}")
    for position, odd, other in (("first", first, last), ("third", last, first)):
        # Numbers may count entities and relations apart.
        shared = sorted(value for value in middle & other if not value.isdigit())
        if len(shared) > 1 and 0 < len(odd) < len(middle) and odd.isdisjoint(middle | other):
            raise KgembError(
                f"{name}: the {position} column seems to hold the relations, and the second entities "
                f'such as "{shared[0]}". Without a header the order is head, relation, tail. {_ADD_HEADER}'
            )
    if len(middle) > max(2 * min(len(first), len(last)), len(columns[1]) / 2):
        warn(f"{name}: read the second column as the relation, though it seldom repeats. {_ADD_HEADER}")


def _without_header(scan: TableScan, first: Row, width: int) -> Iterator[Row]:
    """All rows. A first row that shares nothing with the many others may be a header of unknown names."""
    yield first[0], first[1] + [""] * width
    names = set(filter(None, first[1]))
    alone, count = not any(name.isdigit() for name in names), 0
    for number, cells in scan.rows:
        if any(cells[width:]):
            raise KgembError(f"{scan.place(number)}: this row has more cells than the first. {_ADD_HEADER}")
        alone = alone and names.isdisjoint(cells)
        count += 1
        yield number, cells if len(cells) >= width else cells + [""] * width
    if alone and count >= 5:
        warn(
            f'{scan.place(first[0])}: read "{" ".join(first[1])}" as a fact. '
            'If it is a header, name the columns "head", "relation" and "tail".'
        )
