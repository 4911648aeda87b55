"""Keeps a Looker project in step with the warehouse."""

from importlib import import_module
from typing import TYPE_CHECKING

from lookgen.version import __version__

if TYPE_CHECKING:
    from lookgen.commands.adopt import adopt
    from lookgen.commands.demo import demo
    from lookgen.commands.diff import diff
    from lookgen.commands.doctor import doctor
    from lookgen.commands.exposures import exposures
    from lookgen.commands.generate import generate
    from lookgen.commands.graph import graph
    from lookgen.commands.init import init
    from lookgen.commands.lint import lint
    from lookgen.commands.load import load
    from lookgen.commands.migrate import migrate
    from lookgen.commands.rename import rename
    from lookgen.commands.show import show
    from lookgen.commands.sync import sync
    from lookgen.commands.uses import uses
    from lookgen.commands.verify import verify
    from lookgen.errors import LookgenError, NeedsPersonError, SettingsError
    from lookgen.result import Outcome, Result
    from lookgen.result.kinds import (
        AdoptResult,
        DemoResult,
        DiffResult,
        DoctorResult,
        ExposuresResult,
        GenerateResult,
        GraphResult,
        InitResult,
        LintResult,
        MigrateResult,
        RenameResult,
        ShowResult,
        SyncResult,
        UsesResult,
        VerifyResult,
    )

__all__ = [
    "AdoptResult",
    "DemoResult",
    "DiffResult",
    "DoctorResult",
    "ExposuresResult",
    "GenerateResult",
    "GraphResult",
    "InitResult",
    "LintResult",
    "LookgenError",
    "MigrateResult",
    "NeedsPersonError",
    "Outcome",
    "RenameResult",
    "Result",
    "SettingsError",
    "ShowResult",
    "SyncResult",
    "UsesResult",
    "VerifyResult",
    "__version__",
    "adopt",
    "demo",
    "diff",
    "doctor",
    "exposures",
    "generate",
    "graph",
    "init",
    "lint",
    "load",
    "migrate",
    "rename",
    "show",
    "sync",
    "uses",
    "verify",
]


def __getattr__(name: str) -> object:
    # Each is imported on first use, so that `lookgen --help` starts at once.
    if name in __all__:
        return getattr(import_module(f"lookgen.{_module_of(name)}"), name)
    raise AttributeError(f"module 'lookgen' has no attribute {name!r}")


def _module_of(name: str) -> str:
    if name in ("Outcome", "Result"):
        return "result"
    return "errors" if name.endswith("Error") else "result.kinds" if name.endswith("Result") else f"commands.{name}"


def __dir__() -> list[str]:
    return __all__
