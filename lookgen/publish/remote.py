"""The repository's address, and the token that goes with it."""

import posixpath
import re
from base64 import b64encode
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lookgen.errors import SettingsError

TOKEN_ADVICE = "Set LOOKGEN_REPO_TOKEN (repo_token= in Python) to a current token"

_SCP_STYLE = re.compile(r"(?:[^@/:]+@)?(?P<host>[^@/:]{2,}):(?!//|:)(?P<path>[^@]*)")
_PLAIN_PATH = re.compile(r"(?:/\w[\w.%~+()-]*|/[.~][\w.%~+()-]+)+")
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")


@dataclass(frozen=True, repr=False)
class Remote:
    url: str  # with no secret in it
    host: str = ""
    path: str = ""
    origin: str = ""  # scheme://host:port, if git speaks HTTP to it
    token: str | None = None
    username: str = ""

    @property
    def authorization(self) -> str | None:
        if self.token is None:
            return None
        if _JWT.fullmatch(self.token) and not self.username:  # from Microsoft Entra
            return f"Bearer {self.token}"
        return "Basic " + b64encode(f"{self.username}:{self.token}".encode()).decode()

    @property
    def secrets(self) -> list[str | None]:
        return [self.token, self.authorization and self.authorization.split()[1]]


def parse_remote(repo: str | None, token: str | None) -> Remote:
    if repo is None:
        raise SettingsError("no repository is given. Set --repo to the Looker project's git URL.")
    if scp := _SCP_STYLE.fullmatch(repo):
        return Remote(repo, scp["host"].lower(), "/" + scp["path"].lstrip("/"), token=token)
    if "://" not in repo and ("@" not in repo or Path(repo).exists()):
        return Remote(Path(repo).resolve().as_uri(), token=token)
    try:
        parts = urlsplit(repo)
        _ = parts.port
    except ValueError:
        parts = urlsplit("")
    web = parts.scheme in ("https", "http")
    # No message repeats the URL, which may hold a token.
    if not (web or parts.scheme in ("ssh", "file")) or (web and not parts.hostname):
        raise SettingsError("repo is not a git URL. It should be https://..., an SSH address or a path.")
    if not web:
        if parts.password:
            raise SettingsError("repo has a password in it, which SSH cannot use. Remove it.")
        return Remote(repo, parts.hostname or "", parts.path, token=token)
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    username, password = unquote(parts.username or ""), unquote(parts.password or "")
    if password in ("", "x-oauth-basic"):
        # The name is the token, unless it is the organisation, as Azure DevOps puts in its clone URLs.
        is_owner = username.lower() == unquote(parts.path).strip("/").split("/")[0].lower()
        username, password = "", "" if is_owner else username
    path = parts.path.rstrip("/").replace(" ", "%20")
    return Remote(
        origin + path, parts.hostname or "", path, origin, token or password or None, "" if token else username
    )


def submodule_remote(parent: Remote, address: str) -> Remote | None:
    """Gives a submodule's remote, or None if it is on another host or its path is not plain.

    The address comes from the clone, so only its path is ever used.
    """
    path = parent.path or urlsplit(parent.url).path
    if address.startswith(("./", "../")):
        wanted = f"{path}/{address}"
    else:
        try:
            own = parse_remote(address, None) if address.startswith("/") or ":" in address else None
        except SettingsError:
            return None
        # One host may be reached over both HTTP and SSH, but another port is another server.
        if own is None or own.host != parent.host or (own.origin and parent.origin not in ("", own.origin)):
            return None
        wanted = own.path or urlsplit(own.url).path
    wanted = "/" + posixpath.normpath(f"/{wanted}").lstrip("/").replace(" ", "%20")
    if not _PLAIN_PATH.fullmatch(wanted) or not parent.url.endswith(path.lstrip("/")):
        return None
    return replace(parent, url=parent.url.removesuffix(path.lstrip("/")) + wanted[1:], path=parent.path and wanted)
