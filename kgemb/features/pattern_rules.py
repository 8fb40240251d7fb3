"""The rules that read a mention's patterns off the link table, as Numba kernels.

A pattern is a row of word numbers: places in WORDS, or lemmas counted on from the end of WORDS.
A mention is its range of tokens. `found[0, 0]` counts the mention's patterns, which fill the rows below it.
"""

import numpy as np  # noqa: I001
from numba import njit

from kgemb.features.labels import ENTITY_TYPES, NUMBER
from kgemb.features.links import (
    ADJ, APPOSITION, AUX, CLAUSE, COMPLEMENT, CONJUNCT, DETERMINER, ENTITY, FIRST_CHILD, GOVERNOR, LEMMA,
    LONGEST_CHAIN, MODIFIER, NEXT_SIBLING, NONE, NOUN, NUM, OBJECT, OBLIQUE, PARTICLE, POS, POSSESSOR,
    PREPOSITION, PRON, PROPN, RELATIVE, ROLE, SUBJECT, TYPE, VERB,
)  # fmt: skip

RELATIVE_PRONOUNS = ("who", "whom", "which", "that", "que", "qui")
WORDS = (*ENTITY_TYPES, "X", "VERB", "NOUN", "ADJ", "'s", "and", ",", "(", "-", *RELATIVE_PRONOUNS)
_WIDTH = 5
_MOST_PATTERNS = 8

# NumPy integers, since Numba would compile a function anew for each plain constant that it is passed.
_X, _VERB, _NOUN, _ADJ, _OWNS, _AND, _COMMA, _BRACKET, _HYPHEN, _WHO = (
    np.int64(WORDS.index(word)) for word in ("X", "VERB", "NOUN", "ADJ", "'s", "and", ",", "(", "-", "who")
)
_SUBJECT, _OBJECT, _COMPLEMENT, _CONJUNCT, _PARTICLE = map(
    np.int64, (SUBJECT, OBJECT, COMPLEMENT, CONJUNCT, PARTICLE)
)
_BLANK = np.int64(0)  # An empty place in a pattern.
_UNUSABLE = np.int64(-1)  # No pattern is made with this in it.
_TYPES, _FIXED_WORDS = len(ENTITY_TYPES), len(WORDS)

Span = tuple[int, int]
Word = int | np.int64


@njit(cache=True)
def _add(
    found: np.ndarray, a: Word, b: Word = _BLANK, c: Word = _BLANK, d: Word = _BLANK, e: Word = _BLANK
) -> None:
    if min(a, b, c, d, e) < 0 or found[0, 0] == _MOST_PATTERNS:
        return
    found[0, 0] += 1
    row, column = found[0, 0], 0
    for word in (a, b, c, d, e):
        if word != _BLANK:
            found[row, column] = word
            column += 1
    for rest in range(column, _WIDTH):
        found[row, rest] = _BLANK


@njit(cache=True)
def _lemma(links: np.ndarray, span: Span, token: int) -> Word:
    return _UNUSABLE if token == NONE or span[0] <= token < span[1] else links[token, LEMMA]


@njit(cache=True)
def _word(links: np.ndarray, span: Span, token: int) -> Word:
    """A content word's lemma, or its type if it is in another entity than the mention."""
    if token == NONE or span[0] <= token < span[1]:
        return _UNUSABLE
    entity, pos = links[token, ENTITY], links[token, POS]
    if links[token, TYPE] and entity != links[span[0], ENTITY] and entity != links[span[1] - 1, ENTITY]:
        return links[token, TYPE]
    if pos == NUM:
        return NUMBER
    return links[token, LEMMA] if pos in (NOUN, PROPN, VERB, AUX, ADJ) else _UNUSABLE


@njit(cache=True)
def _kind(links: np.ndarray, token: int) -> Word:
    pos = links[token, POS]
    return _VERB if pos in (VERB, AUX) else _ADJ if pos == ADJ else _NOUN


@njit(cache=True)
def _child(links: np.ndarray, span: Span, token: int, role: Word) -> int:
    """The first child in this role outside the mention."""
    child = NONE if token == NONE else links[token, FIRST_CHILD]
    while child != NONE and (links[child, ROLE] != role or span[0] <= child < span[1]):
        child = links[child, NEXT_SIBLING]
    return child


@njit(cache=True)
def _phrase(links: np.ndarray, span: Span, token: int) -> tuple[Word, Word]:
    """The preposition and word of the first prepositional phrase after a token."""
    child = NONE if token == NONE else links[token, FIRST_CHILD]
    while child != NONE:
        word = _word(links, span, child)
        if child > token and links[child, ROLE] == OBLIQUE and word > 0:
            return _lemma(links, span, links[child, PREPOSITION]), word
        child = links[child, NEXT_SIBLING]
    return _UNUSABLE, _UNUSABLE


@njit(cache=True)
def _as_argument(found: np.ndarray, links: np.ndarray, span: Span, verb: int, role: Word) -> None:
    """Gives "X beat", "X serve city of LOC", "ORG acquire X", "locate X in LOC"."""
    word = _word(links, span, verb)
    particle = max(_lemma(links, span, _child(links, span, verb, _PARTICLE)), _BLANK)
    preposition, noun = _phrase(links, span, verb)
    if role == SUBJECT:
        _add(found, _X, word, particle)
        target = max(_child(links, span, verb, _OBJECT), _child(links, span, verb, _COMPLEMENT))
        thing = _word(links, span, target)
        if thing > 0:
            _add(found, _X, word, particle, thing)
            preposition, noun = _phrase(links, span, target)
            if noun < _TYPES:
                _add(found, _X, word, thing, preposition, noun)
        else:
            _add(found, _X, word, particle, preposition, noun)
        _add(found, _X, _VERB)
    else:
        _add(found, word, particle, _X)
        subject = _word(links, span, _child(links, span, verb, _SUBJECT))
        if subject > 0:
            _add(found, subject, word, particle, _X)
        else:
            _add(found, word, particle, _X, preposition, noun)
        _add(found, _VERB, _X)


@njit(cache=True)
def _as_oblique(found: np.ndarray, links: np.ndarray, span: Span, head: int, preposition: Word) -> None:
    """Gives "fly into X", "serve city of X", "win medal in X", "VERB in X"."""
    word, kind = _word(links, span, head), _kind(links, head)
    _add(found, word, preposition, _X)
    if kind == _VERB:
        _add(found, word, _word(links, span, _child(links, span, head, _OBJECT)), preposition, _X)
    elif links[head, ROLE] in (OBJECT, COMPLEMENT):
        _add(found, _word(links, span, links[head, GOVERNOR]), word, preposition, _X)
    _add(found, kind, preposition, _X)
    _add(found, preposition, _X)


@njit(cache=True)
def _as_modifier(found: np.ndarray, links: np.ndarray, span: Span, head: int) -> None:
    """Gives "X defender", "X defender PERSON", "in X region", "X-base"."""
    word = _word(links, span, head)
    joint = _HYPHEN if head == span[1] + 1 and links[span[1], LEMMA] == _HYPHEN else _BLANK
    if head > span[1] and not joint and links[span[1], GOVERNOR] == head and links[span[1], ROLE] == MODIFIER:
        _add(found, _X, _word(links, span, span[1]))
    _add(found, _X, joint, word)
    if links[head, ROLE] == MODIFIER:
        _add(found, _X, joint, word, _word(links, span, links[head, GOVERNOR]))
    else:
        _add(found, _lemma(links, span, links[head, PREPOSITION]), _X, joint, word)
    _add(found, _X, joint, _kind(links, head))


@njit(cache=True)
def _joint(links: np.ndarray, left: int, right: int) -> Word:
    """The last comma or bracket between the heads of two phrases in apposition."""
    for token in range(right - 1, max(left, right - LONGEST_CHAIN), -1):
        if links[token, LEMMA] == _COMMA or links[token, LEMMA] == _BRACKET:
            return links[token, LEMMA]
    return _BLANK


@njit(cache=True)
def _upwards(found: np.ndarray, links: np.ndarray, span: Span, token: int) -> None:
    """The part that the mention plays. A conjunct plays that of the first, and so does an apposition."""
    preposition = links[token, PREPOSITION]
    for step in range(LONGEST_CHAIN):
        head, role = links[token, GOVERNOR], links[token, ROLE]
        if role != CONJUNCT and role != APPOSITION:
            break
        word = _word(links, span, head)
        if role == CONJUNCT and step == 0:
            _add(found, _X, _AND, word)
        elif role == APPOSITION:
            joint = _joint(links, head, min(token, span[0]))
            if joint == _COMMA and links[head, POS] == NOUN:
                _add(found, _X, _COMMA, word)  # "the quarterback, X" says what "X, the quarterback" does.
            else:
                _add(found, word, joint, _X)
        token = head
        if preposition == NONE:
            preposition = links[token, PREPOSITION]
    if role in (SUBJECT, OBJECT, COMPLEMENT):
        _as_argument(found, links, span, head, role)
        second = _child(links, span, head, _CONJUNCT) if role == SUBJECT else NONE
        if second != NONE and links[second, POS] == VERB and _child(links, span, second, _SUBJECT) == NONE:
            _add(found, _X, _word(links, span, second))
    elif role == OBLIQUE:
        _as_oblique(found, links, span, head, _lemma(links, span, preposition))
    elif role == POSSESSOR:
        _add(found, _X, _OWNS, _word(links, span, head))
        _add(found, _X, _OWNS, _NOUN)
    elif role == MODIFIER:
        _as_modifier(found, links, span, head)
    else:
        _add(found, _lemma(links, span, preposition), _X)


@njit(cache=True)
def _in_clause(found: np.ndarray, links: np.ndarray, span: Span, verb: int) -> None:
    """The part that the mention plays in a clause that describes it: "X, who won", "X, founded in 1900"."""
    child, has_subject, has_object = links[verb, FIRST_CHILD], False, False
    while child != NONE:
        role = links[child, ROLE]
        if _WHO <= links[child, LEMMA] < _FIXED_WORDS and links[child, POS] == PRON:
            if role == OBLIQUE:
                _as_oblique(found, links, span, verb, _lemma(links, span, links[child, PREPOSITION]))
            elif role in (SUBJECT, OBJECT):
                _as_argument(found, links, span, verb, role)
            return
        has_subject |= role == SUBJECT
        has_object |= role == OBJECT
        child = links[child, NEXT_SIBLING]
    if links[verb, POS] == VERB and not (has_subject and has_object):
        _as_argument(found, links, span, verb, _SUBJECT if has_object else _OBJECT)


@njit(cache=True)
def _downwards(found: np.ndarray, links: np.ndarray, span: Span, child: int) -> None:
    """What a word that hangs from the mention says of it."""
    role, word = links[child, ROLE], _word(links, span, child)
    if role == DETERMINER:
        _add(found, links[child, LEMMA], _X)
    elif role == MODIFIER and child < span[0]:
        _add(found, word, _X)
        _add(found, _kind(links, child) if word > 0 else _UNUSABLE, _X)
    elif role == MODIFIER:
        _add(found, _X, word)
    elif role == POSSESSOR:
        _add(found, word if word > 0 else _NOUN, _OWNS, _X)
    elif role == APPOSITION:
        _add(found, _X, _joint(links, span[1] - 1, child), word)
        if links[child, POS] == NOUN:
            _add(found, _X, _COMMA, _NOUN)
    elif role == CONJUNCT:
        _add(found, _X, _AND, word)
    elif role == OBLIQUE:
        _add(found, _X, _lemma(links, span, links[child, PREPOSITION]), word)
    elif role in (RELATIVE, CLAUSE):
        _in_clause(found, links, span, child)


@njit(cache=True)
def _head(links: np.ndarray, span: Span) -> int:
    """Of the content words that hang from outside, the first that is no modifier, or else the last."""
    head = span[1] - 1
    for token in range(span[0], span[1]):
        is_content = links[token, POS] in (NOUN, PROPN, PRON, NUM, ADJ, VERB)
        if is_content and not span[0] <= links[token, GOVERNOR] < span[1]:
            head = token
            if links[token, ROLE] != MODIFIER:
                break
    for _ in range(LONGEST_CHAIN):
        if not span[0] <= links[head, GOVERNOR] < span[1]:
            break
        head = links[head, GOVERNOR]
    return head


@njit(cache=True)
def _find(found: np.ndarray, links: np.ndarray, span: Span) -> None:
    """Fill `found` with the patterns of one mention, some perhaps twice."""
    found[0, 0] = 0
    _upwards(found, links, span, _head(links, span))
    for token in range(span[0], span[1]):
        child = links[token, FIRST_CHILD]
        while child != NONE:
            if not span[0] <= child < span[1]:
                _downwards(found, links, span, child)
            child = links[child, NEXT_SIBLING]
    if found[0, 0] == 0:
        _add(found, _X)  # Standing alone, as in a list or a title, is telling too.


@njit(cache=True, nogil=True)
def find_patterns(links: np.ndarray, first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the mentions at tokens `first:stop`, each pattern's mention and its row of words."""
    mentions = np.empty(len(first) * _MOST_PATTERNS, np.int32)
    rows = np.empty((len(mentions), _WIDTH), np.int32)
    found, count = np.empty((_MOST_PATTERNS + 1, _WIDTH), np.int64), 0
    for mention in range(len(first)):
        if first[mention] < stop[mention]:
            _find(found, links, (first[mention], stop[mention]))
            for row in range(1, found[0, 0] + 1):
                for column in range(_WIDTH):
                    rows[count, column] = found[row, column]
                mentions[count], count = mention, count + 1
    return mentions[:count], rows[:count]
