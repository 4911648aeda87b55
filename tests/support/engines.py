import os
import socket
from pathlib import Path

import pytest


def missing(what):
    """On a laptop a missing engine is a skip. In CI it is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def tool(path):
    """A program that `make test-engines` installs in an environment of its own."""
    program = Path(__file__).parents[2] / ".venv" / path
    return program if program.exists() else missing(program.name)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
