"""A fuzzy index over names and aliases, for names that were never seen as they are now written.

A spelling is indexed by its words, pairs of words, ends of long words, codes and initials.
Spellings are numbered by falling popularity, so the head of a long posting list is its useful part.
"""

import numpy as np
from numba import njit

from kgemb.entity_store.counts import MAX_COLUMNS, Counts, row_cells, values_at
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import grown
from kgemb.features.cooccurrence import tally
from kgemb.features.keys import EMPTY_KEY, extend, mix
from kgemb.features.tokens import JOINED, LOWER, QUALIFIER, UPPER, Tokens

AFFIX = 4
MAX_TOKENS = 48
_TERMS, _POSTINGS, _NEWEST, _SHORTLIST, _TABLE = 14, 200, 16, 32, 8192
_PREFIX, _SUFFIX, _INITIALS = 0x300000, 0x300001, 0x300002
_WORD, _PAIR, _START, _END, _RARE = range(5)
_WEIGHTS = np.array([1.0, 0.5, 0.3, 0.15, 2.0], np.float32)


def with_spellings(store: EntityStore, tokens: Tokens, entity: np.ndarray, titles: int) -> EntityStore:
    """Index these strings in place of their entities' old ones. The first `titles` of them are names."""
    owners = store.array("spellings.entity", np.int32)
    title = grown(store.array("entities.title", np.int32), len(store), -1)
    title[entity[:titles]] = len(owners) + np.arange(titles)
    string, key, _ = _terms(tokens, False)
    lexicon, replaced = store.lexicon("terms").extended(key), np.flatnonzero(np.isin(owners, entity))
    change = tally(lexicon.find(key), string + len(owners), (lexicon.size, MAX_COLUMNS)).sign()
    if len(replaced):
        string, key, _ = _terms(store.spellings.selected(replaced), False)
        change = change - tally(lexicon.find(key), replaced[string], change.shape).sign()
    return store.changed(
        {
            "lexicon.terms": lexicon,
            "counts.terms": store.counts("terms").plus(change),
            "spellings.tokens": store.spellings.followed_by(tokens),
            "spellings.entity": np.concatenate([np.where(np.isin(owners, entity), -1, owners), entity]),
            "entities.title": title,
        }
    )


def rarity(store: EntityStore, terms: np.ndarray) -> np.ndarray:
    """How rare each term is among names, from near 0 to 1, on the same scale in stores of any size."""
    spellings = len(store.spellings.offsets) + 50
    return (1 - np.log(np.maximum(store.counts("terms").total(terms), 1)) / np.log(spellings)).astype(
        np.float32
    )


def search(
    store: EntityStore, queries: Tokens, wanted: np.ndarray, allowed: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each query's `wanted` nearest entities: the query, the entity and the likeness of its spelling."""
    string, key, kind = _terms(queries, True)
    term = store.lexicon("terms").find(key)
    weight = rarity(store, term) ** 1.5 * _WEIGHTS[kind]
    order = np.lexsort((-weight, string))
    order = order[term[order] >= 0]
    bounds = np.searchsorted(string[order], np.arange(len(wanted) + 1))
    owner, allowed = (
        store.array("spellings.entity", np.int32),
        np.empty(0, bool) if allowed is None else allowed,
    )
    index = store.counts("terms"), store.spellings, owner, allowed
    return _search(*index, store.array("entities.links"), queries, wanted, bounds, term[order], weight[order])


def popularity(store: EntityStore, rows: np.ndarray) -> np.ndarray:
    """Links to each entity, plus the popularity that its table gave."""
    return values_at(store.array("entities.links"), rows) + values_at(
        store.array("entities.popularity"), rows
    )


@njit(cache=True)
def initials(tokens: Tokens, first: int, stop: int) -> tuple[np.uint64, int]:
    """The name key that the acronym of these tokens would have, and its length."""
    key, length = EMPTY_KEY, 0
    for token in range(first, stop):
        # A comma early in a long name is part of it: "Department for Culture, Media and Sport".
        if token > first and tokens.gap[token] == QUALIFIER and (token >= stop - 2 or length < 2):
            break
        if tokens.case[token] != LOWER:
            key, length = mix(key, tokens.letters[tokens.letter_offsets[token]]), length + 1
    return key, length


@njit(cache=True)
def _terms(tokens: Tokens, querying: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The string, key and kind of every term."""
    offsets, _, _, words, case, gap, numeric, bounds, letters = tokens
    most = 7 * len(words)
    string, key, kind = np.empty(most, np.int32), np.empty(most, np.uint64), np.empty(most, np.uint8)
    count = 0
    for index in range(len(offsets) - 1):
        first, begun = offsets[index], count
        stop = min(offsets[index + 1], first + MAX_TOKENS)
        for token in range(first, stop):
            low, high = bounds[token], bounds[token + 1]
            key[count], kind[count] = words[token], _RARE if numeric[token] and high - low > AFFIX else _WORD
            count += 1
            if token + 1 < stop:  # Keyed like one word, so "TH-50" finds "TH50".
                key[count] = extend(words[token], letters, high, bounds[token + 2])
                lettered = bounds[token + 2] - high >= AFFIX and letters[high] > ord("9")  # "Coolpix P6000"
                kind[count] = (
                    _RARE if numeric[token + 1] and (gap[token + 1] == JOINED or lettered) else _PAIR
                )
                count += 1
            if high - low >= AFFIX:
                key[count], kind[count] = mix(extend(EMPTY_KEY, letters, low, low + AFFIX), _PREFIX), _START
                count += 1
            if high - low > AFFIX:
                key[count], kind[count] = mix(extend(EMPTY_KEY, letters, high - AFFIX, high), _SUFFIX), _END
                count += 1
            last, cut = token + 1, high
            while last < min(stop, token + 5) and gap[last] == JOINED:
                last += 1
            while numeric[token] and cut > low and letters[cut - 1] > ord("9"):
                cut -= 1
            # A code in three or more pieces, or one with a letter for its colour at the end.
            if last > token + 2 or low + 2 < cut < high:
                key[count], kind[count] = (
                    extend(EMPTY_KEY, letters, low, bounds[last] if last > token + 2 else cut),
                    _RARE,
                )
                count += 1
            cut = bounds[last]
            while cut > high and letters[cut - 1] > ord("9"):
                cut -= 1
            if querying and high < cut < bounds[last]:  # Both at once, so "NN-H965WF" finds "NNH965WH".
                key[count], kind[count] = extend(EMPTY_KEY, letters, low, cut), _RARE
                count += 1
        if stop > first:
            acronym, length = initials(tokens, first, stop)
            if querying:
                abbreviates = case[first] == UPPER or bounds[stop] - bounds[first] == length
                acronym, length = extend(EMPTY_KEY, letters, bounds[first], bounds[stop]), 2 * abbreviates
            if length > 1:
                key[count], kind[count] = mix(acronym, _INITIALS), _WORD
                count += 1
        for term in range(begun, count):
            string[term] = index
    return string[:count], key[:count], kind[:count]


@njit(cache=True)
def trigrams(letters: np.ndarray, start: int, stop: int, marks: np.ndarray, mark: int, writing: bool) -> int:
    """Mark the trigrams of some letters in a hash table, or count those that carry the mark."""
    before = current = shared = 0
    for position in range(start, stop + 1):
        following = int(letters[position]) if position < stop else 0
        if position > start:
            slot = (before * 1369 + current * 37 + following) & (len(marks) - 1)
            if writing:
                marks[slot] = mark
            shared += marks[slot] == mark
        before, current = current, following
    return shared


@njit(cache=True, inline="always")
def dice(letters: np.ndarray, start: int, stop: int, marks: np.ndarray, mark: int, marked: int) -> float:
    """Trigram overlap of some letters with the `marked` letters that were written under `mark`."""
    return 2 * min(trigrams(letters, start, stop, marks, mark, False), marked) / max(marked + stop - start, 1)


@njit(cache=True, inline="always")
def _keep(items: np.ndarray, scores: np.ndarray, held: int, item: int, score: float) -> int:
    """Insert into a list of falling scores, which drops its last entry when it is full."""
    if held == len(items) and score <= scores[held - 1]:
        return held
    place = min(held, len(items) - 1)
    while place > 0 and scores[place - 1] < score:
        items[place], scores[place] = items[place - 1], scores[place - 1]
        place -= 1
    items[place], scores[place] = item, score
    return min(held + 1, len(items))


@njit(cache=True)
def _search(
    postings: Counts,
    spellings: Tokens,
    owner: np.ndarray,
    allowed: np.ndarray,
    links: np.ndarray,
    queries: Tokens,
    wanted: np.ndarray,
    bounds: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    query_of, entity_of = np.empty(wanted.sum(), np.int32), np.empty(wanted.sum(), np.int32)
    likeness = np.empty(wanted.sum(), np.float32)
    table, sums, used = (
        np.full(_TABLE, -1, np.int32),
        np.zeros(_TABLE, np.float32),
        np.empty(_TABLE, np.int32),
    )
    short, short_scores = np.empty(_SHORTLIST, np.int32), np.empty(_SHORTLIST, np.float32)
    best, best_scores, overlap = short.copy(), short_scores.copy(), short_scores.copy()
    marks = np.full(_TABLE, -1, np.int32)
    count = 0
    for query in range(len(wanted)):
        if not wanted[query]:
            continue
        touched, total = 0, 1e-6
        for term in range(bounds[query], min(bounds[query + 1], bounds[query] + _TERMS)):
            total += weights[term]
            listed = row_cells(postings, terms[term])[0]
            for place in range(min(len(listed), _POSTINGS + _NEWEST)):
                # Entities that were added later stand at the end of the list.
                spelling = listed[place if place < _POSTINGS else len(listed) - 1 - (place - _POSTINGS)]
                slot = (spelling * 40503) & (_TABLE - 1)
                while table[slot] >= 0 and table[slot] != spelling:
                    slot = (slot + 1) & (_TABLE - 1)
                if table[slot] < 0:
                    table[slot], sums[slot], used[touched], touched = spelling, 0, slot, touched + 1
                sums[slot] += weights[term]
        held, length = 0, queries.offsets[query + 1] - queries.offsets[query]
        for slot in used[:touched]:
            spelling, table[slot], share = table[slot], -1, sums[slot] / total
            if (held < _SHORTLIST or share > short_scores[-1]) and (
                not len(allowed) or allowed[owner[spelling]]
            ):
                extra = max(spellings.offsets[spelling + 1] - spellings.offsets[spelling] - length, 0)
                held = _keep(short, short_scores, held, spelling, share * (1 - 0.02 * min(extra, 10)))
        low, high = (
            queries.letter_offsets[queries.offsets[query]],
            queries.letter_offsets[queries.offsets[query + 1]],
        )
        trigrams(queries.letters, low, high, marks, query, True)
        ranked = 0
        for place in range(held):
            spelling, entity = short[place], owner[short[place]]
            if entity >= 0:
                start = spellings.letter_offsets[spellings.offsets[spelling]]
                stop = spellings.letter_offsets[spellings.offsets[spelling + 1]]
                overlap[place] = dice(spellings.letters, start, stop, marks, query, high - low)
                fame = 0.06 * np.log1p(links[entity]) if entity < len(links) else 0.0
                ranked = _keep(best, best_scores, ranked, place, overlap[place] + short_scores[place] + fame)
        begun = count
        for place in best[:ranked]:
            if count - begun < wanted[query] and owner[short[place]] not in entity_of[begun:count]:
                query_of[count], entity_of[count], likeness[count] = (
                    query,
                    owner[short[place]],
                    overlap[place],
                )
                count += 1
    return query_of[:count], entity_of[:count], likeness[:count]


@njit(cache=True)
def acronym_keys(tokens: Tokens, first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys, lengths = np.empty(len(first), np.uint64), np.empty(len(first), np.int64)
    for span in range(len(first)):
        keys[span], lengths[span] = initials(tokens, first[span], stop[span])
    return keys, lengths
