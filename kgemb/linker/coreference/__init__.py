"""Group a document's mentions of one thing, so that the group is linked once and on all its sentences.

Rules do this, unless the store has learned a scorer that did better. A looser relation, such as "Detroit"
to "Detroit Pistons", is only noted, and the ranker weighs it.
"""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kgemb.features.spans import Spans
from kgemb.features.tokens import Tokens
from kgemb.linker.coreference import rules
from kgemb.linker.coreference.mentions import HE, NAME, Mentions, describe
from kgemb.linker.coreference.senses import describer
from kgemb.linker.text import Text

__all__ = ["HE", "Clusters", "resolve"]

_MAX_WORDS = 8


class Clusters(NamedTuple):
    of_mention: np.ndarray
    head: np.ndarray  # The mention whose words are looked up.
    antecedent: np.ndarray  # A cluster with a longer name that holds this one's, or -1.
    person: np.ndarray
    kind: np.ndarray  # Of the head: NAME, PHRASE, NOMINAL or one of the pronouns.
    short: np.ndarray  # Of the head: the keys of short names that mean the same, as a list.


def resolve(text: Text, spans: Spans, surface: Tokens, constraints: Sequence[Hashable]) -> Clusters:
    """Cluster mentions that are in reading order. `surface` holds their own tokens.

    Mentions with unequal `constraints` stay apart.
    """
    mentions = describe(text, spans, surface, constraints)
    of_mention, head = rules.group(mentions, describer(text.store, surface))
    if text.store.facts.get("coreference", {}).get("in_use"):
        from kgemb.linker.coreference import scorer

        of_mention, head = scorer.group(text, mentions, of_mention, head)
    short = np.fromiter(mentions.short, object, spans.size)
    of_heads = (field[head] for field in (mentions.person, mentions.kind, short))
    return Clusters(of_mention, head, _antecedents(mentions, head), *of_heads)


def _antecedents(mentions: Mentions, head: np.ndarray) -> np.ndarray:
    antecedent, named = np.full(len(head), -1), np.flatnonzero(mentions.kind[head] == NAME)
    named = named[np.argsort(-head[named])]
    changes = np.flatnonzero(np.diff(mentions.document[head[named]])) + 1
    cells = [
        (cluster, mentions.words[index])
        for cluster, index in zip(named.tolist(), head[named].tolist(), strict=True)
    ]
    for start, stop in pairwise([0, *changes.tolist(), len(named)]):
        holders: dict[tuple[int, ...], int] = {}
        for cluster, words in cells[start:stop]:
            for cut in range(1, min(len(words), _MAX_WORDS)):
                holders[words[:cut]] = holders[words[cut:_MAX_WORDS]] = cluster
        antecedent[named[start:stop]] = [holders.get(words, -1) for _, words in cells[start:stop]]
    return antecedent
