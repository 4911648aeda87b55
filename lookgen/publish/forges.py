"""Picks the service for a repository."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlsplit

from lookgen.errors import SettingsError
from lookgen.publish.azure import azure
from lookgen.publish.azure_address import is_azure
from lookgen.publish.forge import Forge, Terms
from lookgen.publish.github import github, is_github
from lookgen.publish.gitlab import gitlab, is_gitlab
from lookgen.publish.remote import TOKEN_ADVICE, Remote
from lookgen.settings.model import Settings

ForgeFor = Callable[[Terms], Forge | None]

_RECOGNISERS = {"azure": is_azure, "github": is_github, "gitlab": is_gitlab}
_FORGES = {"azure": azure, "github": github, "gitlab": gitlab}
_GIT_USERS = {"github": "x-access-token", "gitlab": "oauth2"}


def choose_forge(remote: Remote, settings: Settings) -> tuple[Remote, ForgeFor]:
    """Checks the settings, and gives the remote as the service wants it, with a function that makes the forge.

    For plain git, that function gives None.
    """
    recognised = next((name for name, recognises in _RECOGNISERS.items() if recognises(remote)), "")
    name = settings.forge or recognised or ("" if remote.host else "git")
    if not name:
        raise SettingsError(
            f"lookgen cannot tell which service {remote.host} is. Set --forge to azure, github or gitlab, "
            "or to git to push a branch without a pull request."
        )
    remote = _as_wanted_by(recognised if name == "git" else name, remote)
    if name == "git":
        return remote, lambda terms: None
    if name == "github" and settings.merge_method == "semi-linear":
        raise SettingsError("GitHub has no semi-linear merge. Set merge_method to squash, merge or rebase.")
    if settings.api_url:
        _check_same_service(remote, settings.api_url)
    if remote.token is None:
        raise SettingsError(f"a pull request needs a token. {TOKEN_ADVICE}.")
    return remote, _FORGES[name](remote, settings.api_url)


def _as_wanted_by(service: str, remote: Remote) -> Remote:
    if service == "gitlab" and remote.origin and not remote.url.endswith(".git"):
        remote = replace(remote, url=f"{remote.url}.git")  # it would redirect there, and git is not to follow
    return replace(remote, username=remote.username or _GIT_USERS.get(service, ""))


def _check_same_service(remote: Remote, api_url: str) -> None:
    api = urlsplit(api_url)
    is_secure, is_own = api.scheme == "https", api.hostname in (remote.host, f"api.{remote.host}")
    if remote.origin:
        is_allowed = is_own and (is_secure or not remote.origin.startswith("https"))
    else:  # an SSH host may be an alias
        is_allowed = is_own or is_secure
    if not is_allowed:
        raise SettingsError(
            f"api_url must be on the repository's own host ({remote.host}), "
            "and as secure, since the token is sent there."
        )
