"""The list to fix: its order, its review, and what becomes of a verdict."""

import json
import os
import random
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import triage
from triage.cli.main import triage as command
from triage.review.counting import ProblemCount
from triage.review.problems import review_problems

RULES = """\
# Ours.
packs = ["stdlib"]

[[rule]]
of = "Conn"
every = "open"
followed-by = "close"
scope = "object"
note = "A slot stays taken."
"""
SESSION = "sessions/rules-problems.triage"
SURE = "def {}(path):\n    f = open(path)\n    text = f.read()\n    f.close()\n    return text\n"
UNSURE = "def maybe(path, tool):\n    f = open(path)\n    tool.prepare()\n    f.close()\n"
LEAK = "def leak(conn):\n    conn.open()\n"
CALLS = """\
trace,event,object,site
t1,Conn.open,1,z.py:2 leak
t2,Conn.open,1,a/tests/test_z.py:2 leak
t3,Conn.open,1,z.py:4 tidy
t3,Conn.close,1,z.py:5 tidy
"""


def run(*words, code=0):
    done = CliRunner().invoke(command, words)
    assert done.exit_code == code, done.output + repr(done.exception)
    return done.output


def refusal(*words):
    error = CliRunner().invoke(command, words).exception
    assert isinstance(error, triage.TriageError)
    return str(error)


def reported(*flags):
    log, _ = triage.read_log(["calls.csv"])
    return [one.site.function for one in triage.check("rules.toml", log, strict=bool(flags)).findings]


def review(session=SESSION):
    return review_problems("rules.toml", triage.read_log(["calls.csv"])[0], session=session)


def problem(review, function, file=""):
    return next(one for one in map(review.candidate, range(len(review))) if f"{file}:{function}:" in one.id)


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A leak that a run shows, two reports on the source, and a leak in a test, all known."""
    monkeypatch.chdir(tmp_path)
    Path("a/tests").mkdir(parents=True)
    files = {"pyproject.toml": "", "rules.toml": RULES, "calls.csv": CALLS, "a/tests/test_z.py": LEAK}
    files |= {
        "b.py": UNSURE + SURE.format("load"),
        "z.py": LEAK + "def tidy(c):\n    c.open()\n    c.close()\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    assert "The rules find 4 problems. " in run("baseline", "rules.toml", "calls.csv")


def test_the_likeliest_bug_comes_first_in_every_format():
    text = run("check", "rules.toml", "calls.csv", "--strict", "-o", "a.json", "-o", "a.sarif", code=1)
    places = ["z.py:2", "b.py:6", "b.py:2", "a/tests/test_z.py:2"]
    assert sorted(places, key=lambda place: text.index(f"\n{place}: ")) == places
    assert "ranked as: seen in a run; the rule is kept in 1 place and broken in 2" in text
    entries = json.loads(Path("a.json").read_text())["violations"]
    assert [f"{one['file']}:{one['line']}" for one in entries] == places
    grounds = ["seen in a run", "sure from the source", "possible from the source", "in the tests"]
    assert [one["why"][0] for one in entries] == grounds
    ranks = [one["rank"] for one in json.loads(Path("a.sarif").read_text())["runs"][0]["results"]]
    assert ranks == sorted({*ranks}, reverse=True)
    assert [
        line.partition(": ")[0] for line in run("problems", "rules.toml", "calls.csv").split("\n")[:4]
    ] == places


def test_a_rule_that_is_kept_elsewhere_comes_before_one_that_is_often_broken():
    rows = [f"t{line},A.open,1,a.py:{line} f" for line in (1, 2, 3)]
    rows += [f"u{line},B.open,1,b.py:{line} g" for line in (1, 2, 3)] + ["u1,B.close,1,b.py:9 g"]
    Path("calls.csv").write_text("\n".join(["trace,event,object,site", *rows]))
    rules = [triage.Rule("response", f"{name}.open", f"{name}.close") for name in "AB"]
    found = triage.check(rules, triage.read_log(["calls.csv"])[0]).findings
    assert [one.site.place for one in found] == ["b.py:2", "b.py:3", "a.py:1", "a.py:2", "a.py:3"]


def test_a_script_answers_and_the_check_follows():
    run("problems", "rules.toml", "calls.csv")
    first = json.loads(run("next", SESSION, "--json"))
    assert (
        first["place"] == "z.py:2" and "A slot stays taken." in first["text"] and "trace t1" in first["text"]
    )
    run("answer", SESSION, "accept", "--note", "see #12")
    assert "to fix: see #12" in run("check", "rules.toml", "calls.csv", code=1)
    run("answer", SESSION, "reject", "b.py:load:io.FileIO.<init>", "--note", 'a "small" file\x1b[0m')
    assert reported() == ["leak"] and reported("--strict") == ["leak", "maybe", "leak", "load"]
    assert 'known: a "small" file\\x1b[0m' in run("check", "rules.toml", "calls.csv", "--strict", code=1)
    assert "(1 to fix, 1 known for a reason, 2 not looked at)" in run("problems", "rules.toml", "calls.csv")
    assert "see #12" in run("export", SESSION, "--format", "csv")


@pytest.mark.parametrize("seed", range(4))
def test_any_answers_leave_the_check_right_and_undo_restores_the_file(seed):
    """`fresh` is new, so it fails until it is rejected. The others fail only once they are accepted."""
    Path("c.py").write_text(SURE.format("fresh"))
    edit("rules.toml", 'function = "load"', 'function = "load"  # mine')
    generator, before = random.Random(seed), Path("rules.toml").read_text()
    with review() as going:
        problems = [*map(going.candidate, range(len(going)))]
        for _ in range(8):
            answer, note = generator.choice(["accept", "reject", "skip"]), generator.choice(["", "why"])
            going.answer(generator.choice(problems), answer, note)
            verdicts = {one.id.split(":")[1] + one.place: going.candidate(one.id).verdict for one in problems}
            failing = [
                name
                for name, said in verdicts.items()
                if said == "accept" or ("fresh" in name and said != "reject")
            ]
            assert len(reported()) == len(failing) and all(
                any(map(name.startswith, reported())) for name in failing
            )
            assert "# mine" in Path("rules.toml").read_text()
        while going.undo():
            pass
    assert Path("rules.toml").read_text() == before


@pytest.mark.parametrize("flags", [["calls.csv"], ["calls.csv", "--prune"], [], ["--prune"]])
def test_verdicts_outlast_a_baseline_and_follow_their_code(flags):
    with review() as going:
        going.answer(problem(going, "load"), "accept", "real")
        going.answer(problem(going, "maybe"), "reject", "cannot raise")
        going.answer(problem(going, "leak", "z.py"), "accept")
    before = Path("rules.toml").read_text()
    assert "Removed" not in run("baseline", "rules.toml", *flags)
    assert Path("rules.toml").read_text() == before
    edit("b.py", "def load", "def read")
    edit("b.py", "def maybe", "def perhaps")
    assert reported() == ["leak", "read"]
    assert "Removed" not in run("baseline", "rules.toml", *flags)
    assert reported() == ["leak", "read"]
    with review() as going:
        assert (problem(going, "perhaps").verdict, problem(going, "perhaps").note) == (
            "reject",
            "cannot raise",
        )


def test_a_verdict_goes_with_its_mended_problem_but_not_unseen():
    with review() as going:
        going.answer(problem(going, "load"), "accept", "real")
    Path("b.py").write_text(UNSURE)
    assert reported() == []
    assert "b.py load: to fix: real" in run("baseline", "rules.toml", "calls.csv", "--prune")
    assert "[[fix]]" not in Path("rules.toml").read_text()


def test_a_verdict_outlasts_an_edit_of_its_rule():
    with review() as going:
        going.answer(problem(going, "leak", "z.py"), "accept", "real")
    edit("rules.toml", 'followed-by = "close"', 'followed-by = ["close", "abort"]')
    assert "Removed" not in run("baseline", "rules.toml", "calls.csv")
    assert "to fix: real" in run("check", "rules.toml", "calls.csv", code=1)


def test_a_verdict_can_be_changed_after_its_code_has_moved():
    with review() as going:
        going.answer(problem(going, "load"), "accept", "real")
    edit("b.py", "def load", "def read")
    with review() as going:
        going.answer(problem(going, "read"), "reject", "not after all")
    assert reported() == [] and 'reason = "not after all"' in Path("rules.toml").read_text()


def test_a_new_list_takes_the_file_at_its_word_and_keeps_what_is_unfinished():
    with review() as going:
        going.answer(problem(going, "load"), "reject", "first")
        going.answer(problem(going, "maybe"), "skip", "ask Ada")
    edit("rules.toml", '"first"', '"edited"')
    with review() as going:
        assert problem(going, "load").note == "edited"
        assert (problem(going, "maybe").verdict, problem(going, "maybe").note) == ("skip", "ask Ada")
        going.answer(problem(going, "load"), "accept")
        going.undo()
    assert reported() == [] and '"edited"' in Path("rules.toml").read_text()


def test_a_known_problem_that_has_got_worse_is_asked_again():
    with review() as going:
        going.answer(problem(going, "load"), "reject", "rare")
    edit(
        "b.py", "    f.close()\n    return", "    if not text:\n        return ''\n    f.close()\n    return"
    )
    with review() as going:
        assert (problem(going, "load").verdict, reported()) == ("none", ["load"])
        going.answer(problem(going, "load"), "reject")
    assert reported() == []


@pytest.mark.parametrize("way", ["baseline", "export"])
def test_a_leak_that_a_test_showed_on_an_error_does_not_excuse_one_on_every_path(way):
    opening = "class Conn:\n    def open(self): ...\n    def close(self): ...\n"
    Path("c.py").write_text(opening + "def use(c: Conn, job):\n    c.open()\n    job()\n    c.close()\n")
    Path("calls.csv").write_text(CALLS + "t4,Conn.open,1,c.py:5 use\n")
    if way == "baseline":
        run("baseline", "rules.toml", "calls.csv")
    else:
        Path("rules.toml").unlink()
        with triage.create("calls.triage", traces=["calls.csv"]) as going:
            rule = triage.Rule("response", "Conn.open", "Conn.close")
            going.answer(going.add_rule(rule, "object"), "accept")
        run("export", "calls.triage", "-o", "rules.toml")
    assert reported() == [] and Path("rules.toml").read_text().count('file = "c.py"') == 1
    edit("c.py", "    c.close()\n", "")
    assert reported() == ["use"]
    run("baseline", "rules.toml", "calls.csv", "--prune")
    assert reported() == ["use"]
    with review() as going:
        going.answer(problem(going, "use"), "reject")
    assert reported() == []


def test_an_answer_from_the_source_alone_keeps_what_a_run_made_known():
    Path("calls.csv").write_text(CALLS + "t4,io.FileIO.<init>,1,b.py:6 load\n")
    run("baseline", "rules.toml", "calls.csv")
    with review_problems("rules.toml") as going:
        going.answer([*map(going.candidate, range(len(going)))], "reject")
    assert reported() == []


def test_identical_statements_are_one_question():
    Path("z.py").write_text("def leak(conn):\n    conn.open()\n    conn.open()\n")
    Path("calls.csv").write_text(CALLS + "t4,Conn.open,1,z.py:3 leak\n")
    assert reported() == ["leak"]
    with review(None) as going:
        assert "also covers z.py:3" in problem(going, "leak", "z.py").text
        going.answer(problem(going, "leak", "z.py"), "reject")
        assert reported() == []
        going.undo()
    assert reported() == ["leak"]


def test_a_verdict_is_written_once_it_has_its_votes():
    with review() as going:
        going.configure(votes=2)
        going.answer(one := problem(going, "load"), "accept")
    assert reported() == []
    review().close()
    with triage.open(SESSION, reviewer="second") as going:
        going.answer(one, "accept")
    assert reported() == ["load"]


def test_the_learner_turns_away_from_what_was_rejected():
    Path("c.py").write_text("".join(SURE.format(f"f{number}") for number in range(6)))
    sockets = "def g{}(at):\n    s = socket.socket()\n    s.connect(at)\n    s.close()\n"
    Path("d.py").write_text("import socket\n" + "".join(map(sockets.format, range(6))))
    for rejected, accepted in ("fg", "gf"):
        with review(None) as going:
            going.answer(problem(going, f"{rejected}0"), "reject")
            going.answer(problem(going, f"{accepted}0"), "accept")
            assert (
                problem(going, f"{accepted}1").probability > 1.5 * problem(going, f"{rejected}1").probability
            )


def test_an_answer_that_cannot_be_written_is_not_taken():
    with review() as going:
        Path("rules.toml").write_text("<<<<<<< HEAD\n")
        with pytest.raises(triage.TriageError, match=r"rules\.toml, line 1"):
            going.answer(going.next(), "accept")
        Path("rules.toml").write_text("version = 3\n")
        with pytest.raises(triage.TriageError, match="has no rules"):
            going.answer(going.next(), "accept")
        assert "has no rules" in refusal("problems", "rules.toml")
        Path("rules.toml").unlink()
        with pytest.raises(triage.TriageError, match=r"rules\.toml"):
            going.answer(going.next(), "accept")
        assert going.progress().answered == 0


def test_what_cannot_hold_verdicts_is_refused():
    Path("rules.csv").write_text("kind,first,then\nresponse,a,b\n")
    assert "only a toml file" in refusal("problems", "rules.csv")
    assert 'packs = ["stdlib"]' in refusal("problems", "stdlib")
    Path("plain.csv").write_text("trace,event\nt,Conn.open\n")
    assert "no call sites" in refusal("problems", "rules.toml", "plain.csv")
    triage.create("other.triage", traces=["calls.csv"]).close()
    assert "no review of the problems" in refusal("problems", "rules.toml", "--session", "other.triage")
    review().close()
    assert "needs no export" in refusal("export", SESSION, "-o", "rules.toml")
    assert "needs no export" in refusal("problems", SESSION)
    assert "file of rules" in refusal("merge", SESSION, SESSION)


@pytest.fixture
def reviewed():
    Path("rules.toml").unlink()
    with triage.create("calls.triage", traces=["calls.csv"]) as going:
        going.answer(going.add_rule(triage.Rule("response", "Conn.open", "Conn.close"), "object"), "accept")
        yield going


def test_an_export_says_what_it_made_known_and_keeps_the_verdicts(reviewed):
    assert "The rules find 2 problems. `triage problems calls.triage`" in run(
        "export", "calls.triage", "-o", "a.json"
    )
    run("problems", "calls.triage")
    assert reported() == []
    run("answer", SESSION, "accept", "z.py:leak:Conn.open", "--note", "real")
    assert "2 problems (1 to fix, 1 not looked at)" in run("export", "calls.triage", "-o", "rules.toml")
    assert reported() == ["leak"]
    reviewed.undo()
    assert "z.py leak: to fix: real" in run("export", "calls.triage", "-o", "rules.toml")


def test_an_export_never_replaces_a_file_with_reasons(reviewed):
    run("export", "calls.triage", "-o", "a.json")
    edit("a.json", '"count": 1', '"count": 1, "reason": "fine"')
    assert "holds reasons" in refusal("export", "calls.triage", "-o", "a.json")


def test_the_count_is_for_the_rules_that_are_accepted_now(reviewed):
    problems = ProblemCount(reviewed)
    problems.start()
    assert problems.poll(60) and problems.count == 2
    reviewed.undo()
    assert problems.count is None


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_problem_that_an_injection_shows_is_judged_like_any_other():
    early = SURE.format("load").replace("    f.close()", "    if not text:\n        return ''\n    f.close()")
    Path("b.py").write_text(early.replace("f.read()", "json.load(f)").replace("def ", "import json\ndef "))
    Path("one.json").write_text("1")
    Path("test_b.py").write_text("import b\ndef test_load():\n    b.load('one.json')\n")
    Path("rules.toml").write_text('packs = ["stdlib"]\n')
    injecting = "rules.toml", "--inject", "--", sys.executable, "-m", "pytest", "-q", "test_b.py"
    assert "1 problem." in run("problems", *injecting)
    assert "seen when a call was made to raise" in run("next", SESSION)
    run("answer", SESSION, "reject")
    run("check", *injecting)
    run("check", "rules.toml")


def test_a_new_copy_of_a_known_statement_does_not_borrow_its_reason():
    with review() as going:
        going.answer(problem(going, "leak", "z.py"), "reject", "only once")
    Path("z.py").write_text("def leak(conn):\n    conn.open()\n    conn.open()\n")
    Path("calls.csv").write_text(CALLS + "t4,Conn.open,1,z.py:3 leak\n")
    assert "only once" not in run("check", "rules.toml", "calls.csv", code=1)
    run("baseline", "rules.toml", "calls.csv")
    with review() as going:
        assert (problem(going, "leak", "z.py").verdict, reported()) == ("none", [])
