"""One language's tagger, and its place in the store."""

from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np

from kgemb.corpus import Document
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError, import_extra
from kgemb.features.spans import Spans
from kgemb.features.wording import language_code
from kgemb.linker.tagging.combining import best_first, combine
from kgemb.linker.tagging.crf import Crf
from kgemb.linker.tagging.crf_tagger import CrfTagger
from kgemb.linker.tagging.inputs import Inputs, read_inputs
from kgemb.linker.tagging.labels import Tagged
from kgemb.linker.tagging.symbols import Symbols
from kgemb.linker.text import Text
from kgemb.linker.threads import name_of

CRF, NETWORK = "crf", "network"
# Where an ensemble's labels came from: the language itself, or the one that the store was built in.
TRAINED, TRANSFERRED = "trained", "transferred"


class Model(Protocol):
    def tag(self, inputs: Inputs) -> Tagged: ...

    def arrays(self) -> dict[str, np.ndarray]: ...


Ensemble = dict[str, Model]  # Best first.


def network_module() -> ModuleType:
    return import_extra("kgemb.linker.tagging.network", "neural")


class Tagger(NamedTuple):
    """Two ensembles need the `combiner`."""

    classes: list[str]
    floors: Sequence[float]
    ensembles: dict[str, Ensemble]
    combiner: Crf | None = None

    def answers(self, inputs: Inputs) -> tuple[Tagged, dict[str, Tagged]]:
        """The mentions, and those of each part where there are several."""
        votes, parts = {}, dict[str, Tagged]()
        for role, ensemble in self.ensembles.items():
            seen = inputs.portable() if role == TRANSFERRED else inputs
            answers = {name: model.tag(seen) for name, model in ensemble.items()}
            votes[role] = best_first(list(answers.values()), inputs.size, self.floors)
            if len(answers) > 1:
                parts |= {
                    f"{role} {name}" if self.combiner else name: answers[name] for name in sorted(answers)
                }
        if self.combiner is None:
            return votes[role], parts
        return combine(self.combiner, inputs, [votes[TRAINED], votes[TRANSFERRED]]), parts | votes

    def find(self, text: Text) -> tuple[Spans, np.ndarray]:
        """The mentions in the text, in order, and the class of each."""
        symbols = Symbols.of(text.documents, text.tokens)
        return self.named(self.answers(read_inputs(text, symbols))[0], text, symbols)

    def named(self, tagged: Tagged, text: Text, symbols: Symbols) -> tuple[Spans, np.ndarray]:
        spans = symbols.spans(text.tokens, tagged.first, tagged.stop)
        return spans, np.array(self.classes, object)[tagged.kind]


def in_one_language(store: EntityStore, documents: Iterable[Document]) -> Iterator[Document]:
    """The documents, none of which may name another language than this store's or view's."""
    lang = store.facts["lang"]
    for document in documents:
        if document.lang and language_code(document.lang) != language_code(lang):
            raise KgembError(
                f'{name_of(document)} is in "{document.lang}", but is read for a tagger in "{lang}". '
                "Give documents of one language, and name it with --lang."
            )
        yield document


def with_tagger(store: EntityStore, lang: str, tagger: Tagger, **facts: Any) -> EntityStore:
    """The store with this tagger in place of any that the language had."""
    store, prefix = without_tagger(store, lang), f"tagger.{lang}."
    changes: dict[str, Any] = {f"{prefix}combiner": tagger.combiner}
    for role, ensemble in tagger.ensembles.items():
        changes |= {f"{prefix}{role}.{name}": model.arrays() for name, model in ensemble.items()}
    models = {role: list(ensemble) for role, ensemble in tagger.ensembles.items()}
    described = {"classes": tagger.classes, "floors": tagger.floors, "models": models, **facts}
    return store.changed(changes, taggers=store.facts["taggers"] | {lang: described})


def without_tagger(store: EntityStore, lang: str) -> EntityStore:
    parts = dict.fromkeys(name for name in store.parts if name.startswith(f"tagger.{lang}."))
    others = {code: facts for code, facts in store.facts.get("taggers", {}).items() if code != lang}
    return store.changed(parts, taggers=others)


def tagger_of(store: EntityStore) -> Tagger:
    """The tagger for the language of this store or view."""
    lang = store.facts["lang"]
    if lang not in store.facts.get("taggers", ()):
        raise KgembError(
            f'This store has no tagger for "{lang}". Train one with: kgemb train-tagger '
            f"STORE FILE... --lang {lang}"
        )
    return store.cached("tagger", lambda: _load(store, f"tagger.{lang}.", store.facts["taggers"][lang]))


def _load(store: EntityStore, prefix: str, facts: dict[str, Any]) -> Tagger:
    def model(role: str, name: str) -> Model:
        kind = CrfTagger if name == CRF else network_module().Network
        return kind.from_arrays(store.arrays(f"{prefix}{role}.{name}"))

    ensembles = {role: {name: model(role, name) for name in names} for role, names in facts["models"].items()}
    combiner = store.arrays(f"{prefix}combiner")
    return Tagger(facts["classes"], facts["floors"], ensembles, Crf(**combiner) if combiner else None)
