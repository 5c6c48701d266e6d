"""The public API, and which parts of the package may import which."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import exactformer as xf

PACKAGE = Path(xf.__file__).parent
# Each may import only those before it.
LEVELS = [
    "arithmetic",
    "model",
    "blocks",
    "patterns",
    "engine",
    "approximation",
    "certificates",
    "symbolic",
    "search",
    "sweeps",
    "claims",
    "formats",
    "report",
    "training",
    "cli",
]
PROOFS = sorted(path.parent.name for path in PACKAGE.glob("proofs/*/__init__.py"))


def nodes_in(folder):
    """Each syntax node of the files below a folder, with the package of its file."""
    for path in sorted((PACKAGE / folder).rglob("*.py")):
        package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield package, node


def imports_in(folder):
    """The full name of all that is imported from exactformer, at any depth of nesting."""
    names = set()
    for package, node in nodes_in(folder):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names |= {f"{module}.{alias.name}" for alias in node.names}
    return {name for name in names if name.split(".")[0] == "exactformer"}


@pytest.mark.parametrize("name", xf.__all__)
def test_a_public_name_resolves(name):
    assert getattr(xf, name).__module__.startswith("exactformer.")


def test_dir_lists_each_public_name_once():
    assert dir(xf) == sorted(set(xf.__all__))


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="verify"):
        _ = xf.verify


@pytest.mark.parametrize("proof", PROOFS)
def test_a_bundled_proof_uses_only_the_public_api(proof):
    folder, own = f"proofs/{proof}", f"exactformer.proofs.{proof}."
    public = {"exactformer", "exactformer.blocks", "exactformer.patterns"}
    assert {name for name in imports_in(folder) if not name.startswith(own)} <= public
    used = {
        node.attr
        for _, node in nodes_in(folder)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("xf", "exactformer")
    }
    assert "Proof" in used
    assert used <= set(xf.__all__)


@pytest.mark.parametrize("level", LEVELS)
def test_imports_point_one_way(level):
    imported = {name.partition(".")[2].partition(".")[0] for name in imports_in(level)}
    assert level in imported
    assert not imported & set(LEVELS[LEVELS.index(level) + 1 :])


@pytest.mark.parametrize("level", LEVELS)
def test_the_library_imports_no_bundled_proof(level):
    assert [name for name in imports_in(level) if name.startswith("exactformer.proofs.")] == []
