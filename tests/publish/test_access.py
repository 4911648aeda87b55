"""Tokens, and what the repository's own files may and may not do."""

import logging
import tempfile
import threading
import traceback
from pathlib import Path

import pytest

from lookgen import LookgenError, SettingsError
from lookgen.publish import git
from lookgen.publish.azure_address import azure_address, is_azure
from lookgen.publish.remote import parse_remote
from tests.support.git_host import TOKEN, GitHost, Repository, reply
from tests.support.job import BRANCH, ORDERS
from tests.support.workspace import codes

SIGN_IN_PAGE = (203, {"Content-Type": "text/html"}, b"<html>\nSign in\n</html>\n")


@pytest.mark.parametrize(
    ("url", "api", "project"),
    [
        ("https://org@dev.azure.com/org/My%20BI/_git/repo", "https://dev.azure.com/org", "My BI"),
        ("https://dev.azure.com/org/My BI/_git/_full/repo/", "https://dev.azure.com/org", "My BI"),
        ("https://dev.azure.com/org/_git/repo", "https://dev.azure.com/org", "repo"),
        ("https://org.visualstudio.com/DefaultCollection/bi/_git/repo", "https://org.visualstudio.com", "bi"),
        ("https://org.visualstudio.com/bi/_git/repo", "https://org.visualstudio.com", "bi"),
        ("git@ssh.dev.azure.com:v3/org/bi/repo", "https://dev.azure.com/org", "bi"),
        ("ssh://git@ssh.dev.azure.com/v3/org/bi/repo", "https://dev.azure.com/org", "bi"),
        ("org@vs-ssh.visualstudio.com:v3/org/bi/repo", "https://org.visualstudio.com", "bi"),
        ("https://host:8080/tfs/Collection/bi/_git/repo", "https://host:8080/tfs/Collection", "bi"),
    ],
)
def test_the_api_is_found_from_any_form_of_the_url(url, api, project):
    remote = parse_remote(url, None)
    address = azure_address(remote, None)
    assert (is_azure(remote), remote.token) == (True, None)
    assert (address.api, address.project, address.repository) == (api, project, "repo")


@pytest.mark.parametrize("userinfo", ["me:{}@", "{}@"])
def test_a_token_in_the_url_works_and_shows_nowhere(job, caplog, userinfo):
    caplog.set_level(logging.DEBUG)
    result = job.merge(repo=job.service.url.replace("//", "//" + userinfo.format(TOKEN)), repo_token=None)
    assert result.outcome == "merged"
    assert TOKEN not in caplog.text + str(result.as_dict()) + job.service.pulls[0].description


def test_an_entra_token_is_sent_as_a_bearer(job):
    job.service.token = "eyJhbGc.eyJzdWI.c2ln"
    job.sync(repo_token=job.service.token)
    assert {request.headers["Authorization"] for request in job.service.requests} == {f"Bearer {job.service.token}"}


def test_a_rejected_token_is_named_as_the_cause_and_not_shown(job):
    token = "wrong-token"
    with pytest.raises(LookgenError, match=r"(?s)rejected the token.*LOOKGEN_REPO_TOKEN") as raised:
        job.sync(repo_token=token)
    assert token not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("part", ["_git", "_apis"])
@pytest.mark.parametrize("answer", [SIGN_IN_PAGE, (401, {}, b"")])
def test_a_sign_in_page_is_a_rejected_token(job, part, answer):
    job.service.intercept = lambda request: answer if part in request.path else None
    with pytest.raises(LookgenError, match="rejected the token"):
        job.sync()


@pytest.mark.parametrize("part", ["_git", "_apis"])
def test_a_redirect_does_not_take_the_token_elsewhere(job, tmp_path, part):
    with GitHost(tmp_path / "other") as other:
        moved = reply(302, {}, Location=f"{other.url}/info/refs?service=git-upload-pack")
        job.service.intercept = lambda request: moved if part in request.path else None
        with pytest.raises(LookgenError):
            job.sync()
        assert other.requests == []


def test_an_api_on_another_host_is_refused(job):
    with pytest.raises(SettingsError, match="repository's own host"):
        job.sync(api_url=job.service.origin.replace("127.0.0.1", "localhost"))
    assert job.service.requests == []


def test_a_ci_checkouts_own_header_and_signing_do_not_interfere(job, tmp_path, monkeypatch):
    config = tmp_path / "gitconfig"
    config.write_text(
        f'[http "{job.service.url}"]\nextraHeader = Authorization: Bearer theirs\n'
        "[commit]\ngpgSign = true\n[core]\nautocrlf = true\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    assert job.sync().outcome == "proposed"


def test_a_stalled_server_ends_the_run(job, monkeypatch):
    monkeypatch.setattr(git, "STALL_LIMIT", 1)
    released = threading.Event()
    job.service.intercept = lambda request: released.wait(30) and (None, {}, b"")
    with pytest.raises(LookgenError, match="too slow"):
        job.sync()
    released.set()


def test_the_repositorys_settings_shape_the_views_but_grant_nothing(job):
    settings = f"""
        exclude: [users]
        templates: mine
        tables: {{orders: {{columns: {{coupon: {{exclude: true}}}}}}}}
        auto_merge: true
        deploy_url: {job.service.deploy_url}
        warehouse: duckdb:///elsewhere.duckdb
    """
    job.repository.commit({"bi/lookgen.yml": settings, "bi/mine/view_extras.lkml.j2": "# Ours", ".gitignore": "base"})
    result = job.sync(project="bi", tables={"orders": {"label": "Mine"}})
    assert (result.outcome, result.written, codes(result)) == ("proposed", [ORDERS], ["setting-ignored"])
    view = job.repository.read(f"bi/{ORDERS}", BRANCH)
    assert ("coupon" in view, "# Ours" in view, '"Mine"' in view) == (False, True, True)


@pytest.mark.parametrize("setting", ["templates: /etc", "templates: ../..", "base: ../out", "base: .git"])
def test_the_repositorys_settings_cannot_reach_outside_it(job, setting):
    job.repository.commit({"lookgen.yml": setting})
    with pytest.raises(SettingsError, match=setting.split(":")[0]):
        job.sync()


def test_a_link_in_the_repository_leads_nowhere(job, tmp_path):
    (tmp_path / "outside").mkdir()
    job.repository.commit({"base": tmp_path / "outside"})
    with pytest.raises(SettingsError, match="a file or a link"):
        job.sync()
    assert list((tmp_path / "outside").iterdir()) == []


def test_an_empty_repository_is_explained_and_no_clone_is_left(job, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    with pytest.raises(LookgenError, match="is empty"):
        job.sync(repo=Repository(tmp_path / "empty.git").path)
    assert list(Path.cwd().iterdir()) == []


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"target_branch": "mian"}, 'Did you mean "main"'),
        ({"branch": "main"}, "needs its own"),
        ({"branch": "main/x"}, 'beside "main"'),
        ({"branch": "a b"}, "does not allow"),
        ({"project": "../x"}, "folder in the repository"),
        ({"repo": "me:hunter2@127.0.0.1/x.git"}, "^repo is not a git URL"),
        ({"deploy_url": "https://[HOST]/deploy"}, "an address such as"),
        ({"repo_token": None}, "needs a token"),
        ({"repo_token": "$(TOKEN)"}, "pipeline variable"),
        ({"repo": "https://127.0.0.1/x.git"}, "Set --forge"),
    ],
)
def test_a_wrong_setting_is_named(job, settings, complaint):
    with pytest.raises(SettingsError, match=complaint):
        job.sync(**settings)
    assert job.writes() == []
