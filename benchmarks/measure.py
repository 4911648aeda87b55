"""Runs commands in turn, and gives each one's median time and peak memory."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROUNDS = int(os.environ.get("ROUNDS", "5"))

# A child's peak memory starts at its parent's, so a small parent stands between.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_DUP2, 2, 1)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
status = os.waitstatus_to_exitcode(status)
print(status, time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


@dataclass
class Run:
    command: Sequence[str | Path]
    before: Callable[[], object] = lambda: None  # not timed
    did_its_job: Callable[[str], bool] = lambda output: True
    exit_code: int = 0


@dataclass
class Figure:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.{3 if self.seconds < 0.2 else 2}f} s, {self.megabytes:,.0f} MB"


def once(run: Run) -> Figure:
    run.before()
    os.sync()  # so that no run pays for another's writes
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *run.command], capture_output=True, text=True, check=True
    )
    status, seconds, peak = done.stdout.split()
    if int(status) != run.exit_code or not run.did_its_job(done.stderr):
        raise SystemExit(f"{' '.join(map(str, run.command))} did not do its job:\n{done.stderr[-2000:]}")
    return Figure(float(seconds), int(peak) / 1e6)


def in_turn(*runs: Run, rounds: int = ROUNDS) -> list[Figure]:
    figures = zip(*([once(run) for run in runs] for _ in range(rounds)), strict=True)
    return [
        Figure(statistics.median(each.seconds for each in own), max(each.megabytes for each in own)) for own in figures
    ]
