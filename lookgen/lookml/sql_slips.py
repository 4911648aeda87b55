"""Finds slips of the hand in SQL and in Looker's expressions, without knowing the dialect."""

import re

_QUOTED = re.compile(r"""'[^']*+'|"[^"]*+"|`[^`]*+`|--.*+""")
_READ_DIFFERENTLY = re.compile(r"\{[{%]|@\{|[\\#\[]|/\*|//|\$\$|'''|\"\"\"")
_MISWRITTEN = re.compile(r"\$(?:TABLE\b|\(TABLE\)| +\{\w[\w.]*+\})|(?<![$@{])\{TABLE\}|\$\{\w++\.\w++\.[\w.]++\}")
_OPEN_CONSTANT = re.compile(r"@\{\w++(?!\})")


def slip_in_sql(key: str, sql: str) -> tuple[str, int] | None:
    """Says what is wrong with a parameter's SQL, and where. SQL that dialects read differently gets less checking."""
    code = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), sql)
    if found := _MISWRITTEN.search(code):
        return f"has {found[0]}, which Looker does not fill in", found.start()
    if found := _OPEN_CONSTANT.search(code):
        return f"never closes {found[0]}", found.start()
    if key.startswith("expression") and "==" in code:
        return "has ==, where a Looker expression takes =", code.index("==")
    if _READ_DIFFERENTLY.search(sql):
        return None
    if "'" in code:
        return "has a quote that is never closed", code.index("'")
    if code.count("(") != code.count(")"):
        return "has brackets that do not pair up", 0
    if key in ("sql", "sql_on", "sql_table_name") and code.rstrip().endswith(";"):
        return "ends with a ; although Looker puts it within a query", code.rindex(";")
    return None
