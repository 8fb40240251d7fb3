import gzip

import pytest

from kgemb import KgembError
from kgemb.corpus import read_documents, read_labelled
from kgemb.corpus.bio import holds_tags

SENTENCES = [
    'Ada/B-PER Lovelace/I-PER ,/O of/O London/B-LOC ,/O wrote/O "/O 1843/O "/O ./O',
    "#/O Acme/B-ORG Paris/B-LOC (/O O/O )/O",
]
EXPECTED = [
    ('Ada Lovelace, of London, wrote " 1843 ".', [("Ada Lovelace", "PER"), ("London", "LOC")]),
    ("# Acme Paris (O)", [("Acme", "ORG"), ("Paris", "LOC")]),
]


def lines(row, between="\n", sentences=SENTENCES):
    return between.join(
        "".join(row(s, n, *item.rsplit("/", 1)) + "\n" for n, item in enumerate(sentence.split(), 1))
        for s, sentence in enumerate(sentences, 1)
    )


def quoted(word):
    return '"' + word.replace('"', '""') + '"'


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(d.text, [(d.text[m.start : m.end], m.type) for m in d.mentions]) for d in read_labelled(path)]


PLAIN = lines(lambda s, n, word, tag: f"{word} {tag}")
FORMS = {
    "plain.txt": PLAIN,
    "windows.bio": "\ufeff" + PLAIN.replace("\n\n", "\n \n\n").replace("\n", "\r\n"),
    "packed.iob.gz": gzip.compress(PLAIN.encode()),
    "numbered.tsv": lines(lambda s, n, word, tag: f"{n}\t{word}\t{tag}\t-\t-"),
    "conll.train": "-DOCSTART- -X- -X- O\n\n" + lines(lambda s, n, word, tag: f"{word} NN I-NP {tag}"),
    "nested.tsv": "# source\n" + lines(lambda s, n, word, tag: f"{n}\t{word}\t{tag}\tO"),
    "ids.tsv": lines(lambda s, n, word, tag: f"page\t{n if n > 1 else 'n/a'}\t\t{word}\t{tag}"),
    "small.txt": lines(lambda s, n, word, tag: f"{word}\t{tag.lower()}"),
    "sheet.tsv": "My labels\t\nWord\tTag\n" + lines(lambda s, n, w, tag: f"{quoted(w)}\t{tag}", "\t\n"),
    "sheet.csv": "tag;token\n" + lines(lambda s, n, word, tag: f"{tag};{quoted(word)}", ";\n"),
    "frame.csv": "Sentence #,Word,POS,Tag\n"
    + lines(lambda s, n, word, tag: f"{f'Sentence: {s}' if n == 1 else ''},{quoted(word)},NN,{tag}", ""),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_way_of_saving_reads_alike(tmp_path, name):
    assert read(tmp_path / name, FORMS[name]) == EXPECTED
    assert holds_tags(tmp_path / name)


@pytest.mark.parametrize(
    "tags",
    ["B-X I-X B-X O B-Y", "I-X I-X B-X O I-Y", "B-X E-X S-X O S-Y", "B-X L-X U-X O U-Y", "B_X M_X S_X O B_Y"],
)
def test_every_scheme_gives_the_same_mentions(tmp_path, tags):
    content = "".join(f"w{n} {tag}\n" for n, tag in enumerate(tags.split()))
    assert read(tmp_path / "a.bio", content)[0][1] == [("w0 w1", "X"), ("w2", "X"), ("w4", "Y")]


def test_a_text_comment_gives_the_spacing_and_chinese_has_none(tmp_path):
    content = (
        "# text = Jean-Paul left\nJean\tB-PER\n-\tI-PER\nPaul\tI-PER\nleft\tO\n\n我\tO\n在\tO\n北京\tB-LOC\n"
    )
    assert read(tmp_path / "a.iob2", content) == [
        ("Jean-Paul left", [("Jean-Paul", "PER")]),
        ("我在北京", [("北京", "LOC")]),
    ]


def test_faults_name_their_place(tmp_path):
    with pytest.raises(KgembError, match=r"a\.bio, line 5: 'London LOC' has no tag .* in column 2"):
        read(tmp_path / "a.bio", PLAIN.replace("London B-LOC", "London LOC"))
    with pytest.raises(KgembError, match="found no column of tags"):
        read(tmp_path / "prose.txt", "Seattle beat Portland.\nIt rained.\n")


def test_other_text_and_tables_are_not_taken_for_tags(tmp_path):
    (tmp_path / "facts.tsv").write_text("a\tb_of\tc\nd\tb_of\te\n")
    assert not holds_tags(tmp_path / "facts.tsv")
    (tmp_path / "plain.txt").write_text(PLAIN)
    assert [d.text for d in read_documents(tmp_path / "plain.txt")] == [PLAIN]
