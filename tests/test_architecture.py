"""Who may import whom, and who may issue a verdict."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import exactformer as xf
from exactformer.sources import PACKAGE, PROOFS

# Each may import only itself and those before it.
LEVELS = """
    errors budget fast_paths doubts values opened sources displayed
    reals arithmetic model blocks patterns engine diagnosis certificates symbolic search sweeps
    claims verdicts methods checking bits approximation formats report training
    __init__ proofs cli pytest_plugin __main__
""".split()  # noqa: SIM905


def module_name(path):
    inside = Path("proofs", path.relative_to(PROOFS)) if path.is_relative_to(PROOFS) else None
    parts = (inside or path.relative_to(PACKAGE)).with_suffix("").parts
    return ".".join(["exactformer", *parts]).removesuffix(".__init__")


FILES = {module_name(path): path for root in (PACKAGE, PROOFS) for path in root.rglob("*.py")}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in FILES.items()}
BUNDLED = sorted(path.parent.name for path in PROOFS.glob("*/__init__.py"))


def imports_of(name):
    """The modules of exactformer that it imports, at any depth of nesting."""
    package = name if FILES[name].name == "__init__.py" else name.rpartition(".")[0]
    found = set()
    for node in ast.walk(TREES[name]):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            inner = (f"{module}.{alias.name}" for alias in node.names)
            found |= {each if each in FILES else module for each in inner}
    return {each for each in found if each.partition(".")[0] == "exactformer"}


def level(name):
    return LEVELS.index([*name.split("."), "__init__"][1])


@pytest.mark.parametrize("name", FILES)
def test_imports_point_one_way(name):
    assert [other for other in imports_of(name) if level(other) > level(name)] == []


def test_no_two_modules_import_each_other():
    order = list(TopologicalSorter({name: imports_of(name) for name in FILES}).static_order())
    assert sorted(order) == sorted(FILES)


@pytest.mark.parametrize("proof", BUNDLED)
def test_a_bundled_proof_uses_only_the_public_api(proof):
    own = [name for name in FILES if f"{name}.".startswith(f"exactformer.proofs.{proof}.")]
    public = {"exactformer", "exactformer.blocks", "exactformer.patterns"}
    assert set().union(*map(imports_of, own)) <= {*own, *public}
    used = {
        node.attr
        for name in own
        for node in ast.walk(TREES[name])
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("xf", "exactformer")
    }
    assert "Proof" in used
    assert used <= set(xf.__all__)


def passing_verdicts_made_in(tree):
    """The words, but for where they are only compared, looked up, or listed in a type."""
    only_read = set()
    for node in ast.walk(tree):
        is_type = isinstance(node, ast.Subscript) and ast.unparse(node.value) == "Literal"
        parts = [node] if is_type or isinstance(node, ast.Compare) else getattr(node, "keys", [])
        only_read.update(inner for part in parts if part for inner in ast.walk(part))
    constants = (x for x in ast.walk(tree) if isinstance(x, ast.Constant) and x not in only_read)
    return {x.value for x in constants} & {"proved", "verified", "sampled", "estimated-true"}


def test_one_file_issues_verdicts():
    assert passing_verdicts_made_in(ast.parse('x = "proved" if y == "sampled" else 0')) == {
        "proved"
    }
    issuers = [name for name, tree in TREES.items() if passing_verdicts_made_in(tree)]
    assert issuers == ["exactformer.verdicts.core"]
