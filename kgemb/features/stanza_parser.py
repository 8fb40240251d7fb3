"""Trees from Stanza, whose models must already be on disk."""

import os
from glob import escape, glob
from pathlib import Path
from typing import Any

from kgemb.corpus.records import Token
from kgemb.errors import KgembError, import_extra
from kgemb.features.parsers import Parser
from kgemb.features.trees import Trees

_FOR_NAMES = ("tokenize", "mwt", "ner")
_PROCESSORS = ("tokenize", "mwt", "pos", "lemma", "depparse", "ner")


class StanzaParser(Parser):
    """A language in Stanza's own folder, or a language's folder such as stanza_resources/es."""

    def __init__(self, source: str) -> None:
        stanza = import_extra("stanza", "stanza")
        self._torch = import_extra("torch", "stanza")
        super().__init__()
        folder = _language_folder(source, Path(stanza.resources.common.DEFAULT_MODEL_DIR))
        self.lang = folder.name.partition("-")[0]
        self._processors = [name for name in _PROCESSORS if (folder / name).is_dir()]
        try:
            self._pipeline = stanza.Pipeline(
                folder.name,
                dir=str(folder.parent),
                processors=",".join(self._processors),
                download_method=None,
                tokenize_no_ssplit=True,
                use_gpu=False,
                logging_level="ERROR",
            )
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise KgembError(f"{folder}: Stanza cannot load these models. {error}") from error

    def _annotate(self, sentences: list[str], names_only: bool) -> Trees:
        wanted = [name for name in self._processors if name in _FOR_NAMES or not names_only]
        threads = self._torch.get_num_threads()
        self._torch.set_num_threads(1)
        try:
            documents = self._pipeline.bulk_process(sentences, processors=wanted)
        finally:
            self._torch.set_num_threads(threads)
        tokens = [_tokens(document) for document in documents]
        trees = Trees.from_tokens(tokens, [0] * len(tokens))
        for offset, document, words in zip(trees.offsets.tolist(), documents, tokens, strict=False):
            for entity in document.ents:
                inside = [
                    i for i, word in enumerate(words) if entity.start_char < word.end <= entity.end_char
                ]
                trees.mark_entity(offset + inside[0], offset + inside[-1] + 1, entity.type)
        return trees


def _language_folder(source: str, default_root: Path) -> Path:
    given = Path(source)
    # A folder of models that holds just one language stands for that language.
    within = [Path(path).parent for path in glob(f"{escape(source)}/*/depparse")]  # noqa: PTH207
    for folder in (default_root / source, given, *(within if len(within) == 1 else [])):
        if source and os.path.isdir(folder / "depparse"):  # noqa: PTH112
            return folder.resolve()
    language = source if source.replace("-", "").isalpha() else "LANG"
    raise KgembError(
        f'No Stanza parser for "{source}" in {default_root} or at that path. Name one language\'s folder, '
        f"or fetch it with: python -c \"import stanza; stanza.download('{language}')\""
    )


def _tokens(document: Any) -> list[Token]:
    tokens: list[Token] = []
    for sentence in document.sentences:
        first = len(tokens)
        for word in sentence.words:
            start, end = word.start_char, word.end_char
            if start is None:
                # The words of a contraction, such as "de el" for "del": the first takes its letters.
                end = word.parent.end_char
                start = word.parent.start_char if word is word.parent.words[0] else end
            head = first + (word.head or word.id) - 1
            tokens.append(
                Token(start, end, word.lemma or word.text, word.upos or "", head, word.deprel or "")
            )
    return tokens
