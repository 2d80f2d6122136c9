"""Imports point one way."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imports(folder):
    """Each module of the package in the folder, and the others of it that it imports anywhere."""
    paths = {
        ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__"): path
        for path in folder.glob("polyseme*/**/*.py")
    }
    graph = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            for each in node.names if isinstance(node, ast.ImportFrom) else ():
                submodule = f"{node.module}.{each.name}"
                graph[name] |= {submodule if submodule in paths else node.module} & paths.keys()
    return graph


@pytest.mark.parametrize("side", ["client", "server"])
def test_no_imports_go_in_a_circle(side):
    graph = imports(ROOT / side)
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph) > 10


@pytest.mark.parametrize(
    ("folder", "users"),
    [
        ("cli", {"__main__"}),
        ("serving", {"cli", "web"}),
        ("api", {"cli", "web", "serving", "local"}),
    ],
)
def test_the_outer_folders_are_used_only_from_further_out(folder, users):
    found = {
        name.split(".")[1]
        for name, imported in imports(ROOT / "server").items()
        if any(other.split(".")[1:2] == [folder] for other in imported)
    }
    assert found - {folder} == users
