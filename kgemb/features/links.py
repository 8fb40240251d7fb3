"""Rewrite trees of either label scheme as one kind of link between content words.

A preposition hangs from its object, as in Universal Dependencies. A copula heads its clause, as in spaCy's
English models. A name is headed by its last word, and a passive clause has the roles of the active one.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kgemb.features.labels import LABELS, POS_TAGS
from kgemb.features.trees import Trees

# Columns of the link table. Tokens are counted through the whole batch, and NONE stands for no token.
GOVERNOR, ROLE, PREPOSITION, FIRST_CHILD, NEXT_SIBLING, POS, LEMMA, TYPE, ENTITY = range(9)
NONE = -1

# Roles are the labels that are left after rewriting.
OTHER, SUBJECT, OBJECT, COMPLEMENT, OBLIQUE, POSSESSOR, MODIFIER = map(
    LABELS.index, ("dep", "nsubj", "obj", "attr", "obl", "poss", "compound")
)
DETERMINER, APPOSITION, CONJUNCT, CLAUSE, RELATIVE, PARTICLE = map(
    LABELS.index, ("det", "appos", "conj", "acl", "relcl", "prt")
)
_PASSIVE, _XCOMP, _COPULA, _POBJ, _AGENT, _CASE, _NMOD, _FLAT = map(
    LABELS.index, ("nsubjpass", "xcomp", "cop", "pobj", "agent", "case", "nmod", "flat")
)
NOUN, PROPN, PRON, NUM, VERB, AUX, ADJ, ADP, PUNCT = map(
    POS_TAGS.index, ("NOUN", "PROPN", "PRON", "NUM", "VERB", "AUX", "ADJ", "ADP", "PUNCT")
)
LONGEST_CHAIN = 32  # Bounds every walk up a tree, since a given tree may hold a cycle.


def link_words(trees: Trees) -> NDArray[np.int64]:
    """The link table: a row for each token."""
    links = np.full((len(trees.head), 9), NONE, np.int64)
    links[:, ROLE], links[:, POS] = trees.label, trees.pos
    links[:, LEMMA], links[:, TYPE] = trees.lemma, trees.entity_type
    links[:, ENTITY] = np.cumsum(~trees.continues)
    _rewrite(links, trees.offsets, trees.head)
    return links


@njit(cache=True, nogil=True)
def _rewrite(links: np.ndarray, offsets: np.ndarray, heads: np.ndarray) -> None:
    for sentence in range(len(offsets) - 1):
        first, stop = offsets[sentence], offsets[sentence + 1]
        for token in range(first, stop):
            head = first + heads[token]
            if first <= head < stop and head != token:
                links[token, GOVERNOR] = head
            else:
                links[token, ROLE] = OTHER
        _lower_prepositions(links, first, stop)
        _raise_copulas(links, first, stop)
        _turn_names(links, first, stop)
        _settle_roles(links, first, stop)


@njit(cache=True)
def _lower_prepositions(links: np.ndarray, first: int, stop: int) -> None:
    for token in range(first, stop):
        head = links[token, GOVERNOR]
        if links[token, ROLE] == _CASE and token < head:
            # Of "such as" and "because of", the last word counts under both schemes.
            links[head, PREPOSITION] = token + (
                links[token + 1, GOVERNOR] == token and links[token + 1, POS] == ADP
            )
        elif links[token, ROLE] == _POBJ:
            # Climb over the rest of "out of", or from the second "in" of "in A and in B".
            top = head
            for _ in range(LONGEST_CHAIN):
                above = links[top, GOVERNOR]
                if above == NONE or links[above, POS] != ADP:
                    break
                top = above
            links[token, GOVERNOR] = links[top, GOVERNOR]
            links[token, ROLE] = _AGENT if links[top, ROLE] == _AGENT else OBLIQUE
            links[token, PREPOSITION] = head


@njit(cache=True)
def _raise_copulas(links: np.ndarray, first: int, stop: int) -> None:
    for copula in range(first, stop):
        predicate = links[copula, GOVERNOR]
        if links[copula, ROLE] != _COPULA or predicate == NONE:
            continue
        links[copula, GOVERNOR], links[copula, ROLE] = links[predicate, GOVERNOR], links[predicate, ROLE]
        links[predicate, GOVERNOR] = copula
        links[predicate, ROLE] = COMPLEMENT if links[predicate, PREPOSITION] == NONE else OBLIQUE
        for token in range(max(first, predicate - 100), min(stop, predicate + 100)):
            if links[token, GOVERNOR] == predicate:
                role = links[token, ROLE]
                of_clause = role == SUBJECT or (role == OBLIQUE and links[predicate, POS] != ADJ)
                if (
                    of_clause
                    or token < copula < predicate
                    or (role == CONJUNCT and links[token, POS] == VERB)
                ):
                    links[token, GOVERNOR] = copula


@njit(cache=True)
def _turn_names(links: np.ndarray, first: int, stop: int) -> None:
    for head in range(first, stop):
        last = head
        while (
            last + 1 < stop and links[last + 1, ROLE] == _FLAT and head <= links[last + 1, GOVERNOR] <= last
        ):
            last += 1
        if last == head:
            continue
        for column in (GOVERNOR, ROLE, PREPOSITION):
            links[last, column] = links[head, column]
        for token in range(max(first, head - 100), min(stop, last + 100)):
            if head <= token < last:
                links[token, GOVERNOR], links[token, ROLE], links[token, PREPOSITION] = last, MODIFIER, NONE
            elif links[token, GOVERNOR] == head:
                links[token, GOVERNOR] = last


@njit(cache=True)
def _settle_roles(links: np.ndarray, first: int, stop: int) -> None:
    """Give each token its role, and list each token's children in reading order."""
    for token in range(stop - 1, first - 1, -1):
        head, role, pos = links[token, GOVERNOR], links[token, ROLE], links[token, POS]
        if head == NONE:
            links[token, ROLE] = OTHER
            continue
        if role == _PASSIVE:
            role = OBJECT
        elif role == _AGENT and pos != ADP:
            role, links[token, PREPOSITION] = SUBJECT, NONE
        elif role == _XCOMP and pos != VERB and pos != AUX:
            role = COMPLEMENT
        elif role in (OBLIQUE, _NMOD, _FLAT):
            if links[token, PREPOSITION] != NONE:
                role = OBLIQUE
            elif links[head, POS] == VERB:
                # "Seattle" in "Seattle-based" modifies the verb, and "yesterday" does not.
                role = MODIFIER if head == token + 2 and links[token + 1, POS] == PUNCT else OTHER
            else:
                role = MODIFIER if token < head else APPOSITION
        links[token, ROLE] = role
        links[token, NEXT_SIBLING], links[head, FIRST_CHILD] = links[head, FIRST_CHILD], token
