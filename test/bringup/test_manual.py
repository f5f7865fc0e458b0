"""The manual keeps up with the product."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from gangue_bringup.reference import reference_page
from gangue_cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_parameter_reference_is_current():
    assert (ROOT / "docs" / "parameters.md").read_text() == reference_page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_every_command_in_the_manual_exists_with_its_options():
    text = "\n".join(page.read_text().replace("\\\n", " ") for page in PAGES)
    lines = re.findall(r"(?:^ *|&& |`)gangue ([a-z][^`&>|\n]*)", text, re.MULTILINE)
    assert len(lines) > 50
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while words and hasattr(command, "commands"):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {"--help"} | {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known, line
