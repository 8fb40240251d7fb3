"""Input that is small, yet would cost far more than its size."""

import pytest

from kgemb.corpus import Document, Mention, Token, as_document, read_documents, read_entities
from kgemb.corpus.bio import holds_tags
from kgemb.errors import KgembError


def test_mentions_may_overlap_but_not_without_bound():
    assert as_document(Document("a" * 5000, mentions=[Mention(0, 5000)] * 100))
    assert as_document(Document("Seattle", mentions=[Mention(0, 7)] * 5000))
    with pytest.raises(KgembError, match="cover the text 200 times over"):
        as_document(Document("a" * 5000, mentions=[Mention(0, 5000)] * 200))


def test_a_given_sentence_has_a_limit():
    with pytest.raises(KgembError, match="sentence 1 may have 10,000 words"):
        as_document(Document("a", trees=[[Token(0, 1, "a", "X", 0, "dep")] * 10_001]))


def test_the_last_of_many_revisions_is_read(write):
    revisions = "<revision/>" * 200_000 + "<revision><text>Last</text></revision>"
    path = write("w.xml", f"<mediawiki><page><title>A</title>{revisions}</page></mediawiki>")
    assert [document.text for document in read_documents(path)] == ["Last"]


def test_a_subject_may_have_many_types(write):
    path = write("e.ttl", "<urn:a> a " + ", ".join(f"<urn:{n // 2}>" for n in range(100_000)) + " .")
    assert len(next(read_entities(path)).types) == 50_000


def test_a_long_line_of_prose_holds_no_tags(write):
    assert not holds_tags(write("t.txt", "I said " * 100_000))


def test_tags_without_any_break_come_in_parts(write):
    documents = list(read_documents(write("t.bio", "Ann B-PER\nLee I-PER\nwon O\n" * 4000)))
    assert [len(document.mentions) for document in documents] == [3334, 666]
