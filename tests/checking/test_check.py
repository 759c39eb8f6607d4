"""What a check finds, how it groups it, and how it tells CI."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tests.checking.logs import AWKWARD, accepted, lettered, outcome_of, write_calls
from triage.checking.check import check
from triage.checking.formats import WRITERS
from triage.errors import TriageError
from triage.export.baseline import baseline
from triage.rules.excerpts import excerpt
from triage.rules.listed import Known, Listed, RuleFile
from triage.rules.rule import Rule
from triage.text import printable
from triage.traces.read import read_log

LEAK = """
test_a  Lock.acquire  1  db.py:10 save
test_a  Lock.release  1  db.py:12 save
test_b  Lock.acquire  1  db.py:20 load
test_b  Lock.acquire  2  db.py:10 save
test_b  Lock.release  2  db.py:12 save
"""


def book(*rules, scope=None):
    return RuleFile([Listed(Rule(*rule.split()), scope) for rule in rules], [])


@pytest.fixture
def calls(tmp_path):
    return lambda text: read_log([write_calls(tmp_path / "calls.csv", text)])[0]


def test_one_leak_is_one_entry_however_many_rules_and_tests_see_it(calls):
    rules = book("alternation Lock.acquire Lock.release", "response Lock.acquire Lock.release")
    [finding] = check(rules, calls(LEAK + "test_c  Lock.acquire  1  db.py:20 load")).findings
    assert finding.text().splitlines() == [
        "db.py:20: Every Lock.acquire is later followed by Lock.release, on the same object",
        "  no Lock.release follows (in load)",
        "  trace test_b",
        "    > Lock.acquire  db.py:20",
        "  2 calls in 2 traces; also test_c",
        "  also: Lock.acquire and Lock.release take turns, in that order, on the same object",
    ]


@pytest.mark.parametrize(
    ("rules", "events", "entries"),
    [
        (["precedence open read", "precedence open close"], "read read close", [[1, 2, 3]]),
        (["response open close", "response read close"], "open read", [[1, 2]]),
        (["never close read", "never close write"], "close read write", [[2, 3]]),
        (["response open close"], "open open", [[1], [2]]),
        (["response write close"], "write write write", [[1, 2, 3]]),
        (["response open close", "response write close"], "open write write", [[1, 2, 3]]),
        (["response open close", "precedence login read"], "open read", [[1], [2]]),
    ],
    ids=["no open", "no close", "early close", "two leaks", "many writes", "open and writes", "two causes"],
)
def test_calls_that_one_repair_would_mend_are_one_entry(calls, rules, events, entries):
    log = calls("\n".join(f"t  {event}  1  x.py:{line}" for line, event in enumerate(events.split(), 1)))
    findings = check(book(*rules, scope="object"), log).findings
    assert [[breach.site.line for breach in finding.breaches] for finding in findings] == entries


def test_without_sites_different_bugs_stay_apart():
    findings = check(book("response a b", "response a c"), lettered("ab", "ac", "ac")).findings
    assert [finding.tests for finding in findings] == [["t1", "t2"], ["t0"]]


@pytest.mark.parametrize(
    ("later", "new"),
    [
        (LEAK, 0),
        (LEAK.replace("db.py:20", "db.py:99"), 0),
        (LEAK.replace("test_b", "test_b #2"), 0),
        (LEAK.replace("test_b", "test_c"), 0),
        (LEAK.replace("20 load", "20 fetch"), 0),
        (LEAK.replace("db.py:20", "app.py:20"), 1),
    ],
    ids=["same", "line moved", "test repeated", "other test", "function renamed", "other file"],
)
def test_a_known_violation_belongs_to_its_code_even_without_the_source(calls, later, new):
    outcome = outcome_of([accepted("response", "Lock.acquire", "Lock.release", "object")], log=calls(LEAK))
    rules = RuleFile(baseline(outcome, pytest.fail), [])
    result = check(rules, calls(later))
    assert (len(result.findings), result.known) == (new, 1 - new)
    assert len(check(rules, calls(later), strict=True).findings) == 1


def test_known_violations_of_a_sampled_session_come_from_all_its_traces():
    rules, sample = [accepted("response", "a", "b")], lettered("a")
    [listed] = baseline(outcome_of(rules, log=sample, reread=lambda: [lettered("a", "ab", "a")]), pytest.fail)
    assert {key.share for key in listed.known} == {0.67}

    def gone():
        raise TriageError("calls.csv has changed")

    warnings = []
    [listed] = baseline(outcome_of(rules, log=sample, reread=gone), warnings.append)
    assert {key.share for key in listed.known} == {1}
    assert "calls.csv has changed. Until then" in warnings[0]


@pytest.mark.parametrize(
    ("rule", "text", "problems"),
    [
        ("response open close", "t  open  1  x.py:1  trace-end", 0),
        ("response open close", "t  open  1  x.py:1  trace-start", 1),
        ("precedence open read", "t  read  1  x.py:1  trace-start", 0),
        ("never close read", "t  close  1  x.py:1  trace-end\nt  read  1  x.py:2", 1),
        ("precedence Db.open Row.get", "t  Db.query  1  x.py:1  object-start\nt  Row.get  2  x.py:2", 0),
        ("precedence Db.open Row.get", "t  Log.say  1  x.py:1  object-start\nt  Row.get  2  x.py:2", 1),
    ],
)
def test_what_a_cut_trace_or_a_shared_object_excuses(calls, rule, text, problems):
    assert len(check(book(rule, scope="trace"), calls(text)).findings) == problems


def test_rules_that_say_nothing_are_reported():
    rules = book("response a b", "response x b", "never a y", "response c b")
    rules.listed.extend(
        [Listed(Rule("response", "b", "a"), conditional=True), Listed(Rule("never", "a", "b"), "object")]
    )
    result = check(rules, lettered("abC"))
    assert {
        verdict.rule.id.replace("|", " "): (verdict.status, verdict.caveat) for verdict in result.verdicts
    } == {
        "response a b": ("held", ""),
        "response x b": ("unchecked", "never triggered: the traces have no x"),
        "never a y": ("held", "the traces have no y"),
        "response c b": ("unchecked", "never triggered"),
        "response b a": ("unchecked", "it has conditions on data"),
        "never a b": ("unchecked", "never triggered: the traces name no objects"),
    }


def test_sarif_junit_and_json_name_the_place(calls):
    rules = book("response Lock.acquire Lock.release", "precedence Lock.acquire Lock.release", "response x y")
    result = check(rules, calls(LEAK.replace("db.py", "my src\\db.py")))
    [run] = json.loads(WRITERS["sarif"](result))["runs"]
    [found] = run["results"]
    assert found["ruleId"] in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert found["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20src/db.py"},
        "region": {"startLine": 20},
    }
    [suite] = ElementTree.fromstring(WRITERS["junit"](result).encode())
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert "db.py:20" in suite.find("testcase/failure").text
    document = json.loads(WRITERS["json"](result))
    assert [(one["line"], one["function"], one["traces"]) for one in document["violations"]] == [
        (20, "load", ["test_b"])
    ]
    assert not document["passed"]


def test_without_call_sites_sarif_points_at_the_rules():
    [run] = json.loads(WRITERS["sarif"](check(book("response a b"), lettered("a"), origin="r.json")))["runs"]
    assert run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "r.json"}


@pytest.mark.parametrize("name", [*AWKWARD, "\uffff"], ids=ascii)
def test_names_stay_text(name):
    log = lettered("a")
    log.names[0] = log.trace_names[0] = name
    result = check(RuleFile([Listed(Rule("response", name, "b"))], []), log)
    written = {form: write(result) for form, write in WRITERS.items()}
    assert all(printable(line) == line for text in written.values() for line in text.split("\n"))
    assert json.loads(written["json"])["violations"][0]["first"] == name
    elements = [element.tag for element in ElementTree.fromstring(written["junit"].encode()).iter()]
    assert elements == ["testsuites", "testsuite", "testcase", "failure"]


def test_no_parameter_of_an_old_recording_is_written(calls):
    log = calls("t.py::test_it[s3cret]  Lock.acquire  1  db.py:20 load")
    rules = book("response Lock.acquire Lock.release")
    assert not any("s3cret" in write(check(rules, log)) for write in WRITERS.values())
    old = Known.from_fields({"test": "t.py::test_it[s3cret]", "function": "db.py load"})
    rules = RuleFile([replace(rules.listed[0], known=frozenset([old]))], [])
    assert "s3cret" not in str(old.fields())
    assert check(rules, calls("t.py::test_it[2]  Lock.acquire  1  db.py:20 load")).known == 1
    assert check(rules, calls("t.py::test_other  Lock.acquire  1  db.py:20 load")).known == 0


def test_an_excerpt_of_an_old_recording_shows_no_parameter(calls):
    log = calls("t.py::test_it[s3cret]  Lock.acquire  1  db.py:20 load")
    assert (
        excerpt(log, Rule("response", "Lock.acquire", "Lock.release"), "object", 0).trace == "t.py::test_it"
    )
