"""LookML's own parameters, as rules pass them through. Each is read in the shape that the language gives it."""

import re

from lookgen.lookml.editing import Quoted, Raw
from lookgen.lookml.grammar import Shape
from lookgen.lookml.language import BLOCKS
from lookgen.lookml.slips import NUMBER
from lookgen.lookml.vocabulary import TIMEFRAMES
from lookgen.settings import values


def timeframes(value: object, where: str) -> tuple[str, ...]:
    chosen: tuple[str, ...] = values.some_of(*TIMEFRAMES)(value, where)
    return chosen or values.refuse(where, "a list with at least one timeframe")


def _word(value: object, where: str) -> str:
    word = values.trimmed(value, where)
    if not re.fullmatch(r"-?[\w.]+\*?", word, re.ASCII):
        values.refuse(where, f'a LookML name, which "{word}" is not')
    return word


def _words(value: object, where: str) -> tuple[str, ...]:
    return tuple(_word(word, where) for word in values.names(value, where))


def _quoted(value: object, where: str) -> Quoted:
    return Quoted(values.text(value, where))


def _quoted_list(value: object, where: str) -> tuple[Quoted, ...]:
    return tuple(map(Quoted, values.texts(value, where)))


def raw(value: object, where: str) -> Raw:
    code = re.sub(r"\r\n?", "\n", values.trimmed(value, where).removesuffix(";;").strip())
    if "--" in code.rpartition("\n")[2]:
        code += "\n"  # so that the closing ;; is not in the comment
    if ";;" in code:
        values.refuse(where, 'free of ";;", which would end it early')
    return Raw(code)


def _numbers(value: object, where: str) -> tuple[str, ...]:
    numbers = values.names(value, where)
    return numbers if numbers and all(map(NUMBER.fullmatch, numbers)) else values.refuse(where, "a list of numbers")


def _links(value: object, where: str) -> list[dict[str, Quoted]]:
    readers = _readers("link", " ".join(BLOCKS["link"].parameters))
    links = value if isinstance(value, list) else [value]
    return [values.read_entries(link, where, readers) for link in links]


_BY_SHAPE: dict[Shape, values.Reader] = {
    Shape.WORD: _word,
    Shape.STRING: _quoted,
    Shape.YES_NO: values.yes_no,
    Shape.SQL: raw,
    Shape.WORDS: _words,
    Shape.STRINGS: _quoted_list,
    Shape.STRING_OR_STRINGS: _quoted_list,
    Shape.DURATION: _quoted,
    Shape.NUMBERS: _numbers,
}


def _readers(block: str, keys: str) -> dict[str, values.Reader]:
    taken = {key: BLOCKS[block].parameters[key] for key in keys.split()}
    return {
        key: values.one_of(*sorted(takes.choices)) if takes.choices else _BY_SHAPE[takes.shape]
        for key, takes in taken.items()
    }


VIEW_PARAMETERS = _readers(
    "view", "label view_label fields_hidden_by_default suggestions drill_fields required_access_grants"
)
FIELD_PARAMETERS = {
    **_readers(
        "dimension",
        """
        label description group_label group_item_label view_label hidden tags synonyms required_access_grants
        sql html value_format value_format_name map_layer_name tiers bins style datatype convert_tz
        drill_fields required_fields order_by_field label_from_parameter fanout_on
        can_filter allow_fill skip_drill_filter case_sensitive alpha_sort
        suggestions suggestable suggest_dimension suggest_explore suggest_persist_for
        full_suggestions bypass_suggest_restrictions
        """,
    ),
    "type": values.one_of("string", "number", "yesno", "zipcode", "tier", "bin", "date", "date_time", "date_raw"),
    "link": _links,
}
