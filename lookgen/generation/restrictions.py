"""What another tool keeps from some people is never published without a word."""

from dataclasses import replace

from lookgen.findings import Finding
from lookgen.settings.options import Options


def settle_restriction(
    options: Options, subject: str, place: str, *, is_published: bool
) -> tuple[Options, list[Finding]]:
    """Leaves out what another tool keeps from some people, until a rule guards it or says to publish it."""
    why = options.restriction
    if not why or options.exclude is not None or options.grants or "sql" in options.parameters:
        return replace(options, restriction=None) if why else options, []
    fix = "Give it required_access_grants in a rule, or say `exclude: true` or `exclude: false` there."
    if is_published:
        return options, [Finding("meta-unguarded", f"{subject} stays open to everybody, though {why}", fix, place)]
    return replace(options, exclude=True), [
        Finding("meta-withheld", f"{subject} is left out, because {why}", fix, place)
    ]
