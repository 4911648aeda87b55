"""Follows one reference to what it names, and reports it if that is not there."""

from collections.abc import Collection, Iterator, Sequence

from lookgen.analysis.lint.faults import Fault, FollowedReference, LintReport, ReferencePlace, Subject
from lookgen.analysis.lint.mends import may_be_mistyped, without_the_item, without_the_view
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.analysis.resolve.sources import root_of
from lookgen.findings import Severity
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.built_ins import BUILT_IN
from lookgen.lookml.language import DEFINED_BY, OF_ONE_FIELD
from lookgen.lookml.references import LIQUID_VARIABLES, Reference, Wants, is_sql
from lookgen.lookml.tree import Node
from lookgen.plumbing.text import is_typo_of

_CODE_IF_UNKNOWN = {
    "view": "unknown-view",
    "explore": "unknown-explore",
    "test": "unknown-test",
    "access_grant": "unknown-access-grant",
    "datagroup": "unknown-datagroup",
    "named_value_format": "unknown-named-value-format",
    "map_layer": "unknown-map-layer",
}
_SHORTEST_MISTYPED = 5  # any short word is one letter away from some short name


class Lookup:
    """Finds what names mean in one model, and reports those that mean nothing.

    `dropped` are generated views, and fields as view.field, that have just gone. No imported project has them.
    """

    def __init__(self, project: ResolvedProject, model: Model, report: LintReport, dropped: Collection[str]) -> None:
        self.project, self.model, self.report, self.dropped = project, model, report, dropped

    def within(self, model: Model) -> "Lookup":
        return Lookup(self.project, model, self.report, self.dropped)

    def is_handwritten(self, node: Node) -> bool:
        return node.source.path not in self.project.sources.records

    def is_partly_handwritten(self, view: View) -> bool:
        return any(map(self.is_handwritten, view.block.layers))

    def notes_uses_in(self, view: View) -> bool:
        """Whether the report may want to know even of a sound reference from the view to one of its own fields."""
        return self.report.followed is not None or (view.record is not None and self.is_partly_handwritten(view))

    def absence(self, name: str) -> str:
        return "was dropped" if name in self.dropped else "does not exist"

    def is_gone(self, view: View, name: str) -> bool:
        """Whether a field that a view lacks has been dropped, as far as that can be told from a mistyped name."""
        others = (each for each in view.fields if each != name)
        return self.generated_name(view, name) in self.dropped or not may_be_mistyped(name, others)

    def require(
        self,
        key: str,
        name: str,
        node: Node,
        subject: Subject,
        says: str = "",
        line: int | None = None,
        severity: Severity = Severity.ERROR,
    ) -> None:
        """Reports a view, an explore or another definition that this model cannot see."""
        if "@{" in name or root_of(node.path) or self.model.base_of(key, name):
            return
        fault, is_dropped = (
            Fault(_CODE_IF_UNKNOWN[key], subject, name),
            key == "view" and name in self.dropped,
        )
        severity = Severity.ERROR if is_dropped else severity
        if self.report.has(fault, node, severity):
            return
        if self.model.may_hide(key, name) and not is_dropped:
            if key == "view":
                self.report.imported_uses.setdefault(name, set()).add(
                    ReferencePlace(node.path, line or node.line, subject)
                )
            return
        if elsewhere := self.project.whole.base_of(key, name):
            problem, fix = f"{self.model.root} does not include", f"Include /{elsewhere.path}."
            if elsewhere.path.endswith(".model.lkml"):
                fix = f"Move it from {elsewhere.path} to a file that both include."
        elif is_dropped:
            problem, fix = "was dropped", ""
        else:
            suggest = self.report.mistyped if key == "view" else self.report.nearest
            problem, fix = "does not exist", suggest(name, self._known(key))
        message = f"{says or f'{subject} uses'} {key.replace('_', ' ')} {name}, which {problem}"
        is_orphan = key == "view" and node.children is not None and not elsewhere
        is_gone = is_orphan and (is_dropped or not may_be_mistyped(name, self._known(key)))
        edits = without_the_view(node) if is_gone else ()
        self.report.add(fault, node, message, fix, line, severity, missing="" if elsewhere else name, edits=edits)

    def _known(self, key: str) -> Iterator[str]:
        """Yields the names of that kind, lazily, since they are seldom searched."""
        yield from self.project.whole.names(key)
        yield from BUILT_IN.get(key, ())

    def severity_for(self, subject: Subject) -> Severity:
        """Gives a warning for a view that no explore uses, whose references Looker ignores, or else an error."""
        model = self.model if self.model.root.endswith(".model.lkml") else self.project.whole
        if subject.key != "view" or subject.name in model.joined or not model.explores:
            return Severity.ERROR
        return Severity.ERROR if subject.name in model.views_in_use else Severity.WARNING

    def undefined(self, node: Node) -> list[Node]:
        """Picks the grants, datagroups, formats or map layers that a parameter names and that the model lacks.

        Those are a model's, so a file that is in none cannot lack one.
        """
        key = DEFINED_BY.get(node.key, "")
        named = node.listed if key and self.model.root.endswith(".model.lkml") else ()
        own = (item for item in named if item.value and item.value not in BUILT_IN.get(key, ()))
        return [item for item in own if not self.model.base_of(key, item.value)]

    def require_definitions(self, node: Node, subject: Subject) -> None:
        for item in self.undefined(node):
            key = DEFINED_BY[node.key]
            is_another_models = self.project.whole.base_of(key, item.value) is not None
            severity = self.severity_for(subject) if is_another_models else Severity.ERROR
            self.require(key, item.value, item, subject, severity=severity)

    def from_view(self, found: Reference, view: View, subject: Subject) -> Block | None:
        """Follows a reference from a view, and gives the field if that is known.

        Another view's name means what it does in the explores that join this one.
        """
        if found.wants is Wants.VIEW:
            # Looker resolves these only where the view is used, so another model's file will do.
            if not self.project.whole.base_of("view", found.name):
                severity = self.severity_for(subject)
                self.require("view", found.name, found.node, subject, line=found.line, severity=severity)
        elif found.view not in ("", view.name):
            return self._in_another_view(found, view, subject)
        elif not (_may_name_a_view(found) and self._meanings(found.name)):
            return self.in_any([view], found, subject, _severity_of(found, subject))
        return None

    def from_explore(self, found: Reference, explore: Explore, subject: Subject, home: str = "") -> Block | None:
        """Follows a reference from an explore.

        A bare name belongs to the alias `home`, or else to the explore's view.
        """
        severity = self._severity_elsewhere(found, subject)
        if found.wants is Wants.VIEW:
            self.require("view", found.name, found.node, subject, line=found.line)
        elif found.view in explore.views:
            return self.in_any([explore.views[found.view]], found, subject, severity)
        elif explore.is_open or (_may_name_a_view(found) and found.name in explore.views):
            return None
        elif not found.view:
            return self.in_any([explore.views[home or explore.base], *explore.views.values()], found, subject, severity)
        elif not (
            found.may_be_a_variable or any(view and str(found) in view.fields for view in explore.views.values())
        ):
            message = f"{subject} uses {found}, but explore {explore.name} has no view {found.view}"
            fix = self.report.nearest(found.view, explore.views)
            fault = Fault("unknown-view", subject, found.view)
            self.report.add(fault, found.node, message, fix, found.line, severity, missing=found.view)
        return None

    def find_explore(self, name: str) -> Explore | None:
        """Finds an explore in any model, since Looker resolves one only where the view that names it is used."""
        models = (self.model, *self.project.models.values(), self.project.whole)
        return next((explore for model in models if (explore := model.explore(name))), None)

    def may_be_a_view(self, alias: str) -> bool:
        """Whether a name could stand for a view. If not, that is reported where the name is used."""
        return bool(self._meanings(alias)) or self.model.may_hide("view", alias)

    def note_use(self, view: View, name: str, node: Node, line: int, subject: Subject) -> None:
        field = view.fields.get(name)
        if view.record and not (field and self._is_overridden(field)):
            self.report.field_uses.setdefault((view.record.view, name), set()).add(
                ReferencePlace(node.path, line, subject)
            )
            if is_sql(node.key):
                self.report.sql_uses.add((view.record.view, name))

    def _is_overridden(self, field: Block) -> bool:
        sql = field.parameters.get("sql")
        return sql is not None and self.is_handwritten(sql) and "${EXTENDED}" not in field.node.get("sql")

    def _in_another_view(self, found: Reference, view: View, subject: Subject) -> Block | None:
        beside = [explore for explore, _ in self.model.joined.get(view.name, ()) if found.view in explore.view_names]
        severity = self._severity_elsewhere(found, subject)
        # An explore's `fields` may leave this field out.
        unlimited = (explore.views[found.view] for explore in beside if "fields" not in explore.block.parameters)
        for each in dict.fromkeys(unlimited):
            self.in_any([each], found, subject, severity)
        if meanings := [explore.views[found.view] for explore in beside] or self._meanings(found.view):
            if not (beside or any(each and self._has(each, found) for each in meanings)):
                meanings += (view for model in self.project.models.values() for view in _joined_as(found.view, model))
            field = self.in_any(meanings, found, subject, severity)
            return field if beside else None
        if not found.may_be_a_variable or found.view in self.dropped:
            self.require("view", found.view, found.node, subject, line=found.line, severity=severity)
        return None

    def _severity_elsewhere(self, found: Reference, subject: Subject) -> Severity:
        is_lived_with = Severity.WARNING in (_severity_of(found, subject), self.severity_for(subject))
        return Severity.WARNING if is_lived_with else Severity.ERROR

    def _meanings(self, alias: str) -> list[View | None]:
        """Lists every view that a name could stand for, here or else anywhere in the project."""
        found: list[View | None] = []
        for model in (self.model, self.project.whole):
            found += [view] if (view := model.view(alias)) else []
            found += _joined_as(alias, model)
            if found:
                break
        return found

    def in_any(
        self, views: Sequence[View | None], found: Reference, subject: Subject, severity: Severity = Severity.ERROR
    ) -> Block | None:
        """Finds a field in the first view that has it, or reports it.

        A view that is None is reported where it is joined.
        """
        for view in views:
            if view is None:
                return None
            if self._has(view, found):
                if self.report.followed is not None and found.wants is not Wants.SET:
                    self.report.followed.append(FollowedReference(found, view, subject, self.model))
                if view.record and found.wants is not Wants.SET and self.is_handwritten(found.node):
                    self.note_use(view, found.name, found.node, found.line, subject)
                blocks = view.block.blocks
                is_twice = ("measure", found.name) in blocks and ("dimension", found.name) in blocks
                return None if view.is_open or is_twice or found.wants is Wants.SET else view.fields.get(found.name)
        if views[0] and not root_of(found.node.path):
            self._report_missing(views[0], found, subject, severity)
        return None

    def _has(self, view: View, found: Reference) -> bool:
        if found.wants is Wants.SET:
            return view.is_open or ("set", found.name) in view.block.blocks
        if self.dropped and self._is_left_by_a_drop(view, found.name):
            return False
        may_be_a_group = found.wants is Wants.LISTED and found.parameter not in OF_ONE_FIELD
        is_group = may_be_a_group and ("dimension_group", found.name) in view.block.blocks
        return (
            found.name in view.fields
            or is_group
            or (view.is_open and self.generated_name(view, found.name) not in self.dropped)
        )

    def _is_left_by_a_drop(self, view: View, name: str) -> bool:
        """Whether all that remains of a field is its refinement, which must not hide the loss from its readers."""
        if self.generated_name(view, name) not in self.dropped:
            return False
        field = view.fields.get(name) or view.block.blocks.get(("dimension_group", name))
        return field is not None and view.is_left_standing(field)

    def generated_name(self, view: View, field: str) -> str:
        return f"{view.record.view if view.record else view.name}.{field}"

    def _report_variable(self, view: View, found: Reference, subject: Subject) -> None:
        """Liquid takes an unknown name for nothing. It may be one that Looker has gained, unless it is a typo."""
        known = (each for each in (*LIQUID_VARIABLES, *view.fields) if len(each) >= _SHORTEST_MISTYPED)
        meant = next((each for each in known if is_typo_of(found.name, each)), "")
        message = f"{subject} uses {found.name} in Liquid, which is no field and no variable that lookgen knows"
        fix, severity = (f'Did you mean "{meant}"?', Severity.ERROR) if meant else ("", Severity.WARNING)
        self.report.add(Fault("unknown-variable", subject, found.name), found.node, message, fix, found.line, severity)

    def _report_missing(self, view: View, found: Reference, subject: Subject, severity: Severity) -> None:
        name, is_set = found.name, found.wants is Wants.SET
        is_dropped = self.generated_name(view, name) in self.dropped
        if found.may_be_a_variable and not (found.view or is_dropped):
            self._report_variable(view, found, subject)
            return
        fault = Fault("unknown-field", subject, f"{view.name}.{name}", found.node.path)
        if self.report.has(fault, found.node, severity):
            return
        if not self.is_handwritten(found.node) and (cause := _refined_away(view, name)):
            message = f"this takes away {fault.target}, which the generated {subject} uses"
            self.report.add(fault, cause, message, "Keep that timeframe in the list.")
            return
        if not (is_set or is_dropped) and ("dimension_group", name) in view.block.blocks:
            problem, fix = "is a dimension group, not a field", f"Name a timeframe, such as {name}_date."
        elif is_dropped:
            problem, fix, severity = "was dropped", "", Severity.ERROR
        else:
            problem, fix = "does not exist", self.report.mistyped(name, () if is_set else view.fields)
        self.report.add(
            fault,
            found.node,
            f"{subject} uses {'set ' * is_set}{fault.target}, which {problem}",
            fix,
            found.line,
            severity,
            missing=self.generated_name(view, name),
            edits=without_the_item(found, view, self.project) if self.is_gone(view, name) else (),
        )


def _severity_of(found: Reference, subject: Subject) -> Severity:
    """Looker passes over a missing field in a drill, a set or suggestions, and its own blocks ship with such."""
    is_in_a_set = subject.part_key == "set"
    is_passed_over = is_in_a_set or found.parameter == "drill_fields" or found.node.key == "suggest_dimension"
    return Severity.WARNING if is_passed_over else Severity.ERROR


def _joined_as(alias: str, model: Model) -> list[View | None]:
    return [model.view(explore.view_names[alias]) for explore in model.explores_by_alias.get(alias, ())]


def _refined_away(view: View, name: str) -> Node | None:
    """Finds the later `timeframes` or `type` that took a field away from the group that first made it."""
    for group in view.block.each("dimension_group"):
        if name in field_names(Block(group.layers[:1])):
            return next((node for key in ("timeframes", "type") for node in group.node.each(key)), group.node)
    return None


def _may_name_a_view(found: Reference) -> bool:
    return not found.view and found.wants in (Wants.FIELD_OR_VIEW, Wants.SET)
