"""Which calls on libraries are recorded, and what a recording of only the named events has."""

import json

import pytest

from triage.checking.wanted import tape_folder_for

ORM = """\
import contextlib
class Base:
    def execute(self): self.log()
    def log(self): pass
class Session(Base):
    def __init__(self): pass
    def close(self): pass
    def __enter__(self): return self
    def __exit__(self, *error): self.close()
    @contextlib.contextmanager
    def nested(self): yield
class Engine:
    def connect(self): return _make()
    def ping(self):
        with Session() as session: session.execute()
    def dispose(self): pass
class Query:
    def all(self): pass
def _make(): return Session()
def session(): return _make()
def end(session): session.close()
"""


@pytest.fixture(autouse=True)
def orm(write, tmp_path, monkeypatch):
    write("env/site-packages/orm.py", ORM)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "env/site-packages"))


def test_only_the_projects_calls_on_a_librarys_stateful_objects_are_events(script):
    text = """\
        import orm
        engine = orm.Engine()
        engine.ping(), orm.Query().all()
        with engine.connect() as session, session.nested():
            session.execute()
        orm.end(orm.session())
        """
    assert script(text, "event object owner depth result cut") == [
        "Engine.ping 1 - 0 void -",
        "Engine.connect 1 - 0 @2 -",
        "Session.__init__ 2 1 1 void -",
        "Session.nested 2 1 0 value -",
        "Session.execute 2 1 0 void -",
        "Session.nested.__exit__ 2 1 0 void -",
        "Session.close 2 1 0 void -",
        "Session.__init__ 3 - 0 void -",
        "Session.close 3 - 0 void -",
    ]


def test_a_tests_calls_count_once_the_project_has_used_the_object(python, write, record):
    write("app.py", "def use(session): session.execute()")
    test = "orm.Session().execute(), (one := orm.Session()).log(), app.use(one), one.close()"
    write("test_it.py", f"import app, orm\ndef test_it(): {test}")
    rows = record(python, "-m", "pytest")
    assert [(row["event"], row["cut"]) for row in rows] == [
        ("app.use", ""),
        ("Session.execute", "object-start"),
        ("Session.close", "object-start"),
    ]


def test_a_librarys_class_in_c(script, record, python):
    record(python, "-c", "import importlib.util as u; print(bool(u.find_spec('greenlet')))")
    if record.done.stdout != "True\n":
        pytest.skip("needs greenlet")
    text = "import greenlet\ngreenlet.greenlet(int).switch()"
    assert script(text) == []
    assert script(text, named=["greenlet.switch"]) == ["greenlet.switch"]


def test_whatever_the_rules_name_is_recorded(script):
    text = """\
        import db, orm
        class Busy(Exception):
            def retry(self): pass
        def _hidden(): pass
        with db.Connection() as c: c.ready
        Busy().retry(), _hidden(), orm.Query().all(), orm.end(orm.Session())
        """
    named = ["Connection._set", "Connection.ready", "Connection.__exit__", "Busy.retry", "main._hidden"]
    named += ["Query.all", "orm.end"]
    assert {*named}.isdisjoint(script(text))
    assert {*named} <= {*script(text, named=named)}
    assert {*named} <= {*script(text, named=named, calls=False)}


APP = """\
import asyncio, contextlib, db
class Point:
    def __init__(self): pass
    def query(self): pass
class Pooled(db.Connection):
    def ask(self): self.query()
    def shut(self): pass
    end = shut
class Shop:
    def sell(self): self.help(), Point()
    def help(self): self.held = Pooled()
    async def later(self):
        await asyncio.sleep(0)
        self.held.ask()
    @contextlib.contextmanager
    def block(self):
        yield
        self.held.query()
    def idle(self): Point().query(), self.held.open()
shop = Shop()
shop.idle if shop.sell() else asyncio.run(shop.later())
with shop.block(): shop.idle()
shop.held.end()
"""


def test_named_events_alone_have_the_same_callers_owners_and_sites(script):
    def without_numbers(rows):
        return [row for row in rows if not row.startswith(("Point.", "Shop.block "))]

    columns = "event depth site holder result owner"
    whole = script(APP, columns)
    some = script(APP, columns, named=["Connection.query", "Connection.end"], calls=False)
    needless = ("Shop.idle", "Pooled.open")
    assert without_numbers(some) == [row for row in without_numbers(whole) if not row.startswith(needless)]
    assert not any(row.startswith("Point.__init__") for row in script(APP, named=["Pooled.ask"], calls=False))
    every = script(APP, named=["Connection.*"], calls=False)
    assert "Pooled.open" in every and "Point.query" not in every


def test_a_method_counts_though_the_library_called_it_before_the_project_named_it(script, write):
    write("late.py", "def _use(session): session.log()")
    text = "import orm\n(session := orm.Session()).execute()\nimport late\nvars(late)['_use'](session)"
    assert script(text) == ["Session.__init__", "Session.execute", "Session.log"]


@pytest.mark.parametrize(
    ("rule", "calls", "in_full"),
    [
        ('every = "A.open"\nfollowed-by = "A.close"', False, []),
        ('of = "A"\nafter = "close"\nonly = ["close"]', False, ["A.*"]),
        ('after = "A.close"\nonly = ["A.close"]\nscope = "trace"', True, []),
        ('every = "A.open"\ndirectly-followed-by = "A.close"', True, []),
    ],
)
def test_a_check_records_all_that_its_rules_are_about(write, tmp_path, rule, calls, in_full):
    write("rules.toml", f"[[rule]]\n{rule}")
    with tape_folder_for(tmp_path / "rules.toml", []) as folder:
        project = json.loads((folder / "project.json").read_text())
    assert (project["calls"], [name for name in project["named"] if "*" in name]) == (calls, in_full)


def test_a_thread_may_begin_with_a_resource(script, record):
    text = """\
        import _thread, time
        lock, done = _thread.allocate_lock(), []
        def _work(): done.append((lock.acquire(), lock.release()))
        _work(), _work(), done.clear()  # so that no event of the hook's comes first in the thread
        _thread.start_new_thread(_work, ())
        for _ in range(300): done or time.sleep(0.01)
        assert done
        """
    script(text, named=["main.other"], calls=False)
    assert not record.done.stderr


def test_an_object_that_no_rule_names_keeps_its_part_as_in_a_full_recording(script, write):
    shop = "import db\nclass Shop:\n    def __init__(self): pass\n"
    write("shop.py", shop + "def make():\n    (shop := Shop()).db = db.Connection()\n    return shop")
    for options in ({}, {"named": ["Connection.close"], "calls": False}):
        assert "Connection.__init__ -" in script("import shop\nshop.make()", "event holder", **options)
