"""`rename view`: a view gets another name, and explores go on offering it under the old one."""

import posixpath
from functools import partial

from msgspec.structs import replace

from lookgen.analysis.resolve.sources import root_of
from lookgen.errors import SettingsError
from lookgen.project.editing.rule_files import Known
from lookgen.project.files import file_names
from lookgen.renaming.includes import follow_moved_files
from lookgen.renaming.job import RenameJob, explore_path, with_files_moved
from lookgen.renaming.mentions import Mentions
from lookgen.renaming.of_field import checked_name, view_called
from lookgen.renaming.selecting import carried, carry_list
from lookgen.renaming.table_rules import Succession, carry_table_rules
from lookgen.renaming.views import rename_in_lookml
from lookgen.stored.record import ViewRecord


def rename_view(job: RenameJob, old: str, new: str) -> None:
    project = job.project.resolved
    view, new = view_called(old, project), checked_name(new, "view")
    if taken := project.whole.declarations("view", new):
        raise SettingsError(f"there is a view {new} already, in {taken[0].path}. Choose another name.")
    if not view.is_defined or any(root_of(node.path) for node in project.whole.declarations("view", old)):
        raise SettingsError(f"view {old} is declared in an imported project, or nowhere. Rename it where it is.")
    record, mentions = project.sources.generated_views.get(old), Mentions(f"view {old}")
    if record and record.array:
        raise SettingsError(
            f"view {old} is named after its array. Rename that: lookgen rename field VIEW.{record.array} NEW"
        )
    job.given_up.add(old)
    job.new_words[old] = new
    rename_in_lookml(project, old, new, mentions)
    if record:
        path = project.sources.plain_paths[old][0]
        goes = posixpath.join(posixpath.dirname(path), file_names(replace(record, view=new))[0])
        moved = {path: goes, explore_path(path): explore_path(goes)}
        follow_moved_files(project, moved, mentions)
        job.carried_over = with_files_moved(job.project, moved)
        _write_rules(job, record, new)
    for rule in job.rules.table_rules:
        job.rules.reword(rule.at("handwritten"), lambda name: new if name == old else name)
    job.take(mentions, [old])


def _write_rules(job: RenameJob, record: ViewRecord, new: str) -> None:
    reading, natural, old = job.read(job.settings, ()), job.natural_name(record.table), record.view
    change = Succession(Known(record.table, (natural, old)), Known(record.table, (natural, new)))
    others, files = job.others_than([record.table], reading), job.rules

    def rewrite(key: str) -> str:
        """A key that is also the table's name, or would be the view's with no rule, goes on picking the table."""
        return new if key == old and old not in (record.table.table.lower(), natural) else key

    rules = carry_table_rules(files, [change], others, rewrite)
    carry_list(files, "explores", partial(carried, changed=[change], others=others, rewrite=rewrite))
    own = rules.place_for(change.new)
    joined = (join.view for explore in job.project.explores.values() for join in explore.joins.values())
    is_explored = record.children or old in {*joined, *(explore.view for explore in job.project.explores.values())}
    if record.alias == new:
        files.remove(own.at("explore_name"))
    rules.name(change.new, new, natural)
    if record.alias != new and (is_explored or record.explore_name):
        files.set(own.at("explore_name"), record.alias)
    job.write_again(reading, [record.table])
