import re

import pytest

import kgemb


@pytest.fixture(scope="session")
def marked():
    """Makes a document whose mentions are the parts of a text in square brackets, which may nest."""

    def document(text, **fields):
        plain, opened, spans = "", [], []
        for piece in re.split(r"([\[\]])", text):
            if piece == "[":
                opened.append(len(spans))
                spans.append({"start": len(plain)})
            elif piece == "]":
                spans[opened.pop()]["end"] = len(plain)
            else:
                plain += piece
        return {"text": plain, "mentions": spans, **fields}

    return document


@pytest.fixture(scope="session")
def linked(marked):
    """The entities of a text's bracketed mentions or, if it has none, of those found."""

    def entities(store, text, lang=None):
        links = kgemb.Linker(store, lang=lang).link(marked(text) if "[" in text else text)
        return [link.entity for link in links]

    return entities
