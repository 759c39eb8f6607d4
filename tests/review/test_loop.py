import math
import random

import numpy as np
import pytest

import triage
from triage.review.results import pace
from triage.review.wording import recommendation
from triage.rules.rule import Rule

INIT_OPEN = "precedence|File.__init__|File.open"
OPEN_READ = "precedence|File.open|File.read"
INIT_READ = "precedence|File.__init__|File.read"


def answer(review, id, verdict, note=""):
    review.answer(review.candidate(id), verdict, note)


def test_a_question_is_kept_until_it_is_answered(review):
    first = review.next()
    answer(review, review.search()[-1], "reject")
    assert review.next() == first
    review.answer(first, "accept")
    assert review.next() != first


def test_a_review_of_named_kinds_finds_the_real_rules_and_stops_early(calls, play, is_real):
    with triage.create(None, traces=[calls], kinds=("response", "precedence")) as review:
        every = map(review.candidate, range(len(review)))
        real = {
            one for one in every if is_real(one) and not (one.kind == "precedence" and "init" in one.first)
        }
        asked = play(review)
        assert len(asked) == len(set(asked)) < len(review) / 3
        assert len(real & set(review.accepted())) >= 0.9 * len(real)
        assert review.recommendation().startswith(f"You can stop: {len(review.accepted())} found; probably")
        assert review.next() is not None


def test_resuming_at_any_point_asks_what_one_sitting_would(session, calls, play):
    with triage.create(None, traces=[calls]) as whole:
        expected = play(whole, 12)
    asked = []
    for _ in range(6):
        with triage.open(session) as review:
            asked += play(review, 2)
    assert asked == expected


def test_the_state_after_random_steps_is_that_of_reading_the_ledger_anew(session):
    chance = random.Random(1)
    team = [triage.open(session, reviewer=name) for name in ("ada", "bo")]
    for step in range(60):
        review = chance.choice(team)
        candidate = chance.choice([review.next(), review.candidate(chance.randrange(8))])
        match chance.choice(["accept", "accept", "reject", "reject", "skip", "undo", "scope", "dismiss"]):
            case "undo":
                review.undo()
            case "scope":
                review.set_scope(candidate, "trace")
            case "dismiss":
                review.dismiss("log")
            case verdict:
                review.answer(candidate, verdict)
        if step % 6 == 5:
            with triage.open(session, reviewer=review.reviewer) as fresh:
                ours, theirs = ([n or 0 for n in vars(one.progress()).values()] for one in (review, fresh))
                assert theirs == pytest.approx(ours, rel=1e-4)
                assert fresh.accepted() == review.accepted()
                assert fresh.curve() == review.curve()


def test_a_skip_teaches_nothing_and_comes_back(review):
    skipped, before = review.next(), review.progress()
    review.answer(skipped, "skip")
    after = review.progress()
    assert (after.answered, after.skipped, after.remaining) == (0, 1, before.remaining)
    for _ in range(10):
        assert review.next() != skipped
        review.answer(review.next(), "reject")
    while review.next() != skipped:
        review.answer(review.next(), "reject")
    assert len(review.search(verdict="none")) > 1


def test_skipping_everything_goes_round_in_order(tmp_path):
    (tmp_path / "log.txt").write_text("a\nb\n--\na\nb\n")
    with triage.create(None, traces=tmp_path / "log.txt") as review:
        asked = []
        for _ in range(2 * len(review)):
            asked.append(review.next())
            review.answer(asked[-1], "skip")
        assert asked[: len(review)] == asked[len(review) :]
        assert len(set(asked)) == len(review) > 1
        review.answer(asked, "reject")
        assert review.next() is None
        assert "every candidate has a verdict" in review.recommendation()


@pytest.mark.parametrize("verdict", ["accept", "reject", "skip"])
def test_undo_asks_again_and_survives_a_quit(session, play, verdict):
    with triage.open(session) as review:
        play(review, 3)
        asked, before = review.next(), review.progress()
        review.answer(asked, verdict, "a note")
    with triage.open(session) as review:
        assert review.undo().action == verdict
    with triage.open(session) as review:
        assert (review.next(), review.next().note) == (asked, "")
        assert review.progress().remaining == pytest.approx(before.remaining)
        assert [review.undo() is not None for _ in range(4)] == [True, True, True, False]


def test_an_implied_rule_has_premises_and_gives_way_to_undo_and_verdicts(review):
    answer(review, INIT_OPEN, "accept")
    answer(review, OPEN_READ, "accept")
    implied = review.candidate(INIT_READ)
    assert (implied.verdict, {rule.id for rule in implied.premises}) == ("implied", {INIT_OPEN, OPEN_READ})
    assert implied in review.accepted()

    review.answer(implied, "reject")
    assert implied not in review.accepted()
    assert review.contradictions() == [implied]
    review.undo()
    review.undo()
    assert review.candidate(INIT_READ).verdict == "none"


def test_a_changed_scope_brings_its_counts_and_breaks_a_chain(review):
    answer(review, INIT_OPEN, "accept")
    answer(review, OPEN_READ, "accept")
    before = review.candidate(OPEN_READ)
    after = review.set_scope(before, "trace")
    assert (after.scope, after.verdict) == ("trace", "accept")
    assert after.triggered < before.triggered
    again = review.set_scope(review.candidate("precedence|log|File.read"), "object")
    assert (again.support, again.satisfied, again.triggered, again.held) == (
        before.support,
        0,
        before.triggered,
        0,
    )
    review.undo()
    assert INIT_OPEN not in [rule.id for rule in review.candidate(INIT_READ).premises]
    review.undo()
    assert review.candidate(OPEN_READ).triggered == before.triggered


def test_a_verdict_can_be_changed_and_keeps_its_note(review):
    review.note(review.candidate(OPEN_READ), "see the docs")
    answer(review, OPEN_READ, "accept")
    answer(review, OPEN_READ, "reject")
    changed, now = review.candidate(OPEN_READ), review.progress()
    assert (changed.verdict, changed.note, now.answered, now.conflicts) == ("reject", "see the docs", 1, 0)


def test_a_dismissal_teaches_nothing_and_undoes_as_one(review):
    kept = review.candidate(review.search(event="log")[0])
    review.answer(kept, "accept")
    others = np.setdiff1d(review.search(), review.search(event="log"))
    before, count = review.forecast.probability[others], review.dismissible("log")
    review.dismiss("log")
    now = review.progress()
    assert (now.dismissed, now.answered, count) == (count, 1, len(review.search(event="log")) - 1)
    assert np.array_equal(review.forecast.probability[others], before)
    assert review.accepted() == [kept]
    assert not len(review.search(event="log", verdict="none"))
    review.undo()
    assert review.progress().dismissed == 0


def test_a_rule_that_was_not_mined_can_be_added_for_good(session):
    rule = Rule("response", "File.close", ["File.open", "File.read"])
    with triage.open(session) as review:
        size, preview = len(review), review.preview(rule)
        assert (preview.row, preview.satisfied, len(review)) == (-1, 0, size)
        assert preview.support > 0
        review.answer(review.add_rule(rule), "accept")
        review.add_rule(rule)
    with triage.open(session) as review:
        assert ([one.rule for one in review.accepted()], len(review)) == ([rule], size + 1)


def test_search_and_related_rules(review):
    rows = review.search("FILE.open response")
    rules = [review.candidate(row) for row in range(len(review))]
    assert set(rows) == {
        one.row for one in rules if one.kind == "response" and "File.open" in one.rule.events
    }
    assert np.all(np.diff([rules[row].probability for row in rows]) <= 1e-6)
    related = review.related(review.candidate("response|File.open|File.close"), limit=100)
    assert ("other kind", review.candidate("precedence|File.open|File.close")) in related
    assert all(one.first == "File.close" for relation, one in related if relation == "reverse")
    assert {relation for relation, _ in related} == {"other kind", "reverse", "same event"}


def test_the_curve_has_a_point_for_each_answer(review, play):
    play(review, 8)
    review.undo()
    curve, now = review.curve(), review.progress()
    assert [point.answered for point in curve] == list(range(8))
    assert curve[0].found == 0
    assert curve[-1] == (7, now.facts, now.facts + now.facts_low, now.facts + now.facts_high)


def test_the_recommendation_gives_minutes_without_breaks(review):
    seconds = [0, 300, 600, 900, 90_000, 90_300, 90_600]
    assert pace([10**6 * at for at in seconds[:4]]) is None
    assert pace([10**6 * at for at in seconds]) == 300
    numbers = {
        "facts": 41,
        "facts_remaining": 1.2,
        "facts_low": 0,
        "facts_high": 4,
        "next_cost": 6.2,
        "stop": True,
    }
    now = triage.Progress(**vars(review.progress()) | numbers | {"seconds_per_answer": 300, "enough": True})
    assert recommendation(now, review._state) == (
        "You can stop: 41 facts found; probably 1 more (0 to 4), which would catch little more for their"
        " answers; the next would take about 6 answers (30 minutes). The estimate covers the mined"
        " candidates only."
    )


def test_a_recheck_is_blind_finds_a_slip_and_survives_a_quit(session, play):
    with triage.open(session) as review:
        play(review, 20)
        slip = review.candidate(review.search(verdict="accept")[0])
        review.answer(slip, "reject", "slipped")
        size = review.start_recheck().size
        asked = review.next("recheck")
        assert math.isnan(asked.probability)
        assert (asked.verdict, asked.votes, asked.note, review.reasons(asked)) == ("none", {}, "", [])
        first = play(review, 1, "recheck")
    with triage.open(session) as review:
        assert review.start_recheck()[:2] == (1, size)
        assert slip.id in first + play(review, mode="recheck")
        assert review.round("recheck").text == f"Rechecked {size} answers: 1 changed."
        assert slip in review.accepted()


def test_an_audit_shows_its_cost_survives_a_quit_and_bounds_recall(session, play):
    with triage.open(session) as review:
        play(review, 2)
        assert "of the rest" in review.plan_audit().text
        play(review)
        unasked = set(np.flatnonzero(review.forecast.undecided))
        review.start_audit(12)
        skipped = review.next("audit")
        assert skipped.blind
        review.answer(skipped, "skip")
        asked = play(review, 5, "audit")
    with triage.open(session) as review:
        assert review.start_audit()[:2] == (5, 12)
        asked += play(review, mode="audit")
        assert (len(set(asked)), asked[-1]) == (12, skipped.id)
        assert {review.candidate(id).row for id in asked} <= unasked
        assert f"among 12 drawn from {len(unasked)}" in review.round("audit").text
        assert "the target is not proved" in review.outcome().grounds


def test_a_list_of_rules_keeps_its_kinds(tmp_path, calls):
    (tmp_path / "list.csv").write_text("kind,first,then\nalternation,File.read,log\nnever,File.close,gone\n")
    with triage.create(None, traces=[calls], candidates=tmp_path / "list.csv", kinds=["response"]) as review:
        assert [review.candidate(row).kind for row in range(len(review))] == ["alternation", "never"]


def test_a_table_is_reviewed_in_the_same_session(tmp_path):
    rows = "".join(f"p{n},{'Fault' if n % 4 else 'Cake'} study {n},text\n" for n in range(20))
    (tmp_path / "papers.csv").write_text(f"id,title,text\n{rows}")
    with triage.create(tmp_path / "papers.triage", candidates=tmp_path / "papers.csv") as review:
        answer(review, "p4", "accept")
        answer(review, "p1", "reject")
    with triage.open(tmp_path / "papers.triage") as review:
        assert [one.id for one in review.accepted()] == ["p4"]
        assert review.next().title.startswith("Cake")
        assert len(review.search("cake")) == 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": 95}, "target"),
        ({"target": math.nan}, "target"),
        ({"kinds": ["responze"]}, "responze"),
        ({"votes": 0}, "vote"),
        ({"stop_rule": "soon"}, "soon"),
        ({"learner": "oracle"}, "oracle"),
    ],
)
def test_bad_settings_leave_no_file(tmp_path, calls, options, cause):
    with pytest.raises(triage.TriageError, match=cause):
        triage.create(tmp_path / "new.triage", traces=[calls], **options)
    assert list(tmp_path.iterdir()) == [calls]


def test_every_id_reads_back_as_its_rule():
    chance = random.Random(0)
    for _ in range(2000):
        first, then = ("".join(chance.choices("a|\\\n ", k=chance.randrange(1, 5))) for _ in range(2))
        assert Rule.from_id(Rule("never", first, then).id) == Rule("never", first, then)
        assert (rule := Rule.from_id(f"never|{first}")) is None or rule.kind == "never"
