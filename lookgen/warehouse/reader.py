"""Reads the selected tables, in a few queries per catalog. What cannot be read does not stop the rest."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lookgen.catalog import Table, TableName
from lookgen.catalog.environments import Environment, Environments, Schema
from lookgen.catalog.selection import Selection, path_matches
from lookgen.errors import LookgenError, QueryError, SettingsError
from lookgen.findings import Finding, Severity
from lookgen.findings.codes import TABLE_UNREADABLE
from lookgen.plumbing.text import listed, shown, suggestion
from lookgen.warehouse.connection import Connection
from lookgen.warehouse.dialect import Federation, Row, Scope
from lookgen.warehouse.reading import Reading
from lookgen.warehouse.transient import error_class, is_refusal

log = logging.getLogger(__name__)

_ADVICE = "Check this login's grants, or name the catalogs that it may read with --catalog."


def read(
    connection: Connection, selection: Selection, tag_rule: str | None = None, environments: Sequence[Environment] = ()
) -> Reading:
    """Reads the selected tables. `tag_rule` says where a rule stands that needs their tags to be read too."""
    dialect = connection.dialect
    if tag_rule and not dialect.has_tags:
        raise SettingsError(
            f"{tag_rule} picks by tag, but {dialect.title} has no tags, so it would match nothing. "
            "Pick by name instead."
        )
    return _CatalogReader(connection, tag_rule, Environments(environments, dialect.sql.unquoted)).read(selection)


class _CatalogReader:
    def __init__(self, connection: Connection, tag_rule: str | None, environments: Environments) -> None:
        self._connection, self._dialect, self._tag_rule = connection, connection.dialect, tag_rule
        self._environments = environments
        self._own = ""  # the catalog that the URL names, or the only one that it reaches
        self._findings: list[Finding] = []
        self._untagged: dict[str, Finding] = {}  # one for a catalog, however many queries were refused
        self._unread: dict[Schema, LookgenError] = {}  # with no schema for a whole catalog
        self._foreign: dict[str, Federation] = {}  # by catalog
        self._passed_over: list[str] = []

    def read(self, selection: Selection) -> Reading:
        default = self._connection.default_scope[1]
        selection = replace(selection, schemas=selection.schemas or (default,) * bool(default))
        catalogs = self._catalogs(selection.catalogs)
        visible = {catalog: self._schemas(catalog, selection) for catalog in catalogs}
        places = [(catalog, schema) for catalog in catalogs for schema in visible[catalog]]
        built = self._standing_in(places, selection, catalogs)
        selection = self._as_in_production(selection, catalogs, built)
        wanted = [place for schema, place in built.items() if selection.covers_schema(*schema)]
        tables = [
            table
            for catalog in catalogs
            for table in self._tables(catalog, [s for c, s in wanted if c == catalog], selection)
        ]
        if self._unread and all(place in self._unread for place in wanted):
            raise next(iter(self._unread.values()))
        unread = tuple(map(self._environments.schema, self._unread))
        selection = replace(selection, unread=unread, passed_over=tuple(self._passed_over))
        findings = [*dict.fromkeys(self._findings), *self._untagged.values()]
        reading = Reading([], selection, list(dict.fromkeys([*built, *places])), self._dialect.sql, findings=findings)
        for table in sorted(self._environments.tables(tables), key=lambda table: table.name):
            (reading.tables if selection.covers(table.name) else reading.unselected).append(table)
        return reading

    def _catalogs(self, asked: Sequence[str]) -> list[str]:
        dialect, own = self._dialect, self._connection.default_scope[0]
        asked = asked or [own] * bool(own)
        try:
            names = dialect.list_catalogs(self._connection.query) if dialect.list_catalogs else asked
        except QueryError as error:
            raise self._failure("the list of catalogs", error) from None
        visible = {name.lower(): name for name in (*names, *[own] * bool(own and not dialect.list_catalogs))}
        own = self._own = own or (names[0] if len(names) == 1 and dialect.list_catalogs else "")
        asked = [own if self._environments.leads(own, name) else name for name in asked]
        usable = visible.keys() - dialect.unreadable_catalogs.keys()
        for name in (name for name in asked if name.lower() not in usable):
            reason = dialect.unreadable_catalogs.get(name.lower())
            absent = f'there is no catalog "{name}" that this login may use.{suggestion(name, visible)} '
            absent += f"It can see: {listed(sorted(visible.values())) or 'none'}."
            self._skip((name, ""), SettingsError(f"{name} cannot be read: {reason}" if reason else absent))
        if not (asked or usable - dialect.system_catalogs):
            why = "".join(
                f" {name} cannot be read: {why}" for name, why in dialect.unreadable_catalogs.items() if name in visible
            )
            raise SettingsError(f"this login can see no catalog to read. Name one with --catalog.{why}")
        chosen = usable.intersection(map(str.lower, asked)) if asked else usable - dialect.system_catalogs
        catalogs = sorted(visible[name] for name in chosen)
        self._find_foreign(catalogs)
        return catalogs if asked else self._without_foreign(catalogs)

    def _find_foreign(self, catalogs: Sequence[str]) -> None:
        federation = self._dialect.federation
        for catalog in catalogs:
            try:
                if federation and federation.is_foreign(self._connection.query, catalog):
                    self._foreign[catalog] = federation
            except QueryError as error:
                raise self._failure(_subject(catalog), error) from None

    def _without_foreign(self, catalogs: list[str]) -> list[str]:
        """Leaves out foreign catalogs. Reading one puts a load on another system, so that is for a person to ask."""
        self._passed_over = [name for name in catalogs if name in self._foreign]
        if self._passed_over:
            message = f"foreign catalogs are left out, since each mirrors another system: {listed(self._passed_over)}"
            fix = "To read one, name it in `catalogs`. Views that it already has are left as they are."
            if self._passed_over == catalogs:
                raise SettingsError(f"this login can see no other catalog, and {message}.", advice=fix)
            self._findings.append(Finding("catalogs-left-out", message, fix, severity=Severity.NOTE))
        return [name for name in catalogs if name not in self._foreign]

    def _schemas(self, catalog: str, selection: Selection) -> list[str]:
        wanted = ("*",) if self._environments.given else selection.schemas  # their names here are not known
        try:
            if federation := self._foreign.get(catalog):
                return sorted(federation.list_schemas(self._connection.query, catalog))
            return sorted(self._connection.list_schemas(catalog, wanted))
        except QueryError as error:
            self._skip((catalog, ""), self._failure(_subject(catalog), error))
            return []

    def _standing_in(
        self, visible: Sequence[Schema], selection: Selection, catalogs: Sequence[str]
    ) -> dict[Schema, Schema]:
        """Tells, for each schema of production, where to read it.

        A copy counts only if it is named, or if its catalog was chosen in place of production's. That production
        lacks the schema is no reason: it may be a developer's draft, or a grant may have been lost.
        """
        found = {schema: schema for schema in visible if self._environments.schema(schema) == schema}
        copies = defaultdict(list)
        for built in (schema for schema in visible if schema not in found):
            copies[self._environments.schema(built)].append(built)
        is_chosen = selection.catalogs or self._own
        in_run = {name.lower() for name in (*catalogs, *(catalog for catalog, _ in self._unread))}
        for schema, places in copies.items():
            named = [place for place in places if _names_alone(selection.schemas, place, schema)]
            usable = named or (places if is_chosen and schema[0].lower() not in in_run else [])
            if usable[1:] and (named or replace(selection, catalogs=()).covers_schema(*schema)):
                raise SettingsError(
                    f"several schemas stand for {shown(TableName(*schema, ''))}: "
                    f"{listed([TableName(*place, '') for place in usable])}.",
                    advice="Name yours with --schema.",
                )
            if usable:
                found[schema] = usable[0]
        return found

    def _as_in_production(
        self, selection: Selection, catalogs: Sequence[str], built: dict[Schema, Schema]
    ) -> Selection:
        moved = {schema: place for schema, place in built.items() if schema != place}
        names = {*catalogs, *(catalog for catalog, _ in (*moved, *self._unread))}
        schemas = [
            name
            for pattern in selection.schemas
            for name in [each[1] for each, place in moved.items() if _names_alone([pattern], place, each)] or [pattern]
        ]
        return replace(selection, catalogs=tuple(sorted(names)), schemas=tuple(schemas))

    def _tables(self, catalog: str, schemas: list[str], selection: Selection) -> list[Table]:
        """Reads the tables of some schemas together or, if that fails, schema by schema."""
        if not schemas:
            return []
        subject = _subject(catalog)
        log.info("Reading %s", subject)
        literals = ", ".join(map(self._dialect.sql.literal, schemas))

        def needs_columns(name: TableName) -> bool:
            return not _is_temporary(name) and selection.needs_columns(self._environments.name(name))

        scope = Scope(
            catalog, schemas, literals, lambda sql: self._tags(sql, subject), needs_columns, self._findings.append
        )
        try:
            tables = self._foreign.get(catalog, self._dialect).read_tables(self._connection.query, scope)
        except QueryError as error:
            failure = self._failure(f"schema {shown(TableName(catalog, schemas[0], ''))}", error)
            if schemas[1:]:
                return [table for schema in schemas for table in self._tables(catalog, [schema], selection)]
            self._skip((catalog, schemas[0]), failure)
            return []
        return [table for table in tables if not _is_temporary(table.name)]

    def _tags(self, sql: str, subject: str) -> Sequence[Row]:
        try:
            return self._connection.query(sql)
        except QueryError as error:
            if self._tag_rule or not is_refusal(error):
                raise
            message = f"the tags in {subject} cannot be read, so only its name tells that a column is secret: {error}"
            self._untagged.setdefault(subject, Finding("tags-unreadable", message, "Check this login's grants."))
            return []

    def _failure(self, subject: str, error: QueryError) -> LookgenError:
        """Makes the error for a failed read.

        One that may pass is raised at once, so that the whole read is tried again.
        """
        message = f"cannot read {subject} from {self._dialect.title}: {error}."
        if (kind := error_class(str(error))) is not LookgenError:
            raise kind(message) from None
        return LookgenError(message, advice=_ADVICE)

    def _skip(self, place: Schema, error: LookgenError) -> None:
        self._unread[place] = error
        message = error.message.rstrip(".")
        fix = "Its views are left as they are. Mend that, or leave it out of the selection."
        self._findings.append(Finding(TABLE_UNREADABLE, message, fix, severity=Severity.ERROR))


def _is_temporary(name: TableName) -> bool:
    return "__dbt_" in name.table.lower()


def _subject(catalog: str) -> str:
    return f"catalog {shown(catalog)}" if catalog else "the schemas"


def _names_alone(patterns: Sequence[str], built: Schema, production: Schema) -> bool:
    return any(path_matches(each, built) and not path_matches(each, production) for each in patterns)
