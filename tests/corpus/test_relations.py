import re

import numpy as np
import pandas
import polars
import pytest

from kgemb.corpus import Triple, read_relations
from kgemb.errors import KgembError, KgembWarning

ROWS = [("007", "type", "New York"), ('"Heroes"', "made in", "nan")]
FACTS = [Triple(*row) for row in ROWS]
TSV = "".join("\t".join(row) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.txt", "\ufeffHead\tRelation\tTail\r\n\r\n" + TSV),
        ("r.tsv", "work\trelation\tplace\n" + TSV),
        ("r.csv", 'object;note;subject;predicate\nNew York;;007;type\nnan;x;"""Heroes""";made in\n'),
        (
            "r.jsonl",
            '["007", "type", "New York"]\n{"tail": "nan", "head": "\\"Heroes\\"", "relation": "made in"}',
        ),
    ],
)
def test_facts_read_the_same_under_any_header(write, name, content):
    assert list(read_relations(write(name, content))) == FACTS


def test_without_a_header_the_assumed_order_is_shown(write):
    with pytest.warns(KgembWarning, match='"007" for the head, "type" for the relation and "New York"'):
        assert list(read_relations(write("r.tsv", TSV))) == FACTS


@pytest.mark.parametrize("content", ["1\t2\n2\t3\n", "1 2\n2  3\n", "source,target\n1,2\n2,3"])
def test_two_columns_are_plain_edges(write, content):
    assert list(read_relations(write("r.txt", content))) == [Triple("1", None, "2"), Triple("2", None, "3")]


def test_frames_and_records_agree():
    named = [{"source": head, "type": relation, "target": tail} for head, relation, tail in ROWS]
    sources = [ROWS, FACTS, named, pandas.DataFrame(ROWS), polars.DataFrame(named)]
    assert [list(read_relations(source)) for source in sources] == [FACTS] * len(sources)
    assert list(read_relations(np.array([[1, 2]]))) == [Triple("1", None, "2")]


@pytest.mark.parametrize(
    ("content", "message", "count"),
    [
        (TSV + "a\tb\n", "line 3: left out a row that lacks", 2),
        ("# A graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n", "line 1: left out 1 row", 2),
        ("source\ttarget\tweight\na\tb\t2\n", 'plain edges, without "weight"', 1),
        ("user\tfriend\n" + "a\tb\n" * 5, 'read "user friend" as a fact', 6),
        ("".join(f"a\tb{n}\tknows\n" for n in range(9)), "second column as the relation", 9),
        ("".join(f"knows\ta{n}\tb{n}\n" for n in range(9)), "second column as the relation", 9),
        ("head\trelation\ttail\n", "no rows", 0),
        ("a\nb\tc\td\ne\n", "line 1 .*left out a row that lacks", 1),
    ],
)
def test_nothing_is_left_out_or_guessed_in_silence(write, content, message, count):
    with pytest.warns(KgembWarning) as caught:
        assert len(list(read_relations(write("r.tsv", content)))) == count
    assert any(re.search(message, str(warning.message)) for warning in caught)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a\nb\n", "found 1 column"),
        (TSV + "a\tb\tc\td\n", "line 3: found 4 column"),
        (TSV * 200 + "a\tb\tc\td\n", "line 401: this row has more cells"),
        ("a\tb\t0.5\nb\tc\t1.5\n", "looks like weights"),
        ("relation\ttail\nb\tc\n", 'lacks a "head"'),
        ("".join(f"n{n}\tn{n % 4}\tin\n" for n in range(20)), "third column seems to hold the relations"),
        ("".join(f"in\tn{n % 4}\tn{n}\n" for n in range(20)), "first column seems to hold the relations"),
    ],
    ids=["narrow", "wide", "wide later", "weights", "no head", "relation last", "relation first"],
)
def test_an_unclear_table_is_refused_with_the_cause(write, recwarn, content, cause):
    with pytest.raises(KgembError, match=cause):
        list(read_relations(write("r.tsv", content)))
    recwarn.clear()  # A fault far down comes after the notice of a missing header.
