"""A small, model-written catalogue in which many products share their words."""

import pytest

import kgemb
from kgemb.features.tokens import tokenize
from kgemb.linker.signals.model_numbers import model_numbers

CATALOGUE = {
    "oven": "Acme Compact Microwave - QQH465WH",
    "sleeve": "Acme Sleeve - SLVCLRAIR",
    "camera": "Acme Black Camera - SNAPPIXP6000BK",
    "player": "Acme DV-FX820 Portable Player - DVFX820",
    "red player": "Acme DV-FX820 Portable Player - DVFX820R",
    **{f"oven {n}": f"Acme Luxury Full Size Microwave Oven - QQSD{n}7SS" for n in range(10, 25)},
    **{f"sleeve {n}": f"Acme Clear Laptop Sleeve - SLV{n}CLR" for n in range(10, 13)},
    **{f"camera {n}": f"Acme Snappix S{n}0 Digital Zoom Camera - SNAPPIXS{n}0" for n in range(10, 25)},
}


@pytest.fixture(scope="module")
def linker(tmp_path_factory):
    entities = [{"id": key, "name": name} for key, name in CATALOGUE.items()]
    return kgemb.Linker(kgemb.build(out=tmp_path_factory.mktemp("catalogue") / "store", entities=entities))


@pytest.mark.parametrize(
    ("name", "entity"),
    [
        ("Acme QQ-H465WF Full Size Microwave Oven", "oven"),
        ("Acme Laptop Sleeve SLV-CLR-AIR", "sleeve"),
        ("Acme Snappix P6000 Digital Camera", "camera"),
        ("Acme Portable Player dv-fx820/r", "red player"),
        ("Acme Portable Player DVFX820", "player"),
    ],
)
def test_a_model_number_outweighs_shared_words(linker, name, entity):
    (link,) = linker.link({"text": name, "mentions": [{"start": 0, "end": len(name)}]})
    assert link.entity == entity


def test_years_ordinals_and_measures_are_no_model_numbers():
    ordinary = [
        "2004-2005 season",
        "20th-century art",
        "18-55mm lens",
        "Apollo 11",
        "Jean-Paul",
        "UNESCO",
        "",
    ]
    assert not model_numbers(tokenize(ordinary)).any()
    assert model_numbers(tokenize(["QQ-H465WF", "010-10823-03"]))[:, 2].all()
