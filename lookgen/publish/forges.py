"""Picks the service for a repository."""

from collections.abc import Callable
from urllib.parse import urlsplit

from lookgen.errors import SettingsError
from lookgen.publish.azure import AzureDevOps
from lookgen.publish.azure_address import azure_address, is_azure
from lookgen.publish.forge import Forge
from lookgen.publish.remote import TOKEN_ADVICE, Remote
from lookgen.settings.model import Settings

ForgeFor = Callable[[str, str], Forge | None]


def choose_forge(remote: Remote, settings: Settings) -> ForgeFor:
    """Checks the settings now. The result takes the two branches, and gives None for plain git."""
    name = settings.forge or ("azure" if is_azure(remote) else None if remote.host else "git")
    if name is None:
        raise SettingsError(
            f"lookgen cannot tell which service {remote.host} is. Set --forge to azure, "
            "or to git to push a branch without a pull request."
        )
    if name == "git":
        return lambda branch, target: None
    if settings.api_url:
        _check_same_service(remote, settings.api_url)
    if remote.token is None:
        raise SettingsError(f"a pull request needs a token. {TOKEN_ADVICE}.")
    address = azure_address(remote, settings.api_url)
    return lambda branch, target: AzureDevOps(address, remote, branch, target, settings.merge_method)


def _check_same_service(remote: Remote, api_url: str) -> None:
    api = urlsplit(api_url)
    own = {remote.host, remote.host.removeprefix("ssh.")}
    if remote.host == "vs-ssh.visualstudio.com" and (api.hostname or "").endswith(".visualstudio.com"):
        return
    if api.username or api.hostname not in own or (remote.origin.startswith("https") and api.scheme != "https"):
        raise SettingsError(
            f"api_url must be a plain address on the repository's own host ({remote.host}), "
            "and as secure, since the token is sent there."
        )
