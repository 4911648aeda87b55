"""The commands that edit people's files are killed and raced at random moments, and nothing is lost or half done."""

import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from lookgen.project.editing.journal import FOLDER
from tests.support.dbt import DbtTarget
from tests.support.moments import Run

SEEDS = range(int(os.environ.get("EDITING_SEEDS", "10")))
TABLES = ("orders", "users")
COMMANDS = {
    "adopt": "adopt --all --project bi --dbt ../target",
    "migrate": "migrate daily weekly --to dbt --out dbt/models --schema s --write --project bi",
    "init": "init --config bi/lookgen.yml --templates bi/templates",
}
LINT = ["lint", "--project", "bi"]
NOTE = b"\n# A person's note\n"


class Scene:
    """A project, with all files as they are before a command and after it."""

    def __init__(self, command, target):
        self.command = COMMANDS[command].split()
        files = {"m.model.lkml": 'connection: "c"\ninclude: "/views/*"\n'}
        for name in TABLES:
            target.model(name, "id integer, note text")
            table = f"sql_table_name: main.{name} ;;"
            files[f"views/{name}.lkml"] = f"view: {name} {{\n  {table}\n  dimension: note {{}}\n}}\n"
        for name in ("daily", "weekly"):
            files[f"views/{name}.lkml"] = f"view: {name} {{\n  derived_table: {{ sql: SELECT 1 AS n ;; }}\n}}\n"
        target.save()
        self.before = {f"bi/{path}": text.encode() for path, text in files.items()}
        self.reset()
        run = Run(self.command)
        assert run.wait() == 0, run.output
        self.after, self.moments = files_here(), run.moments
        self.first_write = next(at for at, each in enumerate(self.moments) if FOLDER in each)

    def reset(self):
        for folder in Path().iterdir():
            shutil.rmtree(folder)
        for path, content in self.before.items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(content)

    def stopped(self, chance):
        """Starts the command afresh, and stops it at a moment that is more often one of writing."""
        self.reset()
        run = Run(self.command, chance.randrange(self.first_write if chance.random() < 0.8 else 0, len(self.moments)))
        assert run.until("stopped")
        return run

    def save(self, chance):
        """A person adds a note to one of the files that are there now. Gives its path."""
        path = chance.choice([path for path in self.after if Path(path).exists()])
        Path(path).write_bytes(Path(path).read_bytes() + NOTE)
        return path

    def is_whole(self, saved):
        """Whether the edit is all there or all gone, with nothing left over, and with what was saved."""
        now = files_here()
        without_notes = {path: content.removesuffix(NOTE) for path, content in now.items()}
        is_kept = saved is None or now.get(saved, b"").endswith(NOTE)
        return is_kept and without_notes in (self.before, self.after)


def files_here():
    return {path.as_posix(): path.read_bytes() for path in sorted(Path().rglob("*")) if path.is_file()}


@pytest.fixture(params=COMMANDS)
def scene(request, tmp_path, project):
    return Scene(request.param, DbtTarget(tmp_path / "target", project))


def test_after_a_kill_the_next_command_finishes_or_undoes_the_edit_and_keeps_what_was_saved(scene):
    for seed in SEEDS:
        chance = random.Random(seed)
        run = scene.stopped(chance)
        run.kill(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGHUP, signal.SIGTERM]))
        assert run.wait() != 0, seed
        if chance.random() < 0.4:  # the command that mends it is killed too
            mending = Run(LINT, chance.randrange(40))
            if mending.until("stopped"):
                mending.kill(signal.SIGKILL)
            mending.wait()
        saved = scene.save(chance) if chance.random() < 0.6 else None
        assert Run(LINT).wait() in (0, 3), seed
        assert scene.is_whole(saved), seed
        if files_here() == scene.before:
            assert (Run(scene.command).wait(), files_here()) == (0, scene.after), seed


def test_a_save_at_any_moment_is_kept_and_the_exit_code_says_whether_the_edit_was_made(scene):
    for seed in SEEDS:
        chance = random.Random(seed)
        run = scene.stopped(chance)
        saved = scene.save(chance)
        run.resume()
        code = run.wait()
        assert scene.is_whole(saved), seed
        assert code == (0 if files_here().keys() == scene.after.keys() else 1), (seed, run.output)
        assert code == 0 or f"{saved.removeprefix('bi/')} changed" in run.output, seed


def test_of_two_commands_at_once_only_one_makes_the_edit(scene):
    for seed in SEEDS[::2]:
        first = scene.stopped(random.Random(seed))
        second = Run(scene.command)
        assert second.until("locking"), seed
        first.resume()
        assert 0 in (first.wait(), second.wait()), seed
        claims = [run for run in (first, second) if any(word in run.output for word in ("Adopted", "Moved", "Wrote"))]
        assert (len(claims), files_here()) == (1, scene.after), seed
