"""What is the same about every service's HTTP: which answers are worth another try, and which mean "sign in"."""

import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import requests

from lookgen.errors import LookgenError, SilenceError, TransientError
from lookgen.network.retries import RATE_LIMIT_PAUSE

REQUEST_LIMIT = 60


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


def is_sign_in_page(response: requests.Response) -> bool:
    """Whether the answer is a sign-in page, which a bad token may get with a status that looks like success."""
    is_page = response.headers.get("Content-Type", "").startswith("text/html") and b"<html" in response.content.lower()
    return response.status_code == 203 or (is_page and response.status_code == 200)
