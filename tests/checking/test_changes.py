"""Verdicts on changed source. Nothing is run: comments in the source say which calls a recording has."""

import ast
import re
from pathlib import Path

import pytest

import triage
from tests.checking.logs import write_csv
from triage.checking.baseline import refreshed, with_known
from triage.rules.listed import Known, Listed, RuleFile
from triage.rules.rule import Rule

CLOSES = Listed(Rule("response", "Conn.__init__", "Conn.close"), "object")
CONN = "class Conn:\n    def __init__(self): ...\n    def close(self): ...\n"
GOOD = "def good():\n    Conn().close()  # Conn.__init__@9 Conn.close@9\n"
TWINS = "def f():\n    a = Conn()  # Conn.__init__@1\n    b = Conn()  # Conn.__init__@2 Conn.close@2\n"
SWAPPED = TWINS.replace("close@2", "close@1")


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shop").mkdir()

    def recorded(app, db=CONN, home="shop.db"):
        Path("shop/app.py").write_text(app)
        Path("shop/db.py").write_text(db)
        rows = [
            [
                "t",
                event,
                number,
                f"shop/app.py:{line} {node.name}",
                number and f"{home}.{event.split('.')[0]}",
            ]
            for node in ast.parse(app).body
            for line in range(node.lineno, node.end_lineno + 1)
            for event, number in re.findall(r"([\w.]+)@(\d*)", app.split("\n")[line - 1])
        ]
        return triage.read_log([write_csv(Path("calls.csv"), "trace,event,object,site,class", rows)])[0]

    return recorded


def lines(rules, log):
    result = triage.check(RuleFile(rules, []), log)
    assert result.checked == len(rules) and not result.faults
    return [finding.site.line for finding in result.findings]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (SWAPPED, [3]),
        (SWAPPED.replace("a = Conn()", "with Conn() as a: ..."), [3]),
        (TWINS.replace("a =", "c ="), []),
        (TWINS.replace("def f():\n", "def g():\n").replace("    b =", "def f():\n    g()\n    b ="), []),
        ("def f():\n    a, b = Conn(), Conn()  # Conn.__init__@1 Conn.__init__@2\n", [2]),
        (TWINS.replace("b = Conn()", "b = Conn('# triage: ignore')").replace(" Conn.close@2", ""), [3]),
    ],
    ids=["swapped", "mended by with", "variable renamed", "moved to a helper", "doubled", "quoted waiver"],
)
def test_a_known_leak_beside_a_like_statement(recorded, after, expected):
    rules = with_known([CLOSES], [recorded(TWINS)])
    assert lines(rules, recorded(after)) == expected


def test_a_known_leak_stays_known_when_its_like_statement_is_deleted(recorded):
    rules = with_known([CLOSES], [recorded(TWINS)])
    assert lines(rules, recorded(TWINS.partition("    b =")[0])) == []


def test_an_entry_without_a_variable_still_matches(recorded):
    known = Known(file="shop/app.py", function="f", calls="Conn", alike=2, times=1)
    assert lines([Listed(CLOSES.rule, "object", frozenset([known]))], recorded(TWINS)) == []


@pytest.mark.parametrize("function", ["f", "renamed"])
def test_the_order_of_an_entrys_calls_does_not_matter(recorded, function):
    known = Known(file="shop/app.py", function="f", calls="ask Conn", alike=1, times=1)
    log = recorded(f"def {function}():\n    Conn().ask()  # Conn.__init__@1\n")
    assert lines([Listed(CLOSES.rule, "object", frozenset([known]))], log) == []


def test_a_partial_baseline_keeps_a_statement_that_names_no_call(recorded):
    app = "def f(store):\n    store[1] = 2  # Conn.__setitem__@1\n"
    rules = with_known([Listed(Rule("response", "Conn.__setitem__", "Conn.close"))], [recorded(app)])
    log = recorded(app.replace("@1", "") + GOOD)
    [kept] = refreshed(rules, log, Path("rules.toml"), prune=False, exempt_tests=False)
    assert kept.known == rules[0].known != set()


@pytest.mark.parametrize(
    ("old", "new", "alias"), [("Conn", "Link", "Conn = Link\n"), ("close", "shut", "    close = shut\n")]
)
def test_a_rule_follows_an_alias(recorded, old, new, alias):
    rules = with_known([CLOSES], [recorded(GOOD)])
    assert lines(rules, recorded(TWINS.replace(old, new), CONN.replace(old, new) + alias)) == [2]


def test_a_rule_follows_a_class_that_left_a_subclass_behind(recorded):
    rules = with_known([CLOSES], [recorded(GOOD)])
    Path("shop/core.py").write_text(CONN)
    assert lines(rules, recorded(TWINS, "class Conn(core.Conn): ...\n", home="shop.core")) == [2]


@pytest.mark.parametrize(("old", "new"), [("shop.db", "shop"), ("shop", "shop.db"), ("shop.old", "shop.db")])
def test_a_rule_follows_a_function_to_another_module(recorded, old, new):
    rules = [Listed(Rule("response", f"{old}.lock", f"{old}.unlock"), "trace")]
    app = f"def f():\n    lock(), unlock()  # {new}.lock@ {new}.unlock@\n    lock()  # {new}.lock@\n"
    assert lines(rules, recorded(app + GOOD, CONN + "def lock(): ...\ndef unlock(): ...\n")) == [3]


def test_a_function_that_did_not_run_is_not_taken_for_its_namesake(recorded):
    rules = [Listed(Rule("response", "shop.db.lock", "shop.db.unlock"), "trace")]
    log = recorded(
        f"def lock():\n    ...  # shop.app.lock@\n{GOOD}", CONN + "def lock(): ...\ndef unlock(): ...\n"
    )
    result = triage.check(RuleFile(rules, []), log)
    assert (result.checked, result.faults) == (0, [])
