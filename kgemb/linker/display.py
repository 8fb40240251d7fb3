"""Links as HTML, for notebooks. The styles are inline, as a notebook may strip style sheets."""

from collections.abc import Iterable
from html import escape

from kgemb.linker.results import Link

_MARK = "padding:.15em .3em;border-radius:.3em;color:inherit;background:{}"
_LINKED, _NIL = "rgba(20,160,140,.22)", "rgba(128,128,128,.2)"
_TAG = "font-size:.75em;font-weight:600;margin-left:.5em;opacity:.75"
_SHOWN_CANDIDATES = 5


def render_links(text: str, links: Iterable[Link]) -> str:
    """The text with its links marked. A link that overlaps an earlier one follows the text."""
    pieces, overlapping, position = [], [], 0
    for link in sorted(links, key=lambda link: (link.start, -link.end)):
        if link.start < position:
            overlapping.append(_mark(link))
        else:
            pieces += [escape(text[position : link.start]), _mark(link)]
            position = link.end
    pieces.append(escape(text[position:]))
    if overlapping:
        pieces.append("\nOverlapping: " + " ".join(overlapping))
    # The classes stop a notebook from reading "$5 and $6" as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap;line-height:2">'
        f"{''.join(pieces)}</div>"
    )


def _mark(link: Link) -> str:
    rivals = "\n".join(f"{c.probability:.2f} {c.entity}" for c in link.candidates[:_SHOWN_CANDIDATES])
    tag = f'<span style="{_TAG}">{escape(link.entity or "NIL")} {link.confidence:.2f}</span>'
    return (
        f'<mark title="{escape(rivals)}" style="{_MARK.format(_NIL if link.entity is None else _LINKED)}">'
        f"{escape(link.text)}{tag}</mark>"
    )
