"""How source code spells the standard library's resources, by the class names of the `stdlib` pack.

Which events must follow which is for the pack to say.
"""

from typing import NamedTuple


class Resource(NamedTuple):
    makers: str
    """The functions, classes and methods that return a new one. `f:1` is the item 1 of what `f` returns."""
    made: str = "<init>"
    """The event of that."""
    methods: str = ""
    """`a:b` if calling the method `a` is the event `b`. Any other method is the event of its own name."""
    functions: str = ""
    """`f:b` if passing it to the function `f` is the event `b`."""
    exempt: str = ""
    """The keywords and attributes that, unless they are false, leave nothing to end."""
    clients: str = ""
    """The classes whose objects probably hold one, and end it by the same methods."""
    layer: bool = False
    """Whether it may lie on a stream that it is given, and then has nothing of its own to end."""
    lasts: bool = False
    """Whether it is often left on purpose, or ended in ways that the source does not show."""


def _in(prefixes: str, names: str) -> str:
    return " ".join(f"{prefix}.{name}" for prefix in prefixes.split() for name in names.split())


def _each(names: str, event: str) -> str:
    return " ".join(f"{name}:{event}" for name in names.split())


_REMOVERS = f"{_in('os', 'remove unlink rmdir removedirs rename renames replace')} shutil.rmtree shutil.move"
_LOCKING = "__enter__:acquire __aenter__:acquire __exit__:release __aexit__:release"
_SERVERS = _in("socketserver", "TCPServer UDPServer ThreadingTCPServer ThreadingUDPServer UnixStreamServer")
_PROCESSES = "multiprocessing multiprocessing.context.BaseContext"

RESOURCES = {
    "io.FileIO": Resource(
        "open io.open io.FileIO codecs.open tokenize.open os.fdopen pathlib.Path.open "
        "tempfile.TemporaryFile tempfile.NamedTemporaryFile",
        exempt="closefd=False",
    ),
    "os.Descriptor": Resource(
        "os.open os.dup os.pipe:0 os.pipe:1 os.openpty:0 os.openpty:1 pty.openpty:0 pty.openpty:1 "
        "tempfile.mkstemp:0",
        made="open",
        functions=f"os.close:close {_each('os.fdopen open io.open io.FileIO socket.socket', '<wrapped>')}",
    ),
    "os.ScandirIterator": Resource("os.scandir", methods="__iter__:close", lasts=True),
    "logging.FileHandler": Resource(
        f"logging.FileHandler {_in('logging.handlers', 'RotatingFileHandler TimedRotatingFileHandler')}",
        exempt="delay",
        lasts=True,
    ),
    "mmap.mmap": Resource("mmap.mmap", lasts=True),
    "tempfile.TemporaryDirectory": Resource("tempfile.TemporaryDirectory"),
    "tempfile.Path": Resource(
        "tempfile.mkdtemp tempfile.mkstemp:1",
        made="create",
        methods=_each("unlink rmdir rename replace", "remove"),
        functions=_each(_REMOVERS, "remove"),
        lasts=True,
    ),
    "tempfile.SpooledTemporaryFile": Resource("tempfile.SpooledTemporaryFile"),
    "zipfile.ZipFile": Resource("zipfile.ZipFile zipfile.PyZipFile", layer=True),
    "zipfile.Member": Resource("zipfile.ZipFile.open", lasts=True),
    "tarfile.TarFile": Resource("tarfile.open tarfile.TarFile tarfile.TarFile.open", exempt="fileobj"),
    "gzip.GzipFile": Resource("gzip.open gzip.GzipFile", exempt="fileobj", layer=True),
    "bz2.BZ2File": Resource("bz2.open bz2.BZ2File", layer=True),
    "lzma.LZMAFile": Resource("lzma.open lzma.LZMAFile", layer=True),
    "wave.File": Resource("wave.open", layer=True),
    "shelve.Shelf": Resource("shelve.open"),
    "dbm.Database": Resource(_in("dbm dbm.dumb dbm.gnu dbm.ndbm", "open")),
    "sqlite3.Connection": Resource("sqlite3.connect sqlite3.dbapi2.connect", methods="__exit__:commit"),
    "socket.socket": Resource(
        _in(
            "socket",
            "socket create_connection create_server fromfd socketpair:0 socketpair:1 socket.accept:0",
        ),
        methods=_each("quit logout", "close"),
        clients=f"{_in('http.client', 'HTTPConnection HTTPSConnection')} {_in('ftplib', 'FTP FTP_TLS')} "
        f"{_in('smtplib', 'SMTP SMTP_SSL LMTP')} {_in('imaplib', 'IMAP4 IMAP4_SSL')} "
        f"{_in('poplib', 'POP3 POP3_SSL')}",
    ),
    "socket.SocketIO": Resource("socket.socket.makefile"),
    "http.client.HTTPResponse": Resource(
        "urllib.request.urlopen", methods=_each("read readlines __iter__", "close"), lasts=True
    ),
    "socketserver.TCPServer": Resource(
        f"{_SERVERS} {_in('http.server', 'HTTPServer ThreadingHTTPServer')} "
        "wsgiref.simple_server.make_server",
        lasts=True,
    ),
    "selectors.Selector": Resource(_in("selectors", "DefaultSelector EpollSelector KqueueSelector")),
    "subprocess.Popen": Resource("subprocess.Popen", methods="communicate:wait poll:wait", lasts=True),
    "multiprocessing.Process": Resource(
        _in(_PROCESSES, "Process"), methods="start:<start> is_alive:join", exempt="daemon", lasts=True
    ),
    "multiprocessing.Pool": Resource(
        f"{_in(_PROCESSES, 'Pool')} {_in('multiprocessing.pool', 'Pool ThreadPool')}"
    ),
    "multiprocessing.Manager": Resource(_in(_PROCESSES, "Manager"), made="<start>", lasts=True),
    "multiprocessing.Connection": Resource(
        f"{_in(_PROCESSES, 'Pipe:0 Pipe:1')} {_in('multiprocessing.connection', 'Client Listener')}",
        lasts=True,
    ),
    "multiprocessing.SharedMemory": Resource("multiprocessing.shared_memory.SharedMemory"),
    "concurrent.futures.Executor": Resource(
        _in("concurrent.futures", "ThreadPoolExecutor ProcessPoolExecutor")
    ),
    "threading.Thread": Resource(
        "threading.Thread", methods="start:<start> is_alive:join", exempt="daemon setDaemon", lasts=True
    ),
    "threading.Timer": Resource(
        "threading.Timer", methods="start:<start>", exempt="daemon setDaemon", lasts=True
    ),
    "threading.Lock": Resource("threading.Lock _thread.allocate_lock", methods=_LOCKING),
    "threading.RLock": Resource("threading.RLock threading.Condition", methods=_LOCKING),
    "asyncio.EventLoop": Resource("asyncio.new_event_loop"),
    "asyncio.Task": Resource(
        "asyncio.create_task asyncio.ensure_future asyncio.EventLoop.create_task",
        methods=_each("__await__ result done add_done_callback", "<done>"),
        functions=_each(_in("asyncio", "gather wait wait_for shield EventLoop.run_until_complete"), "<done>"),
        lasts=True,
    ),
    "asyncio.Transport": Resource(_in("asyncio", "open_connection:1 open_unix_connection:1")),
    "asyncio.Server": Resource(
        _in("asyncio", "start_server start_unix_server"), methods="serve_forever:close"
    ),
    "asyncio.Process": Resource(
        _in("asyncio", "create_subprocess_exec create_subprocess_shell"),
        methods="communicate:wait",
        lasts=True,
    ),
    "asyncio.Lock": Resource("asyncio.Lock", methods=_LOCKING),
}
REENTRANT = {"threading.Lock": "threading.RLock"}
"""A class whose duties also hold for another, on which nothing is forbidden."""

MAKERS: dict[str, list[tuple[str, str]]] = {}
"""For each function, the class of each resource that it makes, and which item of its result that is."""
for _name, _resource in RESOURCES.items():
    for _function, _, _item in (maker.partition(":") for maker in _resource.makers.split()):
        MAKERS.setdefault(_function, []).append((_name, _item))

RETURNS = {
    **{function: name for function, made in MAKERS.items() for name, item in made if not item},
    **dict.fromkeys(_in("asyncio", "get_event_loop get_running_loop").split(), "asyncio.EventLoop"),
    **dict.fromkeys(
        _in("pathlib.Path", "resolve absolute expanduser joinpath home cwd").split(), "pathlib.Path"
    ),
    **dict.fromkeys(_in("pathlib.Path", "with_name with_suffix").split(), "pathlib.Path"),
    **dict.fromkeys(("typing.IO", "typing.TextIO", "typing.BinaryIO"), "typing.IO"),
    "multiprocessing.get_context": "multiprocessing.context.BaseContext",
    "logging.getLogger": "logging.Logger",
    "sqlite3.Connection.cursor": "sqlite3.Cursor",
    **{name: name for name in ("str", "bytes", "list", "dict", "set", "collections.deque")},
    "collections.defaultdict": "dict",
}
"""The class of what each function returns, where that is not the class of the function's own name."""

SAME_VALUE = {"pathlib.Path", "str", "os.fspath", "os.fsdecode", "os.fsencode", "os.path.abspath"}
SAME_VALUE |= {"os.path.realpath", "os.path.normpath", "io.TextIOWrapper", "io.BufferedReader"}
SAME_VALUE |= {"io.BufferedWriter", "io.BufferedRandom"}
"""The functions whose result stands for their first argument: to end one is to end the other."""
VIEWS = {"makefile", "open", "extractfile", "cursor", "getresponse"}
"""The methods whose result needs the object to stay open."""
ENDS_PROCESS = {"sys.exit", "exit", "quit", "os._exit", "os.abort", "os.execv", "os.execve", "os.execvp"}
ENDS_PROCESS |= {"os.execvpe", "os.execl", "os.execlp", "os.fork"}
"""The functions after which this process's duties say nothing."""
