"""Duties that pass to a helper, to a caller or into `self`."""


def test_a_factory_passes_its_duty_to_its_callers(expect):
    expect(
        """
        from shop.db import connect as dial

        def forgets(path):
            db = dial(path)  # sure returns
            return db.total_changes

        def helper_closes(path):
            db = dial(path)
            try:
                db.execute("vacuum")
            finally:
                be_done_with(db)

        def helper_only_reads(path):
            show(dial(path))  # sure returns

        def told_not_to(path):
            be_done_with(dial(path), really=False)  # sure returns

        def be_done_with(db, really=True):
            if really:
                db.close()

        def show(db):
            print(db.total_changes)
        """,
        shop____init__="",
        shop__db="import sqlite3\ndef connect(path):\n    return sqlite3.connect(path)",
    )


def test_a_factory_of_several_classes_leaves_doubt(expect):
    expect("""
        class Locked:
            def abort(self): ...

        def make(path, mode):
            return Locked() if mode == "w" else open(path)

        def aborts(path):
            make(path, "w").abort()

        def forgets(path):
            make(path, "r")  # maybe returns
    """)


def test_a_caller_goes_on_after_an_endless_generator(expect):
    expect("""
        def lines(f):
            while True:
                yield f.readline()

        def first(path):
            print(next(lines(open(path))))  # sure returns
    """)


def test_a_report_names_the_line_that_opened(reports):
    (report,) = reports("def make():\n    return open('a')\ndef use():\n    make().read()")
    assert (report.site, report.origin) == (("app.py", 4, "use"), ("app.py", 2, "make"))


def test_an_owner_ends_its_parts(expect):
    expect("""
        import socket

        class Good:
            def __init__(self):
                self.sock = socket.socket()

            def close(self):
                self._hang_up()

            def _hang_up(self):
                sock, self.sock = self.sock, None
                if sock is not None:
                    sock.close()

        class Forgets:
            def open(self, path):
                self.log = open(path)  # sure returns

            def close(self):
                self.is_closed = True

        class HalfMade:
            def __init__(self, address):
                self.sock = socket.socket()  # sure raises
                self.sock.connect(address)

            def close(self):
                self.sock.close()

        def uses():
            owner = Good()
            owner.close()

        def drops():
            Good()  # maybe returns
    """)


def test_an_owner_loses_a_part(expect):
    expect("""
        import fcntl, os

        class Lock:
            def take(self, path):
                self.fd = os.open(path, os.O_RDWR)

            def give(self):
                fd, self.fd = self.fd, None
                fcntl.flock(fd, fcntl.LOCK_UN)
                os.close(fd)  # sure raises

        class Log:
            def start(self, path):
                self.file = open(path, "w")

            def close(self):
                self.file.write("end")
                self.file.close()  # maybe raises

            def forget(self):
                if self.file:
                    self.file = None  # maybe returns
    """)


def test_a_lock_may_be_taken_and_given_back_by_two_methods(expect):
    expect("""
        import threading

        class Guard:
            def __init__(self):
                self._lock = threading.Lock()

            def get_lock(self):
                return self._lock

            def hold(self):
                self._lock.acquire()

            def let_go(self):
                self._lock.release()

            def by_getter(self, out):
                self.get_lock().acquire()  # sure raises
                out.write("x")
                self._lock.release()

            def by_helpers(self, out):
                self.hold()  # maybe raises
                out.write("x")
                self.let_go()
    """)


def test_a_constant_argument_decides_whether_a_function_is_a_factory(expect):
    expect("""
        import subprocess

        def run(command, wait=True):
            child = subprocess.Popen(command)
            if not wait:
                return child
            child.wait()

        def waits():
            result = run("a")

        def leaves():
            result = run("a", wait=False)  # maybe returns
    """)


def test_an_owner_may_close_its_part_through_a_property(expect):
    expect("""
        import os

        class Watch:
            def __init__(self, path):
                self._fd = os.open(path, os.O_RDONLY)
            @property
            def fd(self):
                return self._fd
            def close(self):
                os.close(self.fd)
    """)


def test_a_module_that_passes_on_the_standard_library(expect):
    source = """
        import shim

        def wrap(path):
            return shim.fdopen(shim.open(path, 0))

        def drop(path):
            shim.open(path, 0)  # sure returns
    """
    expect(source, shim="from os import *")


def test_what_is_often_left_running_needs_a_name_and_a_plausible_error(expect):
    expect("""
        import subprocess, threading

        def launch(job):
            threading.Thread(target=job).start()
            subprocess.Popen("viewer")

        def unlikely(thing):
            child = subprocess.Popen("a")
            thing.prepare()
            child.wait()

        def plausible(out):
            child = subprocess.Popen("a")  # maybe raises
            out.write("x")
            child.wait()
    """)


def test_an_error_outlives_one_that_the_clean_up_handles(expect):
    expect("""
        def load(path, table):
            try:
                try:
                    raise ValueError
                except ValueError:
                    raise KeyError
                finally:
                    try:
                        raise OSError
                    except OSError:
                        pass
            except KeyError:
                open(path)  # sure returns
    """)


def test_an_assertion_in_a_clean_up_is_not_expected_to_fail(expect):
    expect("""
        def load(path, out):
            f = open(path)
            try:
                out.write("x")
            finally:
                assert out.ready
                f.close()
    """)


def test_rearranging_descriptors_raises_only_where_a_handler_expects_it(expect):
    expect("""
        import os

        def redirect(path):
            f = open(path)
            os.dup2(f.fileno(), 0)
            f.close()

        def expected(path):
            f = open(path)  # maybe handles
            try:
                f.seek(5)
            except OSError:
                return
            f.close()
    """)


def test_a_part_that_is_made_on_one_branch_is_not_overwritten_on_the_other(expect):
    expect("""
        class Sink:
            def start(self, path):
                if path:
                    self.file = open(path, "w")
                    self.file.fileno()
                else:
                    self.file = None
            def close(self):
                self.file.close()
    """)


def test_a_helper_may_come_from_a_star_import(expect):
    source = """
        from tools import *
        import tools

        def direct(path):
            return read_names(open(path))

        def exported(path):
            return tools.read_names(open(path))
    """
    inner = (
        "from tools import *\ndef read_names(stream):\n    with stream:\n        return stream.readlines()"
    )
    expect(source, tools="from inner import *", inner=inner)


def test_a_function_may_let_go_of_its_callers_lock_for_a_while(expect):
    expect("""
        import threading, time

        lock = threading.Lock()

        def pause():
            lock.release()
            time.sleep(1)
            lock.acquire()

        def work():
            pause()
    """)
