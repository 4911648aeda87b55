"""Tells whether one field of a dimension group says more than others of it do."""

from collections.abc import Iterable

_UNITS = ("raw", "microsecond", "millisecond", "second", "minute", "hour", "day", "month", "quarter", "year")
_ROUNDED_TO = {"time": "second", "date": "day"}
# Each of these says little, and is worked out from a time as exact as this.
_PART_OF = {
    **dict.fromkeys(("week", "week_of_year", "day_of_week", "day_of_week_index", "day_of_month", "day_of_year"), "day"),
    **dict.fromkeys(("month_name", "month_num", "fiscal_month_num"), "month"),
    **dict.fromkeys(("fiscal_quarter", "fiscal_quarter_of_year", "fiscal_year"), "month"),
    **{"quarter_of_year": "quarter", "hour_of_day": "hour", "time_of_day": "minute"},
}


def follows_from(timeframe: str, offered: Iterable[str]) -> bool:
    """Whether people could work a timeframe out from those offered, as a month from a date.

    Nobody can pick `raw`, so it tells them nothing.
    """
    unit = _PART_OF.get(timeframe) or _ROUNDED_TO.get(timeframe) or timeframe.rstrip("0123456789")
    as_exact = _UNITS[1 : _UNITS.index(unit) + 1] if unit in _UNITS else ()
    return any(each == timeframe != "raw" or _ROUNDED_TO.get(each, each) in as_exact for each in offered)
