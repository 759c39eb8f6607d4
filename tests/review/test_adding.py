import pytest

import triage
from triage.export.baseline import baseline
from triage.mining import tally
from triage.upkeep.adding import add

CLOSED = "response|File.open|File.close"


def counts(review):
    every = map(review.candidate, range(len(review)))
    return {one.id: (one.scope, one.support, one.satisfied, one.held) for one in every}


def test_added_traces_keep_answers_and_count_as_if_read_at_the_start(review, calls, write_log, play):
    asked = play(review, 10)
    before, more = set(counts(review)), write_log("more.csv", ["File", "Queue"], seed=1)
    added = add(review, [more, calls])
    with triage.create(None, traces=[calls, more]) as whole:
        assert counts(whole).items() <= counts(review).items()
    assert (added.new, added.broken) == (len(set(counts(review)) - before), [])
    assert not set(asked) & set(play(review, 30))
    assert add(review, [more]).notes == ["The session has these traces already."]


def test_accepted_rules_that_new_traces_break_are_flagged(review, write_log):
    review.answer([review.candidate(id) for id in (CLOSED, "precedence|File.open|File.read")], "accept")
    added = add(review, [write_log("leaky.csv", ["File"], seed=1, leaks=True)])
    assert [(one.id, broke, of) for one, broke, of in added.broken] == [(CLOSED, 90, 90)]
    assert [review.candidate(row).id for row in review.search(verdict="flagged")] == [CLOSED]


def test_replacing_keeps_answers_whose_events_are_gone_and_nothing_of_the_old_traces(review, write_log):
    review.answer(review.candidate(CLOSED), "accept")
    added = add(review, [write_log("new.csv", ["Queue"], seed=1)], swap=True)
    [kept] = review.accepted()
    assert (kept.id, kept.scope, kept.triggered, added.idle) == (CLOSED, "object", 0, [kept])
    assert not any(name.startswith("t0-") for name in review.log.trace_names)
    assert "Lock.open" not in review.events


def test_another_process_follows_an_add_and_its_answer_lands_on_the_right_rule(review, session, write_log):
    asked = review.next()
    with triage.open(session, reviewer="bo") as other:
        add(other, [write_log("more.csv", ["Alpha"], seed=1)])
    review.answer(asked, "accept")
    assert review.candidate(asked.id).verdict == "accept"
    assert review.candidate(asked.id).row != asked.row


def test_a_session_that_holds_a_sample_counts_all_traces(tmp_path, calls, write_log, monkeypatch):
    more = write_log("more.csv", seed=1)
    with triage.create(None, traces=[calls, more]) as whole:
        expected = counts(whole)[CLOSED]
    monkeypatch.setattr(tally, "SAMPLE", 200)
    with triage.create(tmp_path / "sampled.triage", traces=[calls]) as review:
        add(review, [more])
        assert len(review.log) <= 200
        assert counts(review)[CLOSED] == expected
        assert sum(log.traces for log in review.outcome().reread()) == 60
        calls.unlink()
        with pytest.raises(triage.TriageError, match=r"calls\.csv is gone.*--replace"):
            add(review, [write_log("third.csv", seed=2)])


def test_a_log_that_outgrows_the_session_through_add_needs_none_of_its_files(
    review, calls, write_log, monkeypatch
):
    review.answer(CLOSED, "accept")
    more = [write_log(f"{seed}.csv", ["File"], seed, leaks=True) for seed in (1, 2)]
    with triage.create(None, traces=[calls, *more]) as whole:
        expected = counts(whole)[CLOSED]
    monkeypatch.setattr(tally, "SAMPLE", len(review.log) + 1)
    calls.unlink()
    for path in more:
        add(review, [path])
        path.unlink()
    assert review.log.traces < 90
    assert counts(review)[CLOSED] == expected
    [exported] = baseline(review.outcome(), pytest.fail)
    findings = [
        one for log in review.outcome().reread() for one in triage.check([exported.rule], log).findings
    ]
    assert exported.known and sum(len(one.tests) for one in findings) == 60
    add(review, [write_log("new.csv", seed=3)], swap=True)
    assert review.contents.whole is None
