"""spaCy's EntityLinker as a peer, with the names, priors and training text that the Wikipedia store has.

python benchmarks/peers/spacy_linker.py train DATA FOLDER [--ner MODEL] [--vectors MODEL]
python benchmarks/peers/spacy_linker.py link FOLDER "Seattle beat Portland yesterday."
"""

import argparse
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.kb import InMemoryLookupKB
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import filter_spans

from kgemb.corpus import Document, Mention, read_documents, read_entities
from kgemb.features.spacy_parser import use_numpy_blas

CANDIDATES = 30
BATCH_SENTENCES = 64
NOT_NAMES = ["CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"]
_WORD = re.compile(r"[^\W\d_]+")


@spacy.registry.misc("peer.Candidates.v1")
def _candidates() -> Callable[[InMemoryLookupKB, Span], Iterable[Any]]:
    """Ignores case, and the article and possessive that spaCy's recogniser takes into a name."""

    def find(kb: InMemoryLookupKB, span: Span) -> Iterable[Any]:
        name = (span.id_ or span.text).lower()
        bare = name.removeprefix("the ").removesuffix("'s").removesuffix("’s")
        # A given span, which has an id, is looked up as it stands first.
        first, second = (name, bare) if span.id_ else (bare, name)
        return kb.get_alias_candidates(first) or kb.get_alias_candidates(second)

    return find


def _describe(texts: list[str], model: str | Path) -> np.ndarray:
    """The mean word vector of each text, as in spaCy's own recipe, less the mean of all texts."""
    nlp = spacy.load(model, enable=["tok2vec"])
    table, strings = np.asarray(nlp.vocab.vectors.data), nlp.vocab.strings
    rows = {strings[key]: row for key, row in nlp.vocab.vectors.key2row.items() if key in strings}
    vectors = np.zeros((len(texts), table.shape[1]), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        known = [rows[word] for word in _WORD.findall(text[:400]) if word in rows]
        vector[:] = table[known or [rows["the"]]].mean(axis=0)
    vectors -= vectors.mean(axis=0)
    return vectors


def _knowledge_base(
    nlp: Language, data: Path, documents: list[Document], model: str | Path
) -> InMemoryLookupKB:
    targets: dict[str, Counter[str]] = defaultdict(Counter)
    for document in documents:
        for mention in document.mentions or []:
            if isinstance(mention.entity, str):
                targets[document.text[mention.start : mention.end].lower()][mention.entity] += 1
    links = Counter(entity for counts in targets.values() for entity in counts)
    table = {entity.id: entity for entity in read_entities(data / "wikipedia" / "entities.jsonl.bz2")}
    for entity in links:
        # A title or alias that no link uses is still a name.
        for name in (entity, *(table[entity].aliases if entity in table else [])):
            targets[name.lower()].setdefault(entity, 1)
    texts = [f"{entity} {table[entity].description if entity in table else ''}" for entity in links]
    vectors = _describe(texts, model)
    kb = InMemoryLookupKB(nlp.vocab, entity_vector_length=vectors.shape[1])
    for (entity, count), vector in zip(links.items(), vectors, strict=True):
        kb.add_entity(entity, count, vector.tolist())
    for name, counts in targets.items():
        entities, seen = zip(*counts.most_common(CANDIDATES), strict=True)
        if name:
            kb.add_alias(name, entities, [0.9999 * count / counts.total() for count in seen])
    return kb


def _span(doc: Doc, mention: Mention, entity: str = "") -> Span | None:
    """The tokens that a mention touches."""
    return doc.char_span(mention.start, mention.end, "NAME", entity, alignment_mode="expand")


def _examples(nlp: Language, documents: list[Document]) -> Iterator[Example]:
    """A sentence with links at a time, which is the context that the linker reads."""
    for document in documents:
        doc: Any = nlp.get_pipe("sentencizer")(nlp.make_doc(document.text))
        spans = [_span(doc, m, m.entity) for m in document.mentions or [] if isinstance(m.entity, str)]
        doc.set_ents(filter_spans(filter(None, spans)))
        array_head = doc._get_array_attrs()
        array = doc.to_array(array_head)
        for sentence in doc.sents:
            if sentence.ents:
                reference = sentence.as_doc(array_head=array_head, array=array)
                yield Example(reference.copy(), reference)


def train(
    data_folder: Path,
    out_folder: Path,
    seconds: float = 300,
    ner: str | Path = "en_core_web_sm",
    vectors: str | Path = "en_core_web_md",
) -> None:
    """Build the knowledge base, then train the context encoder for `seconds` of processor time."""
    spacy.util.fix_random_seed(0)
    documents = list(read_documents(data_folder / "wikipedia" / "train"))
    random.shuffle(documents)
    nlp = spacy.load(ner, exclude=["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"])
    nlp.add_pipe("sentencizer", first=True)
    kb = _knowledge_base(nlp, data_folder, documents, vectors)
    settings = {
        "entity_vector_length": kb.entity_vector_length,
        "labels_discard": NOT_NAMES,
        "get_candidates": {"@misc": "peer.Candidates.v1"},
        "use_gold_ents": False,  # The examples carry them already.
    }
    linker: Any = nlp.add_pipe("entity_linker", config=settings)
    linker.set_kb(lambda _: kb)
    linker.initialize(lambda: _examples(nlp, documents[:10]), nlp=nlp)
    use_numpy_blas(nlp)
    optimizer, deadline = nlp.create_optimizer(), time.process_time() + seconds
    # Examples are mixed across documents, so that a batch is not all on one topic.
    for first in cycle(range(0, len(documents), 20)):
        examples = list(_examples(nlp, documents[first : first + 20]))
        random.shuffle(examples)
        for start in range(0, len(examples), BATCH_SENTENCES):
            batch = examples[start : start + BATCH_SENTENCES]
            linker.update(batch, drop=0.1, sgd=optimizer)
        if time.process_time() > deadline:
            break
    nlp.to_disk(out_folder)


class SpacyLinker:
    """A pipeline that `train` wrote."""

    def __init__(self, folder: str | Path) -> None:
        self._nlp = spacy.load(folder)
        use_numpy_blas(self._nlp)

    def link_text(self, texts: Iterable[str]) -> list[list[tuple[int, int, str]]]:
        """The linked names of each text, as (start, end, entity)."""
        return [
            [(name.start_char, name.end_char, name.kb_id_) for name in doc.ents if name.kb_id_ != "NIL"]
            for doc in self._nlp.pipe(texts, batch_size=16)
        ]

    def link_spans(self, documents: Iterable[Document]) -> list[list[str | None]]:
        """The entity, or None, of each given mention of each document."""
        return [self._link_spans(document.text, document.mentions or []) for document in documents]

    def _link_spans(self, text: str, mentions: Sequence[Mention]) -> list[str | None]:
        doc = self._nlp.get_pipe("sentencizer")(self._nlp.make_doc(text))
        linker: Any = self._nlp.get_pipe("entity_linker")
        found: list[str | None] = [None] * len(mentions)
        waiting = []
        for index, mention in sorted(enumerate(mentions), key=lambda pair: pair[1].start):
            if span := _span(doc, mention):
                span.id_ = text[mention.start : mention.end]  # Its exact name, which may split a token.
                waiting.append((index, span))
        # spaCy's entities cannot overlap, so those that do wait for another round.
        while waiting:
            now, later = waiting[:1], waiting[:0]
            for index, span in waiting[1:]:
                (now if span.start >= now[-1][1].end else later).append((index, span))
            doc.set_ents([span for _, span in now])
            for (index, _), entity in zip(now, linker.predict([doc]), strict=True):
                found[index] = None if entity == "NIL" else entity
            waiting = later
        return found


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    commands = arguments.add_subparsers(dest="command", required=True)
    training, linking = commands.add_parser("train"), commands.add_parser("link")
    training.add_argument("data", type=Path)
    for command in (training, linking):
        command.add_argument("folder", type=Path)
    training.add_argument("--seconds", type=float, default=300)
    training.add_argument("--ner", default="en_core_web_sm")
    training.add_argument("--vectors", default="en_core_web_md")
    linking.add_argument("text")
    options = arguments.parse_args()
    if options.command == "train":
        train(options.data, options.folder, options.seconds, options.ner, options.vectors)
    else:
        print(SpacyLinker(options.folder).link_text([options.text])[0])


if __name__ == "__main__":
    main()
