"""A fault of the machine ends in one plain error."""

import subprocess
import sys
from pathlib import Path

import pytest

FULL = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")


@pytest.mark.parametrize(
    ("arguments", "code", "error"),
    [
        ("lint >&-", 1, "standard output is closed"),
        ("lint 2>&-", 0, ""),
        pytest.param("lint --json >/dev/full", 1, "cannot write the output: No space", marks=FULL),
        pytest.param("--help >/dev/full", 1, "cannot write the output: No space", marks=FULL),
        pytest.param("lint >/dev/full 2>/dev/full", 1, "", marks=FULL),
    ],
)
def test_output_that_is_closed_or_full_gives_no_traceback(arguments, code, error):
    Path("v.view.lkml").write_text("view: v {}")
    ran = subprocess.run(["sh", "-c", f'"$0" -m lookgen {arguments}', sys.executable], capture_output=True, text=True)
    assert (ran.returncode, len(ran.stderr.splitlines()), error in ran.stderr) == (code, bool(error), True)


@pytest.mark.parametrize("place", ["lookgen.commands.lint.resolve_folder", "lookgen.cli.output.lines"])
def test_a_lack_of_memory_is_said(cli, monkeypatch, place):
    Path("v.view.lkml").write_text("view: v {}")
    monkeypatch.setattr(place, lambda *_: bytearray(sys.maxsize))
    result = cli("lint")
    assert (result.exit_code, result.stderr.startswith("error: there is not enough memory.")) == (1, True)
