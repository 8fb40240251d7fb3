import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kgemb.corpus import json_array, jsonl, read_documents
from kgemb.corpus.jsonl import json_values
from kgemb.errors import KgembError

values = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | st.just(-1.5e-7) | st.text('a😀"\\\n[]{},'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a]"), inner, max_size=3),
    max_leaves=6,
)


@settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.lists(values, min_size=1, max_size=4), st.sampled_from([None, 0, 2]), st.integers(1, 30))
def test_records_read_back_wherever_the_window_ends(write, monkeypatch, fields, indent, window):
    monkeypatch.setattr(json_array, "_READ_CHARS", window)
    records = [{"field": field} for field in fields]
    path = write("r.json", json.dumps(records, indent=indent, ensure_ascii=window % 2))
    assert [value for _, value in json_values(path)] == records


@pytest.mark.parametrize(
    "content",
    [
        '{\n "text": "a"\n}\n{\n "text": "b"\n}\n',
        '[\n{"text": "a"},\n{"text": "b"}]',
        '[\n{"text": "a"}, {"text": "b"}\n]',
        '[{"text": "a"}]\n\ufeff[{"text": "b"}]',
        '["a", "b"]',
    ],
)
def test_other_layouts(write, content):
    assert [document.text for document in read_documents(write("c.json", content))] == ["a", "b"]


def test_an_array_may_be_longer_than_a_record(write, monkeypatch):
    for module, name in (
        (json_array, "MAX_RECORD_CHARS"),
        (json_array, "_READ_CHARS"),
        (jsonl, "_SAMPLE_CHARS"),
    ):
        monkeypatch.setattr(module, name, 100)
    assert len(list(read_documents(write("c.json", json.dumps([{"text": "a"}] * 500))))) == 500
    with pytest.raises(KgembError, match="a record may have 100 characters"):
        list(read_documents(write("c.json", json.dumps([{"text": "a" * 500}]))))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"text": "a"}, {"text": "b"}', "cut off"),
        ('[{"text": "a"},\n\n{"text" "b"}]', "line 3: broken JSON"),
        ('[{"text": "a"},\n{"text": "b', "line 2: broken JSON: Unterminated"),
        ('[{"text": "a"},\n' + "[" * 5000, "line 2: the JSON is nested too deeply"),
    ],
)
def test_records_come_before_a_fault_is_met(write, monkeypatch, content, cause):
    monkeypatch.setattr(json_array, "_READ_CHARS", 20)
    documents = read_documents(write("c.json", content))
    assert next(documents).text == "a"
    with pytest.raises(KgembError, match=cause):
        list(documents)
