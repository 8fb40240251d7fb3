import warnings

import pytest

import kgemb
from kgemb.errors import KgembWarning

COMPOSED, DECOMPOSED = "Z\xfcrich", "Zu\u0308rich"
TABLE = [{"id": COMPOSED}, {"id": "Bern"}, {"id": "Gene\u0300ve"}]


def labelled(entity):
    return [{"text": "Town hall", "mentions": [{"start": 0, "end": 4, "entity": entity}]}]


@pytest.mark.parametrize(
    ("more", "twin"),
    [
        ({"relations": [(DECOMPOSED, "near", "Bern")]}, DECOMPOSED),
        ({"corpus": labelled("Gen\xe8ve")}, "Gen\xe8ve"),
        ({"corpus": labelled("Bern ")}, "Bern "),
    ],
)
def test_ids_that_look_alike_stay_apart_with_a_warning(tmp_path, more, twin):
    with pytest.warns(KgembWarning, match="differ only in Unicode form or in spaces"):
        store = kgemb.build(out=tmp_path / "store", entities=TABLE, parser="none", threads=1, **more)
    assert sorted(store.ids) == sorted([twin, *(row["id"] for row in TABLE)])


def test_an_added_lookalike_is_spelt_out_and_can_be_merged(tmp_path):
    with warnings.catch_warnings(action="error", category=KgembWarning):
        store = kgemb.build(out=tmp_path / "store", entities=TABLE, parser="none", threads=1)
    with pytest.warns(KgembWarning, match=r"'Zu\\u0308rich' and 'Z\\xfcrich':"):
        kgemb.add(store, entities=[{"id": DECOMPOSED}], threads=1)
    with warnings.catch_warnings(action="error", category=KgembWarning):
        assert kgemb.merge(store, DECOMPOSED, COMPOSED).ids == [row["id"] for row in TABLE]


def test_odd_ids_survive_every_update(tmp_path):
    ids = ["nan", "null", "NA", "007", "1e3", "AC/DC", 'say "hi"']
    store = kgemb.build(out=tmp_path / "store", entities=[{"id": "7"}, {"id": "1000"}], threads=1)
    kgemb.add(store, entities=[{"id": entity} for entity in ids], threads=1)
    assert store.ids == ["7", "1000", *ids]
    kgemb.merge(store, "1e3", "nan")
    assert kgemb.remove(store, ["007", "null"]).ids == ["7", "1000", "nan", "NA", "AC/DC", 'say "hi"']


def test_after_removing_and_adding_again_a_long_query_gives_a_short_list(tmp_path):
    table = [{"id": colour, "description": f"A {colour} wooden boat"} for colour in ("red", "blue", "green")]
    table += [{"id": "lamp", "description": "A red or blue lamp"}]
    store = kgemb.build(out=tmp_path / "store", entities=table, threads=1)
    assert "blue" not in [n.entity for n in kgemb.remove(store, "blue").neighbors("red", 50)]
    kgemb.add(store, entities=table[1:2], threads=1)
    assert sorted(n.entity for n in store.neighbors("red", 50)) == ["blue", "green", "lamp"]
