import pandas as pd
import polars as pl
import pytest

import kgemb

PLACES = {
    "place": ["Portland", None, " Jakarta ", "Portland", "qqqq"],
    "state": ["Maine", "Ohio", None, "Oregon", None],
}
either_library = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


def values(column):
    return [None if pd.isna(value) else value for value in column]


@either_library
def test_names_are_linked_with_their_context(example_store, frame):
    given = frame(PLACES)
    linked = kgemb.link_column(example_store, given, "place", context="state")
    assert (type(linked), list(given.columns)) == (frame, list(PLACES))
    assert values(linked["place"]) == PLACES["place"]
    assert values(linked["place_entity"]) == ["Portland, Maine", None, "Jakarta", "Portland, Oregon", None]
    assert [confidence is None for confidence in values(linked["place_confidence"])] == [
        False,
        True,
        False,
        False,
        False,
    ]


@either_library
def test_running_text_gives_a_row_for_each_mention(example_store, frame):
    given = frame({"n": [1, 2], "note": ["🎉 Seattle beat Portland yesterday.", "nothing here"]})
    linked = kgemb.link_column(kgemb.Linker(example_store), given, "note", find_mentions=True)
    assert values(linked["n"]) == [1, 1, 2]
    assert values(linked["note_start"]) == [2, 15, None]
    assert values(linked["note_entity"]) == ["Seattle Sounders FC", "Portland Timbers", None]


@either_library
def test_an_empty_frame_gains_the_columns(example_store, frame):
    assert kgemb.link_column(example_store, frame({"place": []}), "place").shape == (0, 4)


def test_a_pandas_index_is_kept_even_where_it_repeats(example_store):
    linked = kgemb.link_column(
        example_store, pd.DataFrame({"place": ["Jakarta", "Bali"]}, index=[7, 7]), "place"
    )
    assert list(linked["place_entity"].items()) == [(7, "Jakarta"), (7, "Bali")]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"town": []}), 'no column "place". Its columns: town'),
        (pd.DataFrame(columns=["place", "place"]), "several columns"),
        (pl.DataFrame({"place": [], "place_entity": []}), "already"),
        (["Portland"], "not list"),
    ],
)
def test_a_table_that_does_not_fit_is_explained(example_store, table, message):
    with pytest.raises(kgemb.KgembError, match=message):
        kgemb.link_column(example_store, table, "place")
