"""What is the same about every service's HTTP: which answers are worth another try, and which mean "sign in"."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import requests

from lookgen.errors import LookgenError, SilenceError, TransientError
from lookgen.publish.remote import TOKEN_ADVICE
from lookgen.redaction import redact
from lookgen.retries import RATE_LIMIT_PAUSE
from lookgen.text import one_line

REQUEST_LIMIT = 60


class RefusedError(LookgenError):
    """A service refused a request. `kind` is its name for the cause, or else the HTTP status."""

    def __init__(self, failure: str, kind: int | str, said: str, advice: str = "") -> None:
        super().__init__(f"{failure}: {said}{advice}")
        self.kind, self.said = kind, said


class TokenError(LookgenError):
    def __init__(self, service: str, rights: str, status: int) -> None:
        super().__init__(f"{service} rejected the token.\n{TOKEN_ADVICE} with {rights}.")
        self.status = status


def send(failure: str, method: str, url: str, *, limit: int = 0, **options: Any) -> requests.Response:
    """Sends one request. `failure` starts the message of any error, and `limit` replaces the usual seconds to wait."""
    try:
        # A secret header would follow a redirect.
        response = requests.request(method, url, allow_redirects=False, timeout=limit or REQUEST_LIMIT, **options)
    except requests.RequestException as error:
        raise unreachable(failure, error, limit) from None
    check_available(failure, response)
    return response


def signing(authorization: str) -> Callable[[requests.PreparedRequest], requests.PreparedRequest]:
    """Makes an `auth=` function that sets the header. A plain header would lose to an entry in ~/.netrc."""

    def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = authorization
        return request

    return sign


def unreachable(failure: str, error: BaseException, limit: int = 0) -> LookgenError:
    if isinstance(error, requests.exceptions.SSLError) and "CERTIFICATE" in str(error):
        return LookgenError(f"{failure}: its certificate is not trusted. Set REQUESTS_CA_BUNDLE to your authority's.")
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return SilenceError(f"{failure}: no answer came in {limit or REQUEST_LIMIT} s.")
    return TransientError(f"{failure}: the connection failed.")


def check_available(failure: str, response: requests.Response) -> None:
    status, asked = response.status_code, _pause_asked(response)
    # GitHub says it with a 403 as well.
    if status == 429 or (status == 403 and (asked is not None or "rate limit" in response.text.lower())):
        wait = RATE_LIMIT_PAUSE if asked is None else asked
        raise TransientError(f"{failure}: too many requests (HTTP {status}).", wait=wait)
    if status >= 500 or status == 408:
        raise TransientError(f"{failure}: it answered HTTP {status}.", wait=asked or 0)


def _pause_asked(response: requests.Response) -> float | None:
    headers = response.headers
    with suppress(KeyError, ValueError):
        if "Retry-After" in headers:
            when = headers["Retry-After"].strip()
            return int(when) if when.isdecimal() else parsedate_to_datetime(when).timestamp() - time.time()
        if headers["X-RateLimit-Remaining"] == "0":
            return int(headers["X-RateLimit-Reset"]) - time.time()
    return None


@contextmanager
def reading_answer(service: str) -> Iterator[None]:
    """Turns an answer of the wrong shape into an error. A proxy may answer with JSON of its own."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError):
        raise TransientError(f"{service} gave an answer that is not its API's. Check api_url.") from None


def is_sign_in_page(response: requests.Response) -> bool:
    """Whether the answer is a sign-in page, which a bad token may get with a status that looks like success."""
    is_page = response.headers.get("Content-Type", "").startswith("text/html") and b"<html" in response.content.lower()
    return response.status_code == 203 or (is_page and response.status_code == 200)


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
