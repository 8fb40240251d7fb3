"""Find the spellings whose words best account for a mention's, in any order.

Costs are about negative log probabilities. A word that nothing on the other side accounts for costs most.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgemb.entity_store.counts import Counts, row_cells
from kgemb.features.keys import EMPTY_KEY, extend, find
from kgemb.features.tokens import QUALIFIER, Tokens

MAX_TOKENS = 32
_STEM, _POSTINGS, _SHORTLIST = 5, 15_000, 100
_BY_STEM, _SAME_SPAN = 1.2, 0.7


class Options(NamedTuple):
    """Home words that tokens `first:stop` of a query may mean, sorted by query and then best first."""

    query: np.ndarray
    first: np.ndarray
    stop: np.ndarray
    key: np.ndarray
    stem: np.ndarray
    cost: np.ndarray
    worth: np.ndarray  # What those tokens cost if nothing accounts for them,
    share: np.ndarray  # and how much of that this word accounts for: less than all if it is part of a phrase.


class Index(NamedTuple):
    """The store's fuzzy index. `unmatched` is what each term costs where a spelling has it to spare, and
    `whole` is the sum of that for each spelling, without its qualifier.
    """

    spellings: Tokens
    owner: np.ndarray
    keys: np.ndarray
    slots: np.ndarray
    postings: Counts
    unmatched: np.ndarray
    whole: np.ndarray


@njit(cache=True)
def stem_key(tokens: Tokens, token: int) -> np.uint64:
    low, high = tokens.letter_offsets[token], tokens.letter_offsets[token + 1]
    high -= high - low > 3 and tokens.letters[high - 1] == ord("s")
    return extend(EMPTY_KEY, tokens.letters, low, min(high, low + _STEM))


@njit(cache=True)
def stem_keys(tokens: Tokens) -> np.ndarray:
    return np.array([stem_key(tokens, token) for token in range(len(tokens.key))], np.uint64)


@njit(cache=True)
def shortlists(index: Index, options: Options, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Queries, and the spellings that share most with them. `origin` is each query's first token."""
    sums, masks = np.zeros(len(index.owner), np.float32), np.zeros(len(index.owner), np.uint32)
    touched, bounds = (
        np.empty(len(index.owner), np.int32),
        np.searchsorted(options.query, np.arange(len(origin) + 1)),
    )
    queries, found = np.empty((2, _SHORTLIST * len(origin)), np.int64)
    count = 0
    for query in range(len(origin)):
        held = 0
        for option in range(bounds[query], bounds[query + 1]):
            mask, term = (
                _mask(options, option, origin[query]),
                find(index.keys, index.slots, options.key[option]),
            )
            listed = row_cells(index.postings, term)[0]
            if len(listed) > _POSTINGS or options.key[option] in options.key[bounds[query] : option]:
                continue
            gain, spared = (
                options.worth[option] * options.share[option] - options.cost[option],
                index.unmatched[term],
            )
            for spelling in listed:
                if not masks[spelling]:
                    touched[held], held = spelling, held + 1
                again = masks[spelling] & mask > 0 and options.share[option] == 1
                sums[spelling] += spared / 2 if again else spared + gain
                masks[spelling] |= mask
        scores = np.empty(held, np.float32)
        for place, spelling in enumerate(touched[:held]):
            # A word of the qualifier spares nothing.
            scores[place] = max(index.whole[spelling] * 0.7 - sums[spelling], -sums[spelling] * 0.7)
            sums[spelling] = masks[spelling] = 0
        limit = np.partition(scores, _SHORTLIST)[_SHORTLIST] if held > _SHORTLIST else np.inf
        close = np.flatnonzero(scores <= limit)
        for spelling in touched[close[np.argsort(scores[close], kind="mergesort")[:_SHORTLIST]]]:
            if index.owner[spelling] >= 0:
                queries[count], found[count], count = query, spelling, count + 1
    return queries[:count], found[:count]


@njit(cache=True)
def _mask(options: Options, option: int, origin: int) -> int:
    return (1 << (options.stop[option] - origin)) - (1 << (options.first[option] - origin))


@njit(cache=True)
def align(
    index: Index, options: Options, origin: np.ndarray, queries: np.ndarray, spellings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Match each query's words with its spelling's, best option first.

    Gives the cost of the options taken, their worth, and the cost of the spelling's other words. Then
    also how many tokens of the spelling are needed, which leaves out a qualifier that the query lacks.
    """
    words, bounds = index.spellings, np.searchsorted(options.query, np.arange(len(origin) + 1))
    sums, lengths = np.zeros((3, len(queries))), np.zeros(len(queries), np.int64)
    keys, taken = np.empty((2, MAX_TOKENS), np.uint64), np.empty(MAX_TOKENS, np.int64)
    for pair in range(len(queries)):
        query, begin = queries[pair], words.offsets[spellings[pair]]
        size, covered = min(words.offsets[spellings[pair] + 1] - begin, MAX_TOKENS), 0
        for place in range(size):
            keys[0, place], keys[1, place], taken[place] = (
                words.key[begin + place],
                stem_key(words, begin + place),
                0,
            )
        for by_stem, wanted in enumerate((options.key, options.stem)):
            for option in range(bounds[query], bounds[query + 1]):
                place = 0
                while place < size and (keys[by_stem, place] != wanted[option] or taken[place]):
                    place += 1
                if place == size:
                    continue
                mask = _mask(options, option, origin[query])
                if not covered & mask:
                    sums[0, pair] += options.cost[option] + _BY_STEM * by_stem
                    sums[1, pair] += options.worth[option] * options.share[option]
                elif mask in taken[:size] and not by_stem:
                    in_phrase = options.share[option] < 1
                    sums[0, pair] += 0 if in_phrase else options.cost[option] + _SAME_SPAN
                    sums[1, pair] += options.worth[option] * options.share[option] * in_phrase
                else:
                    continue
                covered, taken[place] = covered | mask, mask
        qualified = False
        for place in range(size):
            qualified |= place > 0 and words.gap[begin + place] == QUALIFIER
            if not qualified or taken[place]:
                lengths[pair] = size if qualified else place + 1
            if not (qualified or taken[place]):
                sums[2, pair] += index.unmatched[find(index.keys, index.slots, keys[0, place])]
    return sums, lengths
