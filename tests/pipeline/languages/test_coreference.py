from itertools import permutations

import pytest

import kgemb


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = kgemb.build(out=tmp_path_factory.mktemp("people") / "store", entities=[{"id": "Boeing"}])
    kgemb.add_language(store, "es")
    return kgemb.add_language(store, "fr")


def clusters(store, document):
    return "".join(str(link.cluster) for link in kgemb.Linker(store).link(document))


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", "[Ada Quill], [who] sang, met [the chip maker Intel]. [Intel] paid [her].", "00110"),
        ("en", "[[Boeing] and [Airbus]] met in [[Paris], [Texas]].", "012334"),
        ("es", "[[Ada Quill], [directora de [Boeing]]], vio [su] avión.", "00010"),
        ("es", "[El fabricante [Airbus]], [que] crece, vende [un avión]. [El avión] vuela.", "00011"),
        ("es", "[Nosotros] queremos [nuestro] dinero, y [ustedes] no.", "001"),
        ("fr", "[Ada Quill] a vu [une usine]. [Elle] aime [cette usine].", "0101"),
    ],
)
def test_the_rules_know_pronouns_nominals_and_appositions(store, marked, lang, text, expected):
    assert clusters(store, marked(text, lang=lang)) == expected


def taught(marked, template, groups):
    for one, other in permutations(
        ["Ada Quill", "Una Finch", "Ines Marsh", "Zoe Vance", "Edda Roake", "Flo Tarn"], 2
    ):
        document = marked(template.format(one, other))
        for mention, group in zip(document["mentions"], groups, strict=True):
            mention["cluster"] = group
        yield document


def test_a_scorer_learned_in_english_serves_spanish(store, marked, tmp_path):
    store = store.save(tmp_path)
    spanish = marked("[Ana Roldán] pagó a [Eva Soler]. [Ella] sonrió.", lang="es")
    assert clusters(store, spanish) == "010"
    store = kgemb.train_coreference(store, taught(marked, "[{}] paid [{}]. [She] smiled.", "abb"))
    assert store.facts["coreference"]["learned"] == 1 > store.facts["coreference"]["rules"]
    assert clusters(store, spanish) == "011"
    spanish["mentions"][1]["candidates"] = ["Boeing"]
    assert clusters(store, spanish)[1] != clusters(store, spanish)[2]
    assert clusters(store, marked("[Eva]")) == "0"


def test_the_rules_stay_unless_they_are_beaten(store, marked, tmp_path):
    store = store.save(tmp_path)
    kgemb.train_coreference(store, taught(marked, "[{0}] paid [{1}]. [{0}] smiled.", "aba"))
    assert not store.facts["coreference"]["in_use"]
    with pytest.raises(kgemb.KgembError, match="same `cluster` or `entity`"):
        kgemb.train_coreference(store, [marked("[Ada] met [Bo].")])


def test_both_commands_take_a_memory_limit(store, marked):
    with pytest.raises(kgemb.KgembError, match=r"limit is 0\.10 GB"):
        kgemb.train_coreference(store, taught(marked, "[{0}] paid [{1}]. [{0}] left.", "aba"), memory="100MB")
    with pytest.raises(kgemb.KgembError, match=r"limit is 0\.10 GB"):
        kgemb.add_language(store, "de", memory="100MB")
