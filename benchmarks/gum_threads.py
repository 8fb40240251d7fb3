"""GUM as threads: each sentence is a comment under the text before it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec import UNSET

import kgemb
from kgemb.corpus import Document, Mention, read_documents
from kgemb.features.tokens import tokenize
from kgemb.features.wording import wording_of
from kgemb.linker.setting.anaphors import NO_ANAPHOR, Anaphors


def gum_threads(store: kgemb.EntityStore, path: Path, spans: bool = False) -> Iterator[Document]:
    """A parent and a comment for each sentence with a third-person pronoun or a nominal that points back.

    Only those mentions are labelled. The comment has all its spans; the parent, only with `spans`.
    """
    for document in read_documents([path]):
        mentions = document.mentions or []
        kinds = Anaphors.of(
            tokenize([document.text[m.start : m.end] for m in mentions]), wording_of("en")
        ).kind
        first = {m.entity: m.end for m in reversed(mentions) if m.entity and m.entity in store}
        for number, tree in enumerate(document.trees or []):
            start, end = tree[0].start, tree[-1].end
            own = [
                Mention(m.start - start, m.end - start, m.entity if back else UNSET)
                for m, kind in zip(mentions, kinds, strict=True)
                for back in [kind != NO_ANAPHOR and first.get(m.entity, np.inf) <= start]
                if start <= m.start and m.end <= end
            ]
            if any(mention.entity for mention in own):
                before = [Mention(m.start, m.end) for m in mentions if m.end <= start] if spans else None
                name = f"{document.id}/{number}"
                yield Document(document.text[:start], id=name, mentions=before)
                yield Document(document.text[start:end], parent=name, mentions=own)
