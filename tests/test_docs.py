"""The manual says what the product does."""

import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from wearline.cli import app
from wearline.settings.file import Settings

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return [pytest.param(page, id=str(page.relative_to(ROOT))) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)


@pytest.mark.parametrize("page", pages_with("toml"))
def test_settings_examples_are_valid(page):
    for block in blocks(page, "toml"):
        settings = tomllib.loads(block)
        for fleet in settings.get("fleets", {}).values():  # An example may show just one table of a fleet.
            fleet.setdefault("kind", "table")
        Settings.model_validate(settings)


def test_every_command_and_option_in_the_manual_exists():
    found = [
        line for page in PAGES for line in re.findall(r"(?:^|`)wearline ([a-z][^`\n#&|]*)", _code(page), re.MULTILINE)
    ]
    assert len(found) > 30
    for line in found:
        command, words = get_command(app), shlex.split(line)
        while hasattr(command, "commands") and words and not words[0].startswith("--"):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= {*options, "--help"}, line


def _code(page):
    return "\n".join([*blocks(page, "sh"), *re.findall(r"`[^`\n]+`", page.read_text())])


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page}: {target}"


def test_no_table_is_left_empty():
    assert [page.name for page in PAGES if re.search(r"<!-- ([\w-]+) -->\s*<!-- /\1 -->", page.read_text())] == []


def test_the_settings_reference_is_the_codes():
    assert (ROOT / "docs/settings.md").read_text() == runpy.run_path(ROOT / "docs/settings.py")["page"]()
