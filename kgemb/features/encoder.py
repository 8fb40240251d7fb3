"""A multilingual sentence encoder, which puts a text and its translation close together."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kgemb.errors import KgembError, import_extra

_REMEMBERED, _BATCH = 100_000, 256


class Encoder:
    def __init__(self, name: str, download: bool) -> None:
        library = import_extra("sentence_transformers", "encoder")
        try:
            self._model = library.SentenceTransformer(name, local_files_only=not download)
        except (OSError, ValueError, KeyError) as error:
            cause = str(error).strip().partition("\n")[0]
            way_out = (
                "Give the name of a sentence-transformers model on Hugging Face, or its folder."
                if download
                else "Linking downloads nothing: fetch the model, or run `kgemb add-language` here."
            )
            raise KgembError(f'The encoder "{name}" cannot be loaded: {cause} {way_out}') from error
        self._known: dict[str, np.ndarray] = {}

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, rank) unit vectors, of at least one text."""
        known = self._known = self._known if len(self._known) < _REMEMBERED else {}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            vectors = self._model.encode(
                new, batch_size=_BATCH, normalize_embeddings=True, show_progress_bar=False
            )
            known.update(zip(new, vectors.astype(np.float16), strict=True))
        return np.array([known[text] for text in texts], np.float32)


_loaded: dict[str, Encoder] = {}


def load_encoder(name: str, download: bool = False) -> Encoder:
    if name not in _loaded:
        _loaded[name] = Encoder(name, download)
    return _loaded[name]


def encoder_reference(name: str) -> str:
    """A name that loads the same encoder from any working directory. It is fetched now if need be."""
    folder = Path(name).expanduser()
    reference = str(folder.resolve()) if folder.is_dir() else name
    load_encoder(reference, download=True)
    return reference
