from collections import defaultdict
from pathlib import Path

import kgemb
from kgemb.corpus import read_documents, read_entities, read_relations

EXAMPLE = Path(kgemb.__file__).parent / "example"


def test_the_example_is_consistent_and_ambiguous():
    entities = {entity.id: entity for entity in read_entities(EXAMPLE / "entities.csv")}
    meanings = defaultdict(set)
    for document in read_documents([EXAMPLE / "corpus.jsonl"]):
        for mention in document.mentions:
            name, entity = document.text[mention.start : mention.end].lower(), entities[mention.entity]
            assert name in [known.lower() for known in (entity.id, *entity.aliases)]
            meanings[name].add(entity.id)
    assert set().union(*meanings.values()) == entities.keys()
    assert all(
        {fact.head, fact.tail} <= entities.keys() for fact in read_relations(EXAMPLE / "relations.tsv")
    )
    assert [len(meanings[name]) for name in ("seattle", "portland", "washington", "mercury")] == [3, 4, 5, 3]
