"""Wikipedia2Vec as a peer: a dump that it can read, and the command for its default training.

python benchmarks/peers/wikipedia2vec_build.py DUMP FOLDER
"""

import bz2
import re
import sys
from pathlib import Path

_TITLE = re.compile(r"<title>(.*?)</title>")
_NAMESPACE = re.compile(r'<namespace key="(-?\d+)"[^>]*>([^<]+)</namespace>')
_REDIRECT = re.compile(r"<text[^>]*>\s*#redirect[\s:]*\[\[([^\]|#\n]+)", re.IGNORECASE)

# Wikipedia2Vec 2.0 sizes its link graph by the last entity that has an edge, and fails in training if a later
# one has none, as happens in a part of Wikipedia. Spare empty rows prevent that and change nothing else.
_LAUNCH = """
from scipy.sparse import coo_matrix
from wikipedia2vec import link_graph
from wikipedia2vec.cli import cli

def with_spare_rows(cells, dtype):
    size = int(cells[1][0].max()) + 10_000
    return coo_matrix(cells, shape=(size, size), dtype=dtype)

link_graph.coo_matrix = with_spare_rows
cli()
"""


def prepare(dump: Path, folder: Path) -> Path:
    """Write the dump's whole pages with the `ns` and `redirect` tags that old exports lack. Runs once."""
    prepared = folder / f"{dump.name.partition('.')[0]}.prepared.xml.bz2"
    if prepared.exists():
        return prepared
    folder.mkdir(parents=True, exist_ok=True)
    # A dump that is cut off may end inside a character.
    header, *pages = bz2.decompress(dump.read_bytes()).decode(errors="ignore").split("<page>")
    namespaces = {name: key for key, name in _NAMESPACE.findall(header)}
    partial = prepared.with_suffix(".part")
    with bz2.open(partial, "wt", encoding="utf-8") as out:
        out.write(header)
        for page in pages:
            body, closed, _ = page.partition("</page>")
            if closed:
                out.write(f"<page>{_with_tags(body, namespaces)}</page>\n")
        out.write("</mediawiki>\n")
    return partial.replace(prepared)


def _with_tags(page: str, namespaces: dict[str, str]) -> str:
    title = _TITLE.search(page)
    if title is None or "<ns>" in page:
        return page
    prefix, colon, _ = title[1].partition(":")
    tags = f"<ns>{namespaces.get(prefix, 0) if colon else 0}</ns>"
    if (redirect := _REDIRECT.search(page)) and (target := redirect[1].strip()):
        tags += '<redirect title="{}" />'.format(target.replace('"', "&quot;"))
    return page[: title.end()] + tags + page[title.end() :]


def command(python: Path, prepared_dump: Path, out: Path, threads: int) -> list[str]:
    """Default settings throughout. `out` is the model file; working files go beside it."""
    return [str(python), "-c", _LAUNCH, "train", str(prepared_dump), str(out), "--pool-size", str(threads)]


if __name__ == "__main__":
    print(prepare(Path(sys.argv[1]), Path(sys.argv[2])))
