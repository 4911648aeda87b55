"""Guesses from its name that a column holds a person's date of birth, address, phone number, pay or health.

These words are common in innocent names, such as `phone_type` and `bonus_points`. So a name counts only if it ends in
one, and what comes before is read too.
"""

import re
from enum import Enum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from lookgen.catalog import Kind
from lookgen.lookml.spelling import lookml_name

_PEOPLE = """
    person | people | individual | customer | client | user | member | employee | emp | staff | worker | personnel
    | patient | student | contact | applicant | candidate | resident | guest | driver | subscriber | lead | donor
    | passenger | recipient | buyer | borrower | parent | guardian | spouse | profile | payroll | payslip
"""
_PLACES = """
    store | shop | office | branch | branche | warehouse | company | companie | business | businesse | organi[sz]ation
    | org | institution | vendor | supplier | merchant | manufacturer | shipper | carrier | site | facility | facilitie
    | venue | restaurant | hotel | school | hospital | clinic | pharmacy | bank | agency | department | center | centre
    | support | hq | headquarter | dealer | airport | station | location
"""
_HOME = "home | house | residence | residential | personal | private | permanent | mailing | postal"
_PERIOD = "annual | yearly | monthly | weekly | daily | hourly"
_PAID = f"{_PERIOD} | base | basic | gross | net | total | overtime | severance | variable | target | {_PEOPLE}"
_AMOUNT = f"(?:_(?:amount|amt|value|rate|cents|usd|eur|gbp|local|gross|net|ytd|per_(?:hour|month|year)|{_PERIOD}))*"
_STORED = r"s?(?:_?\d{1,2})?(?:_(?:raw|text|str|string|hash|hashed|encrypted|formatted|normalized|full|old|new))?$"

_TEXT = frozenset({Kind.STRING, Kind.OTHER, Kind.ARRAY})
_TEXT_OR_NUMBER = _TEXT | {Kind.NUMBER}


class _Where(Enum):
    ANYWHERE = auto()
    NOT_OF_A_PLACE = auto()  # unless the name or the table is that of a store, an office or the like
    AMONG_PEOPLE = auto()  # only in a table of people


class _Sign(NamedTuple):
    what: str
    kinds: frozenset[Kind]
    words: str
    where: _Where = _Where.ANYWHERE


_BIRTH, _ADDRESS, _PHONE = "a date of birth", "a home address", "a phone number"
_PAY, _HEALTH = "a person's pay", "health data"
_SIGNS = (
    _Sign(
        _BIRTH,
        _TEXT_OR_NUMBER | {Kind.DATE, Kind.TIMESTAMP},
        """(?:date|day|dt)_?of_?birth | dob(?:_date)? | birth_?(?:date|day|dt|date_?time|timestamp)
        | date_(?:birth|born) | born_(?:on|at|date)""",
    ),
    _Sign(
        _ADDRESS,
        _TEXT,
        f"""(?:{_HOME} | billing | shipping | delivery | (?:ship|bill)_to | {_PEOPLE}) _? (?:street_?)?
        (?:addr(?:ess(?:es)?)? | street) (?:_?(?:line|street))?""",
    ),
    _Sign(_ADDRESS, _TEXT, r"street_?address | addr(?:ess)?_?(?:line|street) | ^address_?\d", _Where.NOT_OF_A_PLACE),
    _Sign(
        _ADDRESS, _TEXT, "^(?:full_|current_|[a-z]_)?(?:addr(?:ess(?:es)?)? | street(?:_name)?)", _Where.AMONG_PEOPLE
    ),
    _Sign(
        _PHONE,
        _TEXT_OR_NUMBER,
        f"""(?:(?:tele|cell|mobile)?phone|mobile|tel)_?(?:number|num|no|nr|nbr|e164) | msisdn
        | (?:^|(?:{_PEOPLE}|home|work|cell|mobile|primary)_?)(?:tele)?phone(?!s)""",
        _Where.NOT_OF_A_PLACE,
    ),
    _Sign(_PHONE, _TEXT, "(?:tele)?phone", _Where.NOT_OF_A_PLACE),
    _Sign(_PHONE, _TEXT, "^(?:mobile|cell|tel)", _Where.AMONG_PEOPLE),
    _Sign(
        _PAY,
        _TEXT_OR_NUMBER,
        f"""(?: salar(?:y|ies?) | wages? | remuneration | (?:^|(?:{_PAID})_)(?:compensation|bonus(?:es)?|pay)
        | take_home_pay | (?:signing|sign_on|retention|performance)_bonus | household_income ) {_AMOUNT}""",
    ),
    _Sign(_PAY, _TEXT_OR_NUMBER, f"^(?:(?:{_PERIOD})_)?income | ^hourly_rate", _Where.AMONG_PEOPLE),
    _Sign(
        _HEALTH,
        _TEXT_OR_NUMBER,
        """(?: diagnos[ie]s | icd_?(?:9|10|11)(?:_?cm)? | medication | prescription | allerg(?:y|ies)
        | disabilit(?:y|ies) | (?:medical|health|chronic|pre_?existing)_conditions?
        ) (?:_(?:code|cd|name|desc|description|note))?
        | (?:icd|dx)_code | medical_(?:history|note|record(?:_(?:number|num|no))?) | clinical_note | ^mrn
        | blood_(?:type|group|pressure) | (?:hiv|pregnancy|disability|vaccination)_status | mental_health""",
    ),
    _Sign(_HEALTH, frozenset({Kind.BOOLEAN}), "pregnant | disability | diabet(?:es|ic) | hiv(?:_positive)?"),
)


@cache  # and so compiled on first use, which for most of them is never
def _words(pattern: str, end: str = _STORED) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z])(?:{pattern}){end}", re.VERBOSE)


_ANY_SIGN = "|".join(sign.words for sign in _SIGNS)
# A statistic, a count, a channel or a machine's fault is about no one person.
_IMPERSONAL = re.compile(
    r"^(?:num|n|number_of|count)_"
    r"|(?<![a-z])(?<!sign_)(?:avg|average|mean|median|min|max|minimum|maximum|living|sum|by|via|per|on|with|since|until"
    r"|fault|error|network|system|engine|device)_(?!hour$|month$|year$)"
)


def personal_data_in(name: str, kind: Kind, table: str) -> str:
    """Says what a column seems to hold, or nothing. `name` is in LookML's spelling."""
    signs = _signs_in(name, kind)
    return next((sign.what for sign in signs if _fits(sign.where, name, table)), "") if signs else ""


@lru_cache(maxsize=1 << 16)
def _signs_in(name: str, kind: Kind) -> tuple[_Sign, ...]:
    name = name.replace("__", "_")  # phone__number is a struct's member
    candidates = _SIGNS if _words(_ANY_SIGN).search(name) else ()
    signs = tuple(sign for sign in candidates if kind in sign.kinds and _words(sign.words).search(name))
    is_a_flag = kind is not Kind.BOOLEAN and name.startswith(("is_", "has_"))
    return () if not signs or is_a_flag or _IMPERSONAL.search(name) else signs


def _fits(where: _Where, name: str, table: str) -> bool:
    if where is _Where.ANYWHERE:
        return True
    table = lookml_name(table, "table")
    of_people, of_places = _mentions(_PEOPLE, table), _mentions(_PLACES, table)
    if where is _Where.AMONG_PEOPLE:
        return of_people or ("address" in table and not of_places)
    return not _mentions(_PLACES, name) and (of_people or not of_places)


def _mentions(words: str, name: str) -> bool:
    return bool(_words(words, "s?(?![a-z])").search(name))
