"""Finds the fields that read a protected column and lack its protection, as the project stands."""

from collections.abc import Collection, Iterator

from lookgen.analysis.access.easier import lacking
from lookgen.analysis.access.paths import Access, Path
from lookgen.analysis.access.withheld import LedgerIndex, read_by
from lookgen.analysis.lineage.origins import GRANTS, OF_FIELD, ROWS, StepKind
from lookgen.analysis.lineage.tables import spelled
from lookgen.findings import Finding
from lookgen.ledger import How
from lookgen.record import is_generated
from lookgen.text import listed
from lookgen.warehouse.trace import Parts

UNGUARDED = "unguarded-reader"


def unguarded_readers(access: Access, paths: Collection[str]) -> Iterator[Finding]:
    """Of the columns that those files guard, and of the excluded ones that they read."""
    project, sources = access.project, access.project.sources
    has_exclusions = any(each.how is How.EXCLUDED for entry in project.ledger.entries.values() if not entry.whole for each in entry.columns)
    peoples = [path for path in paths if path in sources.files and path not in sources.records]
    ledger, tables = LedgerIndex(project.ledger), dict[Parts, None]()
    for model, (key, name) in project.declared_in(peoples if has_exclusions else sources.mentioning([GRANTS], peoples)):
        view = model.view(name) if key == "view" and not model.is_abstract(key, name) else None
        for reader in access.readers(view, model) if view else ():
            tables |= {reader.origin.table: None} if reader.is_protecting else {}
            entries = (entry for entry in ledger.entries_for(reader.origin.table) if not entry.whole)
            is_excluded = any(each.how is How.EXCLUDED for entry in entries for each in read_by(reader.origin, entry))
            if is_excluded and reader.name and reader.origin.is_sure and not reader.guards:
                what = f"a column of {spelled(reader.origin.table)} that a rule excludes"
                yield _finding(reader, what, "Remove it, or give it a grant.")
    for table in tables:
        ways = access.ways_to(table)
        for guarded in (each for each in ways.readers if each.is_protecting and each.origin.path != ROWS):
            readers = ways.to(guarded.origin.path).readers
            protections = [each.guards for each in readers if each.is_protecting]
            names = sorted(step.text for step in guarded.guards if step.kind is StepKind.GRANT)
            for reader in (each for each in readers if names and each.name and each.origin.is_sure):
                if all(lacking(guards, reader.origin.steps) for guards in protections) and not _is_an_heir(reader, guarded):
                    is_lookgens = is_generated(reader.block.layers[0].source.text) and reader.view.name == guarded.view.name
                    fix = "Run `lookgen generate`, which hands the grant on." if is_lookgens else "Give it that grant."
                    yield _finding(reader, f"what {guarded} requires {listed(names)} for", fix)


def _is_an_heir(reader: Path, guarded: Path) -> bool:
    """Whether it is a field's own result, which every view that inherits the field has again."""
    return reader.origin.table[0] == OF_FIELD and reader.block.name == guarded.block.name


def _finding(reader: Path, what: str, fix: str) -> Finding:
    node = reader.block.layers[0]
    return Finding(UNGUARDED, f"{reader} is open to all, but shows {what}", fix, node.path, node.line)
