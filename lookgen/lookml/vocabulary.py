"""LookML's words. language.py says which block takes which."""

RAW_KEY = r"(?:sql|expression)(?:_\w++)?|html"  # a pattern: their values run to the next ;;
FIELD_KEYS = frozenset({"dimension", "dimension_group", "measure", "filter", "parameter"})

DATE_TIMEFRAMES = (
    *("raw", "date", "week", "month", "quarter", "year"),
    *("day_of_week", "day_of_week_index", "day_of_month", "day_of_year", "week_of_year"),
    *("month_name", "month_num", "quarter_of_year"),
    *("fiscal_month_num", "fiscal_quarter", "fiscal_quarter_of_year", "fiscal_year"),
)
CLOCK_TIMEFRAMES = (
    *("time", "time_of_day", "hour", "hour_of_day", "minute", "second", "millisecond", "microsecond"),
    *(f"hour{step}" for step in (2, 3, 4, 6, 8, 12)),
    *(f"minute{step}" for step in (2, 3, 4, 5, 6, 10, 12, 15, 20, 30)),
    *(f"millisecond{step}" for step in (2, 4, 5, 8, 10, 20, 25, 40, 50, 100, 125, 200, 250, 500)),
)
TIMEFRAMES = (*DATE_TIMEFRAMES, *CLOCK_TIMEFRAMES)
DEFAULT_TIMEFRAMES = (
    *(frame for frame in DATE_TIMEFRAMES if not frame.startswith("fiscal")),
    *("time", "time_of_day", "hour", "hour_of_day", "minute"),
)
CUSTOM_TIMEFRAMES = tuple(f"custom_{unit}" for unit in ("date", "week", "period", "quarter", "season", "year"))
INTERVALS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")
# What Looker's own generator uses.
USUAL_TIMEFRAMES = ("raw", "time", "date", "week", "month", "quarter", "year")
USUAL_TIME_SUFFIXES = ("_at", "_date", "_time")


def words_of(text: str) -> frozenset[str]:
    return frozenset(text.split())
