"""Tells from their text alone which files and views could lead to a table, so that most SQL need not be parsed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from itertools import compress

from lookgen.analysis.lineage.binding import DEEPEST, Binder
from lookgen.analysis.lineage.sites import Site, sites_of_view
from lookgen.analysis.lineage.snippets import Snippet, words_in
from lookgen.analysis.lineage.tables import is_pattern, names_of, word_of
from lookgen.analysis.resolve.model import Model
from lookgen.analysis.resolve.objects import Explore, View
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.lookml.spelling import transliterated
from lookgen.plumbing.forking import on_all_cores
from lookgen.stored.record import ViewRecord, split_record
from lookgen.warehouse.trace import ANY_TABLE, Parts

_MOST_SCANS = 30  # past this many searches of the files, an index of their words is quicker
_SQL = re.compile(r"sql(?!_table_name)\w*\s*:([^;]*+(?>(?:;(?!;)[^;]*+)*))")
_LIQUID = re.compile(r"\{[{%][^}]*")
_QUALIFIER = re.compile(r"""(?<![\w.}"`'$:\]])([A-Za-z_]\w*)\.["`\w]""")
_QUERY_WORD = re.compile(r"\b(?:from|join)\b", re.IGNORECASE)
# Each starts with plain text, which is sought many times as fast as a choice.
_PASSING_ROWS_ON = (
    *(r"\.sql_table_name", "explore_source", r"\*(?<=\w\*)[`\s]"),
    *(rf"{word}\s*\S*(?:\{{[{{%]|@\{{)" for word in ("from", "join", "sql_table_name:")),
)


def is_self_contained(path: str, project: ResolvedProject) -> bool:
    """Whether a file is a generated one whose views read no table but their own, and which nobody builds on."""
    sources = project.sources
    record = sources.records.get(path)
    if not (isinstance(record, ViewRecord) and project.is_left_alone(path)):
        return False
    if sources.is_stock(path):
        return True
    lookml = split_record(sources.filled(path))[0]
    code, own = " ".join(_SQL.findall(lookml) + _LIQUID.findall(lookml)), {each.view for each in record.all_views}
    has_other_views = "derived_table" in lookml or len(sources.plain[path]) > len(own) or "suggest_dimension" in lookml
    return not (has_other_views or _QUERY_WORD.search(code)) and own.issuperset(_QUALIFIER.findall(code))


class Near:
    def __init__(self, binder: Binder) -> None:
        self._binder, self._project = binder, binder.project
        self._of_views: dict[tuple[View, Model], set[str]] = {}
        self._leading_on: dict[View, list[Snippet]] = {}
        self._of_explore, self._given_rows = cache(self._words_of_explore), cache(_views_given_rows)
        self._reach_of_views = cache(lambda path: [(each, self.of_view(*each)) for each in self._views_in(path)])
        self._scans = self._depth = 0

    @cached_property
    def written(self) -> Collection[str]:
        """The files that have to be read to tell which tables their SQL leads to."""
        project, sources = self._project, self._project.sources
        paths = [path for path in (*project.paths, *project.imported_paths) if path not in sources.dashboards]
        answers = on_all_cores(lambda path: not is_self_contained(path, project), paths, is_light=True)
        return dict.fromkeys(compress(paths, answers))

    def files(self, table: Parts) -> list[str]:
        word = _word_for(table)
        if not word:
            return [*self.written, *dict.fromkeys(path for paths in self._generated.values() for path in paths)]
        return [*dict.fromkeys([*self._having(word), *self._passing_on]), *self._generated_of(word)]

    def _having(self, word: str) -> list[str]:
        """Lists the files of `written` that have a word, in any letter case, and perhaps some that do not."""
        self._scans += 1
        if self._scans > _MOST_SCANS:
            return self._by_word.get(word, [])
        return [path for path, text in self._texts.items() if word in text]

    def containing(self, parts: Collection[str]) -> list[str]:
        """Lists the files of `written` that have all those parts of words, when spelled as LookML names are."""
        return [path for path, text in self._transliterated.items() if all(part in text for part in parts)]

    def views(self, table: Parts) -> list[tuple[View, Model]]:
        """Lists the views that may have their rows from a table or read it in a subquery, once for each model."""
        return self.reaching(table, self.files(table))

    def reaching(self, table: Parts, paths: Collection[str]) -> list[tuple[View, Model]]:
        """Lists the views in those files that may lead to the table, once for each model that has them."""
        word = _word_for(table)
        if not word:
            return list(dict.fromkeys(each for path in paths for each in self._views_in(path)))
        found = (each for path in paths for each, words in self._reach_of_views(path) if _meets(words, word))
        return list(dict.fromkeys(found))

    def may_reach(self, site: Site, words: Collection[str]) -> bool:
        return any(not word or _meets(each, word) for each in self.of_site(site) for word in words)

    def of_site(self, site: Site) -> list[set[str]]:
        """Gives the words of all that some SQL could lead to, in sets that many sites share."""
        found = [self._of_snippet(site.snippet, site.model)]
        if site.explore:
            found.append(self._of_explore(site.explore, site.model))
        else:
            views = [*site.around, *(view for alias in site.snippet.qualifiers for view in site.aliased(alias))]
            found += (self.of_view(view, site.model) for view in views)
        return found

    def of_view(self, view: View, model: Model) -> set[str]:
        """Gives a word from the name of each table and view that a view could lead to."""
        if (view, model) not in self._of_views:
            if self._depth > DEEPEST:
                return {ANY_TABLE}
            self._depth += 1
            found = self._of_views[view, model] = {word_of(view.name)}  # at once, for a view that reads itself
            if view.record:
                names = names_of(view.record, self._project.sources.constants())
                found |= {word_of(view.record.view), *(_word_for(name) or ANY_TABLE for name in names)}
            sites = self._binder.sites_giving_rows(view, model)
            snippets = [*(site.snippet for site in sites), *self._snippets_leading_on(view, model)]
            found.update(*[self._of_snippet(each, model) for each in snippets])
            found.update(*[self.of_view(*each) for each in self._beside(view, sites, model)])
            self._depth -= 1
        return self._of_views[view, model]

    def _words_of_explore(self, explore: Explore, model: Model) -> set[str]:
        return {word for view in explore.views.values() if view for word in self.of_view(view, model)}

    def _snippets_leading_on(self, view: View, model: Model) -> list[Snippet]:
        """Picks the SQL of a view that may name a table or another view. It is the same in every model."""
        if view not in self._leading_on:
            snippets = (site.snippet for site in sites_of_view(view, model, self._binder.snippets))
            self._leading_on[view] = [each for each in snippets if each.may_name_tables or each.views]
        return self._leading_on[view]

    def _beside(self, view: View, sites: list[Site], model: Model) -> Iterator[tuple[View, Model]]:
        """Yields the views of each explore that a view is queried from, or in which a join's SQL makes its rows."""
        sources = view.derived_table.each("explore_source") if view.derived_table else ()
        models = (model, self._project.whole)
        explores = [(each.explore(source.name), each) for source in sources for each in models]
        explores += ((site.explore, model) for site in sites)
        return ((other, each) for explore, each in explores if explore for other in explore.views.values() if other)

    def _of_snippet(self, snippet: Snippet, model: Model) -> set[str]:
        found = {*snippet.words, *[ANY_TABLE] * snippet.has_open_names} if snippet.may_name_tables else set()
        views = filter(None, (self._binder.view(name, model) for name in snippet.views))
        return found.union(*(self.of_view(view, model) for view in views))

    def _views_in(self, path: str) -> Iterator[tuple[View, Model]]:
        """Yields the views in a file, and the views to which its explores give a table or an array."""
        for model, (key, name) in self._project.declared_in([path]):
            if model.is_abstract(key, name):
                continue
            joins = model.joined.get(name, []) if key != "explore" else [(model.explore(name), name)]
            given = (view for explore, _ in joins if explore for view in self._given_rows(explore))
            yield from ((view, model) for view in map(model.view, [*[name] * (key == "view"), *given]) if view)

    def _generated_of(self, word: str) -> list[str]:
        return [*self._generated.get(word, ()), *self._generated.get("", ())]

    @cached_property
    def _generated(self) -> dict[str, list[str]]:
        """The self-contained files, by a word of their table's name."""
        found, sources, written = defaultdict(list), self._project.sources, set(self.written)
        for path, record in sources.records.items():
            if path not in written and isinstance(record, ViewRecord):
                for word in set(map(_word_for, names_of(record, sources.constants()))):
                    found[word].append(path)
        return found

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {path: self._project.sources.filled(path).lower() for path in self.written}

    @cached_property
    def _transliterated(self) -> dict[str, str]:
        return {path: transliterated(text).lower() for path, text in self._texts.items()}

    @cached_property
    def _passing_on(self) -> list[str]:
        return [path for path, text in self._texts.items() if any(re.search(each, text) for each in _PASSING_ROWS_ON)]

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path, text in self._texts.items():
            for word in set(words_in(text)):
                found[word].append(path)
        return found


def _views_given_rows(explore: Explore) -> list[str]:
    """Names the views to which an explore gives a table or an array."""
    blocks = ((explore.base, explore.block), *explore.joins.items())
    return [explore.view_names[alias] for alias, block in blocks if block.parameters.keys() & {"sql", "sql_table_name"}]


def _word_for(table: Parts) -> str:
    return "" if is_pattern(table[-1]) else word_of(table[-1])


def _meets(words: set[str], word: str) -> bool:
    return word in words or ANY_TABLE in words
