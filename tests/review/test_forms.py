"""A default review asks about holds and arguments where the project keeps them, and not elsewhere."""

import os
import subprocess
import sys

import pytest

import triage

APP = """
import threading

class Table:
    def write(self): pass
    def describe(self): pass
    def move(self, store=True, verbose=False):
        if store: self.store()
        if not verbose: self.describe()
    def store(self): pass

class Bus:
    def subscribe(self, handler): pass
    def unsubscribe(self, handler): pass
    def add_user(self, name): pass
    def remove_user(self, name): pass

class Index:
    def grow(self): pass
    def shrink(self): pass
    def rename(self): pass

class Latch:
    def acquire_read(self): pass
    def acquire_write(self): pass
    def release(self): pass

def _share(first, second):
    latch = Latch()
    for acquire in (first, second, second):
        acquire(latch)
        latch.release()

lock = threading.Lock()
def _reindex(index):
    with lock: index.grow()
    with lock: index.shrink()
    with lock: index.rename()
def _add(table):
    with lock: table.write(), table.describe()
def _edit(table):
    with lock: table.write()
    table.describe()
def _drop(table):
    with lock: table.write()
    table.describe()
def work():
    table, bus = Table(), Bus()
    _add(table), _edit(table), _drop(table)
    _reindex(Index())
    _share(Latch.acquire_read, Latch.acquire_write)
    for _ in range(3): _share(Latch.acquire_write, Latch.acquire_read)
    Table().move(), Table().move(verbose=True)
    table.move(store=False, verbose=True), table.store(), table.describe()
    bus.subscribe(print), bus.subscribe(len), bus.unsubscribe(len), bus.unsubscribe(print)
    bus.add_user("a"), bus.add_user("b"), bus.add_user("c"), bus.remove_user("c")
"""
TESTS = "import app, pytest\n@pytest.mark.parametrize('n', range(4))\ndef test(n): app.work()"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    for name, text in {"app.py": APP, "test_app.py": TESTS, "pyproject.toml": ""}.items():
        (folder / name).write_text(text)
    command = [
        sys.executable,
        "-m",
        "triage",
        "record",
        "-o",
        "calls.csv",
        "--",
        sys.executable,
        "-m",
        "pytest",
    ]
    subprocess.run(command, cwd=folder, env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, check=True)
    return folder / "calls.csv"


def new_forms(candidates):
    rules = ((one.rule, one.scope) for one in candidates)
    return {
        rule.english(scope) for rule, scope in rules if scope in ("thread", "argument") or "(" in rule.first
    }


def test_each_form_is_among_the_first_questions_and_no_accident_is(recording, tmp_path):
    asked = []
    with triage.create(tmp_path / "app.triage", traces=[recording]) as review:
        while len(asked) < 20 and (question := review.question()):
            asked += question.members
            review.answer(question.members, "accept" if new_forms(question.members) else "reject")
    assert new_forms(asked) == {
        *(
            f"{name} comes only between threading.Lock.acquire and threading.Lock.release, in the same thread"
            for name in ("Table.write", "Index.grow", "Index.shrink", "Index.rename")
        ),
        "Every Bus.subscribe is later followed by Bus.unsubscribe, with the same argument",
        "Every Table.move(store=False) is later followed by Table.store, on the same object",
    }


def test_an_end_that_two_openings_share_is_never_said_to_need_one_of_them(recording):
    needed = set()
    with triage.create(None, traces=[recording]) as review:
        while question := review.question():
            needed |= {
                one.first
                for one in question.members
                if one.kind != "response" and one.then == "Latch.release"
            }
            review.answer(question.members, "accept" if "Latch.acquire" in question.title else "reject")
    assert "Latch.acquire_read or Latch.acquire_write" in needed
    assert not needed & {"Latch.acquire_read", "Latch.acquire_write"}


def test_a_lock_that_a_with_block_takes_passes_on_the_source_too(recording):
    rules = recording.with_name("rules.toml")
    rules.write_text('paths = "all"\n[[rule]]\nevery = "Table.write"\ninside = "threading.Lock.acquire"')
    assert triage.check(rules, triage.read_log([recording])[0]).passed


def test_a_value_that_was_not_recorded_is_said_to_be_so(recording, tmp_path):
    rules = 'every = "Table.write"\ninside = { event = "Table.move", with = { mode = "w" } }'
    rules += '\nuntil = "Table.store"\n[[rule]]\nonce = "Table.write"\nscope = "argument"'
    (tmp_path / "rules.toml").write_text(f"[[rule]]\n{rules}")
    result = triage.check(tmp_path / "rules.toml", triage.read_log([recording])[0])
    assert [one.unchecked.removeprefix("never triggered: the traces do not ") for one in result.verdicts] == [
        'say whether Table.move had mode="w"; a recording with --rules does',
        "tell the arguments of Table.write apart; a recording with --rules does",
    ]
