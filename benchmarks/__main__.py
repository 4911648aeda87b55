"""Prints the figures as a Markdown table. Arguments name the cases to run."""

import compileall
import os
import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cases, commands, generating, growth, reading
from benchmarks.runs import ROOT

CASES = cases.CASES | generating.CASES | reading.CASES | growth.CASES | commands.CASES

if unknown := set(sys.argv[1:]) - CASES.keys():
    raise SystemExit(f"There is no case {min(unknown)}. The cases are: {', '.join(CASES)}.")
compileall.compile_dir(ROOT / "lookgen", quiet=1)  # as pip has done for the peers
print(f"{platform.machine()}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}\n")
print("| Work | Time, peak memory | Comparison |\n|---|---|---|")
for name in sys.argv[1:] or CASES:
    with TemporaryDirectory(prefix="lookgen-bench-") as folder:
        for work, figure, comparison in CASES[name](Path(folder)):
            print(f"| {work} | {figure} | {comparison} |", flush=True)
