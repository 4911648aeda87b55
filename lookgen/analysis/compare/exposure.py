"""Finds additions that reach what was kept from people."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial

from lookgen.analysis.compare.parameters import GRANTS
from lookgen.analysis.compare.sql import inputs_of, meaning_of
from lookgen.analysis.compare.timeframes import follows_from
from lookgen.analysis.resolve.model import Model, parents_in
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.changes import Change, ChangeKind
from lookgen.lookml.blocks import Block, field_names
from lookgen.lookml.references import Reference, Wants, aliases_in, is_sql
from lookgen.lookml.tree import Node
from lookgen.text import listed, one_line

Guards = dict[str, str]  # from what each means, in terms of tables and not of aliases, to how it is written

_NAMING_AN_INPUT = (
    *("filters", "field", "list_field", "based_on", "based_on_time"),
    *("start_location_field", "end_location_field"),
)


class GuardedViews:
    """What each explore that has a view puts between its rows and the people who ask for them."""

    def __init__(self, models: Iterable[Model]) -> None:
        self._guards: defaultdict[str, dict[tuple[str, str], Guards]] = defaultdict(dict)
        self._explores: defaultdict[str, list[tuple[Explore, str]]] = defaultdict(list)
        self._guards_in = cache(partial(_guards_by_alias, with_the_explores=True))
        for model in models:
            for explore in (each for each in model.explores if not model.is_abstract("explore", each.name)):
                for alias, view in explore.view_names.items():
                    self._explores[view].append((explore, alias))
                for alias, guards in _guards_by_alias(explore).items():
                    self._guards[_source(explore, alias)][explore.name, alias] = guards

    def reached_by(self, explore: Explore, alias: str) -> Iterator[Change]:
        """Of a view that the explore did not have. It is enough to be as strict as any one guarded explore."""
        view, join = explore.view_names[alias], explore.joins.get(alias)
        own = self._guards_in(explore)[alias].keys()
        others = self._guards.get(_source(explore, alias), {}) if self._guards else {}
        problem = before = ""
        if others and not any(guards.keys() <= own for guards in others.values()):
            (name, _), guards = min(others.items())
            before = next(text for meaning, text in guards.items() if meaning not in own)
            problem = f"without the guard that explore {name} has: `{one_line(before)[:200]}`"
        elif left_out := self._left_out(view, explore, alias):
            problem = f"and its fields {listed(left_out)}, which every other explore leaves out"
        if problem:
            node = (join or explore.block).node
            reached = f"{view}, as {alias}," if join and alias != view else view
            message = f"explore {explore.name} would reach {reached} {problem}"
            change = Change(ChangeKind.ACCESS_WIDENED, message, (), explore.name, alias if join else "", view)
            yield change.at(node, before=before or None)

    def _left_out(self, view: str, explore: Explore, alias: str) -> list[str]:
        """By a minus, or by an explore's list of its own view's fields. A join that takes a few keeps no secret."""
        others = self._explores.get(view, [])
        if not others or not all(other.limits_fields for other, _ in others):
            return []
        offered = {name for other, its_alias in others for name in _of_alias(other.fields, its_alias)}
        named = {name for other, its_alias in others for name in _of_alias(other.excluded_fields, its_alias)}
        for other, its_alias in others:
            if its_alias == other.base and "fields" in other.block.parameters:
                named |= _of_alias(other.all_fields, its_alias)
        return sorted((named - offered) & _of_alias(explore.fields, alias))


def _of_alias(fields: Iterable[str], alias: str) -> set[str]:
    return {name.removeprefix(f"{alias}.") for name in fields if name.startswith(f"{alias}.")}


def _source(explore: Explore, alias: str) -> str:
    """What the views that read the same rows have in common: their table, or the view that holds their query."""
    name = explore.view_names[alias]
    view = explore.find_view(name)
    if view is None:
        return name
    if view.derived_table:
        return next(layer.name for layer in view.block.layers if any(layer.each("derived_table")))
    parts = (view.block.get("sql_table_name") or name).lower().split(".")
    return ".".join(part.strip('"`[] ') for part in parts[-2:])  # people quote less, and leave the catalog out


def _guards_by_alias(explore: Explore, *, with_the_explores: bool = False) -> defaultdict[str, Guards]:
    """Those that are on each alias or name it. `with_the_explores` gives every join those of the explore too."""
    found: defaultdict[str, Guards] = defaultdict(dict)
    source_of = cache(partial(_source, explore))

    def source(use: re.Match[str]) -> str:
        return re.sub(r"\W", "_", source_of(use[1])) + "." if use[1] in explore.view_names else use[0]

    def meaning(sql: str) -> str:
        return meaning_of(re.sub(r"(?<![\w.])(\w+)\.", source, sql), None)

    def add(home: str, key: str, text: str) -> None:
        guard, named = f"{key} {meaning(text)}", explore.view_names.keys() & aliases_in(text)
        if home != explore.base:  # a join's guard is for that join alone
            for alias in {home, *named}:
                found[alias][guard] = f"{key}: {text}"
            return
        by_source = defaultdict(list)
        for alias in explore.view_names:
            by_source[source_of(alias)].append(alias)
        for aliases in (each for each in by_source.values() if with_the_explores or {home, *named} & {*each}):
            # A filter on one alias of a table leaves the rows of another to that one's join.
            bound = aliases if key == GRANTS else named.intersection(aliases) or aliases[:1]
            for alias in aliases:
                join = explore.joins.get(alias, explore.block)
                way = "" if alias in bound else f" through {meaning(join.get('sql_on') or join.get('foreign_key'))}"
                found[alias][guard + way] = f"{key}: {text}"

    for node in explore.block.repeated.get("access_filter", ()):
        field = node.get("field") if "." in node.get("field") else f"{explore.base}.{node.get('field')}"
        add(explore.base, "access_filter", f"{field} by {node.get('user_attribute')}")
    for alias, block in ((explore.base, explore.block), *explore.joins.items()):
        for grant in block.items(GRANTS):
            add(alias, GRANTS, grant)
        for key in block.parameters.keys() & {"sql_always_where", "sql_always_having", "sql_where"}:
            if not _is_default_version(block.parameters[key], explore):
                add(alias, key, block.get(key))
        if "_user_attributes" in block.get("sql_on"):
            add(alias, "sql_on", block.get("sql_on"))
    return found


def _is_default_version(condition: Node, explore: Explore) -> bool:
    """Whether it is lookgen's own, which shows a history's current rows and keeps nothing from anyone."""
    view = explore.views[explore.base] if "._is_filtered" in condition.value else None
    history = view.record.history if view and view.record else None
    return history is not None and inputs_of(condition.value, None) == {f"${{{explore.base}.{history.is_current}}}"}


def unguarded_fields(view: View, fields: Iterable[Block], model: Model) -> Iterator[Change]:
    """Looker does not hand a field's grants on to the fields that read it, or that read its column."""
    by_column: defaultdict[str, list[Block]] = defaultdict(list)
    for block in view.field_blocks:
        if block.key != "measure" and block.items(GRANTS):
            for column in _columns(block):
                by_column[column].append(block)
    for field in fields:
        own = grants_for(field, view)
        for owner, read in all_read(field, view, model):
            alike = (each for column in _columns(read) for each in by_column.get(column, ())) if owner is view else ()
            guarded = next((each for each in (read, *alike) if grants_for(each, owner) - own), None)
            if guarded:
                yield opened(view, field, owner, guarded)
                break


def left_out_but_shown(old: Explore, new: Explore, model: Model) -> Iterator[Change]:
    """Of new fields that the explore offers, and that read a field which it leaves out with a minus, or its column."""
    with_exclusions = {field.partition(".")[0] for field in old.excluded_fields}
    for alias, view in new.views.items():
        if view is None or alias not in old.view_names or alias.partition(".")[0] not in with_exclusions:
            continue
        had, offered, excluded = (_of_alias(each, alias) for each in (old.fields, new.fields, old.excluded_fields))
        shown = {view.fields[name] for name in had if name in view.fields}
        kept = [view.fields[name] for name in sorted(excluded - offered) if name in view.fields]
        for name in sorted(offered - _of_alias(old.all_fields, alias)) if kept else ():
            read = {block for owner, block in all_read(view.fields[name], view, model) if owner is view}
            unseen = read - shown
            columns = {column for block in unseen for column in _columns(block)}
            whole = (each.name for each in kept if each in unseen or columns & _columns(each))
            uses = (use for block in read for use in view.references.get(block, ()) if use.is_in_sql)
            names = {name, *(use.name for use in uses if use.view in ("", view.name))}
            parts = (part for group in kept for part in _timeframes_told(group, names, had, excluded - offered))
            if secret := next(whole, None) or next(parts, None):
                field = f"{alias}.{name}"
                message = f"explore {new.name} gains {field}, which shows the {alias}.{secret} that it leaves out"
                change = Change(ChangeKind.ACCESS_WIDENED, message, explore=new.name, fields=(field,))
                yield change.at(view.fields[name].node)


def _timeframes_told(group: Block, read: Collection[str], had: Collection[str], kept: Collection[str]) -> list[str]:
    """Those of a group that were kept from people, if the fields that are read say more than those that they had."""
    frames = field_names(group)
    offered = [frame for name, frame in frames.items() if name in had]
    unknown = [name for name, frame in frames.items() if not follows_from(frame, offered)]
    return [name for name in unknown if name in kept] if any(name in read for name in unknown) else []


def unguarded_in_new_view(view: View, model: Model) -> Iterator[Change]:
    """What it reads of other views, and what it adds to those that it extends or takes from their grants."""
    parents = [parent for name in parents_in(view.block.layers) if (parent := model.view(name.value))]
    reading_elsewhere = {block for block, _ in view.reads_elsewhere}
    fields = []
    for field in view.field_blocks:
        inherited = [(parent, had) for parent in parents if (had := parent.block.blocks.get((field.key, field.name)))]
        stricter = [(parent, had) for parent, had in inherited if grants_for(had, parent) - grants_for(field, view)]
        if stricter:
            yield opened(view, field, *stricter[0])
        elif field in reading_elsewhere or (parents and not inherited):
            fields.append(field)
    yield from unguarded_fields(view, fields, model)


def grants_for(field: Block, view: View) -> set[str]:
    return {*field.items(GRANTS), *view.block.items(GRANTS)}


def opened(view: View, field: Block, owner: View, guarded: Block) -> Change:
    grants = sorted(grants_for(guarded, owner) - grants_for(field, view))
    name, fields = (field, ()) if field is view.block else (f"{view.name}.{field.name}", tuple(field_names(field)))
    message = f"{name} is new and open to all, but shows what {owner.name}.{guarded.name} requires {listed(grants)} for"
    change = Change(ChangeKind.ACCESS_WIDENED, message, view=view.name, fields=fields)
    return change.at(field.node, before=f"[{', '.join(grants)}]")


def _columns(field: Block) -> set[str]:
    sql = "\n".join(node.value for node in field.walk() if is_sql(node.key))
    sql = sql or (f"${{TABLE}}.{field.name}" if field.key.startswith("dimension") else "")
    return {name.replace('"', "").lower() for name in inputs_of(sql, None) if name.startswith("${TABLE}")}


def all_read(field: Block, view: View, model: Model, *, value_only: bool = False) -> Iterator[tuple[View, Block]]:
    """The field, and all that goes into its value."""
    seen, pending = {field}, [(view, field)]
    while pending:
        owner, block = found = pending.pop()
        yield found
        named = {item for node in block.walk() if node.key in _NAMING_AN_INPUT for item in node.listed}
        for reference in owner.references.get(block, ()):
            # What a field puts in its html or its links is not handed on to those that read it.
            is_shown = reference.wants is Wants.FIELD and (
                (block is field and not value_only) or is_sql(reference.node.key)
            )
            for other in _views_meant(reference, owner, model) if is_shown or reference.node in named else ():
                if (read := other.fields.get(reference.name)) and read not in seen:
                    seen.add(read)
                    pending.append((other, read))


def _views_meant(reference: Reference, home: View, model: Model) -> Iterable[View]:
    if reference.view in ("", home.name):
        return [home]
    aliased = (explore.view_names[reference.view] for explore in model.explores_by_alias.get(reference.view, ()))
    return filter(None, map(model.view, dict.fromkeys([reference.view, *aliased])))
