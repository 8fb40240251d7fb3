"""Validate one document, from JSON or from memory."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from kgemb.corpus.jsonl import decode_json
from kgemb.corpus.limits import MAX_DOCUMENT_CHARS, MAX_MENTIONS, MAX_OVERLAP, MAX_SENTENCE_WORDS
from kgemb.corpus.records import Document, Mention, Token
from kgemb.corpus.values import as_text
from kgemb.errors import KgembError

_DECODER = msgspec.json.Decoder(Document)
_ID_FIELDS = frozenset({"id", "entity", "parent", "focus", "cluster", "type", "candidates"})


def as_document(value: str | Mapping[str, Any] | Document) -> Document:
    """A text, a mapping with the fields of a JSON line, or a Document, as a checked Document."""
    if isinstance(value, str):
        value = Document(value)
    elif isinstance(value, Mapping):
        value = _convert(value)
    elif not isinstance(value, Document):
        raise KgembError(f'a document is a text or an object with "text", not {type(value).__name__}.')
    _check_text(value.text)
    _check_mentions(value.mentions or [], len(value.text))
    for number, tree in enumerate(value.trees or [], 1):
        _check_tree(tree, number, len(value.text))
    if isinstance(value.lang, str) and (lang := value.lang.strip().lower() or None) != value.lang:
        return msgspec.structs.replace(value, lang=lang)
    return value


def decode_document(line: str) -> Iterator[Document]:
    try:
        value = _DECODER.decode(line)
    except (msgspec.DecodeError, RecursionError):  # The slow way takes numeric ids, and explains.
        value = decode_json(line)
    yield as_document(value)


def _convert(fields: Mapping[str, Any]) -> Document:
    if "text" not in fields:
        found = ", ".join(map(str, list(fields)[:10])) or "none"
        raise KgembError(f'the document has no "text" field. Its fields: {found}.')
    plain = _plain_fields(fields)
    if isinstance(mentions := plain.get("mentions"), list | tuple):
        plain["mentions"] = [_plain_fields(m) if isinstance(m, Mapping) else m for m in mentions]
    try:
        return msgspec.convert(plain, Document, strict=False)
    except msgspec.ValidationError as error:
        raise KgembError(f"not a valid document: {error}.") from error


def _plain_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields with NumPy values as Python's, and numeric ids as strings."""
    plain = {}
    for key, value in fields.items():
        if hasattr(value, "tolist"):
            value = value.tolist()
        if key in _ID_FIELDS:
            value = [_as_id(item) for item in value] if isinstance(value, list) else _as_id(value)
        plain[key] = value
    return plain


def _as_id(value: Any) -> Any:
    return (as_text(value) or None) if type(value) in (int, float) else value


def _check_text(text: str) -> None:
    if not isinstance(text, str):
        raise KgembError(f"the text must be a string, not {type(text).__name__}.")
    if len(text) > MAX_DOCUMENT_CHARS:
        raise KgembError(f"a document may have {MAX_DOCUMENT_CHARS:,} characters at most. Split this one.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise KgembError(f"the text has half of a surrogate pair at offset {error.start}.") from error


def _check_mentions(mentions: list[Mention], length: int) -> None:
    if len(mentions) > MAX_MENTIONS:
        raise KgembError(f"a document may have {MAX_MENTIONS:,} mentions at most. Split this one.")
    for number, mention in enumerate(mentions, 1):
        if not isinstance(mention, Mention):
            raise KgembError(f"mention {number} must be a Mention, not {type(mention).__name__}.")
        if mention.end > length:
            raise KgembError(
                f"mention {number} ends at {mention.end} but the text has {length} characters. "
                "Offsets count code points, not bytes."
            )
        if not 0 <= mention.start < mention.end:
            raise KgembError(
                f"mention {number} runs from {mention.start} to {mention.end}. "
                "Its start must be 0 or more and lie before its end, which is exclusive."
            )
        if mention.entity == "":
            raise KgembError(
                f'mention {number} has an empty "entity". Write null for one that is in no knowledge base, '
                "or leave the field out."
            )
    covered = sum(mention.end - mention.start for mention in mentions)
    if covered > MAX_OVERLAP * (length + len(mentions)):
        raise KgembError(
            f"the mentions cover the text {covered // length:,} times over, and may do so {MAX_OVERLAP} "
            "times at most. Check their offsets, or leave out the longest."
        )


def _check_tree(tree: list[Token], number: int, length: int) -> None:
    if len(tree) > MAX_SENTENCE_WORDS:
        raise KgembError(f"sentence {number} may have {MAX_SENTENCE_WORDS:,} words at most. Split it.")
    if not all(0 <= token.start <= token.end <= length and 0 <= token.head < len(tree) for token in tree):
        raise KgembError(f"sentence {number} has a word outside the text or a head outside the sentence.")
    # Each round doubles the steps climbed, so that every word ends at a root unless there is a cycle.
    above = [token.head for token in tree]
    for _ in range(len(tree).bit_length()):
        above = [above[index] for index in above]
    if any(tree[index].head != index for index in above):
        raise KgembError(f"the heads of sentence {number} form a cycle.")
