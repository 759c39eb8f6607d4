"""What the log says about objects: their names, classes, owners, holders and ends."""

import pytest


def test_a_name_outlasts_new_bases_mixins_and_namesakes(script, write):
    write("db/other.py", "class Conn:\n    def close(self): pass")
    write(
        "db/kinds.py",
        """\
        import abc
        class Resource(abc.ABC):
            def __init__(self): pass
            def close(self): raise NotImplementedError
        class Queries:
            def query(self): pass
            @classmethod
            def make(cls): return cls()
        class Conn(Queries, Resource):
            def close(self): pass
        class Pooled(Conn):
            def __init__(self): super().__init__()
        """,
    )
    text = """\
        from db import kinds, other
        c = kinds.Conn.make()
        c.query(), c.close(), other.Conn().close(), kinds.Pooled()
        """
    ours = "db.kinds.Conn db.kinds.Queries db.kinds.Resource abc.ABC"
    assert script(text, "event class") == [
        f"Conn.make {ours}",
        *(f"Conn.{method} {ours}" for method in ("__init__", "query", "close")),
        "Conn.close db.other.Conn",
        f"Pooled.__init__ db.kinds.Pooled {ours}",
        f"Resource.__init__ db.kinds.Pooled {ours}",
    ]


def test_an_owner_made_the_object_or_first_returned_it(script):
    text = """\
        class Cursor:
            def __init__(self, conn): self.conn = conn
            def back(self): return self.conn
        class Row:
            def get(self): pass
        def helper(conn): return Cursor(conn)
        class Conn:
            def cursor(self): return helper(self)
            def row(self): return Row()
            def use(self): pass
        c = Conn()
        c.cursor().back().use(), c.row().get()
        """
    rows = [row for row in script(text, "event object owner") if not row.startswith("main.")]
    assert rows == [
        *["Conn.cursor 1 -", "Cursor.__init__ 2 1", "Cursor.back 2 1"],
        *["Conn.use 1 -", "Conn.row 1 -", "Row.get 3 1"],
    ]


def test_the_holder_is_the_last_function_that_was_handed_the_object(script):
    text = """\
        import asyncio, contextlib, db
        def _make(): return db.Connection()
        def _pair(): return 1, [_make()]
        def _wrapped(): return contextlib.closing(_make())
        async def _later(): return _make()
        async def _awaits(): await _later()
        def _keeps(): db.Connection()
        class Client:
            def __init__(self): self.held = db.Connection()
            def _lazy(self):
                self.more = db.Connection()
                return self.more
            def close(self): pass
        def _drops(): _pair(), _wrapped()
        def _forgets(): Client()
        def _closes(): (client := Client())._lazy(), client.close()
        _drops(), asyncio.run(_awaits()), _keeps(), _forgets(), _closes()
        """
    rows = [row.split() for row in script(text, "event site holder") if row.startswith("Connection")]
    assert [(row[2], row[-1]) for row in rows] == [
        *[("_make", "_drops"), ("_make", "_drops"), ("_make", "_awaits"), ("_keeps", "-")],
        *[("Client.__init__", "_forgets"), ("Client.__init__", "-"), ("Client._lazy", "-")],
    ]


def test_finalizers_close_nothing(script, write, monkeypatch, tmp_path):
    write("env/site-packages/base.py", "class Base:\n    def __del__(self): self.close()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "env/site-packages"))
    text = """\
        import base, io
        class Derived(base.Base):
            def close(self): pass
        class Raw(io.RawIOBase):
            def readable(self): return True
            def close(self): super().close()
        def _leak(): Derived(), Raw(), io.TextIOWrapper(io.BufferedReader(Raw()))
        def _with():
            with Raw(), io.BufferedReader(Raw()): pass
        _leak()
        _with()
        """
    assert [row for row in script(text, "event site") if ".close" in row] == ["Raw.close main.py:9 _with"] * 2


def test_a_library_finalizer_under_pytest(python, write, record):
    write("test_it.py", "import io, zipfile\ndef test_it():\n    held = zipfile.ZipFile(io.BytesIO(), 'w')")
    rows = record(python, "-m", "pytest", packages=["zipfile"])
    assert [row["event"] for row in rows] == ["ZipFile.__init__"]


def test_the_end_of_a_block_and_an_await_are_events(script):
    text = """\
        import asyncio, contextlib
        class Db:
            @contextlib.contextmanager
            def atomic(self):
                try: yield
                finally: self.commit()
            @contextlib.asynccontextmanager
            async def session(self):
                yield
                await asyncio.sleep(0)
            def commit(self): pass
            def __await__(self): return asyncio.sleep(0, self).__await__()
        async def _main():
            async with (await Db()).session(): pass
        with Db().atomic(): pass
        with contextlib.suppress(ZeroDivisionError), Db().atomic(): 1 / 0
        asyncio.run(_main())
        """
    block = ["Db.atomic {} 0 value", "Db.atomic.__exit__ {} 0 void", "Db.commit {} 1 void"]
    assert script(text, "event object depth result") == [
        *(row.format(number) for number in (1, 2) for row in block),
        *["Db.__await__ 3 0 value", "Db.session 3 0 value", "Db.session.__exit__ 3 0 void"],
    ]


def test_a_constructor_that_is_not_recorded_is_not_missed(script):
    text = "import argparse\nclass Options(argparse.Namespace):\n    def show(self): pass\nOptions().show()"
    assert script(text, "event cut") == ["Options.show -"]


def test_a_property_of_a_base_of_the_same_name_is_no_event(script):
    text = "import db\nclass Connection(db.Connection): pass\nConnection().ready"
    assert script(text) == ["Connection.__init__"]


def test_greenlets_nest_apart(script, record, python):
    record(python, "-c", "import importlib.util as u; print(bool(u.find_spec('greenlet')))")
    if record.done.stdout != "True\n":
        pytest.skip("needs greenlet")
    text = """\
        import greenlet
        def inner(): pass
        def first(): b.switch(), inner(), b.switch()
        def second(): inner(), a.switch(), inner()
        a, b = greenlet.greenlet(first), greenlet.greenlet(second)
        a.switch()
        """
    expected = ["first 1 0", "second 2 0", "inner 2 1", "inner 1 1", "inner 2 1"]
    assert script(text, "event thread depth") == [f"main.{row}" for row in expected]


def test_test_modules_of_a_library_and_named_doubles_are_recorded(script, write):
    write("db/test.py", "def client(): pass")
    write("web/test/__init__.py", "def client(): pass")
    write("web/__init__.py", "")
    write("db/test_db.py", "def test_it(): pass\ndef helper(): pass")
    write("tests/fakes.py", "class Fake:\n    def send(self): pass")
    text = """\
        import db.test, db.test_db, tests.fakes, web.test
        db.test.client(), web.test.client(), db.test_db.helper(), tests.fakes.Fake().send()
        """
    assert script(text) == ["db.test.client", "web.test.client"]
    assert script(text, packages=["db", "tests.fakes"]) == ["db.test.client", "Fake.send"]


def test_work_that_is_left_to_a_coroutine_counts_as_its_makers(script):
    text = """\
        import asyncio
        class Conn:
            async def _connect(self): 1 / 0
            def __await__(self): return self._connect().__await__()
            async def close(self): pass
            def __del__(self): asyncio.get_running_loop().create_task(self.close())
        async def _main():
            try: await Conn()
            except ZeroDivisionError: pass
            await asyncio.sleep(0)
        asyncio.run(_main())
        """
    rows = script(text, "event result marks")
    assert [row.partition(" line=")[0] for row in rows] == ["Conn.__await__ throw swallowed"]


def test_a_static_method_is_on_the_object_that_it_is_called_through(script):
    text = """\
        class Context:
            def push(self): pass
            @staticmethod
            def pop(): pass
            @classmethod
            def reset(cls): pass
            def __enter__(self): self.push()
            def __exit__(self, *error): self.pop()
        class _Holder: pass
        def _main():
            with Context(): pass
            other, holder = Context(), _Holder()
            holder.context = Context()
            holder.context.push(), holder.context.pop(), other.reset(), Context.pop()
        _main()
        """
    assert [row for row in script(text, "event object") if "__" not in row] == [
        *["Context.push 1", "Context.pop 1", "Context.push 2", "Context.pop 2"],
        *["Context.reset 3", "Context.pop -"],
    ]


def test_a_private_method_is_an_event_if_another_class_or_module_calls_it(script, write):
    library = """\
        class Library:
            def _close(self): self._flush()
            def _flush(self): pass
            def _clone(self): pass
            def _peek(self): pass
            def end(self): Library()._clone(), self._close()
        """
    write("db/library.py", library)
    write("db/never_run.py", "def main(library): library._close()")
    write("db/test_it.py", "def test_it(library): library._peek()")
    text = "from db.library import Library\nLibrary().end(), Library()._peek()"
    assert script(text) == ["Library.end", "Library._close"]


def test_helpers_for_tests_inside_a_package_are_no_events(script, write):
    write("db/test/__init__.py", "")
    write("db/test/helper.py", "import unittest\ndef setup(): pass")
    write("db/test/_common.py", "class Item:\n    def make(self): pass")
    write("db/testutils.py", "from unittest import mock\ndef fake(): pass")
    write("db/testing.py", "def runner(): pass")
    text = """\
        import db.test.helper, db.test._common, db.testing, db.testutils
        db.test.helper.setup(), db.test._common.Item().make(), db.testutils.fake(), db.testing.runner()
        """
    assert script(text) == ["db.testing.runner"]


def test_an_exit_that_gains_a_public_helper_stays_an_event(script):
    text = """\
        class Transaction:
            def __enter__(self): self.open = True
            def __exit__(self, *error): self.release()
            def release(self): self.open = False
        with Transaction(): pass
        """
    assert script(text) == [f"Transaction.{name}" for name in ("__enter__", "__exit__", "release")]


def test_an_exit_that_the_pack_listens_to_stays_an_event(script):
    text = """\
        class Block:
            def __enter__(self): self.depth = 1
            def __exit__(self, *error): self.file.detach().close()
            def begin(self): self.file = open(__file__)
        (block := Block()).begin()
        with block: pass
        """
    assert script(text) == ["Block.begin", "Block.__enter__", "Block.__exit__"]


def test_a_generator_hands_over_and_a_cache_does_not(script):
    text = """\
        import db, functools
        _BY_NAME, _ALL, _CELL = {}, {}, []
        def _many(): yield db.Connection()
        @functools.cache
        def _cached(): return db.Connection()
        def _by_name(name):
            if name not in _BY_NAME: _BY_NAME[name] = db.Connection()
            return _BY_NAME[name]
        class _Single:
            @classmethod
            def _get(cls):
                cls.one = db.Connection()
                return cls.one
        def _registered():
            _ALL[1] = made = db.Connection()
            return made
        def _in_cell():
            if not _CELL: _CELL.append(db.Connection())
            return _CELL[0]
        def _uses(): [*_many()], _cached(), _by_name(""), _Single._get(), _registered(), _in_cell()
        _uses()
        """
    rows = [row for row in script(text, "event holder") if row.startswith("Connection")]
    assert [row.split()[-1] for row in rows] == ["_uses", "-", "-", "-", "_uses", "-"]
