"""The fault matrix: each fault at each step, on each service, and then a clean run."""

import logging
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from lookgen import LookgenError
from tests.support.faults import FAULTS, HANG_UP, STEPS
from tests.support.git_host import TOKEN, GitHost, reply
from tests.support.job import ADD, BRANCH, ORDERS
from tests.support.relay import relay

pytestmark = [pytest.mark.engines, pytest.mark.over_http]

PASSWORD, DEPLOY_SECRET = "warehouse-pa55word", "deploy-s3cret"
SECRETS = (TOKEN, b64encode(f"me:{TOKEN}".encode()).decode(), PASSWORD, DEPLOY_SECRET)
COLLIDING = {"note.lkml": 'include: "/base/main/*.view"\nview: +orders { dimension: note { sql: 1 ;; } }'}
from_the_command_line = pytest.mark.parametrize("warehouse", ["duck"], indirect=True)  # which needs a file


def leaks(text):
    return [secret for secret in SECRETS if secret in text]


@pytest.fixture(autouse=True)
def temporary(job, tmp_path, monkeypatch, caplog):
    """Sets the job up with its secrets where they leak most easily, and gives the folder that its clones go in."""
    job.service.deploy_secret = DEPLOY_SECRET
    job.settings |= {"deploy_url": job.service.deploy_url, "deploy_secret": DEPLOY_SECRET, "labels": "bot"}
    job.settings |= {"repo": job.service.url.replace("//", f"//me:{TOKEN}@"), "repo_token": None}
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    caplog.set_level(logging.DEBUG)
    yield tmp_path / "temporary"
    records = "".join(map(logging.Formatter().format, caplog.get_records("call")))
    assert leaks(records + "".join(pull.description for pull in job.service.pulls)) == []
    assert (list((tmp_path / "temporary").iterdir()), job.service.outwaited) == ([], False)


def pending(job, step):
    """Leaves a change to be made whose sync takes that step."""
    if step == "update":
        job.sync()
    job.duck.run(ADD)


def fails(job, complaint, **settings):
    with pytest.raises(LookgenError, match=complaint) as raised:
        job.merge(**settings)
    assert (raised.value.exit_code, leaks("".join(traceback.format_exception(raised.value)))) == (1, [])
    return raised.value


def ends_as_if_nothing_happened(job, **settings):
    job.service.intercept = None
    job.service.settle()
    job.merge(**settings)
    repository = job.repository
    assert [(pull.state, pull.labels) for pull in job.service.pulls] == [("merged", ["bot"])]
    assert repository.git("rev-list", "--count", "main", "--", "base") == "1"
    assert "dimension: note" in repository.read(ORDERS)
    assert list(repository.branches()) == ["main"]
    assert repository.git("diff", job.service.deploys[-1], "main", "--", "base") == ""


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("fault", [name for name in FAULTS if name != "sign-in page"])
def test_a_passing_fault_is_ridden_out(job, step, fault, pauses, monkeypatch):
    if fault == "stalled":
        monkeypatch.setattr("lookgen.publish.git.STALL_LIMIT", 2)
        monkeypatch.setattr("lookgen.network.web.REQUEST_LIMIT", 2)
    pending(job, step)
    job.once(step, partial(FAULTS[fault], job.service))
    result = job.merge()
    assert (result.outcome, result.deployed, result.pull_request[-2:]) == ("merged", True, "/1")
    assert max(pauses) >= (45 if fault == "429" else 2)
    ends_as_if_nothing_happened(job)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(("fault", "complaint"), [("503", "(?s)503.*tried 5 times"), ("sign-in page", "token|sign-in")])
def test_a_lasting_fault_ends_the_run_with_the_truth(job, step, fault, complaint):
    pending(job, step)
    job.service.intercept = lambda request: FAULTS[fault]() if job.service.step_of(request) == step else None
    error = fails(job, complaint)
    assert (ORDERS in job.repository.files()) == ("is merged, but not deployed" in str(error)) == (step == "deploy")
    ends_as_if_nothing_happened(job)


def test_a_merge_whose_fate_is_unknown_is_said_to_be_so(job):
    def merge_and_go_down(request):
        job.service.intercept = lambda request: HANG_UP
        return FAULTS["reply lost"](job.service, request)

    job.once("merge", merge_and_go_down)
    job.duck.run(ADD)
    fails(job, "The merge may have happened")
    ends_as_if_nothing_happened(job)


def test_a_pause_past_the_limit_is_not_sat_out(job, pauses):
    job.once("create", lambda _: reply(403, {"message": "Rate limit"}, **{"Retry-After": "3000"}))
    fails(job, "a pause of 3,000 s")
    assert pauses == []


def start(job, temporary, **options):
    """The same job from the command line."""
    settings = job.settings
    Path("lookgen.yml").write_text(
        "".join(f"{key}: {settings[key]}\n" for key in ("repo", "forge", "deploy_url", "labels"))
    )
    variables = {"LOOKGEN_WAREHOUSE": settings["warehouse"], "LOOKGEN_DEPLOY_SECRET": DEPLOY_SECRET}
    command = [sys.executable, "-m", "lookgen", "sync", "--auto-merge"]
    environment = os.environ | variables | {"TMPDIR": str(temporary)}
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def arguments_and_git_files(folder):
    for path in (*Path("/proc").glob("[0-9]*/cmdline"), *folder.glob("*/.git/*")):
        with suppress(OSError):  # it has ended, or is a folder
            yield path.read_text(errors="replace")


@pytest.mark.parametrize("step", STEPS)
@from_the_command_line
def test_a_run_that_is_killed_after_a_write_is_finished_by_the_next(job, step, tmp_path):
    def kill(request):
        seen.extend(arguments_and_git_files(tmp_path))
        job.service.answer(request)
        process.kill()
        return HANG_UP

    pending(job, step)
    job.once(step, kill)
    seen, process = [], start(job, tmp_path)
    output = process.communicate()[0]
    assert (process.returncode, leaks(output + "".join(seen))) == (-signal.SIGKILL, [])
    ends_as_if_nothing_happened(job)


@pytest.mark.parametrize("step", ["clone", "merge"])
@from_the_command_line
def test_a_run_that_is_cancelled_removes_its_clone(job, step, temporary):
    job.duck.run(ADD)
    job.once(step, lambda request: process.terminate() or FAULTS["stalled"](job.service, request))
    process = start(job, temporary)
    process.communicate()
    assert (process.returncode, list(temporary.iterdir())) == (128 + signal.SIGTERM, [])
    ends_as_if_nothing_happened(job)


@pytest.mark.parametrize("fault", ["dropped", "stalled", "killed"])
def test_a_fault_in_reading_the_warehouse_publishes_nothing_partial(job, postgres, fault, monkeypatch, tmp_path):
    def lets_through(data):
        if b"pg_constraint" not in data or struck.is_set():
            return True
        struck.set()
        {"dropped": lambda: None, "stalled": lambda: released.wait(30), "killed": lambda: process.kill()}[fault]()
        return False

    struck, released = threading.Event(), threading.Event()
    postgres.run("CREATE SCHEMA main; CREATE TABLE main.orders (id INT PRIMARY KEY, note TEXT)")
    with relay(postgres.port, lets_through) as port:
        job.settings["warehouse"] = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{port}/{postgres.name}"
        if fault == "dropped":
            assert job.merge().outcome == "merged"
        elif fault == "stalled":
            with monkeypatch.context() as patch:
                patch.setattr("lookgen.network.retries.SILENCE_LIMIT", 2)
                fails(job, "the warehouse has not answered")
            released.set()
        else:
            process = start(job, tmp_path)
            process.communicate()
        assert (struck.is_set(), job.writes() == []) == (True, fault != "dropped")
        ends_as_if_nothing_happened(job)


@pytest.mark.parametrize(("status", "is_retried"), [(429, True), (503, True), (203, False)])
def test_a_warehouse_that_speaks_http_is_tried_again_only_if_that_may_help(job, tmp_path, status, is_retried):
    with GitHost(tmp_path / "warehouse") as warehouse:
        warehouse.intercept = lambda request: (status, {"Content-Type": "text/html", "Retry-After": "0"}, b"<html>")
        address = warehouse.origin.replace("http://", "trino://me@")
        error = fails(job, "Trino", warehouse=address, connect_args={"max_attempts": 1})
    assert ("tried 5 times" in str(error), job.writes()) == (is_retried, [])


@pytest.mark.parametrize("step", STEPS)
def test_another_run_may_overtake_this_one_at_any_step(job, step):
    pending(job, step)
    outcomes = []
    job.once(step, lambda _: outcomes.append(job.merge().outcome))
    outcomes.append(job.merge().outcome)
    assert "merged" in outcomes and set(outcomes) <= {"merged", "unchanged"}
    assert [pull.state for pull in job.service.pulls] == ["merged"]
    ends_as_if_nothing_happened(job)


def test_two_runs_that_push_together_make_one_pull_request(job):
    together = threading.Barrier(2)

    def meet_at_the_push(request):
        if request.query.get("service") == "git-receive-pack" and not together.broken:
            with suppress(threading.BrokenBarrierError):
                together.wait(30)
                together.abort()

    job.duck.run(ADD)
    job.service.intercept = meet_at_the_push
    with ThreadPoolExecutor() as pool:
        assert [run.result().outcome for run in [pool.submit(job.sync) for _ in range(2)]] == ["proposed"] * 2
    ends_as_if_nothing_happened(job)


@pytest.mark.parametrize("step", ["list", "push", "create"])
def test_a_change_is_checked_again_when_the_target_moves(job, step):
    job.merge()
    job.once(step, lambda _: job.repository.commit(COLLIDING) and None)
    with pytest.raises(LookgenError, match=r"note\.lkml:2") as raised:
        job.merge(ADD)
    assert (raised.value.exit_code, "note" in job.repository.read(ORDERS)) == (3, False)


def test_a_target_that_never_rests_holds_the_merge(job):
    def move(request):
        if job.service.step_of(request) == "list" and request.path[-1].isdigit():
            job.repository.commit({f"{len(job.service.requests)}.lkml": ""})

    job.service.intercept = move
    with pytest.raises(LookgenError, match="target branch moved") as raised:
        job.merge(ADD)
    assert (raised.value.exit_code, ORDERS in job.repository.files()) == (3, False)
    ends_as_if_nothing_happened(job)


@pytest.mark.parametrize("step", ["create", "merge"])
def test_a_conflict_is_mended_by_generating_again(job, step):
    job.merge()
    by_hand = (
        job.repository.read(ORDERS)
        .replace('"id","INTEGER"', '"id","INT"')
        .replace('"coupon","VARCHAR"', '"coupon","TEXT"')
    )
    job.once(step, lambda _: job.repository.commit({ORDERS: by_hand + "\n"}) and None)
    assert job.merge(ADD).outcome == "merged"
    assert (len(job.service.pulls), job.merge().outcome) == (2, "unchanged")


def test_a_branch_that_forbids_force_and_deletion_is_added_to(job):
    job.repository.forbid_force()
    job.sync()
    assert job.merge(ADD).outcome == "merged"
    assert job.merge("ALTER TABLE users ADD name TEXT").outcome == "merged"
    assert (job.merge().outcome, job.repository.git("diff", "main", BRANCH)) == ("unchanged", "")
    assert job.repository.git("rev-list", "--count", "main", "--", "base") == "2"


@pytest.mark.parametrize("room", [0, 600])
@from_the_command_line
def test_a_full_disk_is_named_and_nothing_is_pushed(job, temporary, room):
    job.duck.run(ADD)
    process = start(job, temporary, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    output = process.communicate()[0]
    assert (process.returncode, output.startswith("error: "), job.writes()) == (1, True, [])
    ends_as_if_nothing_happened(job)


def test_a_read_only_folder_is_named(job, monkeypatch):
    job.duck.run(ADD)
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", "/sys")  # even for root
        fails(job, "^/sys/lookgen-")
    ends_as_if_nothing_happened(job)
