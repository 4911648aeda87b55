"""Finds the fields that read a protected column and lack its protection, as the project stands."""

from collections.abc import Iterator
from dataclasses import replace

from lookgen.analysis.access.easier import lacking
from lookgen.analysis.access.paths import Access, Path, Ways
from lookgen.analysis.access.withheld import LedgerIndex, read_by
from lookgen.analysis.lineage.origins import OF_FIELD, ROWS, StepKind
from lookgen.analysis.lineage.tables import folded, spelled
from lookgen.analysis.lint.mends import with_grants
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.findings import Finding
from lookgen.lookml.language import GRANTS
from lookgen.plumbing.text import listed
from lookgen.stored.ledger import How, key_of
from lookgen.stored.record import is_generated
from lookgen.warehouse.trace import Parts


def unguarded_readers(access: Access) -> list[Finding]:
    ledger, found = LedgerIndex(access.project.ledger), list[Finding]()
    for table in dict.fromkeys([*_guarded_by_people(access), *_withheld_by_rules(access)]):
        ways = access.ways_to(table)
        found += (*_reading_excluded(ways, ledger), *_lacking_grants(ways, access.project))
    return list({(each.place, each.line): each for each in reversed(found)}.values())[::-1]


def _guarded_by_people(access: Access) -> Iterator[Parts]:
    project, sources = access.project, access.project.sources
    peoples = [path for path in project.paths if path not in sources.records]
    for model, (key, name) in project.declared_in(sources.mentioning([GRANTS], peoples)):
        view = model.view(name) if key == "view" and not model.is_abstract(key, name) else None
        if view and any(GRANTS in block.parameters for block in view.field_blocks):
            yield from (reader.origin.table for reader in access.readers(view, model) if reader.is_protecting)


def _withheld_by_rules(access: Access) -> Iterator[Parts]:
    """Yields the tables that rules protect columns of, and that people's files may read."""
    entries, sources = access.project.ledger.entries, access.project.sources
    for record in sources.generated_views.values() if entries else ():
        if (entry := entries.get(key_of(record.table))) and entry.protects:
            table = folded(record.table)
            near = access.state.near
            is_refined = any(path not in sources.records for path in access.project.files_declaring(record.view))
            others = [path for path in near.files(table) if path not in sources.records]
            if is_refined or near.reaching(table, others):
                yield table


def _reading_excluded(ways: Ways, ledger: LedgerIndex) -> Iterator[Finding]:
    for reader in (each for each in ways.readers if each.name and each.origin.is_sure and not each.guards):
        entries = (entry for entry in ledger.entries_for(reader.origin.table) if not entry.whole)
        is_excluded = any(each.how is How.EXCLUDED for entry in entries for each in read_by(reader.origin, entry))
        if is_excluded and not is_generated(reader.block.node.source.text):
            what = f"a column of {spelled(reader.origin.table)} that a rule excludes"
            yield _finding(reader, what, "Remove it, or give it a grant.")


def _lacking_grants(ways: Ways, project: ResolvedProject) -> Iterator[Finding]:
    for guarded in (each for each in ways.readers if each.is_protecting and each.origin.path != ROWS):
        names = sorted(step.text for step in guarded.guards if step.kind is StepKind.GRANT)
        readers = ways.to(guarded.origin.path).of_table(guarded.origin.table).readers if names else []
        protections = [each.guards for each in readers if each.is_protecting]
        for reader in (each for each in readers if each.name and each.origin.is_sure):
            # Every view that inherits a field has its result again.
            is_itself = reader.origin.table[0] == OF_FIELD and reader.block.name == guarded.block.name
            if not is_itself and all(lacking(guards, reader.origin.steps) for guards in protections):
                is_lookgens = is_generated(reader.block.node.source.text) and reader.view.name == guarded.view.name
                fix = "Run `lookgen generate`, which hands the grant on." if is_lookgens else "Give it that grant."
                found = _finding(reader, f"what {guarded} requires {listed(names)} for", fix)
                lacked = sorted(set(names) - set(reader.block.items(GRANTS)))
                yield replace(found, edits=with_grants(reader.block, reader.view, project, lacked))


def _finding(reader: Path, what: str, fix: str) -> Finding:
    node = reader.block.layers[0]
    return Finding("unguarded-reader", f"{reader} is itself unguarded, but shows {what}", fix, node.path, node.line)
