"""Measure a tagger against documents whose mentions are all marked."""

from collections import defaultdict
from collections.abc import Iterable

from kgemb.corpus import Document, Mention
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.evaluate.discovery import MentionMetrics, MentionTally
from kgemb.linker.linker import in_batches
from kgemb.linker.tagging.inputs import read_inputs
from kgemb.linker.tagging.symbols import Symbols
from kgemb.linker.tagging.tagger import Tagger, in_one_language
from kgemb.linker.text import Text


def evaluate_tagger(tagger: Tagger, store: EntityStore, documents: Iterable[Document]) -> MentionMetrics:
    """`store` is the view in the documents' language."""
    whole, parts = MentionTally(), defaultdict[str, MentionTally](MentionTally)
    for batch in in_batches(d for d in in_one_language(store, documents) if d.mentions is not None):
        text = Text(store, batch)
        symbols = Symbols.of(batch, text.tokens)
        answer, answers = tagger.answers(read_inputs(text, symbols))
        for tally, tagged in [(whole, answer), *((parts[name], answers[name]) for name in answers)]:
            spans, kinds = tagger.named(tagged, text, symbols)
            found: list[list[Mention]] = [[] for _ in batch]
            for number, start, end, kind in zip(*(field.tolist() for field in spans[:3]), kinds, strict=True):
                found[number].append(Mention(start, end, type=kind))
            for document, mentions in zip(batch, found, strict=True):
                tally.add(document.mentions or [], mentions)
    if not whole.spans.gold:
        raise KgembError("There is nothing to evaluate: these files mark no mention.")
    metrics = whole.metrics()
    metrics.parts = {name: tally.typed.scores() for name, tally in parts.items()}
    return metrics
