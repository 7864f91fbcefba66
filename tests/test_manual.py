"""The manual's links lead somewhere, and it names every command, flag and setting."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.main import get_command

from viscoref.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "data" / "README.md"])
MANUAL = "\n".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def words_of(command):
    yield from (flag for one in command.params for flag in one.secondary_opts or one.opts if flag[0] == "-")
    for name, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from (name, *words_of(inner))


def unmentioned(names):
    assert names
    return sorted(name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", MANUAL))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_every_command_and_flag_is_mentioned():
    assert unmentioned(set(words_of(get_command(app)))) == []


def test_every_setting_is_mentioned():
    sections = YAML(typ="safe").load(ROOT / "params.yaml").values()
    assert unmentioned({name for section in sections if isinstance(section, dict) for name in section}) == []
