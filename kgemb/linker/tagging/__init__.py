"""Trained mention detection, after Sil et al.: a CRF, a network, and their combination."""

import numpy as np

from kgemb.entity_store.names import covered
from kgemb.features.spans import Spans
from kgemb.linker.detect import NAME_THRESHOLD, PHRASE_THRESHOLD, known_names
from kgemb.linker.tagging.tagger import tagger_of
from kgemb.linker.text import Text


def tag_mentions(text: Text, wanted: np.ndarray) -> tuple[Spans, list[str | None]]:
    """The tagger's mentions in the `wanted` documents, and between them the store's names, with no class."""
    spans, kinds = tagger_of(text.store).find(text)
    asked = wanted[spans.document] & (spans.stop > spans.first)
    spans = spans.where(asked)
    taken = covered(spans.first, spans.stop, len(text.capital)) | ~wanted[text.tokens.owners()]
    names = known_names(text, taken, NAME_THRESHOLD, PHRASE_THRESHOLD)
    spans, classes = spans.followed_by(names), np.append(kinds[asked], [None] * names.size)
    order = spans.first.argsort()
    return spans.where(order), classes[order].tolist()
