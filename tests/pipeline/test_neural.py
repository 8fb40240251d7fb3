"""Each rule planted here is one that the light linker cannot see, and that one part of a network can."""

import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import kgemb
from kgemb.errors import KgembError, KgembWarning
from kgemb.pipeline.neural import Options, check_neural
from kgemb.pipeline.settings import load_settings

pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.numpy")
pytestmark = pytest.mark.filterwarnings("ignore:The reply network is left out")

STEMS = [
    "".join(parts).title()
    for parts in product(["vel", "zor", "qua", "bix", "dro"], ["tun", "mek", "osh", "ipa"])
]
KINDS = {"river": "water flowing through valleys", "band": "musicians playing guitars"}
ENTITIES = [
    *(
        {"id": f"{stem} ({kind})", "description": f"A {kind}: {words}."}
        for stem in STEMS
        for kind, words in KINDS.items()
    ),
    *({"id": f"Kol{joint}{stem}ia"} for stem in STEMS for joint in " -"),
    *({"id": f"{stem}ium"} for stem in STEMS),
]
JOB = {"parser": "none", "threads": 1, "neural": {"parts": ["lstm", "ldc", "mpcm"]}}


def sentence(before, name, after, entity, **fields):
    mention = {"start": len(before), "end": len(before) + len(name), "entity": entity}
    return {"text": before + name + after, "mentions": [mention], **fields}


def by_spelling(numbers):
    names = (f"Kol{' -'[n % 2]}{STEMS[n // 2 % len(STEMS)]}ia" for n in numbers)
    return [sentence("We saw ", name, f" in {n // 2}.", name) for n, name in zip(numbers, names, strict=True)]


def by_function_word(numbers):
    cells = ((n // 2, STEMS[n // 2 % len(STEMS)], *[("on", "river"), ("by", "band")][n % 2]) for n in numbers)
    return [
        sentence(f"It was {word} ", stem, f" in {n}.", f"{stem} ({kind})") for n, stem, word, kind in cells
    ]


def by_punctuation(numbers):
    """Replies under a post that names two things. A question is about the one named first."""
    documents = []
    for n in numbers:
        names = [f"{STEMS[number]}ium" for number in np.random.default_rng(n).permutation(len(STEMS))[:2]]
        documents.append({"id": f"post {n}", "text": f"In {n} we saw {names[0]} and {names[1]}."})
        meant = n % 2
        documents.append(sentence("You saw ", "it", "?!"[meant], names[meant], parent=f"post {n}"))
    return documents


def accuracy(store, documents, **options):
    linked = zip(documents, kgemb.Linker(store, **options).link_many(documents), strict=True)
    return np.mean([links[0].entity == d["mentions"][0]["entity"] for d, links in linked if "mentions" in d])


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    with pytest.warns(KgembWarning, match="network is left out"):
        return kgemb.build(out=tmp_path_factory.mktemp("neural") / "store", entities=ENTITIES, job=JOB)


@pytest.fixture(scope="module")
def trained(untrained):
    corpus = [*by_spelling(range(400)), *by_function_word(range(800))]
    return kgemb.train(untrained, corpus, untrained.path.with_name("trained"), neural=True, threads=1)


@pytest.mark.parametrize("write", [by_spelling, by_function_word])
def test_the_network_learns_what_the_light_linker_cannot(trained, write):
    unseen = write(range(2000, 2080))
    assert accuracy(trained, unseen) < 0.65
    assert accuracy(trained.path, unseen, neural=True) > 0.9


def test_the_reply_network_reads_the_comment_s_characters(trained, tmp_path):
    store = kgemb.train(trained, by_punctuation(range(600)), tmp_path / "store", neural=True, threads=1)
    unseen = by_punctuation(range(2000, 2080))
    assert accuracy(store, unseen) < 0.65
    assert accuracy(store, unseen, neural=True) > 0.9


def test_explanations_add_up_and_sure_mentions_stand(trained):
    unsure = by_spelling([1])[0]
    (link,) = kgemb.Linker(trained, neural=True).link(unsure, explain=True)
    assert link.candidates[0].explanation.signals["neural"] > link.candidates[1].explanation.signals["neural"]
    for candidate in link.candidates:
        assert sum(candidate.explanation.signals.values()) == pytest.approx(candidate.score, abs=1e-3)
    sure = sentence("We saw ", "Veltun (river)", ".", None)
    sure["mentions"][0]["candidates"] = ["Veltun (river)"]
    light = kgemb.Linker(trained).link(sure)
    assert light[0].confidence > 0.97
    assert kgemb.Linker(trained, neural=True).link(sure) == light


def test_a_document_is_ranked_alike_alone_and_among_odd_ones(trained):
    linker, document = kgemb.Linker(trained, neural=True), by_function_word([5])[0]
    odd = ["", "Veltun", sentence("", "?", "", None), sentence("😀 ", "Zormek", "", None)]
    odd += [{"id": "empty", "text": ""}, sentence("", "Zormek", "", None, parent="empty")]
    together = linker.link_many([*odd, document])
    assert together[-1][0].confidence == pytest.approx(linker.link(document)[0].confidence, abs=1e-3)
    assert all(0 <= link.confidence <= 1 for links in together for link in links)


def test_a_build_trains_the_same_safetensors_on_any_number_of_threads(tmp_path):
    job = {"parser": "none", "linker": {"held_out_share": 0.5}, "neural": {"parts": [], "replies": False}}
    corpus = by_spelling(range(1600))
    one, two = (kgemb.build(corpus, tmp_path / f"{n}", entities=ENTITIES, job=job, threads=n) for n in (1, 2))
    assert np.array_equal(one.parts["neural.context"], two.parts["neural.context"])
    weights = safetensors.load(one.parts["neural.context"].tobytes())
    assert weights["score.weight"].any()
    assert not any("lstm" in name for name in weights)
    assert accuracy(one, by_spelling(range(2000, 2080)), neural=True) > 0.9


def test_the_network_outlives_updates_and_serves_an_added_language(trained, tmp_path):
    store = kgemb.EntityStore.open(shutil.copytree(trained.path, tmp_path / "store"))
    kgemb.remove(store, ["Veltun (river)", "Veltun (band)"], threads=1)
    kgemb.add(store, entities=[{"id": "Kol Newia"}, {"id": "Kol-Newia"}], threads=1)
    kgemb.merge(store, "Zormek (band)", "Zormek (river)", threads=1)
    (tmp_path / "fr.tsv").write_text("voyons\tsaw\neau\twater\n")
    store = kgemb.add_language(store.path, "fr", dictionary=tmp_path / "fr.tsv")
    for lang, before in (("en", "We saw "), ("fr", "Nous voyons ")):
        documents = [sentence(before, name, " in 7.", name, lang=lang) for name in ("Kol Newia", "Kol-Newia")]
        for document, (link,) in zip(
            documents, kgemb.Linker(store, neural=True).link_many(documents), strict=True
        ):
            assert link.candidates[0].entity == document["mentions"][0]["entity"]


def test_labels_that_teach_nothing_leave_the_light_links(untrained, tmp_path):
    noise = [
        sentence("We saw ", "Veltun", f" in {n // 2}.", f"Veltun ({[*KINDS][n % 2]})") for n in range(200)
    ]
    with pytest.warns(KgembWarning, match="context network is left out: it showed no gain"):
        store = kgemb.train(untrained, noise, tmp_path / "store", neural=True, threads=1)
    with pytest.warns(KgembWarning, match=r"too few labels.*kgemb train"):
        assert kgemb.Linker(store, neural=True).link(noise[0]) == kgemb.Linker(store).link(noise[0])


def test_missing_or_damaged_weights_say_what_to_run(example_store, trained):
    with pytest.raises(KgembError, match=r"no neural re-ranker.*kgemb train .* --neural") as raised:
        kgemb.Linker(example_store, neural=True)
    assert str(example_store) not in str(raised.value)  # A server passes the message to its clients.
    with pytest.raises(KgembError, match=r"context network .* is damaged"):
        kgemb.Linker(trained.changed({"neural.context": trained.parts["neural.context"][:-8]}), neural=True)


def test_a_bad_setting_or_a_missing_extra_stops_a_job_before_it_reads(trained, tmp_path, monkeypatch):
    with pytest.raises(KgembError, match=r"\[neural\].*'gru'"):
        kgemb.build("missing.jsonl", tmp_path / "a", job={"neural": {"parts": ["gru"]}})
    monkeypatch.setitem(sys.modules, "torch", None)
    for job in (
        lambda: kgemb.build("missing.jsonl", tmp_path / "a", neural=True),
        lambda: kgemb.train(trained, "missing.jsonl", tmp_path / "a", neural=True),
        lambda: kgemb.Linker(trained.path, neural=True),
    ):
        with pytest.raises(KgembError, match=r'pip install ".\[neural\]"'):
            job()
    assert not any(tmp_path.iterdir())


def test_the_light_linker_loads_no_torch(trained):
    script = (
        "import sys, kgemb, kgemb.pipeline.train; kgemb.Linker(sys.argv[1]).link('We saw Veltun.');"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, trained.path], check=True)


def test_the_recipe_spells_out_the_defaults():
    assert check_neural(load_settings(Path(__file__).parents[2] / "jobs/neural.toml").neural) == Options()
