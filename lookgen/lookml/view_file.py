"""Renders one table's file."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lookgen.catalog import Kind, Table
from lookgen.errors import SettingsError
from lookgen.findings import Finding
from lookgen.lookml import measures, table_sql
from lookgen.lookml.columns import Columns, NamedColumn
from lookgen.lookml.context import Field, View
from lookgen.lookml.escape import in_quotes, prose
from lookgen.lookml.field_names import VIEW, Claims
from lookgen.lookml.inspection import Declared, check_view, declared_in
from lookgen.lookml.metrics import metric_measures
from lookgen.lookml.outline import LookmlSyntaxError
from lookgen.lookml.overlay import everywhere, overlay
from lookgen.lookml.record import (
    KEY_FROM_THE_START,
    NAMED_BY_RULE,
    ColumnRecord,
    ViewRecord,
    header,
    write_record,
)
from lookgen.lookml.rule_parameters import for_field, for_key, for_view, names_fields
from lookgen.lookml.rulebook import is_exact, verdict
from lookgen.lookml.spelling import needs_label
from lookgen.lookml.templates import SUFFIX, Templates
from lookgen.lookml.view_names import ViewClaim
from lookgen.settings.model import Settings
from lookgen.settings.rules import Rule
from lookgen.sql import SqlSyntax
from lookgen.text import listed, one_line, shown

_NESTED = (Kind.STRUCT, Kind.ARRAY)


@dataclass(frozen=True)
class Style:
    """What is the same for every view of a run."""

    settings: Settings
    sql: SqlSyntax
    templates: Templates
    inputs: tuple[str, ...]


class ViewFile:
    def __init__(self, table: Table, claim: ViewClaim, rules: Sequence[Rule], style: Style) -> None:
        self._table, self._claim, self._style = table, claim, style
        self._says = verdict(rules)
        self.columns = Columns(table, rules, claim.previous, style.settings, style.sql)
        self.findings: list[Finding] = self.columns.findings
        key_rule = next((rule for rule in reversed(rules) if "primary_key" in rule.says), None)
        self._key = self.columns.key(key_rule, must_match=key_rule is not None and is_exact(key_rule))
        self._key_columns = {name for key in table.foreign_keys for name in key.columns}
        self._key_columns.update(each.column.name for each in self._key)
        if table.history:  # a plain sum would count an entity once for each of its versions
            self._key_columns.update(column.name for column in table.columns)
        # Looker's key is one plain dimension. Any other key gets a hidden dimension of its own.
        simple = len(self._key) == 1 and self._key[0].claim.kind in (Kind.STRING, Kind.NUMBER)
        self._key_dimension = self._key[0] if simple else None
        self._own = Claims(self.columns.space, VIEW, claim.previous.fallbacks if claim.previous else {})

    def render(self) -> tuple[str, ViewRecord]:
        ordered = sorted(self.columns.included, key=lambda each: each is not self._key_dimension)
        view = self._view(ordered)
        columns = tuple(self._column(view, *pair) for pair in zip(ordered, view.fields, strict=True))
        view._claims = self._own
        self._own.claim("count")
        view.measures += self._metrics(view)
        body = self._body(view)
        own = self._own_fields(body, view, columns)
        record = ViewRecord(
            view=view.name,
            table=self._table.name,
            sql_table_name=view.sql_table_name,
            inputs=self._style.inputs,
            id=self._table.id,
            key=tuple(each.column.name for each in self._key),
            key_field=self._key_dimension.claim.name if self._key_dimension else view.key_name,
            named_by=self._claim.named_by,
            time_suffixes=self._style.settings.time_suffixes,
            dimensions=tuple(own.dimensions),
            measures=tuple(own.measures),
            fallbacks=self._own.fallbacks,
            columns=columns,
        )
        return f"{header(view.name)}\n{body}\n{write_record(record)}", record

    def _view(self, ordered: list[NamedColumn]) -> View:
        name, sql = self._table.name, self._style.sql
        pattern = self._says.get("sql_table_name", self._style.settings.sql_table_name)
        comment = one_line(self._says.get("description", self._table.comment))
        hidden_key = self._key if self._key_dimension is None else []
        return View(
            name=self._claim.name,
            catalog=prose(name.catalog),
            schema=prose(name.schema),
            table=prose(name.table),
            sql_table_name=table_sql.table_name(name, pattern, sql),
            label=prose(name.table) if needs_label(name.table) and not self._claim.asked else "",
            comment_lines=textwrap.wrap(comment, 98, break_long_words=False, break_on_hyphens=False),
            fields=[self._field(each) for each in ordered],
            drill_fields=self._drill_fields(),
            key_name=self._own.claim("primary_key", "dimension") if hidden_key else "",
            key_sql=table_sql.key_sql([each.column for each in hidden_key], sql) if hidden_key else "",
            _claims=self._own,
        )

    def _drill_fields(self) -> list[str]:
        names = [
            each
            for each in self.columns.included
            if each.claim.kind is Kind.STRING and each.claim.name.endswith("name")
        ]
        fields = (_shown_dimension(each) for each in (*self._key, *names) if not each.says.get("hidden"))
        return list(dict.fromkeys(fields))

    def _field(self, each: NamedColumn) -> Field:
        column, claim = each.column, each.claim
        sql = each.says["sql"].text if "sql" in each.says else table_sql.column_sql(column, self._style.sql)
        ref = f"${{{claim.name}}}"
        if claim.timeframes:
            ref = f"${{{claim.name}_raw}}" if "raw" in claim.timeframes else sql
        label = prose(column.name) if needs_label(column.name) and not claim.named_by_rule else ""
        aggregates = measures.aggregates(each, column.name in self._key_columns)
        if unfit := [name for name in each.says.get("measures", ()) if name not in aggregates]:
            message = f"column {shown(column.name)} is a {claim.kind}, so it gets no {listed(unfit)}"
            self.findings.append(Finding("measure-unfit", message, "Mend its rule.", str(self._table.name)))
        return Field(
            name=claim.name,
            kind=claim.kind.value,
            column=prose(column.name),
            sql_type=prose(column.type.text),
            sql=sql,
            ref=ref,
            operand=column.type.operand.format(ref),
            label=in_quotes(each.says["label"].text) if "label" in each.says else label,
            description=prose(column.comment),
            timeframes=claim.timeframes,
            convert_tz=each.says.get("convert_tz", claim.kind is not Kind.DATE and not column.type.wall_clock),
            primary_key=each is self._key_dimension,
            hidden=claim.kind in _NESTED,
            measures=aggregates,
            suggestions=tuple(map(prose, column.values)) if claim.kind is Kind.STRING else (),
        )

    def _column(self, view: View, each: NamedColumn, field: Field) -> ColumnRecord:
        claim = each.claim
        staying = claim.previous if claim.previous and claim.previous.name == claim.name else None
        claims = view._claims = Claims(self.columns.space, claim.source, staying.fallbacks if staying else {})
        kind = "other" if claim.kind in _NESTED else field.kind
        declared = Declared()
        pieces: list[tuple[list[str], str, dict[str, Any]]] = [(view.dimensions, f"dimensions/{kind}", {})]
        if each.says.get("measures") != ():
            pieces.append((view.measures, f"measures/{kind}", {}))
        for measure in measures.beyond_standard(field, claim.kind):
            pieces.append((view.measures, "measures/by_rule", {"measure": measure}))
        for blocks, template, values in pieces:
            subject = f"column {shown(claim.source)} of {shown(self._table.name)}"
            if text := self._piece(template, subject, declared, view=view, field=field, **values):
                blocks.append(overlay(text, for_field(each.says, field)) if each.says else text)
        if not self._style.templates.custom:
            declared = Declared(list(claim.dimensions), list(claims.given.values()))
        flags = {
            NAMED_BY_RULE: claim.named_by_rule,
            KEY_FROM_THE_START: measures.key_from_the_start(claim, claim.source in self._key_columns),
        }
        return ColumnRecord(
            claim.source,
            each.column.type.text,
            claim.kind,
            claim.name,
            tuple(declared.dimensions),
            tuple(declared.measures),
            claims.fallbacks,
            tuple(flag for flag, applies in flags.items() if applies),
        )

    def _metrics(self, view: View) -> Iterator[str]:
        place = str(self._table.name)
        for made in metric_measures(self._table.metrics, self.columns, self._own, self._style.sql, place):
            if isinstance(made, Finding):
                self.findings.append(made)
                continue
            metric, grants = made
            text = self._piece("measures/metric", f"metric {metric.name}", Declared(), view=view, metric=metric)
            yield overlay(text, everywhere({"required_access_grants": grants})) if grants else text

    def _piece(self, template: str, subject: str, declared: Declared, **values: object) -> str:
        """Renders part of the view's body. With a user's templates, only reading it tells its fields."""
        text = self._style.templates.render(template, subject, **values)
        if text and self._style.templates.custom:
            try:
                found = declared_in(text)
            except LookmlSyntaxError as error:
                raise _invalid(f"template {template}{SUFFIX}, on {subject}, yields", text, error) from None
            declared.dimensions += found.dimensions
            declared.measures += found.measures
        return text

    def _body(self, view: View) -> str:
        subject = f"table {shown(self._table.name)}"
        extras = self._piece("view_extras", subject, Declared(), view=view)
        body = self._style.templates.render("view", subject, view=view, extras=extras)
        key_says: Mapping[str, Any] = for_key([each.says for each in self._key]) if view.key_name else {}
        try:
            if key_says:
                body = overlay(body, lambda block: key_says if block.value == view.key_name else {}, depth=1)
            if parameters := for_view(self._says):
                body = overlay(body, lambda block: parameters if block.value == view.name else {})
        except LookmlSyntaxError as error:
            raise _invalid(f"template view{SUFFIX}, on {subject}, yields", body, error) from None
        return body

    def _own_fields(self, body: str, view: View, columns: tuple[ColumnRecord, ...]) -> Declared:
        says = (self._says, *(each.says for each in self.columns.included))
        if not self._style.templates.custom and not any(map(names_fields, says)):
            names = self._own.given.values()
            return Declared([view.key_name] if view.key_name else [], [n for n in names if n != view.key_name])
        try:
            declared = check_view(body, view.name)
        except LookmlSyntaxError as error:
            raise _invalid(f"for {shown(self._table.name)}, the templates and rules yield", body, error) from None
        of_columns = {name for column in columns for name in column.fields}
        return Declared(
            [name for name in declared.dimensions if name not in of_columns],
            [name for name in declared.measures if name not in of_columns],
        )


def _shown_dimension(each: NamedColumn) -> str:
    frames = each.claim.timeframes
    best = next((frame for frame in ("time", "date", *frames) if frame in frames), None)
    return f"{each.claim.name}_{best}" if best else each.claim.name


def _invalid(who_yields: str, text: str, error: LookmlSyntaxError) -> SettingsError:
    line = text.split("\n")[error.line - 1].strip()[:200]
    return SettingsError(f"{who_yields} invalid LookML: {error}.\n    {line}\nNothing was written.")
