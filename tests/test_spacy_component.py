import pickle
import shutil
import subprocess
import sys

import pytest
import spacy
from spacy import displacy

import kgemb

TEXTS = ["🎉 Seattle beat Portland yesterday.", "The mayor of Seattle resigned.", "", "Zzyzx is far."]


def pipeline(store, **config):
    nlp = spacy.blank("en")
    labels = {"Seattle": "GPE", "Portland": "GPE", "Zzyzx": "GPE", "yesterday": "DATE"}
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": label, "pattern": name} for name, label in labels.items()]
    )
    nlp.add_pipe("kgemb_linker", config={"store": str(store), **config})
    return nlp


def answers(docs):
    return [
        [(e.text, e.label_, e.kb_id_, [entity for entity, _ in e._.kgemb_candidates]) for e in doc.ents]
        for doc in docs
    ]


def test_it_links_the_entities_of_the_pipeline_as_the_library_does(example_store):
    nlp = pipeline(example_store)
    doc = nlp(TEXTS[0])
    *names, date = doc.ents
    mentions = [{"start": name.start_char, "end": name.end_char} for name in names]
    for name, link in zip(
        names, kgemb.Linker(example_store).link({"text": doc.text, "mentions": mentions}), strict=True
    ):
        assert (name.label_, name.kb_id_, name._.kgemb_confidence) == ("GPE", link.entity, link.confidence)
        assert name._.kgemb_candidates == tuple((c.entity, c.probability) for c in link.candidates)
    assert (date.kb_id_, date._.kgemb_confidence) == ("", None)
    assert nlp(TEXTS[3]).ents[0].kb_id_ == ""
    assert nlp("Jakarta is not in the ruler.").ents == ()
    page = displacy.render(doc, style="ent", options={"kb_url_template": "/#entity={}"})
    assert "/#entity=Portland Timbers" in page


def test_alone_it_finds_the_mentions(example_store):
    nlp = spacy.blank("en")
    nlp.add_pipe("kgemb_linker", config={"store": str(example_store)})
    doc = nlp(TEXTS[0])
    assert [(e.text, e.kb_id_) for e in doc.ents] == [
        ("Seattle", "Seattle Sounders FC"),
        ("Portland", "Portland Timbers"),
    ]
    assert all(0 < e._.kgemb_confidence <= 1 for e in doc.ents)


def test_a_saved_pipeline_outlives_its_store_unless_pointed_at_another(own_store, tmp_path):
    nlp = pipeline(own_store)
    expected = answers(nlp.pipe(TEXTS))
    nlp.to_disk(tmp_path / "nlp")
    shutil.rmtree(own_store)
    assert answers(spacy.load(tmp_path / "nlp").pipe(TEXTS)) == expected
    with pytest.raises(kgemb.KgembError, match="elsewhere is not a kgemb store"):
        spacy.load(tmp_path / "nlp", config={"components.kgemb_linker.store": "elsewhere"})(TEXTS[0])


def test_it_crosses_processes(example_store):
    nlp = pipeline(example_store)
    expected = answers(nlp.pipe(TEXTS))
    assert answers(nlp.pipe(TEXTS, n_process=2, batch_size=1)) == expected
    # Where processes are spawned, the pipe is pickled.
    copy = pickle.loads(pickle.dumps(nlp.get_pipe("kgemb_linker")))
    assert answers(copy.pipe(nlp.pipe(TEXTS, disable=["kgemb_linker"]))) == expected


def test_the_entry_point_registers_the_pipe_without_loading_the_linker():
    code = "import spacy, sys; print(spacy.blank('en').has_factory('kgemb_linker'), 'numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "False"]


def test_it_uses_the_pipelines_language_and_that_languages_tagger(own_store):
    kgemb.add_language(own_store, "de", titles=[("Sonne", "Sun")])
    marked = {"text": "die Sonne scheint", "mentions": [{"start": 4, "end": 9, "type": "STAR"}]}
    kgemb.train_tagger(own_store, [marked] * 5, lang="de")

    def found(lang, text):
        nlp = spacy.blank(lang)
        nlp.add_pipe("kgemb_linker", config={"store": str(own_store)})
        return [(e.label_, e.kb_id_) for e in nlp(text).ents]

    assert found("de", marked["text"]) == [("STAR", "Sun")]
    assert found("xx", "Venus is a planet.") == [("ENTITY", "Venus")]
