"""Single values as JSON, spreadsheets and frames hold them."""

import datetime
import unicodedata
from typing import Any

import msgspec


def as_text(value: Any) -> str:
    """A value as its owner would type it: 12.0 is "12", a missing one is empty and a list is JSON."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays.
        return as_text(value.tolist())
    if isinstance(value, bytes):  # Older Parquet writers store text so.
        return value.decode(errors="backslashreplace")
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, list | tuple):
        # JSON within JSON would double its backslashes at each level.
        items = [str(item) if isinstance(item, list | tuple) else as_text(item) for item in value]
        return msgspec.json.encode(items).decode()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def trim(text: str) -> str:
    """Without padding, and with plain spaces for the no-break ones that pasting brings along."""
    return text.strip().replace("\xa0", " ")


def clean_text(text: str) -> str:
    """A name or type in one Unicode form. Ids are opaque, and are not given this treatment."""
    return unicodedata.normalize("NFC", trim(text))


def column_key(name: str) -> str:
    """A column or field name without its case, padding and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))
