"""What a dbt project's own files tell of the settings that suit it. It need not have been built."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from lookgen.lookml.spelling import lookml_name
from lookgen.lookml.vocabulary import words_of
from lookgen.project.surveying.survey import Suggested

PROJECT_FILE = "dbt_project.yml"
_FOR_PEOPLE = words_of("mart marts datamart datamarts gold presentation reporting")
_ON_THE_WAY = words_of("staging stage stg intermediate int base raw source sources bronze silver prep utils utilities")


class DbtProject:
    def __init__(self, folder: Path) -> None:
        import yaml

        self.folder, self._entries = folder, dict[str, Any]()
        with suppress(yaml.YAMLError, ValueError, RecursionError):  # dbt says what is wrong, and its defaults do here
            entries = yaml.safe_load((folder / PROJECT_FILE).read_bytes())
            self._entries = entries if isinstance(entries, dict) else {}

    @property
    def name(self) -> str:
        return lookml_name(self._plain("name", self.folder.resolve().name), "model")

    @property
    def target(self) -> Path:
        return self.folder / self._plain("target-path", "target")

    def selection(self) -> Iterator[Suggested]:
        """Proposes the models that are meant for people: the marts, or else all that are no step on the way."""
        paths = list(self._model_files())
        marts = {_mart_of(root, path) for root, path in paths} - {""}
        finished = [(root, path) for root, path in paths if _bare(path.parts[0]) not in _ON_THE_WAY]
        if marts:
            yield Suggested("folders", sorted(marts), "The marts. Staging models and seeds get no view.")
        elif finished and len(finished) < len(paths) and all(len(path.parts) > 1 for _, path in finished):
            folders = {_named(root, path.parts[:1]) for root, path in finished}
            yield Suggested("folders", sorted(folders), "All but the staging and intermediate models.")
        elif steps := sorted({f"{path.name[:4]}*" for _, path in paths if path.name.startswith(("stg_", "int_"))}):
            yield Suggested("resources", ["models"], "Seeds get no view.")
            yield Suggested("exclude", steps, "Staging and intermediate models get no view.")

    def _model_files(self) -> Iterator[tuple[PurePosixPath, PurePosixPath]]:
        """Yields each model path with the models' files, as they are named within it."""
        given = self._entries.get("model-paths")
        for root in (PurePosixPath(str(each)) for each in (given if isinstance(given, list) else ["models"])):
            files = (path for path in (self.folder / root).rglob("*") if path.suffix in (".sql", ".py"))
            yield from ((root, PurePosixPath(path.relative_to(self.folder / root).as_posix())) for path in files)

    def _plain(self, key: str, default: str) -> str:
        value = self._entries.get(key)
        return value if isinstance(value, str) and value and "{" not in value else default


def _mart_of(root: PurePosixPath, path: PurePosixPath) -> str:
    """Names the outermost folder of marts that a model is in, if there is one."""
    depth = next((depth for depth, part in enumerate(path.parts[:-1], 1) if _bare(part) in _FOR_PEOPLE), 0)
    return _named(root, path.parts[:depth]) if depth else ""


def _bare(folder: str) -> str:
    """Takes off the number by which people keep their layers in order, as in `03_marts`."""
    return folder.lower().lstrip("0123456789_-. ")


def _named(root: PurePosixPath, parts: tuple[str, ...]) -> str:
    """Gives a folder as the `folders` setting takes it, which may leave out only the first part of its path."""
    return "/".join((*root.parts[1:], *parts))
