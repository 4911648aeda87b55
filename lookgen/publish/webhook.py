"""Looker's deploy webhook: what an address deploys, and what an answer proves."""

import re
from urllib.parse import unquote, urlsplit

from lookgen.errors import LookgenError, TransientError
from lookgen.network import web

_CHECK = "Check deploy_url and LOOKGEN_DEPLOY_SECRET."


def deployed_by(url: str, target: str, production: str) -> str:
    """Names the branch or the ref that a call of the webhook puts into production."""
    if "{commit}" in url:
        return target
    named = re.search(r"/deploy/(?:branch|ref)/(.+?)/?$", urlsplit(url).path)
    return unquote(named[1]) if named else production


def call_webhook(url: str, secret: str | None) -> bool:
    """Calls the webhook, and tells whether the answer is Looker's report of a deploy. A proxy may answer 200 too."""
    failure = f"{urlsplit(url).hostname} did not deploy"
    try:
        response = web.send(failure, "POST", url, headers={"X-Looker-Deploy-Secret": secret} if secret else {})
    except TransientError as error:  # Looker answers a wrong secret with a 500
        raise TransientError(f"{error} {_CHECK}", wait=error.wait) from None
    if response.status_code // 100 != 2 or web.is_sign_in_page(response):
        answer = "a sign-in page" if response.status_code // 100 == 2 else f"HTTP {response.status_code}"
        raise LookgenError(f"{failure}: it answered with {answer}. {_CHECK}")
    try:
        report = response.json()
    except ValueError:
        return False
    operations = report.get("operations") if isinstance(report, dict) else None
    parts = [report, *operations] if isinstance(operations, list) else [report]
    if any(isinstance(part, dict) and (part.get("error") or part.get("errors")) for part in parts):
        raise LookgenError(f"{failure}: it reports an error. See the project's page in Looker.")
    return isinstance(operations, list)
