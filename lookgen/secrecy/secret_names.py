"""Guesses, from its name and its tags, that a column holds a secret. A wrong guess only asks a person."""

import re
from collections.abc import Iterable
from functools import lru_cache

from lookgen.catalog import POLICY_TAG, Kind
from lookgen.catalog.selection import glob_matches, globs_of
from lookgen.lookml.spelling import lookml_name
from lookgen.plumbing.text import shown
from lookgen.secrecy.personal_names import personal_data_in

# In these, _ also stands for nothing, since people write both card_number and cardnumber.
_NUMBER = "_(?:number|num|no|nr|nbr|id|code)"
_KINDS = {
    "a credential": r"""
        \w*pass_(?:word|wd|phrase|code)\w* | pwd | pass_hash | pw_hash | hashed_(?:pw|pass)
        | (?:user|db|admin|smtp|ftp|ldap)_(?:pass|pw) | ^pass(?:$|_(?:crypted|encrypted|temp))
        | secret | (?:client|app|api|shared|otp)_secret | credential | jwt | otp | totp
        | (?:mfa|2fa|otp|totp)_(?:code|seed|key) | (?:recovery|backup)_code | oauth_verifier | verification_code
        | security_(?:answer|code)
        | (?:api|access|private|priv|secret|signing|encryption|ssh|auth|license|licence|master|recovery)_key
        | (?:developer|activation|invite|reset)_key | encrypted_(?:[a-z]+_)*?key
        | (?:access|refresh|auth|api|session|bearer|reset|oauth|id|csrf|security)_token
        | token(?=_(?:hash|digest|value|encrypted)$|$)(?<!per_token)
        | salt$ | pin(?:_(?:hash|number))?$ | session_cookie | connection_string | authorization_header
    """,
    "a government number": rf"""
        ssn\d* | social_(?:security|insurance|sec)(?:{_NUMBER})?
        | national_(?:id|identity|identifier|insurance)(?:{_NUMBER})?
        | (?:passport|tax|taxpayer|tax_file|ni|nhs|medicare|medicaid|voter|government|govt|gov)(?!_?code){_NUMBER}
        | passport$ | (?:tax|taxpayer|personal)_(?:identification|identity|identifier) | id_card(?:{_NUMBER})?$
        | (?:driver|drivers|driving)_licen[sc]e(?:{_NUMBER})? | licen[sc]e_(?:number|num|no)
        | dl_(?:number|num|no)
        | itin | tin$ | ein$ | sin(?:_(?:number|num|no))?$ | nino | tfn | aadhaa?r | cpf | curp | nric
        | bsn | pesel | dni | personnummer
    """,
    "a card or bank number": rf"""
        (?:credit_|debit_|payment_)?card_(?:number|num|no|nr|nbr|pan) | (?:credit|debit)_card$
        | cc_(?:number|num|no|cid) | ccn | pan(?:_number)?$ | cvv2? | cvc2? | card_verification
        | iban | bban | sort_code | (?:routing|aba){_NUMBER}
        | bank_(?:account|acct|acc)(?:$|_(?:number|num|no|nr|nbr)) | (?:account|acct|acc)_(?:number|num|no|nbr)
    """,
}


def _pattern(words: str) -> str:
    return re.sub(r"(?<!per)_(?!\?)", "_?", words)


_ANY = re.compile(
    "(?<![a-z])(?:" + "|".join(f"({_pattern(words)})" for words in _KINDS.values()) + ")s?(?![a-z])", re.VERBOSE
)
# What is said about a secret, and is not one.
_ABOUT = re.compile(
    r"^(?:is|has|uses|num|n|number_of|count|total|avg|sum)_"
    r"|_(?:count|cnt|type|status|at|date|time|flag|length|used|attempts|enabled|required|policy|strength|version|"
    r"country|state|amount|tax|rate|expiry|name|provider|days|verified|method|resets|changes)$"
    r"|(?:token|key|secret|credential|password)_id$"
)
# In a numeric column, these names mean a count, or a key into another table.
_COUNTED = re.compile(
    r"token|salt$|(?<![a-z])(?:pin|sin|tin|pan|password|secret|credential|\w+_key)s(?![a-z])"
    r"|_key$|^fk_|^otp\w*_id$"
)
_VAGUE = (
    "key",
    "number",
    "num",
    "no",
    "hash",
    "value",
    "amount",
)  # these names say what they are only with their table's name
_MARKING_TAG = re.compile(
    r"(?<![a-z])(?<!non_)(?<!not_)(?<!no_)(?:s?pii|pci|phi|sensitive|confidential|restricted|secret|credit_card|bank)(?![a-z])"
)
_DENIALS = ("false", "no", "none", "0", "n", "public")


def why_secret(name: str, kind: Kind, tags: frozenset[str], patterns: tuple[str, ...], table: str = "") -> str:
    """Says why a column looks secret, as the end of a sentence, or gives nothing. `name` is in LookML's spelling."""
    if patterns and (pattern := _first_matching(patterns, name, tags)):
        return f"it matches {shown(pattern)} in secret_columns"
    if table and name in _VAGUE:
        name = f"{lookml_name(table, 'table').removesuffix('s')}_{name}"
    if what := _named_like(name, kind) or personal_data_in(name, kind, table):
        return f"it is named like {what}"
    return why_marked(tags) if tags else ""


def why_listed(name: str, tags: frozenset[str], patterns: tuple[str, ...]) -> str:
    """Says which pattern of `secret_columns` matches a name or one of its tags, or gives nothing."""
    pattern = _first_matching(patterns, name, tags) if patterns else ""
    return f"it matches {shown(pattern)} in secret_columns" if pattern else ""


def _first_matching(patterns: tuple[str, ...], name: str, tags: frozenset[str]) -> str:
    places = globs_of(patterns).matching((name,))
    for place, pattern in enumerate(patterns) if tags else ():
        if pattern.lower().startswith("tag:") and any(glob_matches(pattern[4:].strip(), tag) for tag in tags):
            places.append(place)
    return patterns[min(places)] if places else ""


def why_marked(tags: Iterable[str]) -> str:
    """Says which tag marks something as secret, or gives nothing.

    A tag with a value is there twice, as `name` and as `name=value`.
    """
    pairs = sorted((tag.partition("=") for tag in tags), reverse=True)
    denied = {name for name, _, value in pairs if value in _DENIALS}
    for name, sign, value in pairs:
        if name == POLICY_TAG:
            return "it has a policy tag"
        words = [lookml_name(part, "tag") for part in (name, value) if part]
        if name not in denied and any(map(_is_marking, words)):
            return f"it is tagged {shown(name + sign * bool(value) + value)}"
    return ""


def _is_marking(word: str) -> bool:
    return bool(_MARKING_TAG.search(word) or _ANY.search(word) or personal_data_in(word, Kind.STRING, ""))


@lru_cache(maxsize=1 << 16)
def _named_like(name: str, kind: Kind) -> str:
    name = name.replace("__", "_")  # card__number is a struct's member
    found = None if kind.is_time or kind is Kind.BOOLEAN else _ANY.search(name)
    if found is None or _ABOUT.search(name) or (kind is Kind.NUMBER and _COUNTED.search(name)):
        return ""
    return list(_KINDS)[(found.lastindex or 1) - 1]
