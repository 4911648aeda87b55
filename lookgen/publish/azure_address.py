"""Finds an Azure DevOps repository's API from any form of its git URL."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from lookgen.errors import SettingsError
from lookgen.publish.remote import Remote

_SSH_HOSTS = {
    "ssh.dev.azure.com": "https://dev.azure.com/{}",
    "vs-ssh.visualstudio.com": "https://{}.visualstudio.com",
}
_PATH = re.compile(r"(?P<before>.*)/_(?:git|ssh)/(?:_full/|_optimized/)?(?P<repository>[^/]+)/?")
_SSH_PATH = re.compile(r"/v3/([^/]+)/([^/]+)/([^/]+)/?")


@dataclass(frozen=True)
class AzureAddress:
    api: str  # the organisation's or collection's URL; empty if it cannot be told
    project: str
    repository: str

    def page_of(self, number: int) -> str:
        return f"{self.api}/{quote(self.project)}/_git/{quote(self.repository)}/pullrequest/{number}"


def is_azure(remote: Remote) -> bool:
    return remote.host in _SSH_HOSTS or bool(remote.host and _PATH.fullmatch(remote.path))


def azure_address(remote: Remote, api_url: str | None) -> AzureAddress:
    api, project, repository = _parts(remote, api_url)
    if not (api or api_url):
        raise SettingsError(
            "the Azure DevOps API cannot be told from `repo`. Set --api-url to the collection's URL, "
            "such as https://HOST/tfs/DefaultCollection."
        )
    return AzureAddress((api_url or api).rstrip("/"), unquote(project), unquote(repository))


def _parts(remote: Remote, api_url: str | None) -> tuple[str, str, str]:
    if remote.host in _SSH_HOSTS and (ssh := _SSH_PATH.fullmatch(remote.path)):
        return _SSH_HOSTS[remote.host].format(ssh[1]), ssh[2], ssh[3]
    path = _PATH.fullmatch(remote.path)
    if not path:
        raise SettingsError("repo is not an Azure DevOps URL, such as https://dev.azure.com/ORG/PROJECT/_git/REPO.")
    repository = path["repository"]
    segments = [segment for segment in path["before"].split("/") if segment]
    is_legacy = remote.host.endswith(".visualstudio.com")
    if is_legacy and segments[:1] == ["DefaultCollection"]:
        segments.pop(0)
    # A project with the repository's own name may be left out.
    project = segments.pop() if len(segments) > (0 if is_legacy else _depth(segments, remote, api_url)) else repository
    return "/".join([remote.origin, *segments]) if remote.origin else "", project, repository


def _depth(segments: list[str], remote: Remote, api_url: str | None) -> int:
    """Counts the segments of the path that lead to the collection. A server may have a virtual directory first."""
    names = [unquote(each).lower() for each in segments]
    given = [unquote(each).lower() for each in urlsplit(api_url or "").path.split("/") if each]
    if given and names[: len(given)] == given:
        return len(given)
    return 2 if names[:1] == ["tfs"] and remote.host != "dev.azure.com" else 1
