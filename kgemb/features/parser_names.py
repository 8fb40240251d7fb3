"""How a store records its parser."""

from pathlib import Path

from kgemb.features.parsers import DEFAULT_PARSER, load_parser


def parser_reference(name: str) -> str:
    """A name that loads the same parser from any working directory. A missing parser is refused now."""
    if name == DEFAULT_PARSER:
        return name
    load_parser(name)
    scheme, colon, rest = name.partition(":") if name.startswith("stanza:") else ("", "", name)
    return (
        scheme + colon + str(Path(rest).expanduser().resolve()) if Path(rest).expanduser().is_dir() else name
    )
