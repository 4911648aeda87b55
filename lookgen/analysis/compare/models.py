"""Compares one model before and after, looking only at what could differ."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lookgen.analysis.compare.columns import source_of, uninherited_record
from lookgen.analysis.compare.definitions import compare_definitions
from lookgen.analysis.compare.explores import compare_explores
from lookgen.analysis.compare.parameters import differences, emptied, parameters_of
from lookgen.analysis.compare.sides import Sides
from lookgen.analysis.compare.statements import new_statements
from lookgen.analysis.compare.views import ViewComparison
from lookgen.analysis.resolve import defaults
from lookgen.analysis.resolve.model import Model, Name
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import MANIFESTS
from lookgen.lookml.blocks import Block
from lookgen.lookml.language import GRANTS
from lookgen.lookml.tree import Form, Node, Source
from lookgen.plumbing.text import counted, listed
from lookgen.result.changes import Change, ChangeKind


class ModelComparison:
    def __init__(self, old: Model, new: Model, sides: Sides) -> None:
        self._old, self._new, self._sides = old, new, sides

    def suspects(self, touched: Iterable[Name]) -> set[Name]:
        """Names all that is not resolved from the very same parts.

        The `touched` are declared in a file that differs.
        """
        old, new = self._old, self._new
        suspects = set(touched)
        suspects.update(
            name for name in {*old.statements, *new.statements} if old.statements.get(name) != new.statements.get(name)
        )
        suspects.update(
            self._from_other_files() if self._sides.views_have_moved or not new.has_plain_files_of(old) else ()
        )
        pending = list(suspects)
        while pending:
            name = pending.pop()
            children = {*old.children.get(name, ()), *new.children.get(name, ())} - suspects
            suspects |= children
            pending += children
        views = {name for key, name in suspects if key == "view"}
        explores = (
            new.explore(name) for name in self._sides.new.may_join(views) if ("explore", name) in new.statements
        )
        return suspects | {
            ("explore", explore.name)
            for explore in explores
            if explore and explore.limits_fields and not views.isdisjoint(explore.view_names.values())
        }

    def _from_other_files(self) -> Iterator[Name]:
        """Yields the views in use that other plain files define than before."""
        old, new = self._old, self._new
        namesakes = (name for model in (old, new) for name in model.sources.namesakes)
        refined = (name for key, name in new.statements if key == "view")
        extended = (name for key, name in new.children if key == "view")
        in_use = {*namesakes, *refined, *extended, *new.joined}
        return (("view", name) for name in in_use if old.plain_paths(name) != new.plain_paths(name))

    def of_the_model(self) -> Iterator[Change]:
        old, new = (_as_block(model) for model in (self._old, self._new))
        subject = f"model {self._new.name}"
        for difference in differences(*(parameters_of(block, defaults.OF_A_MODEL, None) for block in (old, new))):
            kind = ChangeKind.REPOINTED if difference.key == "connection" else difference.kind("model")
            yield difference.as_change(kind, subject, new)
        before, after = ({node.value: node for node in model.out_of_sight} for model in (self._old, self._new))
        for pattern in sorted(before.keys() ^ after.keys()):
            verb = "now includes" if pattern in after else "no longer includes"
            message = f'{subject} {verb} "{pattern}", of a project that is not here'
            yield Change(ChangeKind.IMPORT_CHANGED, message, parameter="include").at((before | after)[pattern])

    def of(self, key: str, name: str) -> Iterator[Change]:
        if key in ("view", "explore"):
            for change in self._of_view(name) if key == "view" else self._of_explore(name):
                yield self._with_grants_checked(change)
        else:
            old, new = (
                [node for node in model.declarations(key, name) if node.path not in MANIFESTS]
                for model in (self._old, self._new)
            )
            if old != new:
                yield from compare_definitions(old, new)

    def _of_view(self, name: str) -> Iterator[Change]:
        sides = self._sides
        if (
            name in sides.unread
            and ("view", name) not in self._new.statements
            and not self._old.declarations("view", name)
        ):
            if paths := self._new.plain_paths(name):
                yield replace(self._view_added(name, None), place=paths[0])
            return
        old, new = (model.view(name) if _is_there(model, "view", name) else None for model in (self._old, self._new))
        if (known := old or new) and not known.is_defined:  # it only refines an imported view
            blank = replace(known, block=emptied(known.block))
            old, new = old or blank, new or blank
        if old and new:
            if old is not new and (old, new) not in sides.compared:
                sides.compared[old, new] = ViewComparison(old, new, sides.syntax).changes()
            yield from sides.compared.get((old, new), ())
        elif new and not _is_defined_in(sides.old, name):  # one that is only included anew shows in its explores
            yield self._view_added(name, new).at(new.block.node)
        elif old and not _is_defined_in(sides.new, name):
            yield self._view_removed(old)
        elif known := old or new:
            yield from self._inclusion_changed(known, is_included=new is not None)
        if new and not old:
            yield from (replace(change, view=name) for change in new_statements(new.block, self._old.view))

    def _inclusion_changed(self, view: View, *, is_included: bool) -> Iterator[Change]:
        """Reports a view that the model now includes, or no longer does, if explores use it all along."""
        before, after = ({each.name for each, _ in model.joined.get(view.name, ())} for model in (self._old, self._new))
        if users := sorted(before & after):
            kind, fate = (ChangeKind.VIEW_ADDED, "now") if is_included else (ChangeKind.VIEW_REMOVED, "no longer")
            message = f"view {view.name}, of explore {listed(users)}, is {fate} included"
            yield Change(kind, message, view=view.name, fields=tuple(view.fields)).at(view.block.layers[0])

    def _view_added(self, name: str, view: View | None) -> Change:
        message = f"view {name} is added"
        if record := self._sides.new.sources.generated_views.get(name):
            message = f"view {name}, of {source_of(record)}, with {counted(record.column_count, 'column')}"
        elif view:
            message += f", with {counted(len(view.field_blocks), 'field')}"
        return Change(ChangeKind.VIEW_ADDED, message, view=name)

    def _view_removed(self, view: View) -> Change:
        fate, renamed = "is removed", None
        if record := uninherited_record(view):
            renamed = self._sides.new_names.get((record.table, record.array))
            fate = f"is renamed {renamed}" if renamed else f"is removed ({source_of(record)})"
        change = Change(ChangeKind.VIEW_REMOVED, f"view {view.name} {fate}", view=view.name, fields=tuple(view.fields))
        return change.at(view.block.layers[0], before=view.name, after=renamed)

    def _of_explore(self, name: str) -> Iterator[Change]:
        old, new = (
            model.explore(name) if _is_there(model, "explore", name) else None for model in (self._old, self._new)
        )
        if (known := old or new) and not known.is_defined:
            blank = replace(known, block=emptied(known.block))
            old, new = old or blank, new or blank
        if old and new:
            yield from compare_explores(old, new, self._sides.syntax)
        elif new:
            yield from self._explore_added(new)
        elif old:
            yield Change(ChangeKind.VIEW_REMOVED, f"explore {name} is removed", explore=name).at(
                old.block.layers[0], before=name
            )

    def _explore_added(self, explore: Explore) -> Iterator[Change]:
        message = f"explore {explore.name}, with {counted(len(explore.joins), 'join')}"
        yield Change(ChangeKind.EXPLORE_ADDED, message, explore=explore.name).at(explore.block.node)
        yield from (replace(each, explore=explore.name) for each in new_statements(explore.block, self._old.explore))

    def _with_grants_checked(self, change: Change) -> Change:
        """A further grant is harmless only if the model is seen to define it."""
        model = self._new
        if change.kind is not ChangeKind.ACCESS_NARROWED or model not in self._sides.new.models.values():
            return change
        if change.explore and (explore := model.explore(change.explore)):
            blocks = [explore.joins.get(change.join, explore.block)]
        else:
            view = model.view(change.view)
            blocks = (
                ([view.fields[name] for name in change.fields if name in view.fields] or [view.block]) if view else []
            )
        undefined = sorted(
            {name for block in blocks for name in block.items(GRANTS) if not model.base_of("access_grant", name)}
        )
        if not undefined:
            return change
        message = f"{change.message}, but model {model.name} is not seen to define {listed(undefined)}"
        return replace(change, kind=ChangeKind.GRANT_UNDEFINED, message=message)


def _is_there(model: Model, key: str, name: str) -> bool:
    """Whether a model has the block, and not only to be extended. Such a block is seen through its children."""
    return model.exists(key, name) and not model.is_abstract(key, name)


def _is_defined_in(project: ResolvedProject, name: str) -> bool:
    return project.whole.base_of("view", name) is not None and not project.whole.is_abstract("view", name)


def _as_block(model: Model) -> Block:
    own = [node for node in model.parameters.values() if node.path not in MANIFESTS]
    return Block([Node("model", model.name, Form.BLOCK, Source(model.root, ""), 0, 0, 0, own)])
