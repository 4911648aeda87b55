"""All that giving some views back writes: their plain views, their explores, the includes and the ledger."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from lookgen.adoption.flattening import flattening
from lookgen.adoption.joins import split_explore
from lookgen.adoption.repointing import Repointer
from lookgen.analysis.lineage.known import shape_of_record
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.catalog.selection import Selection
from lookgen.lookml.editing import Edit
from lookgen.lookml.parser import parse
from lookgen.lookml.tree import Node
from lookgen.planning.plan import Plan
from lookgen.plumbing.packing import PackedFiles
from lookgen.project.editing.drafts import Draft
from lookgen.project.files import Project
from lookgen.project.handwritten import is_editable
from lookgen.stored.ledger import How, Ledger, key_of
from lookgen.stored.record import ViewRecord, split_record

_FOLDER = "handwritten"


class Placement(NamedTuple):
    """A generated view, and where it is to go."""

    path: str
    record: ViewRecord
    home: Node | None  # the refinement that takes it in; None for a new file


@dataclass
class GivingBack:
    draft: Draft
    generated: dict[str, str]  # the files of lookgen's that change, by path
    deletes: list[str]
    after: ResolvedProject


def give_back(views: Sequence[Placement], project: Project) -> GivingBack:
    names = {each.record.view for each in views}
    heirs = {each.path: each.home.path for each in views if each.home}
    draft, by_file = Draft(project.root), defaultdict[str, list[Edit]](list)
    for path, _, home in views:
        if home:
            as_written = parse(project.files[path], path)  # the project's own nodes have their constants filled in
            by_file[home.path] += flattening(home, [each for each in as_written if each.key == "view"])
    for path, edits in by_file.items():
        draft.edit(path, edits)

    moving = [each.path for each in views if not each.home]
    moving += (path for path, record in project.explores.items() if record.view in names)
    texts = {path: _without_header_and_record(project.files[path]) for path in moving}
    deletes, records, generated = sorted({*heirs, *moving}), dict(project.records), {}
    for path, explore in project.explores.items():
        if path not in moving and any(join.view in names for join in explore.joins.values()):
            generated[path], records[path], texts[path] = split_explore(project, path, names)
    new = {path: _vacant_place(path, project) for path in texts}
    for path, text in texts.items():
        draft.edit(new[path], [Edit(0, 0, text)])

    both = ResolvedProject(draft.over(project).files, project.records, project.resolved)
    repointer = Repointer(heirs | new, deletes, {*new.values()}, both)
    for path in (*(each for each in project.others if is_editable(project, each)), *new.values()):
        if edits := list(repointer.edits(path)):
            draft.edit(path, edits)

    plan = Plan(project, Selection())
    if views:
        plan.set_ledger(_ledger_after([each.record for each in views], project.ledger))
    files = draft.over(project).files | PackedFiles.of(generated.items())
    for path in deletes:
        del files.packed[path], records[path]
    after = ResolvedProject(files, records, project.resolved, ledger=plan.ledger or project.ledger)
    return GivingBack(draft, {**generated, **plan.texts}, deletes, after)


def _without_header_and_record(generated: str) -> str:
    """Takes the two-line header and the record off a generated file."""
    return split_record(generated)[0].split("\n", 2)[2].strip("\n") + "\n"


def _vacant_place(path: str, project: Project) -> str:
    """Picks a folder that the wildcards of people's includes are unlikely to reach, where others would then see it."""
    within, folder = path.removeprefix(project.base), _FOLDER
    while (
        project.base.split("/")[0] == folder
        or (project.root / folder).is_file()
        or (project.root / f"{folder}{within}").exists()
    ):
        folder += "_"
    return folder + within


def _ledger_after(records: Sequence[ViewRecord], ledger: Ledger) -> Ledger:
    """Forgets what adopt left out, keeps every protection, and takes over what the records told of their tables."""
    entries, shapes = dict(ledger.entries), dict(ledger.shapes)
    for record in records:
        if entry := entries.pop(key_of(record.table), None):
            columns = tuple(each for each in entry.columns if each.how is not How.OMITTED)
            entries |= {entry.table: replace(entry, columns=columns, doubts=())} if entry.protects else {}
        told = shape_of_record(record)
        known = shapes.get(record.table, told)
        columns_known, spellings = told.columns | known.columns, told.spellings | known.spellings
        shapes[record.table] = replace(known, columns=columns_known, spellings=spellings)
    return Ledger(entries, shapes)
