"""Fit a tagger's parts to documents whose mentions have classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgemb.corpus import Document
from kgemb.corpus.bio import UNNAMED_CLASS
from kgemb.entity_store.names import longest_first
from kgemb.entity_store.store import EntityStore
from kgemb.evaluate.tagging import evaluate_tagger
from kgemb.features.spans import Spans
from kgemb.linker.tagging.combining import fit_combiner
from kgemb.linker.tagging.crf import Crf
from kgemb.linker.tagging.crf_tagger import CrfTagger
from kgemb.linker.tagging.inputs import Inputs, read_inputs
from kgemb.linker.tagging.labels import Tagged
from kgemb.linker.tagging.symbols import Symbols
from kgemb.linker.tagging.tagger import CRF, NETWORK, TRAINED, TRANSFERRED, Ensemble, Tagger, network_module
from kgemb.linker.text import Text
from kgemb.pipeline.neural import TORCH_BYTES
from kgemb.pipeline.workspace import Workspace

# The share of the store's names that training hides. It knows nearly every name of silver labels, which are
# its own links, and fewer names in a foreign language than in its own.
_HIDDEN, _MORE_HIDDEN = 0.1, 0.4
# The memory that training takes for each word or sign, most of it CRFsuite's.
_SYMBOL_BYTES = 2000


class Labelled(NamedTuple):
    """`store` is the view in the documents' language."""

    store: EntityStore
    documents: Sequence[Document]
    silver: bool = False

    def split(self, share: float, seed: int) -> tuple["Labelled", "Labelled"]:
        """The rest, and a random share of the documents, which is empty unless both sides have mentions."""
        order = np.random.default_rng(seed).permutation(len(self.documents))
        rest, some = (
            self._replace(documents=[self.documents[number] for number in np.sort(side)])
            for side in np.split(order, [len(order) - int(share * len(order))])
        )
        return (rest, some) if rest.classes() and some.classes() else (self, self._replace(documents=[]))

    def classes(self) -> list[str]:
        """The class of each mention."""
        return [m.type or UNNAMED_CLASS for document in self.documents for m in document.mentions or ()]


class Trainer(NamedTuple):
    classes: list[str]
    neural: bool
    work: Workspace

    def tagger(self, ensembles: dict[str, Ensemble], combiner: Crf | None = None) -> Tagger:
        return Tagger(self.classes, self.work.settings.tagger.floors, ensembles, combiner)

    def ensemble(self, labelled: Labelled, role: str) -> tuple[Ensemble, dict[str, float]]:
        """The models, best first, and their F1 on held-out documents, with that of the whole as "all"."""
        settings = self.work.settings
        taught, held_out = labelled.split(settings.tagger.held_out_share, settings.seed)
        inputs, gold = self._examples(
            taught, _MORE_HIDDEN if role == TRANSFERRED or taught.silver else _HIDDEN
        )
        inputs, lang = inputs.portable() if role == TRANSFERRED else inputs, taught.store.facts["lang"]
        self.work.say(f"{role:<12} {len(gold.first):,} mentions in {inputs.size:,} words and signs ({lang})")
        self.work.expect(0, 0, _SYMBOL_BYTES * inputs.size + TORCH_BYTES * self.neural)
        models: Ensemble = {}
        if self.neural:
            with self.work.task(NETWORK):
                fit = network_module().Network.fit
                models[NETWORK] = fit(inputs, gold, len(self.classes), settings.tagger.epochs, settings.seed)
        with self.work.task(CRF):
            models[CRF] = CrfTagger.fit(inputs, gold, len(self.classes), settings.seed)
        if not held_out.documents:
            return models, {}
        scores = self._scores(models, role, held_out)
        if self.neural and scores[CRF] > scores[NETWORK]:
            models = dict(reversed(models.items()))
            scores = self._scores(models, role, held_out)
        return models, scores

    def combiner(self, silver: Ensemble, transferred: Ensemble, pivot: Labelled) -> Crf:
        """Learn how far to trust a silver-trained and a transferred tagger, where gold labels can tell."""
        inputs, gold = self._examples(pivot, 0.0)
        weak = {TRAINED: silver, TRANSFERRED: transferred}
        answers = [self.tagger({role: models}).answers(inputs)[0] for role, models in weak.items()]
        return fit_combiner(inputs, answers, gold, len(self.classes), self.work.settings.seed)

    def _scores(self, models: Ensemble, role: str, held_out: Labelled) -> dict[str, float]:
        metrics = evaluate_tagger(self.tagger({role: models}), held_out.store, held_out.documents)
        return {name: scores.f1 or 0.0 for name, scores in (metrics.parts | {"all": metrics.nerc}).items()}

    def _examples(self, labelled: Labelled, hidden_share: float) -> tuple[Inputs, Tagged]:
        """Of mentions that overlap, the longest is taught."""
        text = Text(labelled.store, labelled.documents)
        symbols = Symbols.of(text.documents, text.tokens)
        first, stop = symbols.locate(Spans.given(text.documents, text.tokens))
        numbers = {name.upper(): number for number, name in enumerate(self.classes)}
        gold = Tagged.sure(first, stop, np.array([numbers[name.upper()] for name in labelled.classes()]))
        gold = gold.where(longest_first(first, stop, np.zeros(len(symbols.start), bool)) & (stop > first))
        # No sentence may end inside a mention.
        inner = gold.spread(np.ones(len(gold.first), bool), len(symbols.start) + 1)
        inner[gold.first] = False
        symbols = symbols._replace(offsets=symbols.offsets[~inner[symbols.offsets]])
        return read_inputs(text, symbols, hidden_share, self.work.settings.seed), gold
