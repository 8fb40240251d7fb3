"""How closely the mention matches each candidate's name, and whether the rest of that name is nearby."""

import numpy as np

from kgemb.entity_store import names, spellings
from kgemb.entity_store.store import EntityStore
from kgemb.features.spans import at_token, count_in, has_capital
from kgemb.features.tokens import SENTENCE, SPACE, UPPER, Tokens
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.candidates import FORM, NAME, VARIANT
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
    pairs, surface, text = batch.pairs, batch.surface, batch.text
    titles = store.spellings.selected(store.array("entities.title", np.int32)[batch.entities])
    head = batch.spans.where(batch.clusters.head)
    window = np.array(
        [
            np.maximum(head.first - _NEAR, text.tokens.offsets[head.document]),
            np.minimum(head.stop + _NEAR, text.tokens.offsets[head.document + 1]),
            batch.cluster_section,
        ]
    )
    rarities = _rarities(store, surface), _rarities(store, titles)
    compared = compare(
        surface,
        titles,
        *rarities,
        names.bare_stops(titles),
        pairs.offsets,
        batch.slot,
        text.tokens.key,
        text.token_sections,
        window,
    )
    scores = dict(zip(COMPARED, compared.T, strict=True))
    first, stop, cluster = surface.offsets[:-1], surface.offsets[1:], pairs.cluster
    lower = count_in(has_capital(surface), first, stop) == 0
    lower_share = at_token(batch.surface_words.lower_share, stop - 1)
    matched = np.maximum(pairs.uses[:, NAME].any(axis=1), 0.8 * pairs.uses[:, VARIANT].any(axis=1))
    unseen_form = ~pairs.uses[:, FORM].any(axis=1) & ~pairs.uses[:, VARIANT, names.LINK].astype(bool)
    joined = text.tokens.gap <= SPACE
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
        "everyday_word": (lower & (stop - first == 1) & (lower_share > 0.1))[cluster] & unseen_form,
        "words": np.log1p(np.minimum(stop - first, 12))[cluster] / 2,
        "lower": lower[cluster],
        "upper": (at_token(surface.case, first) == UPPER)[cluster],
        "numeric": (count_in(surface.numeric, first, stop) / np.maximum(stop - first, 1))[cluster],
        "lower_share": lower_share[cluster],
        "person": batch.clusters.person[cluster],
        "capital_before": at_token(joined, head.first)[cluster]
        & at_token(text.capital, head.first - 1)[cluster],
        "capital_after": np.append(joined & text.capital, False)[head.stop][cluster],
        "opens_sentence": at_token(text.tokens.gap, head.first)[cluster] == SENTENCE,
    }


def _rarities(store: EntityStore, tokens: Tokens) -> np.ndarray:
    """A single letter or digit tells little, however few names have it."""
    return spellings.rarity(store, store.lexicon("terms").find(tokens.key)) / (
        1 + (np.diff(tokens.letter_offsets) == 1)
    )
