"""Guesses from a column's name what it holds. A guess only ever withholds a measure, or hides a field."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from lookgen.lookml.vocabulary import words_of


class Meaning(IntEnum):
    """Says what a number holds. Each meaning gets fewer measures than the one before it."""

    AMOUNT = 0
    RATE = 1
    LABEL = 2


_IDENTIFIERS = words_of("id ids sk fk pk nk hk uid uuid guid")
_NUMBERINGS = words_of("number num no nbr nr")
_CODES = _IDENTIFIERS | _NUMBERINGS | words_of("key code cd identifier hash checksum ref reference")
_COORDINATES = words_of("lat latitude lon lng long longitude coord coordinate easting northing")
_RANKS = words_of("rank ranking")
_LABELS = (_CODES | _COORDINATES | _RANKS) | words_of("""
    zip postcode postal plz fips tract phone telephone tel mobile fax msisdn ip port floor room center centre
    ssn ein tin npi pin cvv iban isbn ean upc gtin sku imei mcc mnc naics sic cik duns cert serial
    rn position pos ordinal sequence seq index idx precedence priority decile quartile quintile ntile
    version revision status state type kind category class tier reason enum gender sex division district region season
    timestamp ts epoch datetime unixtime dob birthday weekday dow dom doy moy qoy woy fy yyyy yyyymm yyyymmdd
    dayofweek dayofmonth dayofyear weekofyear monthofyear hourofday
""")
_PERIODS = words_of("date dt year yr quarter qtr month week wk day hour minute second")
# Before a period, these make it the span of an amount: revenue_last_year.
_SPANS = words_of("last this next prior previous prev past current same first to one trailing rolling each a")
_CALENDARS = words_of("fiscal calendar financial full half")
# A `time` is a duration, unless it is the time of one of these.
_MOMENTS = words_of("""
    start end begin create created creation update updated modified deleted event unix birth arrival departure
""")
_RATES = words_of("""
    rate ratio share fraction proportion probability prob likelihood propensity factor multiplier coefficient
    percentile rating age temperature bps apr apy ctr cvr cpc cpm cpa roi roas aov arpu
""")
_RATES_ANYWHERE = words_of("per pct perc percent percentage avg average mean median stddev")
_AMOUNTS = words_of("count cnt amount amt total sum qty quantity revenue sales cost spend fee balance")
_COUNTING = words_of("num n nb count cnt total sum")
# They qualify what comes before them: exchange_rate_usd, timestamp_micros.
_TRAILERS = words_of("""
    usd eur gbp utc local ms millis micros nanos deg degrees e ytd mtd qtd yoy mom value prefix suffix ext extension
""")
_PREPOSITIONS = words_of("of in by for within since until")
_LABEL_ENDING = re.compile(
    r"(^|_)((sort|display|sorting|list)_order|(zone|tz|gmt|utc|timestamp)_offset(_[a-z]+)?|time_of_day|zip_plus"
    r"|(fiscal|accounting|posting)_period|(num|number|no)_of_(year|quarter|month|week|day)"
    r"|(coords?|coordinates?|position|pos|location)_[xyz]|(reports|assigned|belongs)_to|[a-z]+ed_(by|at|on)"
    r"|(year|month|day|week)_([a-z]+ed|built|born|sold))$"
)

# Names such as CUSTKEY and totalamount have nothing between their words.
_RUN_TOGETHER = re.compile(
    r"(.{2,}?)(last|this|prior|next)?"
    r"(id|key|code|number|num|year|month|date|phone|rank|type|status|priority|rate|ratio|pct|percent)"
)
_WHOLE_WORD = re.compile(
    r".*(paid|valid|liquid|fluid|hybrid|android|opioid|medicaid|monkey|turkey|hockey|whiskey|update|candidate)"
    r"|(min|max|avg|best|high|low|total|out)bid|a?void|grid|acid|solid|rapid|covid|lipid|humid|laid|said|mandate"
    r"|(accu|mode|sepa|corpo|gene|ope|mig|nit|carbohyd)rate|(head|micro|smart)phone|(en|de)code|platinum|enum"
)
_WORD = re.compile(r"[a-z]+|\d+[a-z]?(?![a-z])|\d+")

_BOOKKEEPING = re.compile(
    r"""_+(fivetran|sdc|rjm|airbyte|ab|dlt|hevo|meltano|smart_source|sling|peerdb|rivery|weld|daton|skyvia|portable|cq
          |artie|streamkap|polytomic|matillion|debezium|dms|kafka|hoodie|dbt|etl|elt|cdc)_.+
      | fivetran_(synced|deleted|id|index|active|start|end) | airbyte_(raw_id|ab_id|(extracted|emitted|normalized)_at)
      | (etl|elt)_(batch|load|run|job|insert|update)(ed|d)?_(id|at|ts|date|time|timestamp)
      | _+(load|loaded|ingest|ingested|ingestion|extracted|synced|batch|batched)_(id|at|ts|date|time|timestamp)
      | __(op|deleted|lsn|ts_ms|source_ts_ms) | _(file|line|modified|rescued_data)
      | datastream_metadata | flow_document | flow_published_at | uuid_ts""",
    re.IGNORECASE | re.VERBOSE,
)


@lru_cache(maxsize=1 << 14)
def is_bookkeeping(name: str) -> bool:
    """Whether a loader added the column of this source name, to keep track of its own work."""
    return _BOOKKEEPING.fullmatch(name) is not None


@lru_cache(maxsize=1 << 14)  # most names recur from table to table
def meaning_of(name: str, of_elements: bool = False) -> Meaning:
    """Guesses what a number with this LookML name holds. `of_elements` allows for the plural in an array's name."""
    words = _words(name, of_elements)
    if not words:
        return Meaning.AMOUNT
    if words[-1] in _IDENTIFIERS and not (words[-1] == "ids" and _counts(words)):
        return Meaning.LABEL
    # In day_of_birth and days_in_status, what is meant comes before the preposition.
    head = words[: next((place for place in range(1, len(words) - 1) if words[place] in _PREPOSITIONS), None)]
    if "per" not in words and _is_label(words, head):
        return Meaning.LABEL
    return Meaning.RATE if _is_rate(words, head) else Meaning.AMOUNT


def _words(name: str, of_elements: bool) -> list[str]:
    """Splits a name into words, less those that say nothing of the meaning, such as a unit or the 2 of phone_2."""
    words = _WORD.findall(name)
    while len(words) > 1 and (words[-1] in _TRAILERS or words[-1][0].isdigit()):
        if words.pop()[0].isdigit() and words[-1] in _PERIODS and len(words) > 1:
            return [*words, "total"]  # revenue_day_7
    if words and of_elements and words[-1] not in _LABELS:
        words[-1] = re.sub(r"(?<=us)es$|s$", "", re.sub(r"ies$", "y", words[-1]))
    if words and (parts := _RUN_TOGETHER.fullmatch(words[-1])) and not _is_one_word(words[-1]):
        words[-1:] = filter(None, parts.groups())
    return words


def _is_one_word(word: str) -> bool:
    return word in _LABELS or _WHOLE_WORD.fullmatch(word) is not None


def _counts(words: list[str]) -> bool:
    """Whether the words name a count, as num_zip_codes, number_of_phones and unique_ids do."""
    is_plural = words[-1].endswith("s") and words[0] in ("unique", "distinct", "number")
    is_number_of = any(word in _NUMBERINGS and after == "of" for word, after in pairwise(words))
    return is_plural or is_number_of or (len(words) > 1 and words[0] in _COUNTING)


def _is_rate(words: list[str], head: list[str]) -> bool:
    has_rate = words[-1] not in _AMOUNTS and not {"rate", "ratio"}.isdisjoint(words[1:])  # not flat_rate_fee
    return has_rate or head[-1] in _RATES or not _RATES_ANYWHERE.isdisjoint(words)


def _is_label(words: list[str], head: list[str]) -> bool:
    last = words[-1]
    if _LABEL_ENDING.search("_".join(words)) or (head[-1] in _RANKS and _RATES_ANYWHERE.isdisjoint(head)):
        return True
    if last in _AMOUNTS or _counts(words) or words[-2:] == ["of", "code"]:
        return False
    if last in _NUMBERINGS and len(words) > 1 and words[-2] in ("as", "total", "avg", "average"):
        return False
    if words[0] in _IDENTIFIERS or words[0] in _RANKS or last in _CODES:
        return True
    if words[-2:] in (["zip", "codes"], ["postal", "codes"], ["phone", "numbers"]):
        return True
    if head[-1] in ("check", "sign", "log", "move", "opt", "as"):  # check_in_year, as_of_date
        head = words
    if head[-1] in _PERIODS:
        before = [word for word in head[:-1] if word not in _CALENDARS]
        is_span = len(before) > 1 and (before[-1] in _SPANS or before[-1].isdigit())
        return not is_span and "duration" not in head and _RATES_ANYWHERE.isdisjoint(head)
    if head[-1] == "time":
        return len(head) > 1 and head[-2] in _MOMENTS
    return head[-1] in _LABELS and _RATES_ANYWHERE.isdisjoint(head)
