"""Readers that turn files, frames and records into documents, entities and facts."""

from kgemb.corpus.blocks import Block, Rereadable, open_documents, read_blocks, read_documents, read_labelled
from kgemb.corpus.documents import as_document
from kgemb.corpus.entities import read_entities
from kgemb.corpus.files import list_files
from kgemb.corpus.records import Document, Entity, Mention, Redirect, Token, Triple
from kgemb.corpus.relations import read_relations
from kgemb.corpus.titles import normalise_title, resolve_redirects

__all__ = [
    "Block",
    "Document",
    "Entity",
    "Mention",
    "Redirect",
    "Rereadable",
    "Token",
    "Triple",
    "as_document",
    "list_files",
    "normalise_title",
    "open_documents",
    "read_blocks",
    "read_documents",
    "read_entities",
    "read_labelled",
    "read_relations",
    "resolve_redirects",
]
