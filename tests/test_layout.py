"""Rules of the layout that the import contracts cannot state."""

import ast
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "wearline"
SOURCES = [path for folder in PACKAGE.iterdir() for path in folder.rglob("*.py")]


def imports_of(path, package):
    """Give the dotted name of everything that a file imports from a package."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(package):
            yield from (f"{node.module}.{name.name}" for name in node.names)


def test_no_package_imports_the_private_modules_of_another():
    assert len(SOURCES) > 200
    for path in SOURCES:
        package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
        for name in imports_of(path, "wearline"):
            assert "._" not in name.removeprefix(f"{package}._"), f"{path} imports {name}"


def test_scikit_learn_is_used_only_through_its_public_modules():
    for path in SOURCES:
        assert [name for name in imports_of(path, "sklearn") if "._" in name] == [], path


def test_the_command_and_the_kinds_load_no_numerical_library():
    script = "import sys, wearline.cli, wearline.registry.index; print(*{'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
