from lookgen.lookml import language
from lookgen.lookml.language import BLOCKS

PARAMETERS = {key for grammar in BLOCKS.values() for key in grammar.parameters}
TYPES = {name for kind in ("dimension", "measure") for name in BLOCKS[kind].choices("type")}


def test_each_list_of_the_language_names_only_parameters_or_types_that_a_block_takes():
    lists = {name: words for name, words in vars(language).items() if isinstance(words, tuple | frozenset | dict)}
    not_of_blocks = (
        "_",
        "BLOCKS",
        "FALSE_FRIENDS",
        "DASHBOARD",
        "TILE",
        "TIMEFRAMES",
        "CUSTOM_TIMEFRAMES",
        "INTERVALS",
    )
    strays = {
        name: set(words) - (TYPES if "TYPES" in name else PARAMETERS)
        for name, words in lists.items()
        if not name.startswith(not_of_blocks)
    }
    assert len(strays) > 25
    assert {name: words for name, words in strays.items() if words} == {}
