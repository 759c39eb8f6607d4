"""The review and the check give one verdict, on real recordings of random programs."""

import sys

import numpy as np
import pytest

import triage
from triage.rules.excerpts import examples, excerpt
from triage.rules.index import units
from triage.rules.lineage import by_family
from triage.traces.edit import CODED
from triage.traces.log import NONE, Flag

APP = """\
class Conn:
    def __init__(self): pass
    def open(self, fails=False): 1 / (not fails)
    def query(self, fails=False): 1 / (not fails)
    def close(self, fails=False): 1 / (not fails)
def _use(conn, steps):
    for step in steps.split():
        try:
            getattr(conn, step.lower())(step.isupper())
        except ZeroDivisionError:
            pass
def own(steps):
    conn = Conn()
    _use(conn, steps)
    MADE.append(conn)
def given(conn, steps):
    _use(conn, steps)
MADE = []
"""
FIXTURES = """\
import app, pytest
@pytest.fixture(scope="module")
def shared():
    conn = app.Conn()
    yield conn
    conn.close()
@pytest.fixture
def fresh():
    conn = app.Conn()
    yield conn
    conn.close()
@pytest.fixture
def sweeps():
    yield
    while app.MADE:
        app.MADE.pop().close()
"""
BODIES = {
    "shared": "app.given(shared, {!r})",
    "fresh": "app.given(fresh, {!r})",
    "sweeps": "app.own({!r})",
    "fresh, monkeypatch": "monkeypatch.setattr(fresh, 'close', lambda *_: 0), app.given(fresh, {!r})",
}


def random_suite(random):
    steps = ["open", "query", "close"] * 2 + ["OPEN", "QUERY", "CLOSE"]
    tests = []
    for number, fixtures in enumerate(random.choice([*BODIES], 40).tolist()):
        body = BODIES[fixtures].format(" ".join(random.choice(steps, random.integers(1, 5))))
        tests.append(f"def test_{number}({fixtures}):\n    {body}\n")
    return FIXTURES + "".join(tests)


@pytest.fixture(params=range(2))
def recording(request, tmp_path, write, record, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("app.py", APP)
    write("test_app.py", random_suite(np.random.default_rng(request.param)))
    record(sys.executable, "-B", "-m", "pytest")
    return triage.read_log(["calls.csv.gz"])[0]


def test_the_reviews_counts_and_excerpts_are_the_checks_verdict(recording):
    assert recording.flagged(Flag.SWALLOWED).any() and recording.life is not None and recording.doubles
    log, statuses = by_family(recording), set()
    with triage.create(None, traces=["calls.csv.gz"]) as review:
        candidates = [review.candidate(row) for row in range(len(review))]
    assert len(candidates) > 40
    for candidate in candidates:
        result = triage.check([candidate], recording)
        (verdict,) = result.verdicts
        blamed = sorted({call for finding in result.findings for call in finding.calls.tolist()})
        breaking = examples(log, candidate.rule, candidate.scope).breaking
        assert sorted(call for group in breaking for call in group.positions.tolist()) == blamed, candidate.id
        assert (candidate.held < candidate.triggered) == bool(blamed), candidate.id
        assert candidate.support == verdict.triggers, candidate.id
        if candidate.kind in ("response", "precedence"):
            broken = {*units(log, np.array(blamed, int), candidate.scope).tolist()}
            assert candidate.triggered - candidate.held == len(broken), candidate.id
        for finding in result.findings:
            shown = excerpt(log, candidate.rule, candidate.scope, int(finding.main.positions[0]))
            assert finding.excerpt.text() == shown.text()
        statuses.add(verdict.status)
    assert statuses >= {"held", "broken"}


def test_a_close_that_raised_holds_on_the_screen_as_it_does_in_a_check(tmp_path, write, record):
    write("app.py", APP + "for fails in [True] * 3 + [False] * 7:\n    own('CLOSE' if fails else 'close')\n")
    record(sys.executable, "app.py")
    with triage.create(None, traces=[tmp_path / "calls.csv.gz"]) as review:
        closes = review.candidate("response|Conn.__init__|Conn.close")
    assert (closes.held, closes.triggered) == (10, 10)
    assert triage.check([closes], record.log).passed


def described(log):
    """Each call with all that is known of it, and objects numbered in the order of their first calls."""
    texts = {column: [*getattr(log, name), ""] for column, name in CODED.items()} | {"event": log.names}
    rows, numbers, of_object = [], {NONE: NONE}, {}

    def value(column, at):
        code = NONE if getattr(log, column) is None else int(getattr(log, column)[at])
        return texts[column][code] if column in texts else code

    for trace, name in enumerate(log.trace_names):
        for at in range(log.starts[trace], log.starts[trace + 1]):
            own = numbers.setdefault(value("object", at), len(numbers))
            plain = ("event", "site", "holder", "way", "depth", "result", "unseen", "role", "flags")
            rows.append([name, own, value("life", at) != NONE, *(value(column, at) for column in plain)])
            for column in ("lineage", "double", "base"):
                of_object.setdefault((name, own, column), set()).update({value(column, at)} - {""})
    return rows, of_object


def test_the_csv_file_holds_all_that_the_log_from_the_tape_does(recording, record):
    assert described(recording) == described(record.log)
