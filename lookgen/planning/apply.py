"""Carries a plan out."""

import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from lookgen.errors import LookgenError
from lookgen.planning.plan import Plan
from lookgen.plumbing.forking import on_all_cores
from lookgen.plumbing.packing import Packed, as_utf8

_STAGING = ".lookgen-staging"


def apply(plan: Plan) -> None:
    """Writes and deletes a plan's files.

    Every file is written aside first, so that a full disk or a kill leaves none half-written.
    """
    root, texts = plan.project.root, plan.texts.packed
    base = root / plan.project.base
    for leftover in base.glob(f"{_STAGING}*"):  # left by a run that was killed
        shutil.rmtree(leftover, ignore_errors=True)
    staging = base / f"{_STAGING}-{os.urandom(16).hex()}"  # its own, so that runs cannot swap files even with no lock
    if not plan.paths:
        return
    try:
        staging.mkdir(parents=True)
        on_all_cores(partial(_write, staging), list(enumerate(texts.values())), is_light=True)
        for folder in set(map(os.path.dirname, texts)):
            (root / folder).mkdir(exist_ok=True)
        for path in plan.deletes:
            (root / path).unlink()
        for index, path in enumerate(texts):
            os.replace(f"{staging}/{index}", f"{root}/{path}")
    except OSError as error:
        raise LookgenError(f"cannot write in {staging.parent}: {error.strerror}. Mend that and run again.") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _remove_if_empty([root / folder for folder in set(map(os.path.dirname, plan.deletes))])


def _write(folder: Path, numbered: tuple[int, Packed]) -> int:
    with open(f"{folder}/{numbered[0]}", "wb") as file:
        return file.write(as_utf8(numbered[1]))


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
