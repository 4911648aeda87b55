"""Tells Looker of a merge, which it does not notice by itself."""

import logging
from urllib.parse import urlsplit

from lookgen.errors import LookgenError

log = logging.getLogger(__name__)

TIME_LIMIT = 120


def deploy(url: str, secret: str | None) -> None:
    import requests

    log.info("Deploying")
    host = urlsplit(url).hostname
    try:
        response = requests.post(
            url,
            headers={"X-Looker-Deploy-Secret": secret} if secret else {},
            allow_redirects=False,  # the secret would follow
            timeout=TIME_LIMIT,
        )
    except requests.RequestException as error:
        raise LookgenError(f"{host} could not be reached ({type(error).__name__}). Check deploy_url.") from None
    is_page = response.headers.get("Content-Type", "").startswith("text/html") and b"<html" in response.content.lower()
    if response.status_code // 100 != 2 or is_page:
        answer = "a web page" if response.status_code // 100 == 2 else f"HTTP {response.status_code}"
        raise LookgenError(
            f"{host} refused the deploy, answering with {answer}. Check deploy_url and LOOKGEN_DEPLOY_SECRET."
        )
