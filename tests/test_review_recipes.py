"""The scripts that review people's pull requests, run as Azure Pipelines runs one: in bash, without -e."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.git_host import git

ROOT = Path(__file__).parents[1]
GITHUB, AZURE, GITLAB = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guides/ci.md").read_text(), re.DOTALL)
each_recipe = pytest.mark.parametrize("script", [GITHUB, AZURE, GITLAB], ids=["github", "azure", "gitlab"])


def run(script, before=""):
    """Azure and GitHub are shown a file, which these print."""
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": "..",
        "AGENT_TEMPDIRECTORY": "..",
        "NUMBER": "7",
        "GITHUB_BASE_REF": "main",
        "SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/main",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": "origin/main",
    }
    showing = 'gh() { cat "$5"; }; echo() { cat "${1#*task.uploadsummary]}"; }'
    command = ["bash", "--noprofile", "--norc", "-c", f"{showing}\n{before}\n{script}"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)


def test_the_workflow_has_the_script_that_the_docs_show():
    workflow = yaml.safe_load((ROOT / "examples/github-actions/review.yml").read_text())
    assert workflow["jobs"]["diff"]["steps"][-1]["run"] == GITHUB


@each_recipe
def test_a_change_that_is_not_harmless_is_shown_and_passes(script):
    git(Path.cwd(), "init")
    for text in ("view: v { dimension: d {} }", "view: v {}"):
        Path("m.model.lkml").write_text(text)
        git(Path.cwd(), "add", ".")
        git(Path.cwd(), "commit", "--message", "A change")
    git(Path.cwd(), "update-ref", "refs/remotes/origin/main", "HEAD~1")
    ran = run(script)
    assert (ran.returncode, "v loses d" in ran.stdout) == (0, True)


@each_recipe
def test_a_target_that_was_not_fetched_fails_the_step(script):
    git(Path.cwd(), "init")
    ran = run(script)
    assert (ran.returncode, ran.stdout, ran.stderr.startswith("error: ")) == (1, "", True)


@each_recipe
@pytest.mark.parametrize(("code", "passes"), [(0, True), (1, False), (2, False), (3, True), (127, False)])
def test_a_step_passes_only_if_the_comparison_ran(script, code, passes):
    assert (run(script, f"lookgen() {{ return {code}; }}").returncode == 0) is passes
