"""Every setting: its one name, its default, and how it is read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from lookgen.catalog.environments import Environment
from lookgen.catalog.selection import Selection
from lookgen.errors import SettingsError
from lookgen.findings.codes import can_be_ignored
from lookgen.lookml.vocabulary import USUAL_TIME_SUFFIXES, USUAL_TIMEFRAMES
from lookgen.plumbing.text import one_line
from lookgen.settings import parameters, patterns, rules, values
from lookgen.settings.options import NewColumnPolicy
from lookgen.settings.rules import TableRule, table_rules

FILE_NAME = "lookgen.yml"
ADOPTED_FILE = "lookgen.adopted.yml"
SECRET_VARIABLES = {
    "repo_token": "LOOKGEN_REPO_TOKEN",
    "deploy_secret": "LOOKGEN_DEPLOY_SECRET",
    "looker_client_id": "LOOKERSDK_CLIENT_ID",
    "looker_client_secret": "LOOKERSDK_CLIENT_SECRET",
}
DEFAULT_AUTHOR = ("lookgen", "lookgen@noreply.invalid")


def _setting(reader: values.Reader, default: Any = None, *, shared: bool = False) -> Any:
    """Declares a setting, with its reader and default. `shared` lets the Looker project's own lookgen.yml set it."""
    return field(default=default, metadata={"reader": reader, "shared": shared})


def _warehouse(value: object, where: str) -> object:
    if isinstance(value, dict | list):
        values.refuse(where, "a SQLAlchemy URL")
    return values.trimmed(value, where) if isinstance(value, str) else value


def _driver_arguments(value: object, where: str) -> dict[str, Any]:
    level: list[Any] = [arguments := values.mapping(value, where)]
    for _ in range(10):
        level = list({id(each): each for held in level for each in held.values() if isinstance(each, Mapping)}.values())
    return values.refuse(where, "nested at most 10 deep, and not hold itself") if level else arguments


def _selecting(value: object, where: str) -> tuple[str, ...] | None:
    """Reads a list of names that selects tables, and takes a blank for no value.

    A blank, as an empty notebook widget gives, must not widen the selection beneath it to everything.
    """
    return values.names(value, where) or None


def _resources(value: object, where: str) -> tuple[str, ...] | None:
    plurals = [name.removesuffix("s") + "s" for name in values.names(value, where)]
    return values.some_of("models", "seeds", "snapshots", "sources")(plurals, where) or None


def _codes(value: object, where: str) -> tuple[str, ...]:
    codes = tuple(name.lower().replace("_", "-") for name in values.names(value, where))
    if fixed := [code for code in codes if not can_be_ignored(code)]:
        raise SettingsError(f"{where} has {fixed[0]}, which cannot be ignored: it tells that a merge may be unsafe.")
    return codes


def _explores(value: object, where: str) -> tuple[str, ...]:
    try:
        return ("*",) if values.yes_no(value, where) else ()
    except SettingsError:
        return values.names(value, where)


def _suffixes(value: object, where: str) -> tuple[str, ...]:
    return tuple("_" + suffix.lower().lstrip("_") for suffix in values.names(value, where))


def _environments(value: object, where: str) -> tuple[Environment, ...]:
    """Reads `environments` from a mapping or, as a flag gives them, from items of the form BUILT=PRODUCTION."""
    pairs = (
        value.items() if isinstance(value, dict) else (each.partition("=")[::2] for each in values.names(value, where))
    )
    given = [
        Environment(values.trimmed(built, where), values.trimmed(to or "", f"{where}: {built}")) for built, to in pairs
    ]
    for each in given:
        is_named = all(re.fullmatch(r"[^.]+(\.[^.]+)?", side) for side in (each.built, each.production))
        if not is_named or not each.production.count("*") <= each.built.count("*") <= 4:
            values.refuse(
                f"{where}: {each.built}", "catalog.schema on each side, with no more * than there are to carry over"
            )
    return tuple(given)


def _web_address(value: object, where: str) -> str | None:
    address = values.text(value, where).strip()  # a CI variable that is not set gives a blank
    if address and not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/\S*)?", address, re.IGNORECASE):
        values.refuse(where, "an address such as https://example.com/path, with no password in it")
    return address or None


def _message(value: object, where: str, known: tuple[str, ...] = ("{changes}", "{columns}")) -> str:
    message = values.trimmed(value, where)
    if len(message) > 2000 or "\0" in message or set(re.findall(r"\{\w+\}", message)).difference(known):
        values.refuse(where, f"at most 2,000 characters, with no placeholder but {' and '.join(known)}")
    return message


def _title(value: object, where: str) -> str:
    title = one_line(_message(value, where, ("{changes}",)))
    return title if len(title) <= 140 else values.refuse(where, "at most 140 characters")


def _author(value: object, where: str) -> tuple[str, str]:
    author = re.fullmatch(r"([^<>]*\w[^<>]*?) ?<([^<> ]+@[^<> ]+)>", one_line(values.text(value, where)))
    return (author[1].strip(), author[2]) if author else values.refuse(where, "written as: Name <address@example.com>")


def _secret(value: object, where: str) -> str | None:
    secret = values.text(value, where).strip()
    if secret.startswith("$(") and secret.endswith(")"):
        raise SettingsError(
            f"{where} holds the name of a pipeline variable that is not defined. "
            "Define it, or link the variable group that has it."
        )
    if not (secret.isascii() and secret.isprintable()):
        values.refuse(where, "one line of plain ASCII; copy it again")
    return secret or None


def _unquoted(reader: values.Reader) -> values.Reader:
    """Makes a reader drop the quotes around a value. Looker's own SDK does, so a job's variables may have them."""
    return lambda value, where: reader(values.text(value, where).strip().strip("\"'"), where)


def _looker_address(value: object, where: str) -> str | None:
    """Reads Looker's address. False switches Looker off even if the environment names one, which a blank does not."""
    return "" if value is False else _unquoted(_web_address)(value, where)


@dataclass(frozen=True, repr=False)  # a repr would show the secrets
class Settings:
    warehouse: object = _setting(_warehouse)
    connect_args: dict[str, Any] | None = _setting(_driver_arguments)
    dialect: str | None = _setting(values.trimmed, shared=True)
    threads: int | None = _setting(values.whole_number(64))

    catalogs: tuple[str, ...] = _setting(_selecting, (), shared=True)
    schemas: tuple[str, ...] = _setting(_selecting, (), shared=True)
    include: tuple[str, ...] = _setting(_selecting, (), shared=True)
    exclude: tuple[str, ...] = _setting(_selecting, (), shared=True)

    dbt: str | None = _setting(values.path)
    dataform: str | None = _setting(values.path)
    resources: tuple[str, ...] = _setting(_resources, ("models", "seeds"), shared=True)
    tags: tuple[str, ...] = _setting(_selecting, (), shared=True)
    folders: tuple[str, ...] = _setting(_selecting, (), shared=True)
    exposures: tuple[str, ...] = _setting(_selecting, (), shared=True)
    packages: tuple[str, ...] = _setting(_selecting, (), shared=True)

    project: str = _setting(values.path, ".")
    base: str = _setting(values.trimmed, "base", shared=True)
    templates: str | None = _setting(values.path, shared=True)
    view_name: str = _setting(patterns.view_pattern, "{table}", shared=True)
    sql_table_name: str | None = _setting(patterns.naming_every_table, shared=True)
    timeframes: tuple[str, ...] = _setting(parameters.timeframes, USUAL_TIMEFRAMES, shared=True)
    time_suffixes: tuple[str, ...] = _setting(_suffixes, USUAL_TIME_SUFFIXES, shared=True)
    new_columns: NewColumnPolicy = _setting(rules.new_columns, NewColumnPolicy.SHOW, shared=True)
    explores: tuple[str, ...] = _setting(_explores, (), shared=True)
    join_depth: int = _setting(values.whole_number(10), 2, shared=True)
    datagroup: str | None = _setting(values.lookml_name, shared=True)
    data_tests: bool = _setting(values.yes_no, False, shared=True)
    environments: tuple[Environment, ...] = _setting(_environments, (), shared=True)
    secret_columns: tuple[str, ...] = _setting(values.names, (), shared=True)
    ignore: tuple[str, ...] = _setting(_codes, (), shared=True)
    tables: tuple[TableRule, ...] = _setting(table_rules, (), shared=True)

    prune: bool = _setting(values.yes_no, False)
    allow_mass_deletion: bool = _setting(values.yes_no, False)
    allow_fewer_inputs: bool = _setting(values.yes_no, False)

    repo: str | None = _setting(values.path)
    repo_token: str | None = _setting(_secret)
    branch: str = _setting(values.trimmed, "lookgen/sync")
    target_branch: str | None = _setting(values.trimmed)
    forge: str | None = _setting(values.one_of("azure", "github", "gitlab", "git"))
    api_url: str | None = _setting(_web_address)
    title: str = _setting(_title, "Update generated views: {changes}")
    labels: tuple[str, ...] = _setting(values.names, ())
    reviewers: tuple[str, ...] = _setting(values.names, ())
    commit_author: tuple[str, str] = _setting(_author, DEFAULT_AUTHOR)
    commit_message: str | None = _setting(_message)
    auto_merge: bool = _setting(values.yes_no, False)
    submodules: bool = _setting(values.yes_no, False)
    merge_removals: bool = _setting(values.yes_no, False)
    merge_method: str = _setting(values.one_of("squash", "merge", "rebase", "semi-linear"), "squash")
    deploy_url: str | None = _setting(_web_address)
    production_branch: str | None = _setting(values.trimmed)
    deploy_secret: str | None = _setting(_secret)

    looker_url: str | None = _setting(_looker_address)
    looker_client_id: str | None = _setting(_unquoted(_secret))
    looker_client_secret: str | None = _setting(_unquoted(_secret))
    looker_validate: bool = _setting(values.yes_no, False)
    looker_project: str | None = _setting(values.trimmed)

    withheld: tuple[str, ...] = ()  # no setting of its own: `exclude`, as the project's own file has it

    @property
    def selection(self) -> Selection:
        return Selection(self.catalogs, self.schemas, self.include, self.exclude, self.withheld)


READERS: dict[str, values.Reader] = {each.name: each.metadata["reader"] for each in fields(Settings) if each.metadata}
SHARED = frozenset(each.name for each in fields(Settings) if each.metadata.get("shared"))
