"""Takes options in, and gives a report and an exit code. The work is the public API's."""

import atexit
import gc
from typing import Any

import click

import lookgen
from lookgen.cli import options
from lookgen.cli.streams import Program


def _run(command: str, given: dict[str, Any]) -> None:
    atexit.register(gc.freeze)  # else Python looks through every object for garbage as it ends
    from lookgen.cli.output import run  # late, so that --help starts at once

    function = getattr(lookgen, command)
    if (everything := given.pop("all_explores", None)) is not None:
        given["explores"] = everything
    run(function, given)


@click.group(
    cls=Program,
    epilog="lookgen demo\nlookgen doctor",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(lookgen.__version__, prog_name="lookgen")
def main() -> None:
    """Keeps a Looker project in step with the warehouse.

    Exit codes: 0 done, 1 could not run, 2 wrong usage or settings, 3 needs a person.
    """


@main.command(
    epilog="export LOOKGEN_WAREHOUSE=postgresql://looker:PASSWORD@db.example.com/shop\n"
    "lookgen generate --schema marts --exclude 'tmp_*' --diff"
)
@click.option("--check", is_flag=True, help="Write nothing, and exit 3 if the views are out of date.")
@click.option("--diff", is_flag=True, help="Write nothing, and print the diff and what it would break.")
@click.option("--fix", is_flag=True, help="Also mend your LookML and rules, where that takes no decision.")
@click.option("--markdown", is_flag=True, help="Print a comment for a pull request, with only this change's findings.")
@options.generating
@options.as_json
def generate(**given: Any) -> None:
    """Bring the generated views in a local folder up to date."""
    _run("generate", given)


@main.command(
    epilog="export LOOKGEN_WAREHOUSE=... LOOKGEN_REPO_TOKEN=...\n"
    "lookgen sync --schema marts --repo https://dev.azure.com/acme/bi/_git/looker --auto-merge"
)
@click.option("--diff", "--dry-run", "diff", is_flag=True, help="Push nothing, and print the diff.")
@click.option("--fix", is_flag=True, help="Add a commit to a held branch, which mends what takes no decision.")
@options.generating
@options.publishing
@options.as_json
def sync(**given: Any) -> None:
    """Generate in a clone, and open or merge one pull request.

    Here --project is a folder in the repository.
    """
    _run("sync", given)


@main.command(
    epilog="export LOOKGEN_WAREHOUSE=... LOOKGEN_REPO_TOKEN=...\n"
    "lookgen doctor --schema marts --repo https://dev.azure.com/acme/bi/_git/looker"
)
@options.sources_and_rules
@options.publishing
@options.looker_url
@options.as_json
def doctor(**given: Any) -> None:
    """Try each configured part, and say how to mend it.

    Give it the settings that you will give generate or sync. It changes nothing and shows no secret, so its output can
    go in a bug report. It exits 3 if a part fails.
    """
    _run("doctor", given)


@main.command(epilog="lookgen diff origin/main...\nlookgen diff v1.4 v1.5 --markdown")
@click.argument("old")
@click.argument("new", required=False)
@click.option("--markdown", is_flag=True, help="Print a comment for a pull request.")
@options.dialect
@options.ignore
@options.looker_url
@options.config
@options.project
@options.annotations
@options.as_json
def diff(**given: Any) -> None:
    """List what changes for Looker's users, and what is harmless.

    OLD and NEW are folders or git revisions. NEW is the working tree by default.
    Or give one range, as in git: A... or A...B is what a branch has committed since it left A, and A..B is A to B.
    It exits 3 if a change is not harmless.
    """
    _run("diff", given)


@main.command(epilog="lookgen adopt --all --diff\nlookgen adopt orders 'crm_*'\nlookgen adopt --undo orders")
@click.argument("views", nargs=-1, metavar="[VIEW]...")
@click.option("--all", is_flag=True, help="Every hand-written view over a selected table.")
@click.option("--undo", is_flag=True, help="Make adopted views plain hand-written ones again. Needs no warehouse.")
@options.diff
@click.option("--add-columns", is_flag=True, help="Also give a field to each column that the view leaves out.")
@click.option("--add-tables", is_flag=True, help="With --all, let the next run give a view to tables that have none.")
@options.sources_and_rules
@options.as_json
def adopt(**given: Any) -> None:
    """Hand existing views over, so that nobody sees a difference.

    Each becomes a generated view, and a refinement that holds only what differs.
    """
    _run("adopt", given)


@main.command(
    epilog="lookgen rename column shop.orders.amt amount\nlookgen rename schema shop sales --diff\n"
    "lookgen rename field orders.amt revenue"
)
@click.argument("kind")
@click.argument("old")
@click.argument("new")
@options.diff
@options.sources_and_rules
@options.as_json
def rename(**given: Any) -> None:
    """Rename something, in every file that names it.

    KIND is column, table or schema if the warehouse has changed. Looker's users then see no difference.
    KIND is field or view to change a name in Looker. Saved dashboards go on working.
    """
    _run("rename", given)


@main.command(epilog="lookgen show orders.status\nlookgen show --flat --model shop > shop.lkml")
@click.argument("name", required=False)
@click.option("--flat", is_flag=True, help="Print plain LookML for other tools. With no NAME, the whole model.")
@click.option("--model", metavar="NAME", help="Only as this model sees it.")
@options.config
@options.project
@options.as_json
def show(**given: Any) -> None:
    """Print a view, explore or field as Looker sees it.

    NAME is a view, an explore, view.field or explore.join. Each parameter comes with the file and line that set it.
    """
    _run("show", given)


@main.command(epilog="lookgen uses marts.orders.discount\nlookgen uses marts.orders --dialect snowflake --json")
@click.argument("name")
@options.dialect
@options.looker_url
@options.config
@options.project
@options.as_json
def uses(**given: Any) -> None:
    """List what reads a column, a table or a field.

    NAME is schema.table, schema.table.column, a view or view.field. Each use comes with its file and line, and with
    the fields and derived tables that it goes through.
    """
    _run("uses", given)


@main.command(epilog="lookgen lint --project looker\nlookgen lint --since origin/main")
@click.option("--since", metavar="REVISION", help="Only the faults that are new since this git revision.")
@options.ignore
@options.config
@options.project
@options.annotations
@options.as_json
def lint(**given: Any) -> None:
    """Check a Looker project's LookML, offline."""
    _run("lint", given)


@main.command(epilog="lookgen verify --view 'order*' --keys")
@click.option("--keys", is_flag=True, help="Also read rows, to prove each primary key unique and not null.")
@click.option("--view", "views", metavar="GLOB", multiple=True, help="Only these views and explores. Repeatable.")
@click.option("--threads", metavar="N", help="How many queries run at once. [default: 4]")
@options.ignore
@options.config
@options.warehouse
@options.project
@options.annotations
@options.as_json
def verify(**given: Any) -> None:
    """Have the warehouse compile every field and join."""
    _run("verify", given)


@main.command(epilog="lookgen graph orders\nlookgen graph --explore 'order*' --model shop")
@click.argument("explore", required=False)
@click.option("--explore", "explores", metavar="GLOB", multiple=True, help="Draw these explores. Repeatable.")
@click.option("--model", metavar="NAME", help="Only as this model sees them.")
@options.config
@options.project
@options.as_json
def graph(**given: Any) -> None:
    """Draw an explore and its joins as a Mermaid diagram.

    With no EXPLORE, it draws all of them.
    """
    _run("graph", given)


@main.command(epilog="lookgen exposures --project ../looker --dbt target > models/looker_exposures.yml")
@options.dbt
@click.option("--owner", metavar="NAME", help="Or Name <address>, for what has none in Looker. [default: Looker]")
@options.environments
@options.dialect
@options.ignore
@options.looker_url
@options.config
@options.project
@options.as_json
def exposures(**given: Any) -> None:
    """Print dbt's exposures, for each explore and dashboard."""
    _run("exposures", given)


@main.command(epilog="lookgen migrate sessions --to dbt --out ../dbt/models/looker --schema analytics")
@click.argument("views", nargs=-1, metavar="[VIEW]...")
@click.option("--to", metavar="TOOL", help="dbt or dataform.")
@click.option("--out", metavar="DIR", help="The folder for the models, in that project.")
@click.option("--schema", metavar="NAME", help="Where the models are built, for the views to read.")
@click.option("--split", is_flag=True, help="Make each top-level CTE a model of its own.")
@click.option("--write", is_flag=True, help="Write the models and change the views. Without it, only show the diff.")
@options.diff
@options.config
@options.project
@options.as_json
def migrate(**given: Any) -> None:
    """Move derived tables to dbt or Dataform.

    With no VIEW, it lists them.
    """
    _run("migrate", given)


@main.command(epilog="lookgen init --templates templates")
@click.option("--config", metavar="FILE", help="The file to write. [default: lookgen.yml]")
@options.project
@click.option("--templates", metavar="DIR", help="Also copy the templates here, to edit.")
@options.diff
@options.as_json
def init(**given: Any) -> None:
    """Write a lookgen.yml, with the settings that suit the project."""
    _run("init", given)


@main.command(epilog="lookgen demo --folder /tmp/shop")
@click.option("--folder", metavar="DIR", help="A new folder for its files. [default: a temporary one]")
@options.as_json
def demo(**given: Any) -> None:
    """Run the whole job on DuckDB and a local git repository."""
    _run("demo", given)
