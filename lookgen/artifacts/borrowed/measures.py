"""Translates another tool's measures into metrics, where that can be done exactly."""

from dataclasses import replace

from lookgen.artifacts.borrowed.definitions import MeasureMeta
from lookgen.artifacts.borrowed.fields import REFERENCE, ToolFields
from lookgen.artifacts.borrowed.filters import lightdash_conditions, looker_filters
from lookgen.artifacts.borrowed.parameters import GRANTS, OF_MEASURE, checked
from lookgen.artifacts.expressions import UntranslatableError, counting, expression, extreme_time, kind_of
from lookgen.catalog import ColumnRef, Expression, Kind, Metric, MetricRef
from lookgen.warehouse.tokens import Sort, Token, code_of

_MOST_PARTS = 200
_LOOKER_TYPES = {"sum", "average", "count", "count_distinct", "min", "max", "median", "percentile"}
_FORMULAS = {"number": "", "string": "string", "boolean": "yesno", "yesno": "yesno"}
_AGGREGATES = ("sum", "avg", "min", "max", "count")


def metrics_of(measure: MeasureMeta, fields: ToolFields, passed_over: list[str]) -> list[Metric]:
    """Gives a measure's hidden parts, if it has any, and then the measure itself."""
    translator = _MeasureTranslator(fields)
    whole = translator.translate(measure, measure.name, is_part=False)
    parameters = checked(measure.parameters, OF_MEASURE, measure.name, passed_over)
    grants = {GRANTS: tuple(sorted(translator.grants))} if translator.grants else {}
    parts = (part._replace(is_part=True, parameters={**part.parameters, **grants}) for part in translator.parts)
    uses = tuple(dict.fromkeys(translator.used))
    return [
        *parts,
        whole._replace(parameters={**whole.parameters, **parameters, **grants}, uses=uses, is_borrowed=True),
    ]


class _MeasureTranslator:
    """Translates one measure, with a hidden measure for each of its inputs, so that it leans on no other."""

    def __init__(self, fields: ToolFields) -> None:
        self._fields, self._started = fields, 0
        self.parts: list[Metric] = []
        self.used: list[str] = []
        self.grants: set[str] = set()

    def translate(self, measure: MeasureMeta, name: str, *, is_part: bool) -> Metric:
        self._started += 1
        if self._started > _MOST_PARTS or name.count("__") > 30:
            raise UntranslatableError("its inputs lead in a circle, or are too many")
        if obstacle := measure.obstacle or self._fields.model.obstacle:
            raise UntranslatableError(obstacle)
        if not (measure.name and measure.type and measure.sql):
            raise UntranslatableError("it lacks a name, a type or SQL")
        own = checked(measure.parameters, OF_MEASURE, name, [])
        self.grants.update(map(str, grants) if isinstance(grants := own.get(GRANTS), tuple) else ())
        if measure.column and self._fields.about(measure.column).restriction:  # Lightdash guards all that is under it
            self.used.append(self._fields.find(measure.column).column)
        if measure.type in _FORMULAS:
            return Metric(name, _FORMULAS[measure.type], self._formula(measure, name))
        if not measure.is_lookml:
            return self._as_lightdash(measure, name, is_part)
        if measure.type not in _LOOKER_TYPES or (measure.type == "percentile") != ("percentile" in own):
            raise UntranslatableError(f"lookgen cannot write this {measure.type} measure")
        filters = tuple(looker_filters(measure.filters, self._fields))
        if filters and self._fields.model.row_filter:
            raise UntranslatableError("its model has Lightdash's sql_filter")
        percentile = {key: own[key] for key in own.keys() & {"percentile"}}
        return Metric(name, measure.type, self._value(measure.sql, None), filters=filters, parameters=percentile)

    def _value(self, sql: str, filters: object) -> Expression:
        fields = self._fields
        value = fields.expression("1" if sql.strip() == "*" else sql, self.used)
        conditions = list(lightdash_conditions(filters, fields, self.used))
        if fields.model.row_filter:
            try:
                conditions.append(("(", *fields.expression(fields.model.row_filter, self.used), ")"))
            except UntranslatableError as reason:
                raise UntranslatableError(f"its model's sql_filter cannot be made part of it: {reason}") from None
        for condition in conditions:
            value = ("CASE WHEN ", *condition, " THEN ", *value, " END")
        return value

    def _as_lightdash(self, measure: MeasureMeta, name: str, is_part: bool) -> Metric:
        value = self._value(measure.sql, measure.filters)
        if measure.type == "count":
            return Metric(name, "sum", counting(value))
        if measure.type in ("min", "max"):
            return self._extreme(measure, name, value)
        if measure.type == "sum" and is_part:
            # Looker's sum of nothing is 0 where SQL's is NULL, and a formula can tell the difference.
            total, rows = Metric(f"{name}__value", "sum", value), Metric(f"{name}__rows", "sum", counting(value))
            self.parts += (total, rows)
            return Metric(name, "", ("CASE WHEN ", MetricRef(rows.name), " > 0 THEN ", MetricRef(total.name), " END"))
        if measure.type not in ("sum", "average", "count_distinct"):
            raise UntranslatableError(f"Looker has no {measure.type} that is sure to give Lightdash's number")
        return Metric(name, "avg" if measure.type == "average" else measure.type, value)

    def _extreme(self, measure: MeasureMeta, name: str, value: Expression) -> Metric:
        fields = self._fields
        plain = fields.expression(measure.sql, [])
        kind, about = kind_of(plain, fields.columns), fields.about(measure.column)
        if (whole := REFERENCE.fullmatch(measure.sql.strip())) and whole["field"]:
            kind = fields.find(whole["field"]).kind
        elif measure.sql == about.sql:
            kind = about.kind or kind
        if kind is Kind.NUMBER:
            return Metric(name, measure.type, value)
        column = next((each for each in fields.columns if plain == (ColumnRef(each.name),)), None)
        if not (kind and kind.is_time):
            raise UntranslatableError(f"Looker takes the {measure.type} only of a number or a time")
        return extreme_time(Metric(name, measure.type, value), kind, column)

    def _formula(self, measure: MeasureMeta, name: str) -> Expression:
        """Translates a formula. Each aggregate in it becomes a measure, since only those stay right in a join."""
        if measure.filters:
            raise UntranslatableError(f"a {measure.type} measure cannot have filters")
        sql, text, position, depth = measure.sql, "", 0, 0
        inputs: dict[str, MetricRef] = {}
        code, call = code_of(sql), None
        for place, token in enumerate(code):
            if call is not None:
                depth += (token.word == "(") - (token.word == ")")
                if depth:
                    continue
                start, source = code[call].start, self._written_out(measure, code[call : place + 1])
                known_as, call = f"{source.type}_{len(inputs) + 1}", None
            elif token.word in _AGGREGATES and [each.word for each in code[place + 1 : place + 2]] == ["("]:
                call = place
                continue
            elif token.sort is Sort.SUBSTITUTION and (field := token.text[2:-1].strip()) != "TABLE":
                start, source = token.start, self._measure(field)
                known_as = source.name
            else:
                continue
            if (mark := f"`{known_as}`") not in inputs:
                self.parts.append(self.translate(source, f"{name}__{known_as}", is_part=True))
                inputs[mark] = MetricRef(self.parts[-1].name)
            text, position = text + sql[position:start] + mark, token.end
        if not inputs:
            raise UntranslatableError("its SQL uses no measure, and no aggregate that lookgen knows")
        return expression((text + sql[position:]).strip(), inputs.get, self._fields.syntax.quote_mark)

    def _written_out(self, measure: MeasureMeta, call: list[Token]) -> MeasureMeta:
        is_distinct = call[2].word == "distinct"
        kind = call[0].word.replace("avg", "average") + "_distinct" * is_distinct
        argument = measure.sql[call[1 + is_distinct].end : call[-1].start]
        return replace(measure, type=kind, sql=argument, is_lookml=False, parameters={})

    def _measure(self, reference: str) -> MeasureMeta:
        name = self._fields.own_name(reference)
        for measure in self._fields.model.measures:
            if measure.name.lower() == name:
                return measure
        raise UntranslatableError(f"it uses {name} as a measure, and the model has no such measure")
