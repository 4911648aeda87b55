"""Every place that names the release names the same one."""

import re
from pathlib import Path

from click.testing import CliRunner

import lookgen
from lookgen.cli import main

ROOT = Path(__file__).parents[1]


def test_the_command_gives_the_changelogs_newest_release():
    releases = re.findall(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text())
    assert CliRunner().invoke(main, ["--version"]).output == f"lookgen, version {releases[0]}\n"
    numbers = [tuple(map(int, each.split("."))) for each in releases]
    assert numbers == sorted(set(numbers), reverse=True)


def test_the_examples_and_the_docs_name_this_releases_wheel():
    pages = (
        ROOT / "README.md",
        *ROOT.glob("docs/*/*.md"),
        *ROOT.glob("examples/*/*.py"),
        *ROOT.glob("examples/*/*.yml"),
    )
    named = {version for page in pages for version in re.findall(r"lookgen-(\d[^-]*)-py3", page.read_text())}
    assert named == {lookgen.__version__}
