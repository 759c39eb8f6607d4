"""What a review asks about the closing of a recorded project's classes, and when a fruitless one stops."""

import subprocess
import sys

import pytest

import triage
from tests.checking.logs import write_csv
from tests.review.test_applications import HEADER, life, questions

APP = """\
class Wrapper:
    def __init__(self): ...
    def run(self): ...

class Pooled(Wrapper):
    def __init__(self):
        super().__init__()
    def close(self): ...

class Plain(Wrapper):
    def __init__(self):
        super().__init__()

class Sink:
    def __init__(self): ...
    def write(self): ...
    def close(self): ...
    def stop_report(self): ...

class Spool:
    def __init__(self):
        self.parts = Pooled()
    def add(self): ...
    def close(self):
        self.parts.close()

class Watcher:
    def start(self): ...
    def stop(self):
        self.thread.join()

class Label:
    def __init__(self): ...
    def close(self):
        self.text = ""

class Gate:
    def acquire(self): ...
    def release(self): ...

def serve(kind):
    pooled, sink, gate = Pooled(), kind(), Gate()
    pooled.run()
    Plain().run()
    Spool().add()
    for _ in range(2):
        gate.acquire()
        sink.write()
        gate.release()
    sink.stop_report()
    sink.close()
    pooled.close()

def watch(fails):
    watcher = Watcher()
    watcher.start()
    if fails:
        return
    watcher.stop()
"""
SINKS = [f"Sink{number}" for number in range(6)]
TESTS = f"""\
import app, pytest

@pytest.mark.parametrize("kind", {SINKS * 3})
def test_serving(kind):
    app.serve(getattr(app, kind))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("closing")
    subclasses = (
        f"class {name}(Sink):\n    def __init__(self):\n        super().__init__()\n" for name in SINKS
    )
    (folder / "app.py").write_text(APP + "".join(subclasses))
    (folder / "test_app.py").write_text(TESTS)
    record = ["-m", "triage", "record", "-o", "calls.csv.gz", "--", sys.executable, "-m", "pytest", "-q"]
    subprocess.run([sys.executable, *record], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def review(folder):
    with triage.create(None, traces=[folder / "calls.csv.gz"], source=folder) as review:
        yield review


def shown(review, accept):
    return [one for question in questions(review, accept) for one in question.members]


def is_closing(member):
    return member.kind == "response" and member.then.endswith(("close", "stop", "release"))


def test_a_base_class_owes_no_method_that_only_a_subclass_has(review):
    closed = {
        one.first for one in shown(review, is_closing) if is_closing(one) and "Pooled.close" in one.then
    }
    assert "Pooled.__init__" in closed
    assert not [name for name in closed if name.startswith("Wrapper")]


def test_a_class_that_is_named_like_its_base_is_asked_about(tmp_path):
    rows = [
        (f"t{trace}", f"{module}.Store.{name}", module, 0, f"app.py:{line} serve", "void", lineage)
        for trace in range(6)
        for module, lineage in (("disk", "disk.Store base.Store"), ("cloud", "cloud.Store base.Store"))
        for line, name in enumerate(("__init__", "write", "close"), 1)
    ]
    with triage.create(None, traces=[write_csv(tmp_path / "calls.csv", HEADER, rows)]) as review:
        assert {one.first for one in review.question().members} == {
            "disk.Store.__init__",
            "cloud.Store.__init__",
        }


def test_a_base_class_stands_for_its_subclasses(review):
    made = [
        one.first for one in shown(review, is_closing) if is_closing(one) and one.first.startswith("Sink")
    ]
    assert "Sink.__init__" in made
    assert len(made) <= 3


def test_a_no_to_a_base_class_leaves_its_subclasses_to_be_asked(review):
    asked = shown(review, lambda one: is_closing(one) and one.first != "Sink.__init__")
    assert {f"response|{name}.__init__|Sink.close" for name in SINKS} <= {one.id for one in asked}


def test_a_method_that_only_sounds_like_an_ending_is_no_alternative_to_close(review):
    assert not [one for one in shown(review, is_closing) if one.then.count("Sink.") > 1 and is_closing(one)]


def test_endings_that_no_test_calls_are_one_question_and_then_checked_in_the_source(
    review, folder, monkeypatch
):
    (question,) = [one for one in questions(review, is_closing) if "no test closes them" in one.title]
    assert {one.id: one.triggered for one in question.members} == {
        "response|Spool.__init__|Spool.close": 18,
        "response|Watcher.start|Watcher.stop": 0,
    }
    assert "no test calls stop, but it gives something back (app.py:30)" in review.reasons(
        review.candidate("response|Watcher.start|Watcher.stop")
    )
    monkeypatch.chdir(folder)
    (folder / "rules.toml").write_text('[[rule]]\nevery = "Watcher.start"\nfollowed-by = "Watcher.stop"\n')
    found = triage.check("rules.toml", review.log, paths="all").findings
    assert "watch" in {one.site.function for one in found}


def test_all_that_is_said_of_an_opening_and_its_closing_is_one_question(review):
    first = next(one for one in questions(review) if any("Gate" in member.id for member in one.members))
    assert {"response", "precedence"} <= {one.kind for one in first.members}


def test_rejecting_the_first_questions_does_not_hide_the_other_likely_ones(review):
    asked = questions(review)
    assert "Sink.close" in {one.then for question in asked for one in question.members}
    assert any("no test closes them" in one.title for one in asked)
    assert len(asked) <= 15


def test_a_rollback_does_not_stand_in_for_the_close_that_every_object_gets(tmp_path):
    rows = []
    for test in range(20):
        calls = ["__init__", "put", *["rollback"] * (test % 4 == 0), "close"]
        rows += life(test, "Db", *((name, f"app.py:{line} main") for line, name in enumerate(calls)))
    with triage.create(None, traces=[write_csv(tmp_path / "calls.csv", HEADER, rows)]) as review:
        made = [one.id for one in shown(review, is_closing) if one.first == "Db.__init__"]
    assert made[0] == "response|Db.__init__|Db.close"
    assert "response|Db.__init__|Db.close||Db.rollback" not in made
