"""Teach a store another language. Its entities, vectors and ranker stay as they are."""

import re
from typing import Any

from kgemb.corpus.bilingual import Title, read_dictionary, read_titles
from kgemb.entity_store.languages import with_layer
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.features.encoder import encoder_reference
from kgemb.features.parsers import parser_reference
from kgemb.features.wording import language_code, wording_of
from kgemb.pipeline.build import as_sources
from kgemb.pipeline.languages.encoded import induced_dictionary, with_encoded_words
from kgemb.pipeline.languages.glossary import oriented, sides_of, title_pairs, with_glosses
from kgemb.pipeline.languages.sounds import with_sounds
from kgemb.pipeline.languages.titles import count_corpus, mapped_links, title_rows, with_titles
from kgemb.pipeline.languages.word_space import with_mapped_vectors
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.shards import read_corpus
from kgemb.pipeline.update import Store, rewrite
from kgemb.pipeline.workspace import workspace

# The memory that a title, or a row of the dictionary, takes while it is worked on.
_BYTES_A_PAIR = 1500


def add_language(
    store: Store,
    lang: str,
    corpus: Any = (),
    *,
    titles: Any = None,
    dictionary: Any = None,
    encoder: str | None = None,
    parser: str | None = None,
    threads: int | None = None,
    memory: str | int | None = None,
    progress: bool = False,
) -> EntityStore:
    """Let the store link text in `lang`, and return it as it then is. A language that it has is replaced.

    `corpus` holds documents in that language, with or without links. `titles` and `dictionary` are each a
    path, a data frame or pairs, with the foreign side first. Each of the three is optional.
    `encoder` is a multilingual sentence-transformers model, by its Hugging Face name or its folder.
    `memory` is a limit such as "8GB".
    """
    code = language_code(lang)
    if not re.fullmatch("[a-z]{2,3}", code):
        raise KgembError(f'"{lang}" is no language code. Give one of two or three letters, such as "fr".')
    reference = None if parser in (None, "none") else parser_reference(str(parser))
    model = None if encoder is None else encoder_reference(str(encoder))

    def change(old: EntityStore, settings: Settings) -> EntityStore:
        home = language_code(old.facts["lang"])
        if code == home:
            raise KgembError(f'This store was built in "{home}". Give it more such text with `kgemb add`.')
        with workspace(settings, progress) as work:
            # An encoder is loaded by now, so its size can be measured.
            held = work.memory.used() if model else 0
            named: list[Title] = (
                [] if titles is None else list(read_titles(titles, code, home, language_code))
            )
            rows = title_rows(old, named, code if titles is not None else None)
            pairs = [] if dictionary is None else oriented(old, list(read_dictionary(dictionary, code, home)))
            held += _BYTES_A_PAIR * (len(named) + len(pairs))
            work.expect(0, 0, held)
            read = read_corpus(as_sources(corpus), work)
            uses, glossary = count_corpus(old, read, named, rows, work)
            names = with_titles(old, named, rows, uses, read.shards, work)
            if model:
                with work.task("encoding"):
                    glossary = with_encoded_words(glossary, old, model)
                    pairs = pairs or induced_dictionary(glossary, old, model)
            sides = sides_of(pairs), title_pairs(old, named, rows)
            glossary = with_sounds(with_glosses(glossary, old, *sides, wording_of(code).spaced), sides)
            glossary, mapping = with_mapped_vectors(glossary, old, read.shards, held, work)
            work.memory.review("language")
        language = {
            "titles": int((rows >= 0).sum()),
            "links": mapped_links(uses),
            "translations": int((glossary.array("names.meaning") >= 0).sum()),
            "words_seen": glossary.facts.get("words_seen", 0),
            "mapping": mapping,
            "encoder": model,
            "encoded_for": len(old.spellings.key),
        }
        new = with_layer(with_layer(old, f"{code}/titles", names), f"{code}/glossary", glossary)
        return new.changed(
            {},
            languages=old.facts.get("languages", {}) | {code: language},
            parsers=old.facts["parsers"] | {code: reference},
        )

    return rewrite(store, change, threads, memory)
