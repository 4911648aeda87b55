"""Has Looker's LookML and content validators check a branch, and tells which errors production does not have."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lookgen.analysis.holds import hold
from lookgen.errors import GaveUpError, LookgenError
from lookgen.findings import Finding
from lookgen.looker.api import LookerApi, segment, understanding
from lookgen.plumbing.text import listed, shown

log = logging.getLogger(__name__)

Errors = dict[tuple[object, ...], Finding]  # by what stays the same when lines move

_VALIDATOR_LIMIT = 3600  # seconds. One that takes longer is not started again, since it may still be running
_CONTENT = ("alert", "scheduled_plan", "look", "dashboard", "lookml_dashboard")
_PARTS = ("dashboard_element", "dashboard_filter", "lookml_dashboard_element")
_NOUNS = {"scheduled_plan": "schedule", "look": "Look", "lookml_dashboard": "dashboard"}


class Validation:
    def __init__(self, api: LookerApi, project: str) -> None:
        self._api, self._project, self._path = api, project, f"/projects/{segment(project)}"

    def new_errors(self, branch: str, commit: str) -> list[Finding]:
        log.info("Waiting for Looker's validators")
        with self._on(branch, commit):
            (lookml, skipped), content = self._of_lookml(), self._of_content()
        old = (self._of_lookml()[0] if lookml else {}) | (self._of_content() if content else {})
        holds = list(dict.fromkeys(finding for key, finding in (lookml | content).items() if key not in old))
        if skipped:
            holds.append(not_validated(f"Looker did not validate model {listed(skipped)}"))
        return holds

    @contextmanager
    def _on(self, branch: str, commit: str) -> Iterator[None]:
        """Checks out a branch in the dev workspace, and goes back afterwards, since the workspace outlasts the run."""
        self._api.enter("dev")
        with self._needing_own_copy():
            earlier = self._checked_out()[0]
        try:
            with self._needing_own_copy():
                self._check_out(branch)
            self._expect(branch)  # since the reset drops whatever that branch has not pushed
            self._api.call(f"fetch branch {branch}", "POST", f"{self._path}/reset_to_remote")
            self._expect(branch, commit)
            yield
            self._expect(branch, commit)
        finally:
            with suppress(LookgenError):
                if earlier != branch and self._checked_out()[0] == branch:  # else somebody has moved on from it
                    self._check_out(earlier)
        self._api.enter("production")

    @contextmanager
    def _needing_own_copy(self) -> Iterator[None]:
        """Adds to a failure that the user may lack a copy of the project, which Looker's API cannot make."""
        try:
            yield
        except GaveUpError:
            raise
        except LookgenError as error:
            raise LookgenError(
                f"{error} If that user has never developed project {self._project}, open it in Looker as that user, "
                'in Development Mode, and choose "Create Developer Copy".'
            ) from None

    def _check_out(self, branch: str) -> None:
        # Never with `ref`, which would reset the branch and force-push it.
        self._api.call(f"check out branch {branch}", "PUT", f"{self._path}/git_branch", {"name": branch})

    def _checked_out(self) -> tuple[str, str]:
        action = f"tell the branch of project {self._project}"
        found = self._api.call(action, "GET", f"{self._path}/git_branch")
        with understanding(action):
            return found["name"], found["ref"]

    def _expect(self, branch: str, commit: str = "") -> None:
        name, ref = self._checked_out()
        if name != branch or commit not in ("", ref):
            raise LookgenError(
                f"Looker's workspace is on {shown(name)} at {str(ref)[:10]}, which is not what this run pushed. "
                "Somebody else may be working as its user."
            )

    def _of_lookml(self) -> tuple[Errors, list[str]]:
        """Gives the errors that Looker's validator finds, and the models that it passed over."""
        action = "validate the LookML"
        found = self._api.call_once(action, "POST", f"{self._path}/validate", _VALIDATOR_LIMIT)
        errors: Errors = {}
        with understanding(action):
            for each in (each for each in found["errors"] or () if each["severity"] in ("fatal", "error")):
                path = (each.get("file_path") or "").removeprefix(f"{self._project}/")
                place = f", at {path}:{each.get('line_number') or 1}" if path else ""
                message = f"Looker's validator says{place}: {self._api.quoted(each['message'])}"
                key = (path, each["message"], *map(each.get, ("field_name", "model_id", "explore")))
                errors[key] = hold("looker-lookml", message, "Commit the fix on the pull request's branch.")
            return errors, [each["name"] for each in found.get("models_not_validated") or ()]

    def _of_content(self) -> Errors:
        action = "validate saved content"
        found = self._api.call_once(action, "GET", "/content_validation", _VALIDATOR_LIMIT, project_names=self._project)
        errors: Errors = {}
        with understanding(action):
            for entry in found["content_with_errors"] or ():  # whose own id is only a position
                parts = (entry.get(kind) or {} for kind in (*_CONTENT, *_PARTS))
                ids = tuple(part.get("id") or part.get("lookml_link_id") for part in parts)
                for each in entry["errors"]:
                    message = f"{_named(entry)} would break: {self._api.quoted(each['message'])}"
                    key = (ids, *map(each.get, ("message", "field_name", "model_name", "explore_name")))
                    errors[key] = hold("looker-content", message, "Mend it in Looker, or merge by hand.")
        return errors


def not_validated(reason: str) -> Finding:
    return hold(
        "looker-unchecked", reason.rstrip("."), "Validate the branch in Looker and merge by hand, or run again."
    )


def _named(entry: Any) -> str:
    for kind in _CONTENT:
        if found := entry.get(kind):
            title = found.get("title") or found.get("name") or found.get("custom_title") or "untitled"
            return f"{_NOUNS.get(kind, kind)} {found.get('id')} ({shown(title)})"
    return "some saved content"
