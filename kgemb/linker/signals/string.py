"""How closely the mention matches each candidate's name, and whether the rest of that name is nearby."""

import numpy as np

from kgemb.entity_store import names, spellings
from kgemb.entity_store.counts import values_at
from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import Words
from kgemb.features.spans import at_token, count_in
from kgemb.features.tokens import SENTENCE, SPACE, UPPER, Tokens
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.naming import FORM, NAME, VARIANT, has_title, like_names, titles_of
from kgemb.linker.signals.name_comparison import COMPARED, compare

WEIGHTS = COMPARED | {
    "constant": -6.5,
    "matched": 3.0,
    "unspelt": 5.0,
    "title": 0.5,
    "bare": 0.0,
    "alias": 0.0,
    "variant_title": 0.0,
    "likeness": 1.0,
    "inherited": 0.0,
    "given": 6.0,
    "everyday_word": -9.0,
    "words": 0.0,
    "lower": 0.0,
    "upper": 0.0,
    "numeric": 0.0,
    "lower_share": 0.0,
    "person": 0.0,
    "capital_before": 0.0,
    "capital_after": 0.0,
    "opens_sentence": 0.0,
}
_NEAR = 15


def score(batch: CandidateBatch, store: EntityStore) -> dict[str, np.ndarray]:
    pairs, text, cluster = batch.pairs, batch.text, batch.pairs.cluster
    head = batch.spans.where(batch.clusters.head)
    window = np.array(
        [
            np.maximum(head.first - _NEAR, text.tokens.offsets[head.document]),
            np.minimum(head.stop + _NEAR, text.tokens.offsets[head.document + 1]),
            batch.cluster_section,
        ]
    )
    # `said` gives each pair its string of `surface`: the mention, or for foreign text a reading of it.
    if isinstance(store, LanguageView) and pairs.rendered:
        surface, said = pairs.rendered.readings, pairs.readings()
        compared, lower_shares = _compare_readings(batch, store, said, window)
    else:
        surface, said, lower_shares = batch.surface, cluster, batch.surface_words.lower_share
        titles = titles_of(store, batch.entities)
        compared = _compare(batch, surface, titles, pairs.offsets, batch.slot, text.tokens.key, window)
    scores = dict(zip(COMPARED, compared.T, strict=True))
    first, stop = surface.offsets[:-1], surface.offsets[1:]
    lower = ~like_names(surface)
    lower_share = at_token(lower_shares, stop - 1) * (stop > first)
    matched = np.maximum(pairs.uses[:, NAME].any(axis=1), 0.8 * pairs.uses[:, VARIANT].any(axis=1))
    unseen_form = ~pairs.uses[:, FORM].any(axis=1) & ~pairs.uses[:, VARIANT, names.LINK].astype(bool)
    joined, worded = text.tokens.gap <= SPACE, head.stop > head.first
    after_capital = at_token(joined, head.first) & at_token(text.capital, head.first - 1)
    return scores | {
        "constant": np.ones(len(cluster)),
        "matched": matched,
        "unspelt": matched * (1 - scores["mention_covered"]),
        "title": pairs.uses[:, NAME, names.TITLE] > 0,
        "bare": pairs.uses[:, NAME, names.BARE] > 0,
        "alias": pairs.uses[:, NAME, names.ALIAS] > 0,
        "variant_title": pairs.uses[:, VARIANT, names.TITLE :].sum(axis=1) > 0,
        "likeness": np.maximum(pairs.likeness, matched),
        "inherited": pairs.inherited,
        "given": pairs.given,
        "everyday_word": (lower & (stop - first == 1) & (lower_share > 0.1))[said] & unseen_form,
        "words": np.log1p(np.minimum(stop - first, 12))[said] / 2,
        "lower": lower[said],
        "upper": ((at_token(surface.case, first) == UPPER) & (stop > first))[said],
        "numeric": (count_in(surface.numeric, first, stop) / np.maximum(stop - first, 1))[said],
        "lower_share": lower_share[said],
        "person": batch.clusters.person[cluster],
        "capital_before": (after_capital & worded)[cluster],
        "capital_after": np.append(joined & text.capital, False)[head.stop][cluster],
        "opens_sentence": ((at_token(text.tokens.gap, head.first) == SENTENCE) & worded)[cluster],
    }


def _compare(
    batch: CandidateBatch,
    surface: Tokens,
    titles: Tokens,
    offsets: np.ndarray,
    slot: np.ndarray,
    words: np.ndarray,
    window: np.ndarray,
) -> np.ndarray:
    rarities = _rarities(batch.store, surface), _rarities(batch.store, titles)
    bare, sections = names.bare_stops(titles), batch.text.token_sections
    return compare(surface, titles, *rarities, bare, offsets, slot, words, sections, window)


def _compare_readings(
    batch: CandidateBatch, store: LanguageView, said: np.ndarray, window: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A foreign name is compared with the foreign title, and a translated one with the home title.

    Also gives how often each token of the readings is written small.
    """
    pairs, text = batch.pairs, batch.text
    assert pairs.rendered is not None
    readings, own = pairs.rendered.readings, pairs.rendered.own
    foreign = (said < own) & has_title(store.titles, pairs.entity)
    translated = values_at(store.lexicon("words").keys, text.words.word)
    compared = np.empty((len(said), len(COMPARED)), np.float32)
    for source, chosen, words in (
        (store.titles, np.flatnonzero(foreign), text.tokens.key),
        (store, np.flatnonzero(~foreign), np.where(translated > 0, translated, text.tokens.key)),
    ):
        each, around = np.arange(len(chosen) + 1), np.ascontiguousarray(window[:, pairs.cluster[chosen]])
        sides = readings.selected(said[chosen]), titles_of(source, pairs.entity[chosen])
        compared[chosen] = _compare(batch, *sides, each, each[:-1], words, around)
    shares = (Words.of(side, readings).lower_share for side in (store, store.home))
    return compared, np.where(readings.owners() < own, *shares)


def _rarities(store: EntityStore, tokens: Tokens) -> np.ndarray:
    """A single letter or digit tells little, however few names have it."""
    return spellings.rarity(store, store.lexicon("terms").find(tokens.key)) / (
        1 + (np.diff(tokens.letter_offsets) == 1)
    )
