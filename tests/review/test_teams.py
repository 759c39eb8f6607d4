import itertools
import shutil
import subprocess
import sys
import time

import pytest

import triage
from triage.rules.rule import Rule
from triage.session import claims
from triage.upkeep.adding import add
from triage.upkeep.merging import merge

WORKER = """
import sys, triage
with triage.open(sys.argv[1], reviewer=sys.argv[2]) as review:
    print(review.next().id, flush=True)
    sys.stdin.readline()
    for _ in range(15):
        candidate = review.next()
        review.answer(candidate, "reject")
        print(candidate.id, flush=True)
"""


def team(session, *names):
    return [triage.open(session, reviewer=name) for name in names]


def state(session):
    with triage.open(session, reviewer="reader") as review:
        every = [review.candidate(row) for row in range(len(review))]
        return [(one.id, one.verdict, one.votes, one.note, one.scope, one.probability) for one in every]


@pytest.mark.skipif(sys.platform == "win32", reason="there the lease alone brings a question back")
def test_four_processes_get_different_questions_and_a_killed_ones_returns(session):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, session, name], **pipes) for name in "abcd"]
    held = [worker.stdout.readline().strip() for worker in workers]
    assert len(set(held)) == 4
    workers[0].kill()
    workers[0].communicate()
    with triage.open(session, reviewer="late") as review:
        assert review.next().id == held[0]
    for worker in workers[1:]:
        print(file=worker.stdin, flush=True)
    answered = [id for worker in workers[1:] for id in worker.communicate()[0].splitlines()]
    assert len(set(answered)) == 45
    with triage.open(session) as review:
        assert review.answers_by() == dict.fromkeys("bcd", 15)


def test_a_question_returns_when_its_lease_ends_or_its_holder_leaves(session, monkeypatch):
    ada, bo, cy = team(session, "ada", "bo", "cy")
    first = ada.next()
    ada.close(keep_question=True)
    second = bo.next()
    assert second != first
    bo.close()
    assert cy.next() == second
    later = time.time() + claims.LEASE + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert team(session, "di")[0].next() == first


def test_one_person_in_two_terminals(session):
    left, right = team(session, "ada", "ada")
    asked = left.next()
    assert right.next() == asked
    left.answer(asked, "accept")
    assert right.next() == left.next() != asked
    assert right.undo().candidates == (asked,)
    assert left.progress().answered == 0


def test_two_votes_and_a_third_when_they_differ(session):
    ada, bo, cy = team(session, "ada", "bo", "cy")
    ada.configure(votes=2)
    asked = ada.next()
    ada.answer(asked, "accept")
    assert (ada.accepted(), ada.progress().waiting, bo.next()) == ([], 1, asked)
    assert ada.next() != asked
    bo.answer(asked, "reject")
    assert (bo.candidate(asked.id).verdict, cy.next()) == ("conflict", asked)
    cy.answer(asked, "accept")
    assert ada.accepted()[:1] == ada.conflicts() == [asked]
    assert ada.agreement() == pytest.approx((3, 1 / 3, -0.5))


def test_nothing_follows_from_a_rule_that_lacks_a_vote(session):
    ada, bo = team(session, "ada", "bo")
    ada.configure(votes=2)
    premise = ada.candidate("alternation|File.open|File.close")
    ada.answer(premise, "accept")
    assert (ada.accepted(), ada.progress().accepted) == ([], 0)
    bo.answer(premise, "accept")
    assert len(ada.accepted()) == ada.progress().accepted > 3


def test_an_expert_gets_a_conflict_and_settles_it(session):
    ada, bo, cy, eve = team(session, "ada", "bo", "cy", "eve")
    ada.configure(experts=["eve"])
    asked = ada.next()
    ada.answer(asked, "accept")
    bo.answer(asked, "reject")
    assert cy.next() != asked
    assert eve.next() == asked
    eve.answer(asked, "reject")
    cy.answer(asked, "accept")
    assert cy.candidate(asked.id).verdict == "reject"


def test_one_person_can_correct_a_program(session):
    program, ada = team(session, "program", "ada")
    asked = program.next()
    program.answer(asked, "reject")
    ada.answer(asked, "accept")
    assert ada.conflicts() == [asked] == ada.accepted()[:1]


def test_experts_get_the_doubtful_cases(calls, play):
    doubt = {"ada": [], "eve": []}
    with triage.create(None, traces=[calls], experts=["eve"]) as review:
        members = [triage.Review(review._state, name) for name in doubt]
        while not review.progress().stop:
            for member in members:
                doubt[member.reviewer].append(abs(member.next().probability - 0.5) < 0.2)
                play(member, 1)
    assert sum(doubt["eve"]) > sum(doubt["ada"])


def test_merging_in_any_order_or_twice_gives_the_same(session, tmp_path, write_log, play):
    copies = [shutil.copy(session, tmp_path / f"{name}.triage") for name in ("ada", "bo", "cy")]
    ada, bo, cy = (triage.open(path, reviewer=path.stem) for path in copies)
    disputed = ada.next()
    ada.answer(disputed, "accept", "sure")
    bo.answer(disputed, "reject")
    ada.answer(ada.add_rule(Rule("response", "Pool.close", ["Pool.read", "log"])), "accept")
    bo.answer(bo.add_rule(Rule("response", "File.close", ["File.read", "log"])), "accept")
    bo.dismiss("log")
    add(cy, [write_log("more.csv", ["Queue"], seed=1)])
    cy.answer(cy.candidate("response|Queue.open|Queue.close"), "accept")
    play(ada, 3)
    ada.undo()

    outputs = []
    for number, (first, *rest) in enumerate(itertools.permutations(copies)):
        outputs.append(tmp_path / f"{number}.triage")
        merge(first, rest, outputs[-1])
    merge(copies[0], copies[1:2])
    merge(copies[0], copies[2:])
    assert merge(copies[0], copies) == 0
    expected = state(copies[0])
    assert all(state(output) == expected for output in outputs)
    assert ada.progress().answered == 7
    assert [(one, one.votes) for one in ada.conflicts()] == [(disputed, {"ada": True, "bo": False})]


def test_sessions_of_different_traces_are_not_merged(session, tmp_path, write_log):
    triage.create(tmp_path / "other.triage", traces=[write_log("other.csv", seed=5)]).close()
    before = session.read_bytes()
    with pytest.raises(triage.TriageError, match="different traces"):
        merge(session, [tmp_path / "other.triage"])
    assert session.read_bytes() == before


@pytest.mark.parametrize(
    "look",
    [
        lambda review: review.candidate(0).verdict == "reject",
        lambda review: review.search(verdict="reject").tolist() == [0],
        lambda review: review.answers_by() == {"bo": 1},
        lambda review: review.decisions() == ({0: (False, "no", "bo")}, 0),
    ],
)
def test_every_look_sees_another_writers_answer(review, session, look):
    with triage.open(session, reviewer="bo") as other:
        other.answer(other.candidate(0), "reject", "no")
    assert look(review)
