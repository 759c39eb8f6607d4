"""A project's own rules, of each kind, and what tells the class of an object."""

import pytest

import triage

CONN = """
    class Conn:
        def __init__(self): ...
        def open(self): ...
        def send(self): ...
        def close(self): ...
        def add_row(self, now=True): ...
        def save(self): ...
        def __enter__(self):
            self.open()
            return self
        def __exit__(self, *error):
            self.close()

    class Secure(Conn): ...
"""


def rule(*lines, scope="object"):
    return "\n".join(["[[rule]]", 'of = "Conn"', *lines, f'scope = "{scope}"'])


def test_something_owed(expect):
    source = """
        from db import Conn, Secure

        def subclass():
            Secure().open()  # maybe returns

        def block():
            with Conn() as conn:
                conn.send()

        def annotated(conn: "Conn | None", out):
            conn.open()  # sure raises
            out.write("x")
            conn.close()

        def unknown(thing):
            thing.open()
    """
    expect(source, rule('every = "open"', 'followed-by = "close"'), db=CONN)


def test_a_distinctive_method_is_a_guess_at_the_class(expect):
    source = """
        def forgets(pool):
            for conn in pool.all():
                conn.add_row()  # maybe returns

        def in_a_second_loop(pool):
            for conn in pool.all():
                conn.add_row()
            for each in pool.all():
                each.save()
    """
    expect(source, rule('every = "add_row"', 'followed-by = "save"'), db=CONN)


def test_a_rule_on_an_argument_is_started_by_that_literal(expect):
    source = """
        from db import Conn

        def fill(now):
            Conn().add_row(now=False)  # maybe returns
            Conn().add_row(False)  # maybe returns
            Conn().add_row(now)
            Conn().add_row()
    """
    expect(
        source, rule('every = { event = "add_row", with = { now = false } }', 'followed-by = "save"'), db=CONN
    )


def test_use_after_close(expect):
    source = """
        from db import Conn

        def after_block():
            with Conn() as conn:
                conn.send()
            conn.send()  # sure calls

        def by_helpers(conn: Conn):
            finish(conn)
            greet(conn)  # sure calls

        def reopened(conn: Conn):
            conn.close()
            conn.open()
            conn.send()

        def asks(conn: Conn):
            conn.close()
            if conn.is_open:
                conn.send()

        def finish(conn: Conn):
            conn.close()

        def greet(conn):
            conn.send()
    """
    expect(source, rule('after = "close"', 'never = "send"', 'until = "open"'), db=CONN)


def test_a_call_that_needs_an_earlier_one(expect):
    source = """
        from db import Conn

        def fresh():
            Conn().send()  # sure calls

        def entered():
            with Conn() as conn:
                conn.send()

        def callers_job(conn: Conn):
            conn.send()

        class Prepared:
            conn: Conn
            def start(self):
                self.conn.open()
            def ping(self):
                self.conn.send()

        class Unprepared:
            conn: Conn
            def ping(self):
                self.conn.send()  # maybe calls
    """
    expect(source, rule('every = "send"', 'preceded-by = "open"'), db=CONN)


def test_a_rule_of_the_trace_looks_at_callers(expect):
    source = """
        from db import Conn

        def step(conn: Conn):
            conn.send()

        def good(one: Conn, other):
            one.open()
            step(other)

        def bad(other):
            step(other)  # maybe calls
    """
    expect(source, rule('every = "send"', 'preceded-by = "open"', scope="trace"), db=CONN)


@pytest.mark.parametrize("hold", ["Store.locked", "Lease.__enter__"])
def test_a_hold_of_the_projects_own_is_missed_where_no_caller_can_have_it(expect, hold):
    db = """
        from contextlib import contextmanager

        class Lease:
            def __enter__(self): ...
            def __exit__(self, *error): ...

        class Store:
            @contextmanager
            def locked(self):
                yield
            def write(self): ...
            def write_twice(self):
                self.write()
                self.write()
    """
    source = """
        from contextlib import ExitStack
        from db import Lease, Store

        def forgets(store: Store):
            with open("log"):
                store.write()  # maybe calls

        def holds(store: Store):
            with HOLD:
                with HOLD:
                    helper(store)
                store.write()

        def helper(store: Store):
            store.write()

        def on_a_stack(store: Store):
            with ExitStack() as stack:
                stack.enter_context(HOLD)
                store.write()

        def by_an_unknown_object(store: Store, other):
            with OTHER:
                store.write()
    """
    known, unknown = ("store.locked()", "other.locked()") if hold == "Store.locked" else ("Lease()", "other")
    source = source.replace("HOLD", known).replace("OTHER", unknown)
    expect(source, f'[[rule]]\nevery = "Store.write"\ninside = "{hold}"', db=db)


def test_a_method_misses_the_hold_that_its_siblings_take(expect):
    source = """
        class Store:
            def acquire(self): ...
            def release(self): ...
            def _write(self): ...
            def put(self):
                self.acquire()
                self._write()
                self.release()
            def drop(self):
                self._write()  # maybe calls
    """
    expect(source, '[[rule]]\nevery = "Store._write"\ninside = "Store.acquire"')


def test_a_plain_lock_is_not_taken_twice(expect):
    source = """
        import threading

        class Cache:
            def __init__(self):
                self.plain, self.again = threading.Lock(), threading.RLock()

            def __getitem__(self, key):
                with self.plain, self.again:
                    return key

            def deadlock(self):
                with self.plain:
                    return self[1]  # sure calls

            def fine(self):
                with self.again:
                    return self[1]
    """
    expect(source, '[[rule]]\nof = "threading.Lock"\nonce = "acquire"\nuntil = "release"\nscope = "object"')


def test_the_recording_tells_a_class_that_the_source_does_not(reports, tmp_path):
    source = "def use(thing, out):\n    thing.open()\n    out.write('x')\n    thing.close()"
    rules = rule('every = "open"', 'followed-by = "close"')
    (tmp_path / "log.csv").write_text("trace,event,object,site\nt,Conn.open,1,app.py:2 use\n")
    log, _ = triage.read_log([tmp_path / "log.csv"])
    assert not reports(
        source,
        rules,
        db=CONN + "\n    class Door:\n        def open(self): ...\n        def close(self): ...",
    )
    assert [(one.site.line, one.is_sure) for one in reports(source, rules, log)] == [(2, True)]


def test_a_module_is_not_taken_for_the_object_that_its_function_made(reports, tmp_path):
    source = "import os\ndef use(at):\n fd = os.open(at, 0)\n if at:\n  return fd\n os.close(fd)"
    (tmp_path / "log.csv").write_text("trace,event,object,site\nt,os.Descriptor.open,1,app.py:3 use\n")
    assert not reports(source, log=triage.read_log([tmp_path / "log.csv"])[0])


CLOSED = rule('every = "__init__"', 'followed-by = "close"')


def test_an_object_that_says_it_is_not_open_owes_nothing(expect):
    source = """
        from db import Conn

        def refused():
            conn = Conn()
            if not conn.connected:
                return
            conn.close()

        def busy():
            conn = Conn()  # maybe returns
            if conn.busy:
                return
            conn.close()
    """
    expect(source, CLOSED, db=CONN)


def test_an_object_that_is_taken_out_of_a_cache_and_dropped(expect):
    source = """
        from db import Conn

        class Cache:
            def add(self, key):
                self.table[key] = Conn()

            def forget(self, key):
                del self.table[key]  # maybe returns

            def expire(self, key):
                if conn := self.table.get(key):
                    conn.send()
                    self.table.pop(key)  # maybe returns

            def evict(self, key):
                self.table[key].close()
                del self.table[key]

            def evict_if_there(self, key):
                if conn := self.table.pop(key, None):
                    conn.close()

            def evict_all(self):
                for key, conn in [*self.table.items()]:
                    conn.close()
                    del self.table[key]

            def lend(self, key):
                return self.table.pop(key)

            def rename(self, old, new):
                self.table[new] = self.table.pop(old)

            def uncount(self, key):
                del self.counts[key]
    """
    expect(source, CLOSED, db=CONN)


def test_sharing_a_part_does_not_hand_on_a_duty_that_begins_later(expect):
    source = """
        from db import Conn

        class Command:
            def __init__(self, conn: Conn):
                self.conn = conn

            def share(self, registry):
                registry.add(self.conn)

            def run(self):
                self.conn.add_row()  # maybe returns
    """
    expect(source, rule('every = "add_row"', 'followed-by = "save"'), db=CONN)


def test_a_second_name_of_a_method_is_that_method(expect):
    source = """
        class Conn:
            def __init__(self):
                self.file = open("draft", "w")
            def commit(self):
                self.file.close()
            close = commit
            def __enter__(self):
                return self
            def __exit__(self, *error):
                self.close()

        def write():
            with Conn():
                pass
    """
    expect(source, rule('every = "__init__"', 'followed-by = "commit"'))


def test_namesakes_in_two_classes_are_not_taken_for_each_other(expect):
    source = """
        from db import Conn

        class Shop:
            def close(self):
                Conn().close()

        def main():
            Shop().close()
            Conn().close()
    """
    expect(source, '[[rule]]\nevery = "Shop.close"\nfollowed-by = "Conn.close"\nscope = "trace"', db=CONN)


def test_an_object_stands_for_the_resources_within_it(reports):
    source = """
        class Conn:
            def __init__(self):
                self.file = open("draft", "w")
            def close(self):
                self.file.close()

        def forgets():
            conn = Conn()
    """
    assert [one.event for one in reports(source, CLOSED)] == ["Conn.__init__"]


def test_a_librarys_factory_is_known_from_another_line_that_ran(reports, tmp_path):
    source = """
        import sqlite3

        def ran(engine):
            link = engine.connect()
            link.close()

        def never_ran(engine):
            link = engine.connect()

        def another_library(path):
            link = sqlite3.connect(path)
            link.close()
    """
    rules = '[[rule]]\nof = "orm.Link"\nevery = "__init__"\nfollowed-by = "close"\nscope = "object"'
    (tmp_path / "log.csv").write_text("trace,event,object,site\nt,orm.Link.__init__,1,app.py:5 ran\n")
    log, _ = triage.read_log([tmp_path / "log.csv"])
    assert not reports(source, rules)
    assert [(one.site.line, one.is_sure) for one in reports(source, rules, log)] == [(9, False)]


def test_a_librarys_opening_may_lead_a_block_that_closes_after_it(reports):
    source = """
        from locks import Lock

        def in_a_block():
            lock = Lock()
            with lock.acquire(timeout=1):
                work()

        def by_hand():
            lock = Lock()
            lock.acquire()
    """
    rules = '[[rule]]\nevery = "locks.Lock.acquire"\nfollowed-by = "locks.Lock.release"\nscope = "object"'
    assert [one.site.function for one in reports(source, rules)] == ["by_hand"]


LATCH = """
    class Latch:
        def acquire_write(self): ...
        def release(self): ...
"""
RELEASED = '[[rule]]\nof = "Latch"\nevery = "acquire_write"\nfollowed-by = "release"\nscope = "object"'


def test_a_helper_that_takes_the_lock_again_does_not_release_its_callers(expect):
    source = """
        from db import Latch

        class Store:
            def __init__(self):
                self.latch = Latch()

            def load(self):
                self.latch.acquire_write()
                try:
                    self.rows = read_all()
                finally:
                    self.latch.release()

            def careless(self):
                self.latch.acquire_write()  # maybe raises
                self.load()
                self.latch.release()

            def close(self):
                self.latch.acquire_write()
                try:
                    self.rows.sync()
                finally:
                    self.latch.release()
    """
    expect(source, RELEASED, db=LATCH)


def test_any_work_of_the_project_may_raise_under_a_lock(expect):
    source = """
        from db import Latch

        def total(rows):
            return rows[0] + rows[1]

        def works(latch: Latch, rows):
            latch.acquire_write()  # maybe raises
            total(rows)
            latch.release()

        def counts(latch: Latch, rows):
            latch.acquire_write()
            rows.append(len(rows))
            latch.release()
    """
    expect(source, RELEASED, db=LATCH)


def test_a_function_that_ends_its_argument_does_so_at_each_return(expect):
    source = """
        from db import Conn

        def serve(conn: Conn, request):
            conn.send()
            if not request:
                return
            conn.close()  # maybe returns

        def guarded(conn: Conn, request):
            if not request:
                return
            conn.send()
            request.write()
            conn.close()

        def ends_on_failure(conn: Conn, request):
            try:
                conn.send()
                return request.read()
            except OSError:
                conn.close()
    """
    expect(source, rule('every = "__init__"', 'followed-by = "close"'), db=CONN)


@pytest.mark.parametrize("has_close", [False, True])
def test_an_error_may_skip_the_end_of_a_part_only_if_its_owner_can_be_closed(expect, has_close):
    source = f"""
        from db import Conn

        class Runner:
            def __init__(self):
                self.conn = Conn()

            def run(self, out):
                self.conn.send()
                out.write("x")
                self.conn.close()  {"" if has_close else "# maybe raises"}

            def {"close" if has_close else "other"}(self):
                self.conn.close()
    """
    expect(source, rule('every = "__init__"', 'followed-by = "close"'), db=CONN)


def test_a_library_that_is_handed_a_new_object_has_it_but_a_decorated_function_does_not(expect):
    source = """
        from db import Conn

        def kept(app, scope):
            app.conn = scope.look_after(Conn())

        def entered(context):
            context.with_resource(Conn())

        def decorator(command):
            def wrapper():
                conn = Conn()  # maybe returns
                return command(conn)
            return wrapper
    """
    expect(source, rule('every = "__init__"', 'followed-by = "close"'), db=CONN)


def test_an_end_may_be_arranged_with_a_helper_before_the_start(expect):
    source = """
        from contextlib import ExitStack
        from db import Conn

        def end(conn):
            conn.close()

        def work():
            conn = Conn()
            with ExitStack() as stack:
                stack.callback(end, conn)
                conn.open()
                conn.send()
    """
    expect(source, rule('every = "open"', 'followed-by = "close"'), db=CONN)
