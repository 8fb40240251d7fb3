"""Bounds on one record, far above real use, so that a wrong file is refused before it fills memory."""

MAX_DOCUMENT_CHARS = 10_000_000
MAX_MENTIONS = 1_000_000
MAX_OVERLAP = 100  # How many times over its mentions may cover a text, since each is read on its own.
MAX_SENTENCE_WORDS = 10_000  # In a given tree, which is searched for each of its mentions.
MAX_RECORD_CHARS = 100_000_000  # A line, JSON record, wiki page or treebank document, with its markup.
MAX_XML_TAGS = 1_000_000  # In one wiki page, which also bounds their nesting.
MAX_TEMPLATE_DEPTH = 40
MAX_OPEN_MENTIONS = 1000  # Nested in a treebank.
