"""Asks Looker on behalf of one run, only when there is something to ask, and never twice."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from lookgen.analysis.readers.uses import Uses
from lookgen.analysis.resolve.project import ResolvedProject
from lookgen.errors import LookgenError, SettingsError
from lookgen.findings import Finding
from lookgen.looker.api import LookerApi
from lookgen.looker.dashboards import SavedDashboard, saved_dashboards
from lookgen.looker.matching import QueryIndex
from lookgen.looker.models import LookerModels
from lookgen.looker.scope import Affected, Scopes, affected_by_readers
from lookgen.looker.validation import Validation, not_validated
from lookgen.plumbing.text import listed, one_line
from lookgen.result.changes import Change
from lookgen.result.usage import Usage
from lookgen.settings.model import Settings
from lookgen.warehouse.syntax import SqlSyntax

log = logging.getLogger(__name__)


class Looker:
    """Asks Looker, if `looker_url` is set. In judging a change, a fault of Looker's is a doubt or a hold."""

    def __init__(self, job: Settings) -> None:
        self._job = job
        self._api = LookerApi(job.looker_url or "", job.looker_client_id, job.looker_client_secret)
        self._index: QueryIndex | None = None
        self._validated: dict[str, list[Finding]] = {}

    def __enter__(self) -> "Looker":
        return self

    def __exit__(self, *_: object) -> None:
        self._api.sign_out()

    def with_usage(
        self, changes: Sequence[Change], before: ResolvedProject, syntax: SqlSyntax | None = None
    ) -> list[Change]:
        """Gives its `usage` to each change by which something goes, or changes its meaning."""
        if not self._job.looker_url:
            return list(changes)
        scopes = Scopes(before, syntax)
        return [
            replace(change, usage=self._usage(affected, before)) if (affected := scopes.of(change)) else change
            for change in changes
        ]

    def usage_of(self, readers: Uses, project: ResolvedProject) -> Usage | None:
        """Finds the uses in Looker of all the fields that `readers` has come to."""
        return self._usage(affected_by_readers(project, readers), project) if self._job.looker_url else None

    @property
    def address(self) -> str:
        return self._api.address

    def saved_dashboards(self) -> list[SavedDashboard]:
        return saved_dashboards(self._api)

    def views_of(self, project: ResolvedProject, model: str, explore: str) -> dict[str, str]:
        """Gives the project's views in an explore of any project, by alias and in lower case."""
        if isinstance(self._models, LookgenError):
            raise self._models
        return self._models.views_of(project, model, explore)

    def validate(self, project: ResolvedProject, branch: str, commit: str) -> list[Finding]:
        """Has Looker validate the tip of a pushed branch, if `looker_validate` is set, and gives the holds on it."""
        if self._job.looker_validate and commit not in self._validated:
            try:
                self._validated[commit] = Validation(self._api, self._name_of(project)).new_errors(branch, commit)
            except LookgenError as error:
                self._validated[commit] = [not_validated(one_line(str(error)))]
                self._api.sign_out()  # and so out of the dev workspace
        return self._validated.get(commit, [])

    def _usage(self, affected: Affected, project: ResolvedProject) -> Usage:
        if not (affected.fields or affected.parts):
            return Usage()
        if isinstance(self._models, LookgenError):
            return Usage(doubts=(one_line(str(self._models)),))
        if self._index is None:
            log.info("Asking Looker what is in use")
            self._index = QueryIndex(self._api, self._models)
        return self._index.usage(affected, project)

    @cached_property
    def _models(self) -> LookerModels | LookgenError:
        try:
            return LookerModels(self._api)
        except LookgenError as error:
            return error

    def _name_of(self, project: ResolvedProject) -> str:
        if self._job.looker_project:
            return self._job.looker_project
        if isinstance(self._models, LookgenError):
            raise self._models
        names = sorted(self._models.projects_of(project))
        if len(names) != 1:
            where = f"in several projects: {listed(names)}" if names else "in no project that this user sees"
            raise LookgenError(f"Looker has the repository's models {where}. Set looker_project.")
        return names[0]


def check_can_validate(job: Settings) -> None:
    """Refuses `looker_validate` without a login at the start, since otherwise every merge would be held."""
    if job.looker_validate and not (job.looker_url and job.looker_client_id and job.looker_client_secret):
        raise SettingsError("looker_validate needs looker_url, LOOKERSDK_CLIENT_ID and LOOKERSDK_CLIENT_SECRET.")
