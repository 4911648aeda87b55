"""Tokens, and what the repository's own files may and may not do."""

import logging
import tempfile
import traceback
from pathlib import Path

import pytest

from lookgen import LookgenError, SettingsError
from tests.support.forges import only_on
from tests.support.git_host import TOKEN, GitHost, Repository, reply
from tests.support.job import BRANCH, ORDERS
from tests.support.ssh import git_config_for_ssh
from tests.support.workspace import codes

pytestmark = pytest.mark.over_http


@pytest.mark.parametrize("userinfo", ["me:{}@", "{}@", "{}:x-oauth-basic@"])
def test_a_token_in_the_url_works_and_shows_nowhere(job, caplog, userinfo):
    caplog.set_level(logging.DEBUG)
    result = job.merge(repo=job.service.url.replace("//", "//" + userinfo.format(TOKEN)), repo_token=None)
    assert result.outcome == "merged"
    assert TOKEN not in caplog.text + str(result.as_dict()) + job.service.pulls[0].description


@only_on("azure")
def test_an_entra_token_is_sent_as_a_bearer(job):
    job.service.token = "eyJhbGc.eyJzdWI.c2ln"
    job.sync(repo_token=job.service.token)
    assert {request.headers["Authorization"] for request in job.service.requests} == {f"Bearer {job.service.token}"}


def test_a_rejected_token_is_named_as_the_cause_and_not_shown(job):
    token = "wrong-token"
    with pytest.raises(LookgenError, match=r"(?s)rejected the token.*LOOKGEN_REPO_TOKEN") as raised:
        job.sync(repo_token=token)
    assert token not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("is_git", [True, False])
def test_a_redirect_does_not_take_the_token_elsewhere(job, tmp_path, is_git):
    with GitHost(tmp_path / "other") as other:
        moved = reply(302, {}, Location=f"{other.url}/info/refs?service=git-upload-pack")
        job.service.intercept = lambda request: moved if request.path.endswith("refs") == is_git else None
        with pytest.raises(LookgenError):
            job.sync()
        assert other.requests == []


def test_the_api_rejecting_the_token_says_so(job):
    job.once("list", lambda _: (401, {}, b""))
    with pytest.raises(LookgenError, match="rejected the token"):
        job.sync()


def test_a_netrc_entry_does_not_replace_the_token(job, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password stale")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert job.sync().outcome == "proposed"


@only_on("gitlab")
def test_a_gitlab_url_needs_no_suffix_and_a_job_token_serves_only_plain_git(job):
    assert job.sync(repo=job.service.url.removesuffix(".git"), dry_run=True).outcome == "preview"
    of_the_job = {"repo": job.service.url.replace("//", f"//gitlab-ci-token:{TOKEN}@"), "repo_token": None}
    with pytest.raises(SettingsError, match="own token cannot open merge requests"):
        job.sync(**of_the_job)
    assert job.merge(**of_the_job, forge="git").outcome == "merged"


@pytest.mark.engines
def test_git_goes_over_ssh_and_the_token_serves_the_api(job, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(git_config_for_ssh(tmp_path / "ssh", job.repository.path)))
    path, origin = job.service.url.removeprefix(job.service.origin), job.service.origin
    api = {"azure": path.rsplit("/", 3)[0], "github": "/api/v3", "gitlab": "/api/v4"}[job.service.name]
    assert job.merge(repo=f"ssh://127.0.0.1{path}", api_url=origin + api).outcome == "merged"
    assert not {"clone", "push"} & set(map(job.service.step_of, job.service.requests))


def test_an_api_on_another_host_is_refused(job):
    with pytest.raises(SettingsError, match="repository's own host"):
        job.sync(api_url=job.service.origin.replace("127.0.0.1", "localhost"))
    assert job.service.requests == []


@only_on("github")
def test_a_ci_checkouts_own_header_and_signing_do_not_interfere(job, tmp_path, monkeypatch):
    config = tmp_path / "gitconfig"
    config.write_text(
        f'[http "{job.service.url}"]\nextraHeader = Authorization: Bearer theirs\n'
        "[commit]\ngpgSign = true\n[core]\nautocrlf = true\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    assert job.sync().outcome == "proposed"


@only_on("github")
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
    assert (result.outcome, result.views, codes(result)) == ("proposed", 1, ["setting-ignored"])
    view = job.repository.read(f"bi/{ORDERS}", BRANCH)
    assert ("coupon" in view, "# Ours" in view, '"Mine"' in view) == (False, True, True)


@pytest.mark.parametrize("setting", ["templates: /etc", "templates: ../..", "base: ../out", "base: .git"])
@only_on("github")
def test_the_repositorys_settings_cannot_reach_outside_it(job, setting):
    job.repository.commit({"lookgen.yml": setting})
    with pytest.raises(SettingsError, match=setting.split(":")[0]):
        job.sync()


@only_on("github")
def test_a_link_in_the_repository_leads_nowhere(job, tmp_path):
    (tmp_path / "outside").mkdir()
    job.repository.commit({"base": tmp_path / "outside"})
    with pytest.raises(SettingsError, match="a file or a link"):
        job.sync()
    assert list((tmp_path / "outside").iterdir()) == []


@only_on("github")
def test_an_empty_repository_is_explained_and_no_clone_is_left(job, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    with pytest.raises(LookgenError, match="is empty"):
        job.sync(repo=Repository(tmp_path / "empty.git").path, forge=None)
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
        ({"repo": "https://127.0.0.1/x.git", "forge": None}, "Set --forge"),
        ({"repo": "https://127.0.0.1/x.git"}, "not a GitHub URL"),
        ({"commit_author": "me"}, "Name <address"),
        ({"title": "{change}"}, "no placeholder but"),
    ],
)
@only_on("github")
def test_a_wrong_setting_is_named(job, settings, complaint):
    with pytest.raises(SettingsError, match=complaint):
        job.sync(**settings)
    assert job.writes() == []


@only_on("github")
def test_links_within_base_lead_no_write_or_deletion_outside(job, tmp_path):
    job.merge()
    (tmp_path / "outside").mkdir()
    victim = tmp_path / "outside/users.view.lkml"
    victim.write_text(text := job.repository.read("base/main/users.view.lkml") + "\n")
    job.repository.commit({"base/main/users.view.lkml": None})
    job.repository.commit({"base/main/users.view.lkml": victim, "base/more": victim.parent})
    result = job.sync("ALTER TABLE users ADD x INT; CREATE SCHEMA more; CREATE TABLE more.t (id INT)", prune=True)
    assert codes(result) == ["path-taken", "path-taken"]
    assert [(path, path.read_text()) for path in victim.parent.iterdir()] == [(victim, text)]
