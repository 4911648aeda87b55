"""Calls a forge's JSON API with the repository's token, and tells its refusals apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from lookgen.errors import LookgenError, TransientError
from lookgen.network.web import is_sign_in_page, send, signing
from lookgen.plumbing.redaction import redact
from lookgen.plumbing.text import one_line
from lookgen.publish.remote import TOKEN_ADVICE


class RefusedError(LookgenError):
    """A service refused a request. `kind` is its name for the cause, or else the HTTP status."""

    def __init__(self, failure: str, kind: int | str, said: str, advice: str = "") -> None:
        super().__init__(f"{failure}: {said}{advice}")
        self.kind, self.said = kind, said


class TokenError(LookgenError):
    def __init__(self, service: str, rights: str, status: int) -> None:
        super().__init__(f"{service} rejected the token.", advice=f"{TOKEN_ADVICE} with {rights}.")
        self.status = status


@contextmanager
def reading_answer(service: str) -> Iterator[None]:
    """Turns an answer of the wrong shape into an error. A proxy may answer with JSON of its own."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError):
        raise TransientError(f"{service} gave an answer that is not its API's. Check api_url.") from None


@dataclass(frozen=True, repr=False)
class JsonApi:
    service: str
    token: str
    rights: str  # that the token needs

    def __call__(self, action: str, method: str, url: str, /, **values: object) -> Any:
        failure = f"{self.service} did not {action}"
        payload: dict[str, Any] = {"params" if method == "GET" else "json": values}
        response = send(
            failure, method, url, auth=signing(f"Bearer {self.token}"), headers={"User-Agent": "lookgen"}, **payload
        )
        if response.status_code in (301, 307, 308):
            raise LookgenError(f"{failure}: the repository has moved. Set `repo` to its new address.")
        if response.status_code == 401 or response.is_redirect or is_sign_in_page(response):
            raise TokenError(self.service, self.rights, response.status_code)
        try:
            document = response.json()
        except ValueError:
            if response.ok:
                raise TransientError(f"{failure}: its answer is not JSON. Check api_url.") from None
            document = None
        if not response.ok:
            said = self.words_of(document) or f"HTTP {response.status_code}"
            advice = f". The token needs {self.rights}." if response.status_code in (403, 404) else ""
            raise RefusedError(failure, response.status_code, said, advice)
        return document

    def words_of(self, document: object) -> str:
        """Gathers the messages in an error's body, wherever the service has put them."""
        if isinstance(document, dict):
            known = [document[key] for key in ("message", "errors", "error", "error_description") if key in document]
            document = known or [f"{key} {self.words_of(value)}" for key, value in document.items()]
        if isinstance(document, list):
            return "; ".join(filter(None, map(self.words_of, document)))[:500]
        return one_line(redact(str(document or ""), [self.token])).rstrip(".")
