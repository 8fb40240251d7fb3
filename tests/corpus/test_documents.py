import bz2
import gzip
import json
import lzma
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import UNSET

from kgemb.corpus import Document, Mention, Token, as_document, list_files, read_blocks, read_documents
from kgemb.corpus.documents import decode_document
from kgemb.corpus.limits import MAX_DOCUMENT_CHARS, MAX_MENTIONS
from kgemb.errors import KgembError, KgembWarning

LINES = '{"id": "a", "text": "Paris", "mentions": [{"start": 0, "end": 5, "entity": "007"}]}\n{"text": ""}\n'
DOCUMENTS = [Document("Paris", id="a", mentions=[Mention(0, 5, "007")]), Document("")]
RECORDS = [json.loads(line) for line in LINES.splitlines()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.jsonl", LINES),
        ("C.JSONL", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("c.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("c.jsonl.bz2", bz2.compress(LINES.encode())),
        ("c.ndjson.xz", lzma.compress(LINES.encode())),
        ("lines.json", LINES),
        ("array.json", json.dumps(RECORDS)),
        ("indented.json", json.dumps(RECORDS, indent=2)),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_every_form_of_json_gives_the_same_documents(write, name, content):
    assert list(read_documents([write(name, content)])) == DOCUMENTS


def test_numeric_ids_become_strings_and_nil_differs_from_unlabelled(write):
    mentions = [{"entity": 12.0, "candidates": [12, "1e3"]}, {"entity": None}, {}]
    record = {"id": 7, "focus": 5, "text": "ab", "mentions": [{"start": 0, "end": 1, **m} for m in mentions]}
    expected = [Mention(0, 1, "12", ["12", "1e3"]), Mention(0, 1, None), Mention(0, 1, UNSET)]
    document = Document("ab", id="7", focus="5", mentions=expected)
    assert list(read_documents([write("c.jsonl", json.dumps(record)), record])) == [document, document]


def test_numpy_values_and_padded_languages_are_taken():
    record = {"id": np.int64(3), "text": "ab", "lang": " EN", "mentions": [{"start": np.int32(0), "end": 2}]}
    assert as_document(record) == Document("ab", id="3", lang="en", mentions=[Mention(0, 2)])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "a"', "broken JSON"),
        ('{"text": "a", "id": NaN}', "broken JSON.*NaN"),
        ('{"body": "a"}', 'no "text" field. Its fields: body'),
        ('{"text": null}', "Expected `str`, got `null`"),
        ("[1]", "not list"),
        ('{"text": "é", "mentions": [{"start": 0, "end": 2}]}', "mention 1 ends at 2 but the text has 1"),
        ('{"text": "ab", "mentions": [{"start": -1, "end": 1}]}', "runs from -1 to 1"),
        ('{"text": "ab", "mentions": [{"start": 1, "end": 1}]}', "runs from 1 to 1"),
        ('{"text": "ab", "mentions": [{"start": 0, "end": 1, "entity": ""}]}', "empty"),
        pytest.param('{"text": "a", "x": ' + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(write, line, cause):
    (block,) = read_blocks([write("c.jsonl", LINES + line)])
    with pytest.raises(KgembError, match=rf"c\.jsonl, line 3: .*{cause}"):
        list(block.records())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.jsonl", LINES.encode() + b'{"text": "caf\xe9"}', "line 3: this is not UTF-8"),
        ("c.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)[:-12], "cut off"),
        ("c.jsonl.bz2", LINES, "cannot be read"),
        ("c.jsonl.xz", LINES, "cannot be read"),
        ("c.pdf", "", "names end in"),
        ("c.spacy", "text", "not a spaCy DocBin"),
    ],
    ids=["latin-1", "cut-off", "no-bz2", "no-xz", "pdf", "no-docbin"],
)
def test_a_bad_file_is_named_with_its_cause(write, name, content, cause):
    with pytest.raises(KgembError, match=f"{name}.*{cause}"):
        list(read_documents([write(name, content)]))


def test_a_missing_file_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(KgembError, match=r"gone\.jsonl: no such file"):
        list_files([tmp_path / "gone.jsonl"])
    with pytest.raises(KgembError, match="holds no files"):
        list_files([tmp_path])


def test_an_empty_file_is_not_silent(write):
    with pytest.warns(KgembWarning, match="no records"):
        assert not list(read_documents([write("c.jsonl", "\n")]))


def test_a_folder_of_text_is_read_in_order_with_its_line_ends(write, tmp_path):
    for name in ("b.txt", "a/z.md", ".hidden.txt", "photo.png"):
        write(name, "Paris,\r\n\tParis.\r")
    with pytest.warns(KgembWarning, match=r"left out 1 file.*photo\.png"):
        documents = list(read_documents([tmp_path]))
    assert documents == [Document("Paris,\r\n\tParis.\r", id=name) for name in ("a/z.md", "b.txt")]


def test_limits_are_enforced_by_name(write):
    assert len(as_document("a" * MAX_DOCUMENT_CHARS).text) == MAX_DOCUMENT_CHARS
    with pytest.raises(KgembError, match=r"long\.txt: a text file is one document"):
        list(read_blocks([write("long.txt", "a" * (MAX_DOCUMENT_CHARS + 1))]))
    with pytest.raises(KgembError, match=r"document 2: .*mentions at most"):
        list(read_documents([Document("a"), Document("a", mentions=[Mention(0, 1)] * (MAX_MENTIONS + 1))]))


def test_text_that_cannot_be_encoded_and_trees_that_loop_are_refused():
    with pytest.raises(KgembError, match="surrogate pair at offset 1"):
        as_document("a\ud83d")
    with pytest.raises(KgembError, match="cycle"):
        as_document(
            Document("ab", trees=[[Token(0, 1, "a", "X", 1, "dep"), Token(1, 2, "b", "X", 0, "dep")]])
        )


@pytest.mark.parametrize(("block_chars", "count"), [(1, 20), (200, 4), (10**6, 1)])
def test_blocks_survive_pickling_and_keep_the_order(write, block_chars, count):
    blocks = [pickle.loads(pickle.dumps(b)) for b in read_blocks([write("c.jsonl", LINES * 10)], block_chars)]
    assert len(blocks) == count
    assert [record for block in blocks for record in block.records()] == DOCUMENTS * 10


def test_standard_input_is_answered_line_by_line_without_heavy_imports():
    script = (
        "import sys; from kgemb.corpus import read_documents\n"
        "for d in read_documents(['-']): print(d.text, {'spacy', 'pyarrow'} & set(sys.modules), flush=True)"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe, text=True) as process:
        for word in ("one", "two"):
            print(json.dumps({"text": word}), file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{word} set()\n"
    assert process.returncode == 0


def test_docbin_entities_become_mentions(tmp_path):
    from spacy.tokens import Doc, DocBin, Span
    from spacy.vocab import Vocab

    doc = Doc(Vocab(), words=["Paris", "met", "Bo", "Li"])
    doc.ents = [Span(doc, 0, 1, "LOC", kb_id="Q90"), Span(doc, 2, 3, "P", kb_id="NIL"), Span(doc, 3, 4, "P")]
    DocBin(docs=[doc, Doc(doc.vocab, words=["Hi"])]).to_disk(tmp_path / "c.spacy")
    linked, plain = read_documents([tmp_path / "c.spacy"])
    assert linked.mentions == [
        Mention(0, 5, "Q90", type="LOC"),
        Mention(10, 12, None, type="P"),
        Mention(13, 15, type="P"),
    ]
    assert (plain.text, plain.mentions) == ("Hi ", None)


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(), st.text(min_size=1), st.text(), st.booleans())
def test_offsets_count_code_points_of_any_text(before, name, after, escaped):
    span = {"start": len(before), "end": len(before) + len(name), "entity": name}
    line = json.dumps({"text": before + name + after, "mentions": [span]}, ensure_ascii=escaped)
    (document,) = decode_document(line)
    (mention,) = document.mentions
    assert document.text[mention.start : mention.end] == mention.entity == name


def test_json_lines_named_as_text_are_pointed_out(write):
    with pytest.warns(KgembWarning, match="looks like JSON Lines"):
        assert [document.text for document in read_documents(write("c.jsonl.txt", LINES))] == [LINES]
