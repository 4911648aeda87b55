"""Defines the flags. Each has the name of its setting, and is None when it is not given."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])
Decorator = Callable[[Command], Command]


def _value(flag: str, metavar: str, text: str) -> Decorator[Any]:
    return click.option(flag, metavar=metavar, help=text)


def _repeated(flag: str, setting: str, metavar: str, text: str) -> Decorator[Any]:
    return click.option(flag, setting, metavar=metavar, multiple=True, help=f"{text} Repeatable.")


def _switch(name: str, text: str) -> Decorator[Any]:
    return click.option(f"--{name}/--no-{name}", default=None, help=text)


def _together(*options: Decorator[Any]) -> Decorator[Any]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
diff = click.option("--diff", is_flag=True, help="Write nothing, and print the diff.")
annotations = click.option(
    "--annotations",
    type=click.Choice(["github", "azure"]),
    help="Print findings as that CI system's annotations.",
)
config = _value("--config", "FILE", "The settings file. [default: lookgen.yml, if there is one]")
project = _value("--project", "DIR", "The Looker project's folder. [default: .]")
dialect = _value("--dialect", "NAME", "The warehouse's, such as snowflake, so that names in SQL are read its way.")
warehouse = _value("--warehouse", "URL", "A SQLAlchemy URL. If it holds a secret, use LOOKGEN_WAREHOUSE.")
looker_url = _value("--looker-url", "URL", "Ask this Looker what is in use. [default: LOOKERSDK_BASE_URL]")
ignore = _repeated("--ignore", "ignore", "CODE", "Leave out the findings with this code.")
dbt = _value("--dbt", "DIR", "dbt's target folder.")
environments = _repeated(
    "--environment", "environments", "BUILT=PRODUCTION", "Schemas to read in place of production's."
)

sources_and_rules = _together(
    config,
    ignore,
    warehouse,
    _repeated("--catalog", "catalogs", "NAME", "A catalog to read."),
    _repeated("--schema", "schemas", "GLOB", "A schema to read."),
    _repeated("--include", "include", "GLOB", "Only these tables."),
    _repeated("--exclude", "exclude", "GLOB", "Not these tables."),
    environments,
    _repeated("--secret-column", "secret_columns", "GLOB", "Also hold new columns with such a name."),
    dbt,
    _value("--dataform", "FILE", "The output of `dataform compile --json`."),
    _repeated("--resource", "resources", "KIND", "models, seeds, snapshots or sources. [default: the first two]"),
    _repeated("--tag", "tags", "GLOB", "Only models with this tag."),
    _repeated("--folder", "folders", "PATH", "Only models in this folder."),
    _repeated("--exposure", "exposures", "GLOB", "Only models that this exposure uses."),
    _repeated("--package", "packages", "GLOB", "Also the models of this installed package."),
    project,
    _value("--base", "DIR", "The generated folder in the project. [default: base]"),
    _value("--templates", "DIR", "A folder searched before the built-in templates."),
    _value("--view-name", "PATTERN", "Over {catalog}, {schema} and {table}. [default: {table}]"),
    _value("--sql-table-name", "PATTERN", "Likewise; Liquid and @{X} pass through."),
    _repeated("--timeframe", "timeframes", "NAME", "A timeframe of time groups."),
    _repeated("--time-suffix", "time_suffixes", "SUFFIX", "A suffix to drop from their names."),
    _value("--new-columns", "WAY", "show, hide or ask, for columns that arrive later. [default: show]"),
    click.option(
        "--explores/--no-explores", "all_explores", default=None, help="Also write an explore for each table."
    ),
    _repeated("--explore", "explores", "GLOB", "Also write an explore for these tables."),
    _value("--join-depth", "N", "How many foreign keys away an explore joins. [default: 2]"),
    _value("--datagroup", "NAME", "What refreshes roll-ups. [default: daily]"),
    _switch("data-tests", "Also write a test of each explore's primary key."),
)

generating = _together(
    sources_and_rules,
    _switch("prune", "Also delete generated views outside this run's selection."),
    _switch("allow-mass-deletion", "Go ahead with a deletion that the guard refused."),
    _switch("allow-fewer-inputs", "Rewrite views without an input that they were made with, such as dbt."),
    looker_url,
    click.argument("command", nargs=-1, metavar="[-- dbt build ...]"),
)

publishing = _together(
    _value("--repo", "URL", "The repository. Its token is LOOKGEN_REPO_TOKEN."),
    _value("--branch", "NAME", "lookgen's own branch. [default: lookgen/sync]"),
    _value("--target-branch", "NAME", "The branch to merge into. [default: the repository's]"),
    _value("--forge", "NAME", "azure, github, gitlab, or git for no pull requests. [default: from --repo]"),
    _value("--api-url", "URL", "The service's API. [default: from --repo]"),
    _value("--title", "TEXT", "Of the pull request. {changes} stands for what changed."),
    _repeated("--label", "labels", "NAME", "A label for it."),
    _repeated("--reviewer", "reviewers", "NAME", "A reviewer for it."),
    _value("--commit-author", "AUTHOR", "As: Name <address>. [default: lookgen]"),
    _value("--commit-message", "TEXT", "It takes {changes} and {columns}. [default: the title and the columns]"),
    _switch("auto-merge", "Merge when every change is harmless."),
    _switch("submodules", "Read submodules on the repository's host, with its token."),
    _switch("merge-removals", "Also merge removals that break none of your LookML."),
    _value("--merge-method", "NAME", "squash, merge, rebase or semi-linear. [default: squash]"),
    _value("--deploy-url", "URL", "Looker's deploy webhook. Its secret is LOOKGEN_DEPLOY_SECRET."),
    _value("--production-branch", "NAME", "The branch that Looker deploys, if not the default branch."),
    _switch("looker-validate", "Before a merge, have Looker validate the branch's LookML and saved content."),
    _value("--looker-project", "NAME", "The project to validate. [default: the one that has the models]"),
)
