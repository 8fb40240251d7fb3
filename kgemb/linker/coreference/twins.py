"""Mentions that the build of a sentence shows to be one: "[[Ann Lee], [the mayor]], [who] ..."."""

from collections.abc import Hashable, Sequence

import numpy as np

from kgemb.features.phrases import Phrases
from kgemb.features.spans import Spans, at_token
from kgemb.features.tokens import Tokens

_REACH = 12  # Mentions that begin inside another, or between a relative pronoun and its antecedent.


def twins(
    spans: Spans,
    surface: Tokens,
    phrases: Phrases,
    constraints: Sequence[Hashable],
    relative: np.ndarray,
    plural: np.ndarray,
    key: np.ndarray,
    acronym: np.ndarray,
) -> np.ndarray:
    """For each mention, the one that stands for its group: its shortest name, or else its shortest phrase."""
    twin = np.arange(spans.size)
    if not relative.any() and (spans.first[1:] >= spans.stop[:-1]).all():
        return twin
    earlier, later = twin.repeat(_REACH), (twin[:, None] + np.arange(1, _REACH + 1)).ravel()
    earlier, later = earlier[later < spans.size], later[later < spans.size]
    close = (spans.first[later] <= spans.stop[earlier]) & (spans.document[later] == spans.document[earlier])
    earlier, later = earlier[close], later[close]
    length = spans.stop - spans.first
    outer, inner = np.where(length[later] > length[earlier], [later, earlier], [earlier, later])
    inside = (spans.first[inner] >= spans.first[outer]) & (spans.stop[inner] <= spans.stop[outer])
    inside &= (length[inner] < length[outer]) & (phrases.coordinated[outer] == 0) & ~relative[inner]
    inside &= length[inner] > 0
    shift, named = spans.first - surface.offsets[:-1], phrases.name_stop > phrases.name_first
    stop, noun, name = (shift + field for field in (phrases.stop, phrases.noun, phrases.name_stop))
    same_name = named[inner] & named[outer] & (name[inner] == name[outer]) & (plural[inner] == plural[outer])
    titled = ~named[inner] & named[outer] & (name[outer] == stop[outer])  # "[[el jefe] Ann Lee]"
    same_noun = (noun[inner] == noun[outer]) & (titled | (stop[inner] == stop[outer]))
    same_noun &= (shift + phrases.first)[inner] == (shift + phrases.first)[outer]
    apposed = (spans.first[inner] == stop[outer]) & (spans.stop[inner] == spans.stop[outer])
    apposed &= ~at_token(surface.numeric, surface.offsets[inner])  # The year of a date.
    # Two names side by side are mostly a town and its country.
    proper = named & (phrases.name_stop == phrases.stop)
    apposed &= ~(proper[inner] & proper[outer]) | (key[inner] == acronym[outer]) | (acronym[inner] > 0)
    pairs = np.array([outer, inner])[:, inside & (same_name | same_noun | apposed)].T.tolist()
    # A relative pronoun goes with the phrase that holds its clause, or else with the longest that it follows.
    follows = relative[later] & ~relative[earlier] & (stop[earlier] == spans.first[later])
    order = np.lexsort((length[earlier], spans.stop[earlier] > spans.first[later]))
    pairs += dict(np.array([later, earlier])[:, order[follows[order]]].T.tolist()).items()
    rank, root = np.lexsort((length, ~named, ~proper, relative)).argsort().tolist(), twin.tolist()

    def find(mention: int) -> int:
        while root[mention] != mention:
            mention = root[mention]
        return mention

    for pair in pairs:
        if constraints[pair[0]] == constraints[pair[1]]:
            kept, joined = sorted(map(find, pair), key=rank.__getitem__)
            root[joined] = kept
    return np.array([find(mention) for mention in range(spans.size)], np.int64)
