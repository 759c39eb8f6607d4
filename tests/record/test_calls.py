"""What becomes a row, on each kind of hook."""

import gzip


def test_columns(script, tmp_path):
    rows = script(
        """\
        import db
        with db.connect() as c:
            c.query("s3cret"), c.query(), c.query(True), c.query(False), c.ready
            c.query(db.Connection.__new__(db.Connection))
            try: c.fail()
            except ValueError: pass
        """,
        "trace event object thread depth site result cut",
    )
    assert rows == [
        "main.py db.connect - 0 0 main.py:2 <module> @1 -",
        "main.py Connection.__init__ 1 0 1 db/__init__.py:34 connect void -",
        "main.py Connection.open 1 0 1 db/__init__.py:35 connect void -",
        "main.py Connection.open 1 0 0 main.py:2 <module> void -",
        "main.py Connection.query 1 0 0 main.py:3 <module> value -",
        "main.py Connection.query 1 0 0 main.py:3 <module> null -",
        "main.py Connection.query 1 0 0 main.py:3 <module> true -",
        "main.py Connection.query 1 0 0 main.py:3 <module> false -",
        "main.py Connection.query 1 0 0 main.py:4 <module> value -",
        "main.py Connection.fail 1 0 0 main.py:5 <module> throw -",
        "main.py Connection.close 1 0 0 main.py:2 <module> void -",
    ]
    text = gzip.decompress((tmp_path / "calls.csv.gz").read_bytes()).decode()
    assert "s3cret" not in text and str(tmp_path) not in text


def test_names_follow_the_api(script, write):
    write("db/aio.py", "class Connection:\n    def open(self): pass")
    write(
        "db/kinds.py",
        """\
        import functools
        def logged(function):
            @functools.wraps(function)
            def wrapper(*arguments): return function(*arguments)
            return wrapper
        class Lock:
            @logged
            def acquire(self): pass
            def release(self): self._drop()
            def _drop(self): pass
            def __enter__(self): return self
            def __exit__(self, *error): self._drop()
            def __repr__(self): return ""
            def __del__(self): self.release()
            @functools.cached_property
            def name(self): pass
            @classmethod
            def make(cls): pass
            @staticmethod
            def helper(other): pass
        class Fair(Lock):
            def acquire(self): super().acquire()
        """,
    )
    rows = script(
        """\
        import db.kinds
        with db.kinds.Fair() as lock:
            lock.acquire(), repr(lock), lock.name, lock.make(), lock.helper(lock)
        db.kinds.Lock().acquire()
        db.Connection()
        """,
        "event object site",
    )
    assert rows[1:] == [
        "Fair.acquire 1 main.py:3 <module>",
        "Fair.make - main.py:3 <module>",
        "Lock.helper - main.py:3 <module>",
        "Fair.release 1 main.py:2 <module>",
        "Lock.acquire 2 main.py:4 <module>",
        "Connection.__init__ 3 main.py:5 <module>",
    ]


def test_helpers_and_errors_are_no_events(script, write):
    write("db/__init__.py", "from db._parts import shown")
    write(
        "db/_parts.py",
        """\
        class Busy(Exception):
            def __init__(self): pass
        def hidden(): Busy()
        def shown(): hidden()
        """,
    )
    assert script("import db\ndb.shown()") == ["db.shown"]


def test_a_guard_shows_only_the_call_that_it_makes(script):
    text = """\
        import db
        class Guard:
            def __init__(self, held): self.held = held
            def __enter__(self): return self.held
            def __exit__(self, *error): self.held.close()
        with Guard(db.Connection()): pass
        """
    expected = ["Connection.__init__ main.py:6 <module>", "Connection.close main.py:6 <module>"]
    assert script(text, "event site") == expected


def test_generators_are_one_call_and_leave_depth_alone(script):
    rows = script(
        """\
        import db
        c = db.Connection()
        def rows():
            yield c.query()
            yield c.query()
        def broken():
            yield c.fail()
        for _ in rows(): c.open()
        next(rows())
        try: next(broken())
        except ValueError: c.close()
        """,
        "event depth result",
    )
    assert rows[1:] == [
        "main.rows 0 value",
        *["Connection.query 1 null", "Connection.open 0 void"] * 2,
        *["main.rows 0 value", "Connection.query 1 null"],
        *["main.broken 0 throw", "Connection.fail 1 throw", "Connection.close 0 void"],
    ]


def test_tasks_nest_apart(script):
    rows = script(
        """\
        import asyncio, db
        c = db.Connection()
        async def work(seconds):
            await asyncio.sleep(seconds)
            return c.query(True)
        async def _main():
            slow, quick = asyncio.create_task(work(60)), asyncio.create_task(work(0))
            await quick
            slow.cancel()
            await asyncio.wait([slow])
            c.close()
        asyncio.run(_main())
        """,
        "event thread depth result",
    )
    expected = ["main.work 2 0 throw", "main.work 3 0 true", "Connection.query 3 1 true"]
    assert rows[1:] == [*expected, "Connection.close 1 0 void"]


def test_an_async_generators_result_is_not_its_first_await(script):
    text = """\
        import asyncio
        async def rows(divisor):
            await asyncio.sleep(0)
            yield 1 / divisor > 0
        async def _main():
            for divisor in 1, 0:
                async for _ in rows(divisor): pass
        asyncio.run(_main())
        """
    assert script(text, "event result", code=1) == ["main.rows true", "main.rows throw"]


def test_threads_lose_nothing_across_pages(script):
    rows = script(
        """\
        import db, sys, threading
        sys.setswitchinterval(1e-5)
        def work():
            c = db.Connection()
            for _ in range(9000): c.query(True)
            return False
        threads = [threading.Thread(target=work) for _ in range(4)]
        for each in threads: each.start()
        for each in threads: each.join()
        """,
        "event depth result object thread",
    )
    queries = [row for row in rows if row.startswith("Connection.query 1 true")]
    assert len(queries) == 36000 and len(set(queries)) == 4
    assert sum(row.startswith("main.work 0 false") for row in rows) == 4


def test_reused_addresses_are_new_objects(script):
    rows = script(
        """\
        class Weak:
            def use(self): pass
        class Slim:
            __slots__ = ()
            def __init__(self): pass
            def use(self): pass
        for kind in Weak, Slim:
            for _ in range(20): kind().use()
        """,
        "event object",
    )
    assert len({row for row in rows if ".use" in row}) == 40


def test_a_generated_constructor_is_a_constructor(script):
    text = """\
        import dataclasses, pstats
        eval("0")
        @dataclasses.dataclass(slots=True)
        class Slim:
            def use(self): pass
        for _ in range(2): Slim().use(), pstats.StatsProfile(0, {})
        """
    expected = [f"Slim.{call} {number} -" for number in (1, 2) for call in ("__init__", "use")]
    assert script(text, "event object cut") == expected


def test_lifetimes_are_unchanged(script, record):
    script(
        """\
        import db, weakref
        class Holder:
            def drop(self, thing):
                watch = weakref.ref(thing)
                del thing
                print(watch() is None, type(self).__name__)
            def starred(self, *things):
                watch = weakref.ref(things[0])
                del things
                assert watch() is None
        for _ in range(2): Holder().drop(db.connect()), Holder().starred(db.connect())
        watch = weakref.ref(db.connect())
        print(watch() is None)
        """
    )
    assert record.done.stdout.split() == ["True", "Holder", "True", "Holder", "True"]


def test_mocks_neither_see_nor_hinder_the_recorder(script):
    text = """\
        import db
        from unittest.mock import patch
        with patch("builtins.open") as a, patch("os.stat") as b, patch("json.dumps") as d:
            db.Connection()
        assert not (a.called or b.called or d.called)
        """
    assert script(text, "event site") == ["Connection.__init__ main.py:4 <module>"]


def test_a_copy_has_no_seen_start(script):
    rows = script("import copy, db\ncopy.copy(db.Connection()).open()", "event cut")
    assert rows == ["Connection.__init__ -", "Connection.open object-start"]


def test_c_types(script):
    rows = script(
        """\
        import sqlite3
        for _ in range(2):
            c = sqlite3.connect(":memory:")
            with c:
                c.execute("create table t(x)")
            try: c.execute("nonsense")
            except sqlite3.Error: c.close()
            del c
        """,
        "event object result",
        packages=["sqlite3"],
    )
    calls = ["execute {} -", "commit {} -", "execute {} throw", "close {} -"]
    assert rows == [
        row for n in (1, 2) for row in ["sqlite3.connect - -", *(f"Connection.{c.format(n)}" for c in calls)]
    ]


def test_a_leaked_c_object_is_not_taken_for_the_next(script):
    text = """\
        import gc, sqlite3
        for _ in range(10):
            gc.collect()
            sqlite3.connect(":memory:").commit()
        """
    assert len({row for row in script(text, "event object", packages=["sqlite3"]) if "commit" in row}) == 10


def test_a_closed_c_object_is_told_from_the_next_by_refusing_calls(script):
    text = """\
        import gc, sqlite3
        for _ in range(3):
            c = sqlite3.Connection(":memory:")
            c.commit(), c.close()
            try: c.commit()
            except sqlite3.Error: del c
            gc.collect()
        """
    assert script(text, "object", packages=["sqlite3"]) == [*"111222333"]


def test_with_closes_a_file(script):
    rows = script(
        """\
        import colorsys
        with open("a", "w") as file: file.write("x")
        try:
            with open("a", "w") as file: file.write("x"), 1 / 0
        except ZeroDivisionError: pass
        """,
        "event cut",
        packages=["io"],
    )
    first = ["io.open -", "TextIOWrapper.write -", "TextIOWrapper.close -"]
    assert [row for row in rows if row.startswith(("io.", "TextIO"))] == [
        *first,
        *["io.open -", "TextIOWrapper.write object-end"],
    ]


def test_a_crash_leaves_a_cut_trace(script):
    assert script("import db, os\ndb.Connection()\nos._exit(7)", "cut", code=7) == ["trace-end"]
    assert script("import db\ndb.Connection()\n1 / 0", "cut", code=1) == ["trace-end"]


def test_children_are_traces_of_their_own(script):
    rows = script(
        """\
        import db, os, subprocess, sys
        c = db.Connection()
        if os.fork() == 0:
            c.query()
            sys.exit()
        os.wait()
        subprocess.run([sys.executable, "-c", "import db; db.Connection()"])
        c.close()
        """,
        "trace event cut",
    )
    assert rows == [
        "main.py Connection.__init__ -",
        "main.py Connection.close -",
        "main.py #2 Connection.query trace-start object-start",
        "python Connection.__init__ -",
    ]


def test_the_programs_own_sitecustomize_still_runs(script, write, record, monkeypatch, tmp_path):
    write("custom/sitecustomize.py", "print('mine')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "custom"))
    assert script("import db\ndb.Connection()") == ["Connection.__init__"]
    assert (record.done.stdout, record.done.stderr) == ("mine\n", "")
