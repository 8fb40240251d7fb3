import csv
import io
import json

import msgspec
import openpyxl
import pandas
import polars
import pytest

from kgemb.corpus import Entity, read_entities
from kgemb.corpus.tables import scan_table
from kgemb.errors import KgembError, KgembWarning

ENTITIES = [
    Entity(
        "007", "Portland, Oregon", ["PDX", "Rose City"], ["city"], 'The "Rose" city', 1250.5, 45.52, -122.68
    ),
    Entity("nan", "Zürich", [], ["city", "port"]),
]
ROWS = [
    ["id", "name", "aliases", "types", "description", "popularity", "lat", "lon"],
    ["007", "Portland, Oregon", "PDX|Rose City", "city", 'The "Rose" city', "1250.5", "45.52", "-122.68"],
    ["nan", "Zürich", "", "city|port", "", "", "", ""],
]
RECORDS = [msgspec.structs.asdict(entity) for entity in ENTITIES]
IDS = ["nan", "null", "NA", "007", "1e3", "AC/DC", '"Weird Al" Yankovic', "a,b;c"]


def saved(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


FORMS = {
    "commas": saved(),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "all quoted": saved(delimiter="\t", quoting=csv.QUOTE_ALL),
    "decimal commas": saved(delimiter=";").replace(".", ",").replace("1250", "1.250"),
    "thousands": saved(delimiter="\t").replace("1250", "1,250"),
    "declared separator": "sep=;\n" + saved(delimiter=";"),
    "byte-order mark": "\ufeff" + saved(),
    "old Mac line ends": saved(lineterminator="\r"),
    "header case": saved(
        [[" ID", "Name", "Alias", "TYPE", "Description", "Popularity", "Latitude", "Lng"], *ROWS[1:]]
    ),
    "blank rows": saved([[], ROWS[0], [""] * 8, *ROWS[1:], []]),
    "other columns": saved([["x", *reversed(row), ""] for row in ROWS]),
    "semicolon lists": saved().replace("|", "; "),
    "no-break spaces": saved().replace(" ", "\xa0"),
    "decomposed accents": saved().replace("ü", "u\u0308"),
    "Python lists": pandas.DataFrame(RECORDS).to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(write, form):
    assert list(read_entities(write("e.csv", FORMS[form]))) == ENTITIES


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["Cities, by name", "2024"], [], *ROWS], r"line 1: left out 1 row\(s\) above the table"),
        ([*ROWS, ["Total", "", "", "", "", "1250.5", "", ""]], "line 4: left out a last row of totals"),
        ([*ROWS, ["", "Oslo", *[""] * 6]], "line 4: left out a row that has no id"),
        ([*ROWS[:2], ROWS[0], ROWS[2]], "line 3: left out a repeat of the header"),
        ([*ROWS, ROWS[1], ROWS[2]], r'line 4, "007" \(and 1 more\): this id came before'),
        ([*ROWS[:2], ROWS[2][:4]], "line 3: the row has fewer cells"),
        (
            [[cell.replace("X|", "X, ") for cell in row] for row in ROWS],
            "line 2: split the aliases at commas",
        ),
    ],
)
def test_nothing_is_left_out_or_guessed_in_silence(write, rows, message):
    with pytest.warns(KgembWarning, match=message):
        assert list(read_entities(write("e.csv", saved(rows)))) == ENTITIES


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("e.csv", "", "the table is empty"),
        ("e.csv", "sku,name\n1,a\n", 'no "id" among "sku", "name"'),
        ("e.csv", "id,name,Name\n1,a,b\n", '"name" is given twice'),
        ("e.csv", "id,name\n1,Portland, Oregon\n", "line 2: the row has 3 cells"),
        ("e.csv", 'id,name\n1,"a\n2,b\n', "line 2: broken quoting"),
        ("e.csv", 'id,popularity\na,"1,234"\n', 'line 2, "a": the popularity "1,234" could have'),
        ("e.csv", "id;popularity\na;1.234\n", 'line 2, "a": the popularity "1.234" could have'),
        ("e.csv", "id,popularity\na,many\n", 'line 2, "a": the popularity "many" is not a number'),
        ("e.csv", "id,lat\na,122\n", 'line 2, "a": the lat is 122.*swapped'),
        ("e.csv", "id,popularity\na,1e39\n", 'line 2, "a": the popularity is 1e.39'),
        ("e.jsonl", '{"lon": "east", "id": 7}', 'line 1, "7": the lon "east" is not a number'),
        ("e.csv", "id\ncafé\n".encode("cp1252"), "line 2: this is not UTF-8"),
        ("e.csv", "id\na\n".encode("utf-16"), "not UTF-8"),
        ("e.jsonl", '{"id": "a"}\n{"id": ["b"]}', 'line 2: "id" must be one value'),
        ("e.jsonl", '{"id": "a"}\n{"id"', "line 2: broken JSON"),
        ("e.xlsx", "id\na\n", "not a readable workbook"),
        ("e.parquet", "id\na\n", "not a readable Parquet"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(write, name, content, cause):
    with pytest.raises(KgembError, match=f"{name}.*{cause}"):
        list(read_entities(write(name, content)))


def test_frames_records_and_typed_files_agree(write, tmp_path):
    polars.DataFrame(RECORDS).write_parquet(tmp_path / "e.parquet")
    sources = [
        ENTITIES,
        RECORDS,
        [tuple(record.values()) for record in RECORDS],
        polars.DataFrame(RECORDS),
        pandas.DataFrame(RECORDS),
        pandas.DataFrame(RECORDS).set_index("id"),
        pandas.DataFrame(RECORDS).to_dict("records"),
        pandas.read_parquet(tmp_path / "e.parquet"),
        tmp_path / "e.parquet",
        [write("e.json", json.dumps(RECORDS, indent=1))],
        write("folder/e.jsonl", "\n".join(map(json.dumps, RECORDS))).parent,
    ]
    assert [list(read_entities(source)) for source in sources] == [ENTITIES] * len(sources)


def test_a_workbook_is_read_from_the_sheet_with_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Cities")
    for row in [*ROWS, [552, "Oslo", None, None, None, 7]]:
        sheet.append(row)
    book.save(tmp_path / "e.xlsx")
    with pytest.warns(KgembWarning, match='read the sheet "Cities" and left out: Sheet'):
        assert list(read_entities(tmp_path / "e.xlsx")) == [*ENTITIES, Entity("552", "Oslo", popularity=7)]


def test_ids_stay_as_they_were_written(write, tmp_path):
    rows = [["id", "name"], *([id, "x"] for id in IDS)]
    polars.DataFrame({"id": IDS}).write_parquet(tmp_path / "e.parquet")
    for path in (
        write("e.csv", saved(rows)),
        write("quoted.tsv", saved(rows, delimiter="\t")),
        write("raw.tsv", "\n".join(map("\t".join, rows))),
        write("e.jsonl", "\n".join(json.dumps({"id": id}) for id in IDS)),
        tmp_path / "e.parquet",
    ):
        assert [entity.id for entity in read_entities(path)] == IDS


def test_rows_that_share_an_id_are_merged():
    rows = [{"id": 1, "name": "A", "types": "t"}, {"ID": "1", "name": "B", "types": ["u"], "lat": "1,5"}]
    with pytest.warns(KgembWarning, match='record 2, "1"'):
        assert list(read_entities(rows)) == [Entity("1", "A", ["B"], ["t", "u"], lat=1.5)]


def test_names_in_a_column_of_another_name_are_pointed_out(write):
    with pytest.warns(KgembWarning, match='Rename "Product Name"'):
        assert list(read_entities(write("e.csv", "id,Product Name\n1,Kettle\n"))) == [Entity("1")]


def test_text_stored_as_bytes_is_decoded():
    assert list(read_entities(polars.DataFrame({"id": ["Zürich".encode()]}))) == [Entity("Zürich")]


def test_any_table_is_found_beneath_its_title(write):
    path = write("t.csv", 'Orders;;\n\nwho;what;n\nAnn;"a;\nb";1\nBo;;2\n')
    with pytest.warns(KgembWarning, match='from "Orders"'):
        scan = scan_table(path, ())
    _, header = scan.first_row()
    assert (header, scan.delimiter) == (["who", "what", "n"], ";")
    assert list(scan.body(header)) == [(4, ["Ann", "a;\nb", "1"]), (6, ["Bo", "", "2"])]


def test_a_bare_tsv_keeps_a_quoted_title_beside_a_comma(write):
    path = write("e.tsv", 'id\tname\n"Heroes"\tHeroes\nParis, Texas\tParis\n')
    assert [entity.id for entity in read_entities(path)] == ['"Heroes"', "Paris, Texas"]


def test_padding_is_removed_outside_quoted_cells_only(write):
    path = write("e.csv", 'id,name,description\n"a ""b"" , c" ,"" ,"d""" \n"""" ,,\n')
    assert list(read_entities(path)) == [Entity('a "b" , c', description='d"'), Entity('"')]


def test_a_cell_over_the_limit_is_refused_by_name(write):
    with pytest.raises(KgembError, match="a cell may have 10,000,000 characters"):
        list(read_entities(write("e.csv", "id,name\na," + "x" * 10_000_001)))


def test_a_row_for_each_of_many_aliases():
    # At this size, tidying the list for each row would take minutes.
    with pytest.warns(KgembWarning, match="came before"):
        (entity,) = read_entities({"id": "a", "aliases": [str(n // 2)]} for n in range(60_000))
    assert entity.aliases == list(map(str, range(30_000)))


def test_nested_lists_do_not_grow(write):
    nested = "[" * 100 + '"x"' + "]" * 100
    with pytest.raises(KgembError, match='"aliases" must be a list of texts'):
        list(read_entities(write("e.jsonl", f'{{"id": "a", "aliases": {nested}}}')))
    (entity,) = read_entities(write("e.tsv", f"id\taliases\na\t{nested}\n"))
    assert len(entity.aliases[0]) <= len(nested)
