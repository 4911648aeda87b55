"""Nightly runs, with random schema changes, people and faults. `make simulate` runs a whole year."""

import os
import re
from collections import Counter
from contextlib import contextmanager
from functools import partial

import pytest

import lookgen
from tests.support.faults import FAULTS, STEPS
from tests.support.job import BRANCH
from tests.support.world import SECRET, Move, World, columns_of, has_happened, moves

DAYS = int(os.environ.get("SIMULATED_DAYS", "20"))
SEED = os.environ.get("SIMULATED_SEED", "")
IS_PLAIN = bool(os.environ.get("SIMULATED_PLAIN"))  # without the rarer people and faults
HOWS = {"declined": ("declined",), "reverted": ("reverted", "pushed away")}


@contextmanager
def unattended(world):
    """What happens in here undoes nothing that a person did, publishes no secret and moves no name."""
    before = world.views()
    yield
    after = world.views()
    done = partial(has_happened, before=columns_of(before), after=columns_of(after))
    assert [move for move in (*world.refused, *world.disguised) if done(move)] == []
    assert [line for table, line in world.edits.items() if table not in after or line not in after[table].text] == []
    for table, view in after.items():
        old = before.get(table)
        assert SECRET not in view.columns or (old and SECRET in old.columns), table
        for column in view.columns.keys() & old.columns.keys() if old else ():
            assert view.name == old.name and view.columns[column] >= old.columns[column], (table, column)


def free_tables(world):
    """Those with changes, of which none is a reason to wait."""
    wanted, present = world.wanted(), columns_of(world.views())
    pending, pull = moves(present, wanted), world.open_pull()
    world.published |= present.keys()
    # A new view may bring back the names of one that was deleted, for other columns.
    stuck = set(world.edits) | (wanted.keys() - present.keys() if world.published - present.keys() else set())
    stuck |= {move.table for move in (*world.refused, *world.doubtful) if has_happened(move, present, wanted)}
    # A table or a column that was kept out is gone, and a newcomer may be it.
    kept_out = {move for move in (*world.refused, *world.doubtful, *world.disguised) if move.arrives}
    kept_out |= (
        {Move(table, SECRET, True) for table, view in world.views(BRANCH).items() if SECRET in view.columns}
        if pull
        else set()
    )
    gone = {move for move in kept_out if move.table not in wanted or move.column not in {"", *wanted[move.table]}}
    world.shaken |= {move.table for move in gone}
    stuck |= {move.table for move in pending if move.arrives and move.table in world.shaken}
    stuck |= wanted.keys() - present.keys() if world.shaken else set()
    if pull and "Analyst" in world.repository.git("log", "--format=%an", f"main..{BRANCH}"):
        paths = world.repository.git("diff", "--name-only", f"main...{BRANCH}").split("\n")
        stuck |= {
            table
            for table, view in (world.views() | world.views(BRANCH)).items()
            if any(path.endswith(view.path) for path in paths)
        }
    for move in pending:
        columns = {move.column} if move.column else (wanted | present)[move.table]
        is_used = any((move.table, column) in world.refinements.values() for column in columns)
        if (
            (SECRET in columns or world.may_be_renamed(move))
            if move.arrives
            else is_used or not world.job.settings["merge_removals"]
        ):
            stuck.add(move.table)
        # It may be a rename, or take the name of what goes.
        gone = [each for each in pending if not each.arrives and bool(each.column) == bool(move.column)]
        if move.arrives and (gone := [each for each in gone if each.table == move.table or not move.column]):
            stuck |= {move.table, *(each.table for each in gone)}
    return {move.table for move in pending} - stuck - namesakes(world, pending, stuck)


def namesakes(world, pending, stuck):
    """The tables with a newcomer that is named like a column or a table which waits, or which a rule excludes."""

    def words(name):
        return set(re.findall("[a-z]+", name.lower()))

    wanted = world.wanted()
    arrivals = [
        (move.table, name)
        for move in pending
        if move.arrives
        for name in ([move.column] if move.column else [move.table.partition(".")[2], *wanted[move.table]])
    ]
    kept = {name for table, name in arrivals if table in stuck}
    for key, rule in world.rules.items():
        whole = [key.rpartition(".")[2], *world.tables().get(key.partition(".")[2], ())] if rule.get("exclude") else []
        kept |= {*whole, *rule.get("columns", ())}
    return {table for table, name in arrivals if any(words(each) <= words(name) for each in kept - {"id"})}


def check_refusals_named(world, result):
    tables = {view.name: table for table, view in (world.views() | world.views(result.commit or "main")).items()}
    for change in result.changes:
        if (table := tables.get(change.view)) and change.kind == "edited":
            # A column that a local run removed may as well have been taken out by hand.
            assert table in world.edits or any(move.arrives and move.table == table for move in world.doubtful), change
        elif table and change.kind == "declined" and re.search(r"[Dd]ay \d", change.before or ""):
            assert world.edits.get(table) in world.kept_edits, change
        elif change.kind == "declined" and (
            change.before or change.after
        ):  # of a field, which the world does not follow
            assert any(pull.state == "closed" for pull in world.service.pulls), change
        elif table and change.kind in HOWS:
            made = [move for move, how in world.refused.items() if how.intersection(HOWS[change.kind])]
            columns = {move.column for move in (*made, *world.doubtful) if move.table == table}
            assert columns and (not change.column or columns & {change.column, ""}), change


def run(world, fault_rate):
    job, service, dice = world.job, world.service, world.dice
    if is_faulty := dice.random() < fault_rate:
        fault, step = FAULTS[dice.choice(sorted(FAULTS.keys() - {"stalled"}))], dice.choice(STEPS)
        job.once(step, partial(fault, service))
        if dice.random() < 0.3:  # all night
            service.intercept = lambda request: fault(service, request) if service.step_of(request) == step else None
        print("fault at", step, fault)
    is_lane_refused = not IS_PLAIN and dice.random() < fault_rate / 5
    world.repository.guard_refs("*-harmless", "false" if is_lane_refused else "true")
    if not (IS_PLAIN or is_faulty) and dice.random() < fault_rate / 2:
        job.once("create", lambda _: world.overtake())
    free, earlier = free_tables(world), world.repository.branches()["main"]
    with unattended(world):
        try:
            result = job.merge()
        except lookgen.LookgenError as error:
            assert error.exit_code == 3 or (is_faulty and error.exit_code == 1), error
            result = error.result if error.exit_code == 3 else None
            assert result or error.exit_code == 1, error
        service.intercept = None
        service.settle()
    print(f"night {world.day}:", result and (result.summary, [str(hold) for hold in result.holds]))
    if (tip := world.repository.branches()["main"]) != earlier and result and result.merged_commit and not is_faulty:
        world.merges.append(tip)
    if result:
        check_refusals_named(world, result)
        is_lane_refused |= is_faulty and any(each.code == "harmless-part-refused" for each in result.findings)
    if result and service.policy_met and not is_lane_refused:
        world.done["views that had to merge"] += len(free)
        left = moves(columns_of(world.views()), world.wanted())
        world.late += [(world.day, move) for move in left if move.table in free]
    assert max(Counter(pull.source for pull in service.pulls if pull.is_open).values(), default=0) <= 1
    if result and result.merged_commit:
        assert world.repository.git("diff", "--name-only", earlier, "main", "--", "*base/*"), result.summary
    if result and service.policy_met and not is_lane_refused:
        rules = {key.partition(".")[2]: rule.get("columns", ()) for key, rule in world.rules.items()}
        world.seen_excluded = {
            (table, each) for table, own in world.tables().items() for each in own if each in rules.get(table, ())
        }
    world.pull()
    assert lookgen.lint(project=world.folder).findings == []
    return result


def work(world, result, is_away):
    """One thing a day. What the service merges later is unchecked, so the target is left alone while that waits."""
    dice, service, held = world.dice, world.service, world.open_pull()
    if armed := next((pull for pull in service.pulls if pull.is_open and pull.merges_itself), None):
        if not is_away and dice.random() < 0.3:
            world.decline(armed)
        elif dice.random() < 0.7:
            with unattended(world):
                service.complete(armed)
    elif is_away:
        return
    elif held and result and result.outcome == "held" and dice.random() < 0.5:
        merge, settle = partial(world.merge_by_hand, result), partial(world.settle, result)
        decline = partial(world.decline, held, None if IS_PLAIN or dice.random() < 0.5 else "Not wanted.")
        dice.choice([merge, merge, settle, decline])()
    elif dice.random() < 0.4:
        revert, force = (partial(world.take_back, by_force=each) for each in (False, True))
        dice.choice([revert, revert, force, force, world.edit, world.refine, world.write_a_note, world.generate])()
    elif not IS_PLAIN and dice.random() < 0.15:
        dice.choice([world.move_the_project, world.move_the_project, world.damage_the_ledger])()


def stops_at_the_ledger(world):
    branches = world.repository.branches()
    with pytest.raises(lookgen.LookgenError, match=r"withheld\.lookgen is (missing|damaged)"):
        world.job.merge()
    assert world.repository.branches() == branches
    world.restore_the_ledger()


@pytest.mark.engines
@pytest.mark.over_http
def test_harmless_changes_flow_and_what_people_did_stands(job, tmp_path):
    service, nights, asked = job.service, Counter(), set()
    job.settings |= {"deploy_url": service.deploy_url, "merge_removals": False}
    world = World(job, tmp_path / "target", service.name + SEED)
    job.merge(schemas=["main", "ops"])
    for world.day in range(DAYS):
        job.settings["merge_removals"] = world.day >= DAYS / 2
        if world.is_ledger_damaged:
            stops_at_the_ledger(world)
            nights["stopped at the ledger"] += 1
            continue
        if not IS_PLAIN and world.dice.random() < 0.1:
            world.rename_what_waits()
        for _ in range(world.dice.choice([0, 1, 1, 2, 4])):
            world.change_the_warehouse()
        service.policy_met = world.dice.random() < 0.85
        result = run(world, fault_rate=0.2)
        nights["exit 1" if result is None else "exit 3" if result.needs_person else "exit 0"] += 1
        if result:
            nights["merged something"] += bool(result.merged_commit)
            questions = {(hold.code, hold.message) for hold in result.holds if hold.code != "held-commit"}
            nights["new question"] += bool(questions - asked)
            asked = questions
        work(world, result, is_away=world.day % 120 >= 99)

    if world.is_ledger_damaged:
        stops_at_the_ledger(world)
    service.policy_met = True
    if (result := run(world, fault_rate=0)).outcome == "held":
        world.merge_by_hand(result)
    last = run(world, fault_rate=0)
    print("In all:", service.name, dict(nights), dict(world.done))
    assert world.late == []
    assert last.outcome in ("unchanged", "declined")
    if last.outcome == "unchanged":
        assert columns_of(world.views()) == world.wanted()
        assert lookgen.verify(project=world.folder, warehouse=job.duck.warehouse).findings == []
    assert world.notes <= set(job.repository.files())
    assert job.repository.git("diff", service.deploys[-1], "main", "--", f"{world.project}/base") == ""
    assert nights["merged something"] and nights["exit 3"]
