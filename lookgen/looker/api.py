"""Keeps a session with Looker's API 4.0."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from lookgen.errors import GaveUpError, LookgenError, SilenceError
from lookgen.network.retries import ATTEMPTS, retrying
from lookgen.plumbing.redaction import redact
from lookgen.plumbing.text import one_line
from lookgen.result.usage import SavedContent

if TYPE_CHECKING:
    import requests

PAGE = 500
_MOST_PAGES = 40
_API_PORT = ":19999"  # of older instances, whose pages are on the usual one
_KEYS = "LOOKERSDK_CLIENT_ID and LOOKERSDK_CLIENT_SECRET"


def segment(name: object) -> str:
    return quote(str(name), safe=":")


@contextmanager
def understanding(action: str) -> Iterator[None]:
    """Turns an answer of the wrong shape into an error, so that it does not pass for an empty one."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError):
        raise LookgenError(f"Looker did not {action}: its answer is not its API's. Check looker_url.") from None


def as_listing(action: str, answer: Any) -> list[Any]:
    with understanding(action):
        if not isinstance(answer, list):
            raise TypeError
    return answer


class LookerApi:
    """Calls Looker's API, and signs in at the first call. Each `action` completes "Looker did not"."""

    def __init__(self, url: str, client_id: str | None, client_secret: str | None) -> None:
        self._url = url.rstrip("/").removesuffix("/api/4.0")
        self._id, self._secret = client_id, client_secret
        self._token = ""
        self._workspace = "production"
        self._silences = 0  # requests in a row that got no answer

    @property
    def address(self) -> str:
        """Gives the address at which people open Looker."""
        return self._url.removesuffix(_API_PORT)

    def content(self, kind: str, key: object, title: object) -> SavedContent:
        """Describes a Look or a dashboard, with its address."""
        url = f"{self.address}/{kind.lower()}s/{segment(key)}"
        return SavedContent(kind, str(key), one_line(str(title or key)), url)

    def sign_in(self) -> None:
        if not self._token:
            retrying(self._sign_in)

    def sign_out(self) -> None:
        if self._token:
            with suppress(LookgenError):  # the token expires by itself
                self._send("sign out", "DELETE", "/logout")
        self._token, self._workspace = "", "production"

    def enter(self, workspace: str) -> None:
        action = f"open its {workspace} workspace"
        self._note_workspace(action, self.call(action, "PATCH", "/session", {"workspace_id": workspace}), workspace)

    def call(self, action: str, method: str, path: str, body: object = None, **params: object) -> Any:
        return retrying(lambda: self.call_once(action, method, path, 0, body, **params))

    def call_slowly(self, action: str, method: str, path: str, seconds: int, body: object, **params: object) -> Any:
        """Waits that long for an answer, but only once, since the first query may still be running."""

        def attempt() -> Any:
            try:
                return self.call_once(action, method, path, seconds, body, **params)
            except SilenceError as error:
                raise GaveUpError(str(error)) from None

        return retrying(attempt)

    def call_once(
        self, action: str, method: str, path: str, seconds: int, body: object = None, **params: object
    ) -> Any:
        """Sends a request that is not to be retried. With 0 for `seconds`, it waits as long as for any service."""
        self.sign_in()
        response = self._send(action, method, path, seconds, json=body, params=params)
        if response.status_code == 401:  # a token lasts an hour
            self._sign_in()
            response = self._send(action, method, path, seconds, json=body, params=params)
        return self._read(action, response)

    def listing(self, action: str, method: str, path: str, body: object = None, **params: object) -> list[Any]:
        return as_listing(action, self.call(action, method, path, body, **params))

    def pages(self, action: str, path: str, **params: object) -> Iterator[Any]:
        """Yields a listing's items up to an empty page, since a short page need not be the last."""
        offset = 0
        for _ in range(_MOST_PAGES):
            page = self.listing(action, "GET", path, limit=PAGE, offset=offset, **params)
            if not page:
                return
            yield from page
            offset += len(page)
        raise LookgenError(f"Looker did not {action}: there are more than {offset:,}.")

    def _sign_in(self) -> None:
        self._token, action = "", "sign lookgen in"
        if not (self._id and self._secret):
            raise LookgenError(f"Looker was not asked: set {_KEYS}.")
        keys = {"client_id": self._id, "client_secret": self._secret}
        response = self._send(action, "POST", "/login", data=keys)
        if response.status_code in (401, 403, 404):  # the last is its answer to a wrong key
            raise LookgenError(f"Looker did not {action} (HTTP {response.status_code}). Check {_KEYS}, and looker_url.")
        with understanding(action):
            self._token = quote(self._read(action, response)["access_token"], safe="+/=")
        if self._workspace != "production":  # where each token starts
            action, wanted = f"open its {self._workspace} workspace again", {"workspace_id": self._workspace}
            try:
                response = self._send(action, "PATCH", "/session", json=wanted)
                self._note_workspace(action, self._read(action, response), self._workspace)
            except LookgenError:
                self._token = ""  # which would ask about the wrong code
                raise

    def _note_workspace(self, action: str, session: Any, workspace: str) -> None:
        with understanding(action):
            if session["workspace_id"] != workspace:
                raise LookgenError(f"Looker did not {action}. Its user needs the develop permission.")
        self._workspace = workspace

    def _send(self, action: str, method: str, path: str, limit: int = 0, **options: Any) -> "requests.Response":
        from lookgen.network import web  # and with it requests, only if Looker is asked

        auth = web.signing(f"token {self._token}") if self._token else None
        headers = {"Accept": "application/json", "User-Agent": "lookgen"}
        url = f"{self._url}/api/4.0{path}"
        failure = f"Looker did not {action}"
        if self._silences >= ATTEMPTS:  # each further question would take as long
            raise GaveUpError(f"{failure}: it has stopped answering.")
        earlier, self._silences = self._silences, 0
        try:
            return web.send(failure, method, url, limit=limit, auth=auth, headers=headers, **options)
        except SilenceError:
            self._silences = earlier + 1
            raise

    def _read(self, action: str, response: "requests.Response") -> Any:
        status = response.status_code
        if status // 100 == 2:
            with understanding(action):
                return None if status == 204 else response.json()
        said = f"HTTP {status}"
        with suppress(LookupError, TypeError, ValueError):
            said += f", {self.quoted(response.json()['message'])}"
        advice = ". Its user may lack a permission." if status in (403, 404) else "."
        raise LookgenError(f"Looker did not {action}: {said}{advice}")

    def quoted(self, words: object) -> str:
        """Makes Looker's own words fit for a message, on one line and with no secret."""
        return one_line(redact(str(words), [self._id, self._secret, self._token]))[:300].rstrip(".")
