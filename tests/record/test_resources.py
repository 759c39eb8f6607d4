"""The stdlib pack on one project that misuses every resource, and uses it well in many ways.

A line that ends in `# leaks` must be blamed, and no other may.
"""

import re
import subprocess

import pytest

import triage
from triage.checking import packs
from triage.checking.wanted import events_named
from triage.rules import toml_file

MISUSES = """
import asyncio, bz2, dbm.dumb, gzip, http.client, http.server, io, logging, lzma, mmap, multiprocessing, os
import selectors, shelve, socket, sqlite3, subprocess, tarfile, tempfile, threading, urllib.request, zipfile
import fileinput, wave
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

fork = multiprocessing.get_context("fork")

def files():
    open(__file__).read()  # leaks io.FileIO
    Path(__file__).open("rb").read()  # leaks io.FileIO
    tempfile.NamedTemporaryFile()  # leaks io.FileIO
    os.open(__file__, os.O_RDONLY)  # leaks os.Descriptor
    os.remove(tempfile.mkstemp()[1])  # leaks os.Descriptor
    mmap.mmap(-1, 8)  # leaks mmap.mmap
    logging.FileHandler("log")  # leaks logging.FileHandler
    tempfile.TemporaryDirectory()  # leaks tempfile.TemporaryDirectory
    tempfile.mkdtemp(dir=".")  # leaks tempfile.Path
    tempfile.NamedTemporaryFile(dir=".", delete=False).close()  # leaks tempfile.Path

def _names():
    for entry in os.scandir():  # leaks os.ScandirIterator
        yield entry.name

def stops_early():
    next(_names())
    next(fileinput.FileInput(__file__))  # leaks io.FileIO

def name_or_file(file=__file__):
    if isinstance(file, str):
        file = open(file)  # leaks io.FileIO
    return file.read()

def _decode(stream):
    return io.TextIOWrapper(stream).read()  # leaks io.Wrapper

def _factory():
    return open(__file__)

def drops_what_a_factory_made():
    _factory().read()  # leaks io.FileIO
    with _factory(), io.StringIO(_factory().read()):  # leaks io.FileIO
        pass

@contextmanager
def _lent():
    yield open(__file__)  # leaks io.FileIO

def archives():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("x", "1")
    archive = zipfile.ZipFile("a.zip")  # leaks zipfile.ZipFile
    archive.open("x").read()  # leaks zipfile.Member
    tarfile.open(fileobj=io.BytesIO(), mode="w")  # leaks tarfile.TarFile
    tarfile.open("a.tgz", "w:gz").close()
    tarfile.open("a.tgz")  # leaks tarfile.TarFile
    gzip.open("a.gz", "wt")  # leaks gzip.GzipFile
    bz2.open("a.bz2", "w")  # leaks bz2.BZ2File
    lzma.open("a.xz", "w")  # leaks lzma.LZMAFile
    with wave.open("a.wav", "w") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
    wave.open("a.wav")  # leaks wave.File
    with open("a.wav", "rb") as file, tempfile.SpooledTemporaryFile():
        wave.open(file)
    tempfile.SpooledTemporaryFile()  # leaks tempfile.SpooledTemporaryFile
    shelve.open("shelf")  # leaks shelve.Shelf
    dbm.dumb.open("dumb")  # leaks dbm.Database

class Store:
    def __init__(self):
        self.connection = sqlite3.connect(":memory:")
        self.run("create table t(x)")
    def run(self, sql):
        return self.connection.cursor().execute(sql)
    def add(self):
        self.run("insert into t values (1)")  # leaks sqlite3.Transaction
    def close(self):
        self.connection.close()

def _spied_on():
    socket.create_server(("127.0.0.1", 0))  # leaks socket.socket

def database():
    with sqlite3.connect(":memory:") as connection:  # leaks sqlite3.Connection
        connection.execute("select 1")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("begin")  # leaks sqlite3.Transaction
        connection.execute("create table t(x)")

def sockets():
    server = socket.create_server(("127.0.0.1", 0))  # leaks socket.socket
    with socket.create_connection(server.getsockname()) as client:
        client.makefile()  # leaks socket.SocketIO
        server.accept()  # leaks socket.socket
    http.client.HTTPConnection(*server.getsockname()).connect()  # leaks socket.socket
    selectors.DefaultSelector()  # leaks selectors.Selector

def servers():
    handler = http.server.SimpleHTTPRequestHandler
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)  # leaks socketserver.TCPServer
    threading.Thread(target=server.handle_request, daemon=True).start()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(f"http://127.0.0.1:{server.server_port}")  # leaks http.client.HTTPResponse

def processes():
    subprocess.Popen(["true"])  # leaks subprocess.Popen
    subprocess.Popen(["true"], stdout=subprocess.PIPE).wait()  # leaks subprocess.Pipe
    fork.Process(target=int).start()  # leaks multiprocessing.Process
    fork.Pool(1).apply(int)  # leaks multiprocessing.Pool
    fork.Manager().Lock()  # leaks multiprocessing.Manager
    fork.SimpleQueue()  # leaks multiprocessing.Queue
    fork.Pipe()[0].close()  # leaks multiprocessing.Connection
    SharedMemory(create=True, size=8).unlink()  # leaks multiprocessing.SharedMemory

def threads():
    ThreadPoolExecutor().submit(int).result()  # leaks concurrent.futures.Executor
    threading.Thread(target=threading.Event().wait).start()  # leaks threading.Thread
    threading.RLock().acquire()  # leaks threading.Lock
    threading.Timer(60, int).start()  # leaks threading.Timer

@contextmanager
def _holding(lock):
    lock.acquire()  # leaks threading.Lock
    yield

class Inbox:
    def __init__(self):
        self.filled = threading.Condition()
    def get(self):
        self.filled.acquire()  # leaks threading.Lock
    def close(self):
        self.filled.acquire()
        self.filled.release()

async def _tasks():
    asyncio.create_task(asyncio.sleep(60))  # leaks asyncio.Task
    await asyncio.to_thread(open, __file__)  # leaks io.FileIO
    await asyncio.to_thread(_factory)  # leaks io.FileIO
    await asyncio.Lock().acquire()  # leaks asyncio.Lock
    await asyncio.Condition().acquire()  # leaks asyncio.Lock
    server = await asyncio.start_server(print, "127.0.0.1")  # leaks asyncio.Server
    await asyncio.open_connection(*server.sockets[0].getsockname())  # leaks asyncio.Transport
    await asyncio.create_subprocess_exec("sleep", "0.3")  # leaks asyncio.Process

def loops():
    asyncio.run(_tasks())
    asyncio.new_event_loop()  # leaks asyncio.EventLoop

def stops_a_server_with_a_client():
    with closing(asyncio.new_event_loop()) as loop:
        listening = loop.create_server(asyncio.Protocol, "127.0.0.1")
        server = loop.run_until_complete(listening)  # leaks asyncio.Transport
        with socket.create_connection(server.sockets[0].getsockname()):
            loop.run_until_complete(asyncio.sleep(0.05))
            server.close()

def _checked(fails):
    file = open(__file__)  # leaks io.FileIO
    [line.strip() for line in [""] * 300]
    return 1 / (not fails) and file

def fails_rarely_on_a_busy_line():
    for fails in [False] * 300 + [True]:
        with suppress(ZeroDivisionError):
            _checked(fails).close()

class _Link:
    def __init__(self):
        self.socket = socket.socket()  # leaks socket.socket
    def exit(self):
        pass

class Group:
    def connect(self):
        self.links = [_Link()]
        return self.links[0]
    def terminate(self):
        self.links.pop().exit()

class Forgetful:
    def open(self):
        self.socket = socket.socket()  # leaks socket.socket
    def close(self):
        pass

class Service:
    def __init__(self):
        self.socket = socket.socket()  # leaks socket.socket
    def stop(self):
        pass

def _fixture(at_the_end):
    service = Service()
    at_the_end(service.stop)
    return service

class Unclosable:
    def __init__(self):
        self.file = open(__file__)  # leaks io.FileIO
    def read(self):
        return self.file.read()
"""

GOOD_USES = """
import asyncio, gzip, io, logging, mmap, os, shutil, socket, sqlite3, ssl, subprocess, sys, tarfile, tempfile
import contextvars, fileinput, functools, multiprocessing.managers, threading, zipfile
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

LASTING = open(os.devnull)

class _Waker:
    def __init__(self):
        self.reader, self.writer = os.pipe()

def _install():
    sys.modules["the_waker"] = _Waker()

_install()
_POOLS = {}

@functools.cache
def _cached():
    return ThreadPoolExecutor()

def _by_name(name):
    if name not in _POOLS:
        _POOLS[name] = ThreadPoolExecutor()
    return _POOLS[name]

_LOOP = contextvars.ContextVar("loop")

def _loop():
    _LOOP.set(loop := asyncio.new_event_loop())
    return loop

def uses_caches():
    _cached(), _by_name(""), _loop()

def _quits():
    os.open(os.devnull, os.O_WRONLY)
    sys.exit()

class _Worker(threading.Thread):
    def run(self):
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute("begin"), connection.execute("create table t(x)")
    def commit(self):
        pass

def does_no_harm():
    (worker := _Worker()).start(), worker.join()
    with suppress(SystemExit):
        _quits()

def singleton():
    global _pool
    _pool = ThreadPoolExecutor()

def files():
    with ExitStack() as stack:
        stack.enter_context(open(__file__))
    io.TextIOWrapper(open(__file__, "rb")).close()
    with open(__file__, "rb") as file:
        io.TextIOWrapper(file).read()
    with open(__file__) as file:
        open(file.fileno(), closefd=False).read()
    io.TextIOWrapper(io.BytesIO()).read()
    open(__file__).detach().close()
    with suppress(OSError):
        open("missing")
    Path(__file__).read_text()
    with mmap.mmap(-1, 8):
        logging.getLogger("kept").addHandler(logging.FileHandler("log"))

def _decode(stream):
    text = io.TextIOWrapper(stream)
    return text.read(), text.detach()

def listings():
    list(os.scandir())
    entries = os.scandir()
    with entries:
        next(entries)
    os.scandir().close()
    next(os.walk("."))
    list(fileinput.input([__file__, __file__]))
    with fileinput.input(__file__) as lines:
        next(lines)
    return os.scandir()

def temporary():
    descriptor, path = tempfile.mkstemp()
    with os.fdopen(descriptor):
        os.replace(path, "kept")
    shutil.rmtree(tempfile.mkdtemp())
    for each in os.pipe():
        os.close(each)
    with tempfile.TemporaryDirectory(), tempfile.NamedTemporaryFile():
        pass

def archives():
    memory = io.BytesIO()
    with zipfile.ZipFile(memory, "w") as archive:
        archive.writestr("x", "1")
    zipfile.ZipFile(memory).open("x").read()
    with gzip.open("b.gz", "wt") as file:
        file.write("1")
    gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(b""))).read()
    tarfile.open("b.tgz", "w:gz").close()
    tarfile.open(fileobj=io.BytesIO(Path("b.tgz").read_bytes())).getnames()
    with suppress(KeyError), tarfile.open("b.tar", "w"):
        raise KeyError

def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t(x unique)")
        with connection:
            connection.execute("insert into t values (1)")
        connection.execute("begin")
        connection.execute("commit")
        connection.executemany("insert into t values (?)", [[2]])
        connection.rollback()
        connection.execute("begin")
        connection.execute("select * from t")
    with suppress(sqlite3.Error):
        sqlite3.connect("no/such/folder")

def managers():
    fork = multiprocessing.get_context("fork")
    multiprocessing.managers.SyncManager(ctx=fork)
    with multiprocessing.managers.SyncManager(ctx=fork) as manager:
        manager.list()
    (manager := fork.Manager()).shutdown()
    return fork.Manager().list()

def others():
    ssl.create_default_context().wrap_socket(socket.socket(), server_hostname="localhost").close()
    with socket.socket() as client:
        socket.SocketIO(client, "w")
    subprocess.run(["true"], capture_output=True)
    subprocess.Popen(["true"], stdout=subprocess.PIPE).communicate()
    threading.Thread(target=int, daemon=True).start()
    threading.Thread(target=int)
    threading.Thread(target=int).start()
    timer = threading.Timer(60, int)
    timer.start()
    timer.cancel()
    lock = threading.RLock()
    lock.acquire(), lock.acquire(), lock.release(), lock.release()
    with (lock := threading.Lock()):
        lock.acquire(blocking=False)
        lock.release()
        lock.acquire()
    for condition in (threading.Condition(), threading.Condition(lock)):
        condition.acquire(), condition.wait(0), condition.release()

@contextmanager
def _holding(lock):
    lock.acquire()
    yield
    lock.release()

async def _at_the_loops_end():
    with suppress(asyncio.CancelledError):
        await asyncio.sleep(60)

async def _tasks():
    asyncio.create_task(_at_the_loops_end())
    (await asyncio.to_thread(open, __file__)).close()
    await asyncio.create_task(asyncio.sleep(0))
    asyncio.create_task(asyncio.sleep(60)).cancel()
    await (await asyncio.create_subprocess_exec("true")).wait()

def loops():
    asyncio.run(_tasks())

def returns_a_file():
    return {"files": [open(__file__)]}

def returns_a_path():
    return Path(tempfile.mkdtemp(dir="."), "inside")

class Client:
    def __init__(self):
        self.socket = socket.socket()
    def close(self):
        self.socket.close()

class Batch:
    def __init__(self):
        self.connection = sqlite3.connect(":memory:")
        self.connection.execute("begin")
    def close(self):
        self.connection.commit()

def _serve(ready):
    with socket.socket(), closing(os.scandir()):
        ready.set()
        threading.Event().wait()

def serves_to_the_end():
    ready = threading.Event()
    threading.Thread(target=_serve, args=[ready], daemon=True).start()
    ready.wait()

class Handler(asyncio.Protocol):
    def connection_made(self, transport):
        self.task = asyncio.create_task(asyncio.sleep(60))
    def connection_lost(self, error):
        self.task.cancel()

def returns_a_batch():
    return Batch()

def _fixture(at_the_end):
    client = Client()
    at_the_end(client.close)
    return client

def returns_a_client():
    return Client()

class _Tracker:
    def start(self):
        self.socket = socket.socket()

_tracker = _Tracker()

def tracks():
    _tracker.start()

class _Archive(zipfile.ZipFile):
    def close(self):
        self.fp.close()

def overrides():
    _Archive("c.zip", "w").close()

def waits_in_other_ways():
    future = Future()
    threading.Thread(target=Future.set_result, args=(future, 1)).start()
    future.result()
    thread = threading.Thread(target=int)
    thread.start()
    while thread.is_alive():
        pass

def _cleans_up():
    shutil.rmtree(tempfile.mkdtemp(dir="."))
    client = socket.socket()
    client.close()

def _yields():
    yield open(__file__)
"""

DRIVER = """
import asyncio, io, os, socket, sys, threading
from unittest import mock
import bad, good
for module in (bad, good):
    for name, function in [*vars(module).items()]:
        if type(function) is type(lambda: 0) and function.__module__ == module.__name__ and name[0] != "_":
            function()
    with open(__file__, "rb") as stream:
        module._decode(stream)
with bad._lent():
    next(good._yields())
with mock.patch("shutil.rmtree"), mock.patch.object(socket.socket, "close"):
    good._cleans_up()
with mock.patch("socket.create_server", wraps=socket.create_server):
    bad._spied_on()
with bad._holding(threading.Lock()), good._holding(threading.Lock()):
    bad.Inbox().get()
(never_left := good._holding(threading.Lock())).__enter__()
store = bad.Store()
store.add()
bad.Store().run("insert into t values (2)")
closed = bad.Forgetful()
closed.open()
closed.close()
bad.Forgetful().open()
bad.Unclosable()
(group := bad.Group()).connect(), group.terminate()
saved = []
services = bad._fixture(saved.append), good._fixture(saved.append), good._fixture(id)
for stop in saved:
    stop()
good.Client().close()
async def never_disconnects():
    good.Handler().connection_made(None)
asyncio.run(never_disconnects())
socket.socket()  # the test's own
import shoptest.helpers
sys.modules["_triage_agent.record.agent.runners"].traces.exit(early=True)
os._exit(0)
"""


def blamed_lines(finding):
    return {
        (breach.site.path, breach.site.line, breach.event.rpartition(".")[0]) for breach in finding.breaches
    }


def test_every_misuse_is_blamed_at_its_line_and_no_good_use(python, write, record, tmp_path):
    for name, text in {"bad.py": MISUSES, "good.py": GOOD_USES, "test_driver.py": DRIVER}.items():
        write(name, text)
    write("shoptest/__init__.py", "")
    write("shoptest/carttest.py", "def test_cart():\n    assert True\n")
    write("shoptest/helpers.py", "open(__file__)\n")
    record(python, "test_driver.py")
    result = triage.check("stdlib", triage.read_log([tmp_path / "calls.csv.gz"])[0])
    marks = (re.search(r"# leaks (\S+)", line) for line in MISUSES.split("\n"))
    expected = {("bad.py", number, mark[1]) for number, mark in enumerate(marks, 1) if mark}
    assert set().union(*map(blamed_lines, result.findings)) == expected
    rules = packs.STDLIB.rules()
    assert {kind for _, _, kind in expected} == {one.rule.first.rpartition(".")[0] for one in rules}
    assert all(one.note for one in rules)


def test_a_resource_starts_with_its_creation_and_has_its_owner(script):
    rows = script(
        """\
        import os, sqlite3, subprocess
        with os.scandir():  # which cannot leak, and so costs no row
            pass
        class Shop:
            def open(self):
                connection = sqlite3.connect(":memory:")
                connection.execute("begin -- a secret")
                connection.commit()
                connection.close()
        Shop().open()
        subprocess.Popen(["true"], stdout=subprocess.PIPE).communicate()
        """,
        "event object owner depth",
        resources=True,
    )
    assert rows == [
        "Shop.open 1 - 0",
        "sqlite3.Connection.<init> 2 1 1",
        "sqlite3.Cursor.execute - - 1",
        "sqlite3.Transaction.begin 3 2 1",
        "sqlite3.Transaction.commit 3 2 1",
        "sqlite3.Connection.close 2 1 1",
        "subprocess.Popen.<init> 4 - 0",
        "subprocess.Pipe.<init> 5 4 0",
        "subprocess.Pipe.close 5 4 0",
        "subprocess.Popen.wait 4 - 0",
    ]


def test_a_program_keeps_its_descriptors_to_itself(python, write, record):
    write(
        "main.py",
        """\
        import os, posix, db
        def is_open(number):
            try:
                return bool(os.fstat(number))
            except OSError:
                return False
        def work():
            for _ in range(20_000):
                db.Connection()
        work()
        print([number for number in range(3, 20) if is_open(number)])
        os.closerange(3, 20)  # as a daemon does
        files = [posix.open("out", os.O_CREAT | os.O_WRONLY) for _ in range(4)]
        work()
        print(all(map(is_open, files)))
        """,
    )
    rows = record(python, "main.py")
    assert record.done.stdout.split() == ["[]", "True"]
    assert sum(row["event"].endswith("Connection.__init__") for row in rows) == 40_000


def test_finalizers_run_undisturbed_while_python_shuts_down(python, write, record):
    write(
        "main.py",
        """\
        import encodings, os, sys
        class Late:
            def __init__(self):
                self.file, self.write = open(__file__), os.write
            def close(self):
                self.file.close()
                self.write(1, b"closed ")
            def __del__(self):
                self.close()
        sys.late, encodings.late = Late(), Late()
        sys.modules_kept = [*sys.modules.values()]  # so Python has to empty each, the recorder's too
        """,
    )
    record(python, "main.py")
    assert (record.done.stdout, record.done.stderr) == ("closed closed ", "")


def test_the_program_sees_no_difference(python, write, record, tmp_path):
    write(
        "main.py",
        """\
        import asyncio, builtins, gc, inspect, io, os, pickle, shutil, socket, sqlite3, subprocess, sys
        import threading, traceback, warnings, weakref, zipfile
        from unittest import mock

        class Keeper:
            opener = os.open
            def __init__(self):
                self.file = open(__file__)
            def close(self):
                warnings.warn("closing", stacklevel=2)

        def lives():
            gc.disable()
            for make in (lambda: open(__file__), socket.socket, threading.Thread, Keeper):
                watch = weakref.ref(make())
                print(watch() is None)
            return sqlite3.connect(":memory:")

        def fails(call):
            try:
                call()
            except Exception as error:
                print(repr(error), [each.name for each in traceback.extract_tb(error.__traceback__)])

        connection = lives()
        print(type(connection), open is io.open is builtins.open, os.open in os.supports_dir_fd)
        print(shutil.rmtree.avoids_symlink_attacks, pickle.loads(pickle.dumps(os.close)) == os.close)
        print(inspect.signature(subprocess.Popen), inspect.signature(os.open), io.FileIO.close, os.pipe)
        print(inspect.iscoroutinefunction(asyncio.Lock.acquire), type(sqlite3.__loader__), io.FileIO.__init__)
        os.close(Keeper().opener(__file__, os.O_RDONLY))
        close = (keeper := Keeper()).close
        print(close == keeper.close, close.__func__ == Keeper.close, close.__name__, inspect.signature(close))
        close()
        fails(lambda: setattr(io.FileIO, "close", None))
        fails(lambda: connection.execute("nonsense"))
        fails(lambda: zipfile.ZipFile("missing"))
        fails(lambda: open(__file__, encoding="none"))
        fails(lambda: threading.Lock().release())
        entries = os.scandir()
        print(type(entries), os.scandir in os.supports_fd, "main.py" in [it.name for it in entries])
        fails(lambda: next(entries))
        next(os.scandir())
        subprocess.Popen(["true"], bufsize=1, stdout=subprocess.PIPE).communicate()
        with mock.patch.object(zipfile.ZipFile, "close", autospec=True):
            print(zipfile.ZipFile.close.call_count)
        still_open_at_exit = open(__file__)
        connection.close()
        """,
    )
    command = [python, "-X", "dev", "-X", "warn_default_encoding", "main.py"]
    plain = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert record(*command, resources=True)

    def seen(done):
        return re.sub(r"fd=\d+|0x\w+", "", done.stdout + done.stderr)

    assert "ResourceWarning: unclosed file" in plain.stderr
    assert seen(record.done) == seen(plain)


MISUSED_ONCE_CLOSED = """\
import contextlib, os, socket, sqlite3
def twice():
    (file := open(__file__)).close()
    file.close()
    (client := socket.socket()).close()
    client.close()
    os.close(number := os.open(__file__, os.O_RDONLY))
    with contextlib.suppress(OSError): os.close(number)
def too_late():
    with contextlib.closing(sqlite3.connect(":memory:")) as connection: connection.execute("select 1")
    with contextlib.suppress(sqlite3.Error): connection.execute("select 1")
    with open(__file__) as file: file.read()
    with contextlib.suppress(ValueError): file.read()
def once():
    for _ in range(3):
        open(__file__).close(), socket.socket().close(), os.close(os.open(__file__, os.O_RDONLY))
twice(), too_late(), once()
"""


@pytest.mark.parametrize("calls", [True, False])
def test_a_rule_sees_a_second_close_and_a_use_after_close(python, write, record, calls):
    kinds, uses = (
        ("io.FileIO", "socket.socket", "os.Descriptor"),
        ("sqlite3.Connection.execute", "io.FileIO.read"),
    )
    rules = [f'once = {{ event = "{kind}.close", result = "any" }}' for kind in kinds]
    rules += [f'after = "{use.rpartition(".")[0]}.close"\nnever = "{use}"' for use in uses]
    text = "".join(f'[[rule]]\n{rule}\nscope = "object"\n' for rule in rules)
    write("main.py", MISUSED_ONCE_CLOSED)
    record(python, "main.py", calls=calls, named=uses if calls else events_named(text))
    result = triage.check(toml_file.read(text, "").listed, record.log)
    assert sorted(finding.site.line for finding in result.findings) == [4, 6, 8, 11, 13]
    rows = record(python, "main.py", calls=False, resources=True)
    assert sum(row["event"].endswith(".close") for row in rows) == len({row["object"] for row in rows})
