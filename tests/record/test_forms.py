"""Rules on holds and on arguments, from a real run to the line that is blamed."""

import gzip
import json
import re
import sys

import pytest

import triage
from triage.checking.wanted import tape_folder_for
from triage.export.outcome import AcceptedRule
from triage.export.rules import WRITERS, Exported

BUS = """
import contextlib

class Bus:
    def subscribe(self, handler, priority=0): pass
    def unsubscribe(self, handler): pass
    def add_listener(self, event, callback): pass
    def remove_listener(self, callback): pass
    def clear(self): pass
    def publish(self, message): pass
    def move(self, store=True): pass

class Storage:
    @contextlib.contextmanager
    def lock(self, mode): yield
    def save(self): pass

class Item:
    def write(self): pass
"""


@pytest.fixture
def blamed(python, write, record, tmp_path, monkeypatch):
    """Record a script for some rules, and assert that just its lines that end in `# bug` are blamed."""

    def blamed(rules, text, everything=False):
        write("bus.py", BUS)
        write("main.py", text)
        write("rules.toml", f"[[rule]]\n{rules}")
        monkeypatch.chdir(tmp_path)
        record(python, "main.py", calls=everything, named=named_for(tmp_path / "rules.toml"))
        result = triage.check(tmp_path / "rules.toml", triage.read_log([tmp_path / "calls.csv.gz"])[0])
        lines = (tmp_path / "main.py").read_text().splitlines()
        bugs = {number for number, line in enumerate(lines, 1) if line.endswith("# bug")}
        assert bugs and {one.site.line for one in result.findings if one.excerpt} == bugs

    return blamed


def named_for(rules):
    with tape_folder_for(rules, []) as folder:
        return json.loads((folder / "project.json").read_text())["named"]


def test_a_call_needs_the_lock_on_its_own_thread_however_that_is_taken(blamed):
    rules = 'every = "Item.write"\ninside = "threading.Lock.acquire"\nuntil = "threading.Lock.release"'
    text = """\
        import contextlib, queue, threading, bus
        lock, item = threading.RLock(), bus.Item()
        def careless():
            item.write()  # bug
        with lock:
            with lock: item.write()
            item.write()
            (thread := threading.Thread(target=careless)).start()
            thread.join()
        with threading.Condition(): item.write()
        with contextlib.ExitStack() as stack:
            stack.enter_context(lock)
            item.write()
        lock.acquire()
        item.write()
        lock.release()
        queue.Queue().put(1), threading.Event().set()
        item.write()  # bug
        """
    blamed(rules, text)


def test_a_task_holds_its_own_lock(blamed):
    rules = 'every = "Item.write"\ninside = "asyncio.Lock.acquire"\nuntil = "asyncio.Lock.release"'
    text = """\
        import asyncio, bus
        async def careful(lock):
            async with lock:
                await asyncio.sleep(0)
                bus.Item().write()
        async def careless():
            bus.Item().write()  # bug
        async def main():
            lock = asyncio.Lock()
            await asyncio.gather(careful(lock), careless(), careful(lock))
        asyncio.run(main())
        """
    blamed(rules, text)


def test_a_block_counts_only_with_the_value_that_the_rule_names(blamed, tmp_path):
    rules = 'every = "Item.write"\ninside = { event = "Storage.lock", with = { mode = "w" } }'
    text = """\
        import enum, bus
        storage, item = bus.Storage(), bus.Item()
        with storage.lock("w"):
            with storage.lock("hunter2"): item.write()
            item.write()
        with storage.lock(mode=enum.Enum("Mode", {"WRITE": "w"}).WRITE): item.write()
        with storage.lock("hunter2"):
            item.write()  # bug
        """
    blamed(rules, text)
    assert b"hunter2" not in gzip.decompress((tmp_path / "calls.csv.gz").read_bytes())


def test_each_argument_is_undone_on_its_own_object(blamed):
    rules = 'of = "Bus"\nevery = "subscribe"\nfollowed-by = ["unsubscribe", "clear"]\nscope = "argument"'
    text = """\
        import dataclasses, pathlib, bus
        class Owner:
            def handle(self): pass
        Point = dataclasses.make_dataclass("Point", ["x"])
        one, other, third, owner, token = bus.Bus(), bus.Bus(), bus.Bus(), Owner(), object()
        for make in (lambda: owner.handle, lambda: token, lambda: (int("999"), pathlib.Path("a"))):
            one.subscribe(make()), one.unsubscribe(handler=make())
        third.subscribe(Point(1)), third.unsubscribe(Point(1))
        one.subscribe(Owner().handle)  # bug
        one.unsubscribe(Owner().handle)
        one.subscribe(-1)  # bug
        one.unsubscribe(-2)
        one.subscribe(print)  # bug
        other.unsubscribe(print)
        other.subscribe(len), other.clear()
        """
    blamed(rules, text)


def test_a_descriptor_is_closed_once_though_its_number_is_used_again(blamed):
    text = """\
        import os
        def leave(descriptor):
            os.close(descriptor)
            try:
                os.close(descriptor)  # bug
            except OSError:
                pass
        for _ in range(3):
            os.close(os.open(".", os.O_RDONLY))
        leave(os.open(".", os.O_RDONLY))
        """
    blamed('once = "os.close"\nscope = "argument"', text)


def test_by_default_only_twins_get_numbers_and_only_switches_are_tested(script, write):
    write("bus.py", BUS)
    text = """\
        import bus
        one = bus.Bus()
        one.add_listener("a", len), one.add_listener("a", print), one.remove_listener(print)
        one.publish("secret"), one.move(), one.move(False)
        """
    rows = script(text, "event argument with")
    first, second, third = (re.search(r" \d+ ", row)[0] for row in rows[:3])
    assert first != second == third
    assert rows[3:] == ["Bus.publish - -", "Bus.move - !store=False", "Bus.move - store=False"]


def test_no_code_of_an_argument_runs_and_none_is_kept_alive(script, write):
    write("bus.py", BUS)
    text = """\
        import os, weakref, bus
        def _hostile(*_): os._exit(9)
        members = dict.fromkeys("__eq__ __hash__ __repr__ __index__ __iter__ __bool__".split(), _hostile)
        for base in (object, str, int, tuple, dict):
            value = type("Value", (base,), members | {"__getattribute__": _hostile})()
            bus.Bus().subscribe(value), bus.Bus().unsubscribe((value,)), bus.Bus().move(value)
        watch = weakref.ref(value)
        del value
        assert watch() is None
        """
    assert len(script(text)) == 15


@pytest.mark.parametrize("form", ["toml", "json", "csv"])
def test_every_file_of_rules_tells_the_agent_which_arguments_to_read(form, tmp_path):
    rule = triage.Rule("response", triage.Call("A.b", given='mode="w|x"'), "A.c")
    accepted = AcceptedRule(rule, "argument", 1, 1, 1, 1)
    (path := tmp_path / f"rules.{form}").write_text(WRITERS[form]([Exported(accepted, frozenset())]))
    assert {'b(mode="w|x")', "b()", "c()"} <= {name.removeprefix("A.") for name in named_for(path)}


def test_a_lock_that_a_test_takes_counts_and_sql_is_an_event(python, write, record):
    write("app.py", "import sqlite3\ndef query(): sqlite3.connect(':memory:').cursor().execute('select 1')")
    test = "with (lock := threading.Lock()): app.query()\n  lock.acquire(), app.query(), lock.release()"
    write("test_app.py", f"import app, threading\ndef test():\n  {test}")
    events = [row["event"] for row in record(python, "-m", "pytest") if not row["object"]]
    assert (
        events
        == ["threading.Lock.acquire", "app.query", "sqlite3.Cursor.execute", "threading.Lock.release"] * 2
    )


def test_what_several_tests_share_is_judged_and_a_hold_across_them_counts(write, record, tmp_path):
    write("bus.py", BUS)
    app = """\
        import threading, bus
        events, storage, lock = bus.Bus(), bus.Storage(), threading.Lock()
        def join(handler): events.subscribe(handler)
        def stay(handler): events.subscribe(handler)  # bug
        def save(): storage.save()
        def work(started, go):
            with lock: started.set(), go.wait(), bus.Item().write()
        def careless(): bus.Item().write()  # bug
        """
    tests = """\
        import threading, pytest, app
        started, go = threading.Event(), threading.Event()
        worker = threading.Thread(target=app.work, args=(started, go))
        @pytest.fixture(scope="module")
        def locked():
            with app.storage.lock("w"): yield
        def test_one(): app.join(len), app.stay(print), worker.start(), started.wait()
        def test_two(locked): app.events.unsubscribe(len), app.save(), go.set(), worker.join(), app.careless()
        """
    rules = """\
        rule = [
            { every = "Bus.subscribe", followed-by = "Bus.unsubscribe", scope = "argument" },
            { every = "Storage.save", inside = "Storage.lock" },
            { every = "Item.write", inside = "threading.Lock.acquire", until = "threading.Lock.release" },
        ]
        """
    write("app.py", app), write("test_app.py", tests), write("rules.toml", rules)
    record(sys.executable, "-m", "pytest")
    result = triage.check(tmp_path / "rules.toml", record.log)
    assert sorted(one.site.place for one in result.findings if one.excerpt) == ["app.py:4", "app.py:8"]


CONTEXT = """
class Context:
    def enter(self): pass
    @staticmethod
    def push(): pass
    @staticmethod
    def pop(): pass
    @classmethod
    def begin(cls): pass
    @classmethod
    def end(cls): pass
class Request(Context): pass
"""


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize(
    ("first", "then", "opening", "closing"),
    [
        ("push", "pop", "Request.push()", "Context.pop()"),
        ("begin", "end", "Request.begin()", "Context.end()"),
        ("enter", "pop", "Request().enter()", "Request.pop()"),
    ],
)
def test_a_rule_holds_for_the_static_and_class_methods_of_a_class_and_its_subclasses(
    blamed, write, everything, first, then, opening, closing
):
    write("context.py", CONTEXT)
    text = f"from context import *\n{opening}\n{closing}\n{opening}  # bug"
    blamed(f'every = "Context.{first}"\nfollowed-by = "Context.{then}"', text, everything)


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("kind", ["followed-by", "balanced-by"])
def test_a_call_on_a_class_counts_for_its_objects(blamed, write, everything, kind):
    write("context.py", CONTEXT)
    text = """\
        from context import *
        one, other = Context(), Request()
        one.enter(), one.pop()
        other.enter(), Context.pop()
        Context.push(), one.pop()
        one.enter()  # bug
        Request.push()  # bug
        """
    rule = f'every = ["Context.enter", "Context.push"]\n{kind} = "Context.pop"\nscope = "object"'
    blamed(rule, text, everything)


def test_a_rule_is_mined_whole_if_calls_on_a_class_and_on_its_objects_keep_it(write, record, tmp_path):
    write("context.py", CONTEXT)
    tests = """\
        from context import *
        def test_object(): (one := Context()).enter(), one.pop(), Request.begin(), Request.end()
        def test_class(): Context().enter(), Context.pop(), Context.begin(), Context.end()
        test_again = test_object
        """
    write("test_it.py", tests)
    record(sys.executable, "-m", "pytest")
    with triage.create(None, traces=[tmp_path / "calls.csv.gz"]) as review:
        for pair in ("Context.enter", "Context.pop"), ("Context.begin", "Context.end"):
            found = review.candidate(triage.Rule("response", *pair).id)
            assert (found.support, found.satisfied) == (3, 3)
