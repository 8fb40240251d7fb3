"""Imports point one way: a part of the package uses only the parts before it."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import kgemb

# "" is the package itself, whose names load on first use.
ORDER = (
    "errors", "disk", "corpus", "features", "factorize", "entity_store", "linker", "evaluate", "pipeline",
    "", "serve", "spacy_component", "cli", "__main__",
)  # fmt: skip
ROOT = Path(kgemb.__file__).parent
PATHS = {".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path for path in ROOT.rglob("*.py")}
MODULES = {name.removesuffix(".__init__"): ast.parse(path.read_bytes()) for name, path in PATHS.items()}


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "A relative import would escape these checks."
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from MODULES.keys() & {name if name in MODULES else node.module for name in members}


def place(module):
    return ORDER.index(f"{module}.".split(".")[1])


def test_no_part_imports_a_later_one_even_inside_a_function():
    pairs = [(module, other) for module, tree in MODULES.items() for other in imported(ast.walk(tree))]
    assert ("kgemb.features.spans", "kgemb.corpus.records") in pairs
    assert [(module, other) for module, other in pairs if place(other) > place(module)] == []


def test_no_modules_import_each_other_as_they_load():
    order = TopologicalSorter({module: set(imported(tree.body)) for module, tree in MODULES.items()})
    assert set(order.static_order()) == set(MODULES)
