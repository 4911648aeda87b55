import shutil
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

from lookgen.commands.running import public
from lookgen.commands.sync import sync
from lookgen.errors import LookgenError, NeedsPersonError, SettingsError
from lookgen.publish.git import Git
from lookgen.publish.remote import parse_remote
from lookgen.result import Outcome
from lookgen.result.kinds import DemoResult, SyncResult

_SHOP = Path(__file__).with_name("shop")
_STEPS = (
    ("A shop's warehouse has three tables, and Looker has no views of them", "1_shop.sql"),
    ("The next night nothing has changed", None),
    ("A column and a table are added", "2_growth.sql"),
    ("A column that a refinement uses is dropped", "3_loss.sql"),
)


@public
def demo(*, folder: str | Path | None = None) -> DemoResult:
    """Runs the whole job on an embedded DuckDB and a local git repository, in `folder` or a temporary one."""
    try:
        import duckdb
    except ImportError:
        raise LookgenError('the demo needs DuckDB. In a checkout, run: pip install ".[duckdb]"') from None

    home = _empty_folder(folder)
    warehouse, repository, project = home / "warehouse.duckdb", home / "looker.git", home / "looker"
    config = home / "lookgen.yml"
    config.write_text("warehouse: duckdb:///warehouse.duckdb\nrepo: looker.git\nauto_merge: true\n")
    shutil.copytree(_SHOP / "looker", project)
    steps = []
    with closing(Git(project, parse_remote(str(repository), None))) as git:
        _publish_project(git, repository)
        for number, (title, script) in enumerate(_STEPS, 1):
            if script:
                with duckdb.connect(warehouse) as connection:
                    connection.execute((_SHOP / script).read_text(encoding="utf-8"))
            steps.append((f"{number}. {title}", _sync(config, warehouse)))
        git("pull", "--quiet", "--ff-only", "origin", "main")
    summary = (
        f"The Looker project is in {project}, with the generated views in base/.\n"
        "The held change is on the branch lookgen/sync.\n"
        f"To go on, change warehouse.duckdb and run: lookgen sync --config {config}"
    )
    return DemoResult(Outcome.WRITTEN, summary, views=steps[-1][1].views, steps=steps)


def _empty_folder(folder: str | Path | None) -> Path:
    home = Path(folder or mkdtemp(prefix="lookgen-demo-")).resolve()
    try:
        home.mkdir(parents=True, exist_ok=True)
        if any(home.iterdir()):
            raise SettingsError(f"{home} is not empty. Give the demo a new folder.")
    except OSError as error:
        raise LookgenError(f"cannot make {home}: {error.strerror}.") from None
    return home


def _publish_project(git: Git, repository: Path) -> None:
    git("symbolic-ref", "HEAD", "refs/heads/main")
    git("add", "--all", "--force")
    git("commit", "--quiet", "--message", "Start the Looker project")
    git("remote", "add", "origin", str(repository))
    shutil.copytree(git.folder / ".git", repository)
    git("config", "--file", str(repository / "config"), "core.bare", "true")


def _sync(config: Path, warehouse: Path) -> SyncResult:
    try:
        # The keywords keep the warehouse and the Looker of the environment out of the demo.
        return sync(config=config, warehouse=f"duckdb:///{warehouse}", looker_url=False)
    except NeedsPersonError as error:
        if error.result is None:
            raise
        return error.result
