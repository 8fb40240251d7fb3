"""Distil a slim spaCy pipeline from any spaCy or Stanza teacher. See docs/parsing.md.

python jobs/distil_parser.py CORPUS... --teacher en_core_web_sm --out my_parser
kgemb build CORPUS... --parser my_parser --out STORE
"""

import argparse
import json
import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from rich.progress import track
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, minibatch_by_words
from thinc.api import Adam, fix_random_seed
from threadpoolctl import threadpool_limits

from kgemb.corpus import read_documents
from kgemb.errors import KgembError
from kgemb.features.labels import ENTITY_TYPES, LABELS, POS_TAGS
from kgemb.features.parsers import SLIM_LEMMAS, load_parser
from kgemb.features.sentences import cut_sentences, sentence_starts
from kgemb.features.slim_parser import EMBEDDED
from kgemb.features.spacy_parser import use_numpy_blas
from kgemb.features.tokens import tokenize
from kgemb.features.trees import Trees
from kgemb.pipeline.parsing import cached_parse

LESSON_SENTENCES = 2000
BATCH_WORDS = 1000
PEAK_RATE = 0.005

Lesson = tuple[list[str], Trees]


def read_sentences(corpus: list[Path], words: int) -> list[str]:
    """The corpus's first distinct sentences, cut as a build cuts them."""
    sentences: dict[str, None] = {}
    for document in read_documents(corpus):
        tokens = tokenize([document.text])
        for text in cut_sentences([document], tokens, sentence_starts(tokens)).texts:
            sentences[" ".join(text.split())] = None
        words -= len(tokens.start)
        if words <= 0:
            break
    if not sentences:
        raise KgembError("The corpus holds no text to learn from.")
    return list(sentences)


def teach(teacher: str, sentences: list[str], cache: Path | None) -> Iterator[Lesson]:
    """The teacher's parses, which a cache keeps for the next run."""
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
    for first in track(range(0, len(sentences), LESSON_SENTENCES), "Teaching"):
        texts = sentences[first : first + LESSON_SENTENCES]
        yield texts, cached_parse(teacher, texts, cache) if cache else load_parser(teacher).parse(texts)


def new_pipeline(lang: str, width: int, depth: int, hidden: int) -> Language:
    """One narrow encoder, shared by the parser and by a tagger that also marks entities."""
    try:
        nlp = spacy.blank(lang)
    except ImportError:
        nlp = spacy.blank("xx")  # Stanza knows languages that spaCy has no tokenizer for.
    embed = {
        "@architectures": "spacy.MultiHashEmbed.v2",
        "width": width,
        "attrs": list(EMBEDDED),
        "rows": [12000, 300, 2500, 600],
        "include_static_vectors": False,
    }
    encode = {
        "@architectures": "spacy.MaxoutWindowEncoder.v2",
        "width": width,
        "depth": depth,
        "window_size": 1,
        "maxout_pieces": 2,
    }
    shared = {"@architectures": "spacy.Tok2VecListener.v1", "width": width, "upstream": "tok2vec"}
    transitions = {
        "@architectures": "spacy.TransitionBasedParser.v2",
        "state_type": "parser",
        "extra_state_tokens": False,
        "hidden_width": hidden,
        "maxout_pieces": 2,
        "use_upper": True,
        "tok2vec": shared,
    }
    nlp.add_pipe(
        "tok2vec", config={"model": {"@architectures": "spacy.Tok2Vec.v2", "embed": embed, "encode": encode}}
    )
    nlp.add_pipe("tagger", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": shared}})
    nlp.add_pipe(
        "parser", config={"model": transitions, "min_action_freq": 30, "update_with_oracle_cut_size": 0}
    )
    return nlp


def joint_tags(trees: Trees) -> list[str]:
    """Part of speech, place in an entity and its type, as in "PROPN|B|LOC"."""
    columns = zip(trees.pos.tolist(), trees.continues.tolist(), trees.entity_type.tolist(), strict=True)
    return [
        f"{POS_TAGS[pos]}|{'I' if inside else 'B' if kind else 'O'}|{ENTITY_TYPES[kind]}"
        for pos, inside, kind in columns
    ]


def examples(nlp: Language, lesson: Lesson) -> Iterator[Example]:
    texts, trees = lesson
    tags, labels = joint_tags(trees), [LABELS[label] for label in trees.label.tolist()]
    start, end, head = trees.start.tolist(), trees.end.tolist(), trees.head.tolist()
    for text, first, stop in zip(texts, trees.offsets.tolist(), trees.offsets[1:].tolist(), strict=False):
        # Later words of a contraction have no letters of their own, and count as its first word.
        kept = [token for token in range(first, stop) if start[token] < end[token]]
        heads = [bisect_right(kept, first + head[token]) - 1 for token in kept]
        reference = Doc(
            nlp.vocab,
            words=[text[start[token] : end[token]] for token in kept],
            spaces=[text[end[token] : end[token] + 1] == " " for token in kept],
            tags=[tags[token] for token in kept],
            heads=heads,
            deps=["ROOT" if heads[place] == place else labels[token] for place, token in enumerate(kept)],
        )
        if kept:
            yield Example(nlp.make_doc(reference.text), reference)


def train(nlp: Language, lessons: list[Lesson], epochs: int, seed: int) -> None:
    fix_random_seed(seed)
    random = np.random.default_rng(seed)
    tagger: Any = nlp.get_pipe("tagger")
    for tag in sorted({tag for _, trees in lessons for tag in joint_tags(trees)}):
        tagger.add_label(tag)
    sample = [example for lesson in lessons[:3] for example in examples(nlp, lesson)]
    nlp.initialize(lambda: sample)
    use_numpy_blas(nlp)
    optimizer = Adam(PEAK_RATE, L2=0.01, use_averages=False)
    order = np.concatenate([random.permutation(len(lessons)) for _ in range(epochs)])
    for step, index in enumerate(track(order, "Training")):
        optimizer.learn_rate = PEAK_RATE * min((step + 1) / 3, 1 - step / len(order))
        # The parser steps through a batch in lockstep, so sentences of like length go together.
        ready = sorted(
            examples(nlp, lessons[index]), key=lambda example: len(example) * random.uniform(1, 1.5)
        )
        batches = list(minibatch_by_words(ready, BATCH_WORDS))
        for batch in random.permutation(len(batches)):
            nlp.update(batches[batch], sgd=optimizer)


def lemma_table(lessons: list[Lesson]) -> dict[str, dict[str, str]]:
    """For each part of speech, the teacher's usual lemma of each word whose lemma is another word."""
    seen: Counter[tuple[int, str, str]] = Counter()
    for texts, trees in lessons:
        sentence = np.arange(len(trees)).repeat(np.diff(trees.offsets))
        rows = np.column_stack([sentence, trees.start, trees.end, trees.pos, trees.lemma]).tolist()
        seen.update(
            (pos, texts[row][start:end].lower(), trees.lemmas[lemma]) for row, start, end, pos, lemma in rows
        )
    usual = {(pos, word): lemma for (pos, word, lemma), _ in reversed(seen.most_common())}
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for (pos, word), lemma in sorted(usual.items()):
        if word != lemma:
            table[POS_TAGS[pos]][word] = lemma
    return table


def save(nlp: Language, lemmas: dict[str, dict[str, str]], out: Path) -> None:
    """Write the pipeline without the words that it met in training, which it does not need."""
    out.parent.mkdir(parents=True, exist_ok=True)
    clean = spacy.util.load_model_from_config(nlp.config, meta=nlp.meta)
    clean.from_bytes(nlp.to_bytes(exclude=["vocab"]), exclude=["vocab"])
    for label in nlp.pipe_labels["tagger"]:
        clean.vocab.strings.add(label)
    # Any release of this series of spaCy can read the weights.
    major, minor = map(int, spacy.__version__.split(".")[:2])
    clean.meta.update(name="slim", spacy_version=f">={major}.{minor}.0,<{major}.{minor + 1}.0")
    clean.to_disk(out)
    (out / SLIM_LEMMAS).write_text(json.dumps(lemmas, ensure_ascii=False, separators=(",", ":")), "utf-8")


def distil(options: argparse.Namespace) -> None:
    out: Path = options.out
    if out.exists() and not (out / SLIM_LEMMAS).is_file() and (out.is_file() or any(out.iterdir())):
        raise KgembError(f"{out} exists and is not a slim parser. Choose another --out.")
    lang = load_parser(options.teacher).lang
    lessons = list(teach(options.teacher, read_sentences(options.corpus, options.words), options.cache))
    nlp = new_pipeline(lang, options.width, options.depth, options.hidden)
    with threadpool_limits(1):
        train(nlp, lessons, options.epochs, options.seed)
    save(nlp, lemma_table(lessons), out)
    print(
        f"Learned from {sum(len(trees.head) for _, trees in lessons):,} tokens. Use it with: --parser {out}"
    )


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = arguments.add_argument
    add("corpus", nargs="+", type=Path, help="any text that kgemb reads; it needs no labels")
    add("--teacher", required=True, help="a spaCy package or folder, stanza:LANG or stanza:FOLDER")
    add("--out", required=True, type=Path, help="the folder to write")
    add("--words", type=positive, default=1_600_000, help="how much of the corpus to use (%(default)s)")
    add("--epochs", type=positive, default=4, help="passes over it (%(default)s)")
    add("--width", type=positive, default=48, help="of the encoder (%(default)s)")
    add("--depth", type=positive, default=3, help="of the encoder (%(default)s)")
    add("--hidden", type=positive, default=32, help="width of the parser's hidden layer (%(default)s)")
    add("--seed", type=int, default=0)
    add("--cache", type=Path, help="a folder that keeps the teacher's parses between runs")
    try:
        distil(arguments.parse_args())
    except KgembError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
