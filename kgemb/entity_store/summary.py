"""What a store holds, in figures."""

from typing import Any

import numpy as np

from kgemb.entity_store import files
from kgemb.entity_store.facts import stored_facts
from kgemb.entity_store.store import EntityStore

_COMMON_TYPES = 5


def summarize(store: EntityStore) -> dict[str, Any]:
    assert store.path is not None
    manifest, facts = files.read_manifest(store.path / files.MANIFEST), store.facts
    typed = np.bincount(store.counts("types").cells(np.arange(len(store))).indices)
    common = np.argsort(-typed, kind="stable")[: min(_COMMON_TYPES, np.count_nonzero(typed))]
    spaces = {name: store.space(name) for name in store.spaces}
    return {
        "entities": len(store),
        "links": int(store.array("entities.links").sum(dtype=float)),
        "facts": len(stored_facts(store)),
        "relations": len(store.relations),
        "patterns": len(store.array("lexicon.patterns.keys")),
        "words": len(store.array("lexicon.words.keys")),
        "spaces": {
            name: {"entities": len(s.filled_rows()), "rank": s.rank}
            for name, s in spaces.items()
            if len(s.base)
        },
        "common_types": store.lexicon("types").spell(common),
        "lang": facts["lang"],
        "parser": facts["parsers"][facts["lang"]],
        "languages": facts.get("languages", {}),
        "coreference": facts.get("coreference"),
        "taggers": facts.get("taggers", {}),
        "held_out": facts.get("held_out"),
        "settings": facts["settings"],
        "inputs": facts["inputs"],
        "bytes": sum({part.file: part.size for part in manifest.parts.values()}.values()),
        "format": manifest.kgemb_format,
    }
