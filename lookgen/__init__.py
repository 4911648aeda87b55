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

__all__ = [
    "LookgenError",
    "NeedsPersonError",
    "SettingsError",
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
        return getattr(import_module("lookgen.errors" if name.endswith("Error") else f"lookgen.commands.{name}"), name)
    raise AttributeError(f"module 'lookgen' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
