"""What a view's fields say about its table's columns."""

import re

from lookgen.analysis.resolve.objects import View
from lookgen.analysis.verify.field_sql import FieldSql, NeedsLookerError
from lookgen.lookml.blocks import Block
from lookgen.lookml.escape import unescaped
from lookgen.migration.model import Increment, UnmovableError
from lookgen.plumbing.text import one_line

COLUMN = re.compile(r'[^\W\d]\w*|"[^"]+"|`[^`]+`')

_TABLE = "lookgen_table_"
_UNITS = {
    **{unit: unit for unit in ("second", "minute", "hour", "week", "month", "quarter", "year")},
    **{"time": "second", "date": "day"},
}


def text_of(block: Block, key: str) -> str:
    return one_line(unescaped(block.get(key)))


class Fields:
    def __init__(self, view: View) -> None:
        self._view, self._sql = view, FieldSql(view, _TABLE, view.name, {}, ())
        self._by_column: dict[str, list[Block]] = {}
        for field in view.block.each("dimension", "dimension_group"):
            if COLUMN.fullmatch(sql := self.sql_of(field)):
                self._by_column.setdefault(sql, []).append(field)

    def sql_of(self, field: Block) -> str:
        """Gives a field's SQL over the table's bare columns, or an empty string if only Looker can write it."""
        try:
            sql = re.sub(rf"{_TABLE}\s*\.\s*", "", self._sql.value(field))
        except NeedsLookerError:
            return ""
        if _TABLE in sql or "--" in sql or ("case", "") in field.blocks:
            return ""
        sql = re.sub(r"\s*\n\s*", " ", sql.replace("\n)", ")"))
        return re.sub(rf"(?<!\w)\(\s*({COLUMN.pattern})\s*\)", r"\1", sql[1:-1]).strip()

    def descriptions(self) -> dict[str, str]:
        described = {column: [text_of(each, "description") for each in own] for column, own in self._by_column.items()}
        return {column: next(filter(None, texts)) for column, texts in described.items() if any(texts)}

    def datatype_of(self, column: str) -> str:
        """Gives the date or time `datatype` that a field states for the column, or else an empty string."""
        own = (
            field
            for name, fields in self._by_column.items()
            if name.strip('"`').lower() == column.lower()
            for field in fields
        )
        return next((kind for field in own if (kind := field.get("datatype")) in ("date", "datetime", "timestamp")), "")

    def increment(self, table: Block) -> Increment:
        name, line = (
            table.get("increment_key").removeprefix(f"{self._view.name}."),
            table.parameters["increment_key"].line,
        )
        field, offset = self._view.fields.get(name), table.get("increment_offset") or "0"
        if field is None:
            raise UnmovableError(f"its increment_key {name} is not a field of the view", line)
        is_group = field.key == "dimension_group"
        frame = name.removeprefix(f"{field.name}_") if is_group else field.get("type").removeprefix("date_")
        time = self.sql_of(field)
        if frame not in _UNITS or not time or field.get("datatype") in ("epoch", "yyyymmdd"):
            raise UnmovableError(f"its increment_key {name} is not a plain timeframe of a date or a timestamp", line)
        if not (offset.isascii() and offset.isdigit()):
            raise UnmovableError("its increment_offset is not a whole number", line)
        return Increment(time, _UNITS[frame], int(offset))
