"""Each form of rule from mining to the gate, and one meaning all the way."""

import csv
import io
import random
from dataclasses import replace

import numpy as np
import pytest

import triage
from tests.checking.logs import write_calls, write_csv
from tests.conftest import ROOT
from triage import Rule, TriageError
from triage.export.rules import render
from triage.ranking.prior import Prior, shipped
from triage.session import ranked as stored
from triage.upkeep.adding import add

HEADER = "trace,event,object,depth,result"


def program(chance):
    """One test of a small database library: each call with its object, depth and result."""
    yield "Db.__init__", 1, 0, "void"
    for _ in range(chance.randint(1, 2)):
        yield "Db.begin", 1, 0, "void"
        yield "Db.cursor", 1, 0, "@2"
        yield "Cursor.execute", 2, 0, "void"
        failed = chance.random() < 0.3
        yield chance.choice(["Db.commit", "Db.rollback"][: 2 - failed]), 1, 0, "throw" if failed else "void"
        yield from [("Db.rollback", 1, 0, "void")] * failed
    yield from [("Db.close", 1, 0, "void"), ("Db.closed", 1, 0, "true")][: chance.randint(1, 2)]
    yield "Radio.__init__", 3, 0, "void"
    for _ in range(chance.randint(1, 2)):
        yield from (("Radio." + call, 3, 0, "void") for call in ("start", "send", "stop"))
    depth, reentrant = chance.randint(1, 3), chance.random() < 0.5
    yield "RLock.__init__" if reentrant else "Lock.__init__", 4, 0, "void"
    yield from [("Base.acquire", 4, 0, "true")] * depth + [("Base.release", 4, 0, "void")] * (
        depth if reentrant else 1
    )
    yield from [("Base.acquire", 4, 0, "false")] * (not reentrant)


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    chance = random.Random(0)
    rows = [(f"test_{number}", *call) for number in range(30) for call in program(chance)]
    return write_csv(tmp_path_factory.mktemp("language") / "calls.csv", HEADER, rows)


FORMS = {
    "response|Db.begin|Db.commit||Db.rollback": ("object", "Db.__init__ Db.begin"),
    "response|Db.commit|=raised|Db.rollback": ("object", "Db.commit=throw"),
    "response|Base.acquire|=true|Base.release": ("object", "Base.acquire=true"),
    "precedence|Radio.start|Radio.send|until Radio.stop": ("object", "Radio.start Radio.stop Radio.send"),
    "never|Radio.stop|Radio.send|until Radio.start": ("object", "Radio.stop Radio.send"),
    "once|Radio.start|Radio.stop": ("object", "Radio.start Radio.start"),
    "only|Db.close|Db.close||Db.closed": ("object", "Db.close Db.begin"),
    "balance|Base.acquire|Base.release|class RLock": ("object", "RLock.__init__ Base.acquire"),
    "never|Db.close|Cursor.execute": ("owner", "Db.cursor=@2 Db.close Cursor.execute"),
}


@pytest.mark.parametrize("id", FORMS)
def test_each_form_is_mined_explained_exported_and_catches_its_bug(id, calls, tmp_path):
    scope, bug = FORMS[id]
    with triage.create(None, traces=[calls]) as review:
        candidate = review.candidate(id)
        assert (candidate.scope, candidate.held) == (scope, candidate.triggered) and candidate.triggered > 5
        assert any(candidate.title in line for line in review.explain(id))
        review.answer(candidate, "accept")
        (tmp_path / "rules.toml").write_text(render(review.outcome(), "toml")[0])
    rows = [call.partition("=") for call in bug.split()]
    rows = [("t", name, 2 if "Cursor" in name else 1, 0, result or "void") for name, _, result in rows]
    buggy = write_csv(tmp_path / "bug.csv", HEADER, rows)
    clean, broken = (
        triage.check(tmp_path / "rules.toml", triage.read_log([one])[0]) for one in (calls, buggy)
    )
    assert (clean.checked, clean.violations, broken.violations) == (1, 0, 1)
    assert candidate.title in broken.findings[0].text()


def test_alternatives_come_up_on_a_business_process(tmp_path):
    chance, rows = random.Random(1), []
    for case in range(60):
        steps = ["request", *["ask back"] * chance.randint(0, 1), chance.choice(["approve", "reject"])]
        rows += [(case, step) for step in (*steps, *["notify"] * chance.randint(0, 1))]
    with triage.create(None, traces=[write_csv(tmp_path / "cases.csv", "trace,event", rows)]) as review:
        best = [review.candidate(row).title for row in review.search()[:10]]
    assert "Every request is later followed by approve or reject, in the same trace" in best


def test_named_kinds_are_plain_and_scopes_limit_what_is_mined(calls):
    def every(**settings):
        with triage.create(None, traces=[calls], **settings) as review:
            return [review.candidate(row) for row in range(len(review))]

    plain = every(kinds=("response", "precedence"))
    assert {(one.kind, one.rule.is_pair) for one in plain} == {("response", True), ("precedence", True)}
    assert {form for one in every(kinds=("once", "never", "until")) for form in one.rule.forms} == {"until"}
    assert {one.scope for one in every(scopes=("trace", "object"))} == {"trace", "object"}
    assert {one.scope for one in every(scopes=("trace",))} == {"trace"}


def test_mine_and_check_agree_on_every_rule_that_has_lost_its_scope(calls, run, tmp_path):
    rows = list(csv.DictReader(io.StringIO(run("mine", calls, "--format", "csv").stdout)))
    write_csv(
        tmp_path / "rules.csv",
        "kind,first,then,id",
        [[row[key] for key in ("kind", "first", "then", "id")] for row in rows],
    )
    result = triage.check(tmp_path / "rules.csv", triage.read_log([calls])[0])
    found = {
        (one.rule.kind, *one.rule.cells, one.scope, one.triggers, not one.new) for one in result.verdicts
    }
    assert found == {
        (
            row["kind"],
            row["first"],
            row["then"],
            row["scope"],
            int(row["support"]),
            float(row["confidence"]) == 1,
        )
        for row in rows
    }


def test_calls_of_one_class_on_different_objects_hold_per_trace(tmp_path):
    log, _ = triage.read_log(
        [write_calls(tmp_path / "c.csv", "t  Pool.open  1  a.py:1\nt  Pool.close  2  a.py:2")]
    )
    (verdict,) = triage.check([Rule("response", "Pool.open", "Pool.close")], log).verdicts
    assert (verdict.scope, verdict.status) == ("trace", "held")


def test_add_flags_only_what_check_fails_where_an_object_is_cut(tmp_path):
    whole = write_calls(tmp_path / "a.csv", "t  Job.run  1  a.py:1\nt  Pool.close  2  a.py:2")
    cut = write_calls(tmp_path / "b.csv", "u  Pool.take  2  a.py:3  object-end\nu  Job.run  1  a.py:1")
    with triage.create(tmp_path / "s.triage", traces=[whole]) as review:
        review.answer("response|Job.run|Pool.close", "accept")
        assert not add(review, [cut]).broken
        (rule,) = review.accepted()
    assert rule.held == rule.triggered == 1
    assert not triage.check([rule], triage.read_log([whole, cut])[0]).violations


def test_a_rule_per_object_whose_events_never_share_one_is_not_checked(tmp_path):
    log, _ = triage.read_log(
        [write_calls(tmp_path / "c.csv", "t  Db.close  1  a.py:1\nt  File.read  2  a.py:2")]
    )
    result = triage.check([Rule("never", "Db.close", "File.read")], log)
    assert (result.checked, result.verdicts[0].caveat) == (0, "its events are never on the same object")


def test_only_a_list_that_asks_for_order_gets_the_model_for_it(tmp_path):
    traces, rule = [ROOT / "sample_traces/ZipFile/traces.csv.gz"], "alternation|<init>|close"

    def probability(**options):
        with triage.create(None, traces=traces, **options) as review:
            return review.candidate(rule).probability

    plain, order = (
        write_csv(tmp_path / f"{asks}.csv", "kind,first,then,asks", [[*rule.split("|"), asks]])
        for asks in ("", "order")
    )
    assert probability(candidates=plain) == pytest.approx(probability(), rel=0.3)
    for path, asks in ((plain, 0), (order, 1)):
        with triage.create(None, traces=traces, candidates=path) as review:
            assert review.contents.rules.evidence["about_pair"].tolist() == [asks]
    assert probability(candidates=order) != pytest.approx(probability(candidates=plain), rel=0.1)


def test_commands_add_and_change_rules_and_refuse_a_misspelt_one(calls, run, tmp_path):
    triage.create(tmp_path / "s.triage", traces=[calls], kinds=("response",)).close()
    refused = run("answer", "s.triage", "accept", "once|Db.begin", "never|Db.comit|Db.begin", "--add")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "no event called 'Db.comit'. Did you mean Db.commit?" in refused.stderr
    changed = "response|Db.begin|Db.commit||Db.rollback"
    assert run("answer", "s.triage", "accept", "response|Db.begin|Db.commit", "--as", changed).returncode == 0
    assert run("answer", "s.triage", "accept", "once|Radio.stop|class Radio", "--add").returncode == 0
    with triage.open(tmp_path / "s.triage") as review:
        assert [one.id for one in review.accepted()] == [changed, "once|Radio.stop|class Radio"]
        assert review.candidate("response|Db.begin|Db.commit").verdict == "reject"
        with pytest.raises(TriageError, match="no candidate"):
            review.candidate("once|Db.begin")
        with pytest.raises(TriageError, match="Did you mean Radio"):
            review.add_rule(Rule("once", "Radio.stop", of_class="Radoi"))
        review.undo(), review.undo()
        assert review.progress().answered == review.progress().rejected == 0


def test_a_notation_names_the_rules_that_it_cannot_say(calls):
    with triage.create(None, traces=[calls]) as review:
        review.answer(list(FORMS), "accept")
        text, remarks = render(review.outcome(), "ltl")
        unsaid = [
            one.title for one in map(review.candidate, FORMS) if not one.rule.ltl() or one.scope == "owner"
        ]
    assert len(unsaid) == 5 and all(
        f"  {title}" in remarks and f"# Left out: {title}" in text for title in unsaid
    )
    assert 'G("Db.begin" -> XF ("Db.commit" | "Db.rollback"))' in text.splitlines()


def test_a_prior_finds_its_columns_by_name(calls):
    arrays = dict(shipped().arrays)
    moved = arrays | {"columns": np.append("new", arrays["columns"]), "feature": arrays["feature"] + 1}
    with triage.create(None, traces=[calls]) as review:
        evidence = review.contents.rules.evidence
    expected = shipped().probability(evidence)
    reread = Prior.from_bytes(replace(shipped(), arrays=moved).to_bytes(), "moved")
    np.testing.assert_allclose(reread.probability({"inserted": expected, **evidence}), expected)


def test_a_session_finds_its_kinds_by_name(calls, monkeypatch):
    with triage.create(None, traces=[calls]) as review:
        ranked, ids = review.contents.held, [review.candidate(row).id for row in range(len(review))]
    kinds = ("newer", *stored.KINDS)
    with monkeypatch.context() as patch:
        patch.setitem(stored._CODED, "kind", kinds)
        data = replace(ranked, rules=replace(ranked.rules, kind=ranked.rules.kind + 1)).to_bytes()
    rules = stored.Ranked.from_bytes(data).rules
    assert [rules.id(row) for row in range(len(rules))] == ids
