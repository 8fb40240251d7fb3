import pytest

from kgemb.corpus import read_documents
from kgemb.errors import KgembError, KgembWarning


def treebank(text):
    """Expand rows of "id form pos head misc" to the ten columns."""
    lines = []
    for line in text.strip().splitlines():
        if line.strip()[:1].isdigit():
            number, form, pos, head, misc = line.split()
            line = "\t".join([number, form, "_", pos, "_", "_", head, "dep", "_", misc])
        lines.append(line.strip())
    return "\n".join(lines) + "\n"


LINKED = """
    # newdoc id = one
    # global.Entity = GRP-etype-identity
    1-2 Ann's _ _ _
    1 Ann PROPN 3 Entity=(1-place-Winston%2DSalem%2C_NC(2-person)
    2 's PART 1 _
    3 town NOUN 0 Entity=1)|SpaceAfter=No
    3.1 is AUX _ _
    4 . PUNCT 3 _

    # newpar
    1 Acme PROPN 2 Entity=(3-organization-acme_%28firm%29
    2 Inc PROPN 0 Entity=3)

    # newdoc id = two
    1 Hamlet PROPN 0 Entity=(1-abstract-Hamlet)
"""


def test_trees_mentions_and_types_are_read(write):
    one, two = read_documents([write("t.conllu", treebank(LINKED))])
    assert (one.id, one.text) == ("one", "Ann's town.\nAcme Inc")
    assert [(one.text[m.start : m.end], m.entity or None, m.cluster) for m in one.mentions] == [
        ("Ann's town", "Winston-Salem, NC", "1"),
        ("Ann", None, "2"),
        ("Acme Inc", "Acme (firm)", "3"),
    ]
    assert all(mention.entity is not None for mention in one.mentions)
    assert [[(one.text[t.start : t.end], t.head, t.entity_type) for t in tree] for tree in one.trees] == [
        [("Ann", 2, "PERSON"), ("'s", 0, ""), ("town", 2, ""), (".", 2, "")],
        [("Acme", 1, ""), ("Inc", 1, "ORG")],
    ]
    assert (two.mentions[0].entity, two.trees[0][0].entity_type) == ("Hamlet", "MISC")


def test_without_newdoc_each_sentence_is_a_document(write):
    text = "# sent_id = s1\n1-2 au _ _ _\n1 à ADP 3 _\n2 le DET 3 _\n3 lit NOUN 0 _\n\n1 Oui INTJ 0 _"
    first, second = read_documents([write("t.conllu", treebank(text).replace("\n", "\r\n"))])
    assert (first.id, first.text, first.mentions, second.text) == ("s1", "au lit", None, "Oui")
    assert [(token.start, token.end) for token in first.trees[0]] == [(0, 2), (0, 2), (3, 6)]


def test_corefud_keeps_the_identity_among_its_other_attributes(write):
    text = treebank("1 Rome PROPN 0 Entity=(e1-place-1-link:sgl,identity:Rome)")
    (document,) = read_documents([write("t.conllu", text)])
    assert (document.mentions[0].entity, document.mentions[0].cluster) == ("Rome", "e1")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 a a X _ _ 0 root _ _\n", "line 1 has 1 column"),
        (treebank("1 a X 0 _\n1 b X 0 _"), "line 2 has word 1 where 2 is due"),
        (treebank("1 a X _ _"), "needs its ID and HEAD"),
        (treebank("1 a X 5 _"), "head outside the sentence"),
        (treebank("1 a X 2 _\n2 b X 1 _"), "cycle"),
        (treebank("1 a X 0 Entity=(1-person"), "never closed"),
        (treebank("1 a X 0 Entity=1)"), "not open"),
    ],
)
def test_a_broken_treebank_is_refused_with_the_cause(write, content, cause):
    with pytest.raises(KgembError, match=rf"t\.conllu, .*{cause}"):
        list(read_documents([write("t.conllu", content)]))


def test_mentions_have_their_class_and_may_not_nest_without_end(tmp_path):
    path = tmp_path / "a.conllu"
    path.write_text("1\tAnn\tAnn\tPROPN\t_\t_\t0\troot\t_\tEntity=(e1-person)\n")
    assert [m.type for d in read_documents(path) for m in d.mentions] == ["PER"]
    path.write_text(path.read_text().replace("(e1-person)", "(e1-person" * 1001))
    with pytest.raises(KgembError, match="inside 1,000 others"):
        list(read_documents(path))


def test_a_file_without_words_is_pointed_out(write):
    with pytest.warns(KgembWarning, match="holds no words"):
        assert not list(read_documents(write("t.conllu", "# newdoc\n")))
