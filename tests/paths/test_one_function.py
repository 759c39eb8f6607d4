"""Duties within one function: each way out, and each way of meeting them."""

import random

import pytest


def test_each_way_out_is_reported_at_the_opening_line(expect):
    expect("""
        import json, socket, tempfile

        def early(path):
            f = open(path)  # sure returns
            if not f.read(1):
                return None
            f.close()

        def never(path):
            return json.load(open(path))  # sure returns

        def handler(address):
            sock = socket.socket()  # sure handles
            try:
                sock.connect(address)
            except OSError:
                return False
            sock.close()

        def no_finally(path, text):
            f = open(path, "w")  # sure raises
            f.write(text)
            f.close()

        def unknown_call(path, tool):
            f = open(path)  # maybe raises
            tool.prepare()
            f.close()

        def stated(path, size):
            f = open(path)  # sure handles
            if size < 0:
                raise ValueError(size)
            return f

        def only_the_last(paths):
            for path in paths:
                f = open(path)  # sure returns
            f.close()

        def descriptor():
            return tempfile.mkstemp()[1]  # sure returns
    """)


def test_the_way_out_is_told_in_words(reports):
    found = reports("""
        def load(path):
            f = open(path)
            tree = parse(f)
            f.close()

        def parse(f):
            raise ValueError
    """)
    assert [(one.site, one.words) for one in found] == [
        (("app.py", 3, "load"), "if `parse()` on line 4 raises")
    ]


def test_correct_code_gets_no_report(expect):
    expect("""
        import io, os, socket, sqlite3, sys, tempfile, threading
        from contextlib import ExitStack, closing

        def block(path):
            try:
                with open(path) as f, closing(sqlite3.connect(path)) as db:
                    db.execute(f.read())
            except ValueError:
                return None

        def final(path):
            f = None
            try:
                f = open(path)
                return f.read()
            finally:
                if f is not None:
                    f.close()

        def on_error(address):
            sock = socket.socket()
            try:
                sock.connect(address)
            except OSError:
                sock.close()
                raise
            return sock

        def stack(paths):
            with ExitStack() as undo:
                first = undo.enter_context(open(paths[0]))
                second = open(paths[1])
                undo.callback(second.close)
                return first.read() + second.read()

        def flag(source):
            mine = False
            if isinstance(source, str):
                source, mine = open(source), True
            try:
                return source.read()
            finally:
                if mine:
                    source.close()

        def same_condition(path):
            f = open(path) if path != "-" else sys.stdin
            try:
                return f.read()
            finally:
                if path != "-":
                    f.close()

        def wrapped():
            number, name = tempfile.mkstemp()
            try:
                with os.fdopen(number, "w") as f:
                    f.write("x")
            finally:
                os.remove(name)

        def harmless(path, seen):
            f = open(path)
            seen.append(len(path.strip()))
            f.close()

        def kept(paths, table):
            table["log"] = open(paths[0])
            return [open(path) for path in paths]

        def closure(path):
            f = open(path)
            return lambda: f.close()

        def layers(path):
            with io.TextIOWrapper(open(path, "rb")) as text:
                return text.read()

        def view(address):
            return socket.create_connection(address).makefile("rb")

        def leaves(path):
            f = open(path)
            sys.exit(1)

        def daemon(work):
            threading.Thread(target=work, daemon=True).start()
    """)


def test_a_with_block_on_a_connection_only_commits(expect):
    expect("""
        import sqlite3

        def count(path):
            with sqlite3.connect(path) as db:  # sure returns
                return db.execute("select 1").fetchone()
    """)


def test_locks_across_yield_and_await(expect):
    expect("""
        import asyncio, threading
        from contextlib import contextmanager

        class Store:
            def __init__(self):
                self.lock, self.turn = threading.RLock(), asyncio.Lock()

            @contextmanager
            def held(self):
                self.lock.acquire()  # sure handles
                yield
                self.lock.release()

            async def fetch(self, source):
                await self.turn.acquire()  # sure raises
                try:
                    await source.get()
                except Exception:
                    pass
                self.turn.release()

            def nested(self, out):
                self.lock.acquire()  # sure raises
                self.count()
                out.write("x")
                self.lock.release()

            def count(self):
                with self.lock:
                    return 1

            def attempt(self, out):
                if not self.lock.acquire(blocking=False):
                    return
                try:
                    out.write("x")
                finally:
                    self.lock.release()
    """)


def test_a_library_that_gets_the_object_leaves_doubt(expect):
    expect("""
        import library

        def lent(path):
            library.process(open(path))  # maybe returns

        def handed_on(path):
            return library.Response(open(path))

        def registered(path):
            library.register(open(path))
    """)


@pytest.mark.parametrize(
    "source",
    [
        "def f(:",
        "x = " + "1 + " * 900 + "open('a')",
        "def f(a):\n" + " if a: pass\n elif a: open(a).close()\n" * 400,
    ],
    ids=["no Python", "deep", "long"],
)
def test_hard_source_is_passed_over(reports, source):
    assert [one.site.path for one in reports(source, other="open('a').read()")] == ["other.py"]


def test_tests_and_environments_are_not_read(reports, tmp_path):
    (tmp_path / "env").mkdir()
    (tmp_path / "env/pyvenv.cfg").touch()
    leak = "def test_it():\n    open('a').read()"
    assert not reports("", tests__test_a=leak, env__a=leak, build__a=leak)


def _block(chance, depth):
    """Random statements. Each `coin()` and each `risky()` may go either way."""
    simple = ["f.close()", "risky()", "return", "raise Oops", "pass"]
    lines = []
    for _ in range(chance.randint(1, 2)):
        heads = chance.choice(
            [[]] * 2
            + [["if coin():", "else:"], ["try:", "finally:"], ["try:", "except Exception:"]] * bool(depth)
        )
        for head in heads:
            lines += [head, *(f"    {line}" for line in _block(chance, depth - 1))]
        lines += [] if heads else [chance.choice(simple)]
    return lines


def _can_leak(source):
    """Run every choice of coins, with no call or one call that raises."""

    class Oops(Exception):
        pass

    class File:
        is_open = True

        def close(self):
            self.is_open = False

    def run(coins, failing):
        file, calls = File(), iter(range(99))

        def risky():
            if next(calls) == failing:
                raise Oops

        flips = (coins >> bit & 1 for bit in range(99))
        names = {"open": lambda _: file, "coin": lambda: next(flips), "risky": risky, "Oops": Oops}
        exec(code, names)
        with pytest.raises(Oops):
            names["run"]()
            raise Oops
        return file.is_open

    code = compile(source, "app.py", "exec")
    return any(
        run(coins, failing)
        for coins in range(2 ** source.count("coin"))
        for failing in range(-1, source.count("risky"))
    )


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_reports_agree_with_running_every_path(reports):
    chance = random.Random(1)
    bodies = [["f = open('a')", *_block(chance, 2), "f.close()"] for _ in range(150)]
    sources = ["def run():\n" + "".join(f"    {line}\n" for line in body) for body in bodies]
    helpers = "class Oops(Exception): ...\ndef coin(): return 1\ndef risky(): raise Oops\n"
    files = {f"case{number}": source + helpers for number, source in enumerate(sources)}
    reported = {one.site.path for one in reports("", **files)}
    leaking = {f"case{number}.py" for number, source in enumerate(sources) if _can_leak(source)}
    assert reported == leaking
    assert 30 < len(leaking) < 120


def test_a_client_of_the_standard_library_probably_holds_a_socket(expect):
    expect("""
        import http.client, smtplib

        def forgets(host, message):
            smtplib.SMTP(host).send_message(message)  # maybe returns

        def on_success(host, message):
            client = smtplib.SMTP(host)  # maybe raises
            client.send_message(message)
            client.quit()

        def block(host, message):
            with smtplib.SMTP(host) as client:
                client.send_message(message)

        def streams(host):
            link = http.client.HTTPConnection(host)
            try:
                link.request("GET", "/")
                return link.getresponse()
            except BaseException:
                link.close()
                raise
    """)
