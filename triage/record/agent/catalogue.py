"""The standard library's resources: what makes each, and which calls or states are worth an event.

Which of those events must follow which is for the `stdlib` pack to say.
"""

import sys
from collections.abc import Callable
from io import BufferedRandom, BufferedReader, BufferedWriter, FileIO, TextIOWrapper
from typing import Any, NamedTuple

from ...verbs import FAMILIES
from ..unmocked import real

Probe = Callable[[Any], object]


class Kind(NamedTuple):
    name: str
    """What its events' names start with."""
    home: str = ""
    """Its module and class, where they differ from the name."""
    ends: str = "close"
    """The methods that are events. `a:b` is recorded as `b`."""
    makers: str = ""
    """The functions, as `package.function` or a whole `package`, that make one for their caller."""
    made: str = "<init>"
    starts: str = ""
    """The method from which on there is something to end, if that is not the constructor."""
    over: tuple[str, Probe] | None = None
    """An event, and the state which shows that it has happened."""
    asks: str = ""
    """The methods after which that state is looked at. Without any, it is whenever a caller ends."""
    through: str = ""
    """The functions that end it, and that a test may have replaced."""
    marks: dict[str, Probe] = {}  # noqa: RUF012
    """Events, each with the state of a new object that calls for it."""
    closers: str = f"{FAMILIES['ends']} {FAMILIES['stops']} release wait clean"
    """The words in the name of a method by which a class that keeps one would end it."""
    is_state: bool = False
    """Whether it is a state that another object is in, as a lock that is held."""
    ends_with_block: bool = False
    """Whether a `@contextmanager` function that begins one has to end it itself."""
    safe_in_with: bool = False
    """Whether one that is made in a `with` statement is sure to end, and so need not be followed."""
    death_is_heard: bool = False
    """Whether it is alive for as long as it is listened to. The collector does not list such objects."""
    direct: bool = True
    """Whether it counts when the project calls the class itself, and not one of the `makers`."""
    exists: Probe = id
    """Whether a constructor succeeded, for one in C, whose failure is not heard of."""
    parts: tuple[str, ...] = ()
    """The attributes that hold pipes to close."""
    accepted_by: str = ""
    """For one that the standard library makes for a server, the attribute that holds that server."""
    copes: Probe | None = None
    """The state which shows that one that a finalizer had to end took no harm."""
    exit_closes: bool = False
    """Whether it does no harm to drop one on the way out of the program."""
    holds_up_exit: bool = False
    """Whether Python waits for it when it exits, so that only one that runs on does harm."""
    lasts: bool = False
    """Whether Python itself ends those that are still in use when it exits."""

    def endings(self) -> set[str]:
        """The methods that end one."""
        return {each.partition(":")[0] for each in self.ends.split()} | {*(self.over or ())[:1]}


LAYERS = (TextIOWrapper, BufferedReader, BufferedWriter, BufferedRandom)
_BENEATH = {each: vars(each)["buffer" if each is TextIOWrapper else "raw"].__get__ for each in LAYERS}


def layers(stream: Any) -> list[Any]:
    """A stream and those beneath it, without running a subclass's code."""
    found = [stream]
    while issubclass(kind := type(stream), LAYERS):
        beneath = _BENEATH.get(kind) or next(_BENEATH[each] for each in LAYERS if issubclass(kind, each))
        try:
            stream = beneath(stream)
        except ValueError:  # From Python 3.15 on, where it is detached or failed to open.
            stream = None
        found.append(stream)
    return found


def descriptor_state(number: int) -> tuple[int, int] | None:
    """What tells an open descriptor from a later one of the same number."""
    try:
        found = real.fstat(number)
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _is_gone(path: str) -> bool:
    try:
        real.lstat(path)
    except OSError:
        return True
    return False


def _is_borrowed(stream: Any) -> bool:
    """Whether closing it frees nothing: it lies on memory, a standard stream or another's descriptor."""
    raw = layers(stream)[-1]
    if not isinstance(raw, FileIO) or not raw.closefd or raw.fileno() <= 2:
        return True
    return raw is not stream and any(layers(each)[-1] is raw for each in (sys.stdin, sys.stdout, sys.stderr))


_OPENERS = "pathlib.open os.fdopen codecs.open tokenize.open tempfile.TemporaryFile fileinput"
_CLIENTS = "http smtplib ftplib imaplib poplib"
_HELD: dict[str, Any] = {
    "made": "acquire",
    "closers": "release unlock",
    "is_state": True,
    "ends_with_block": True,
}
_BORROWED: dict[str, Probe] = {"<borrowed>": _is_borrowed}
_DAEMON: dict[str, Probe] = {"<daemon>": lambda thread: thread.daemon}
_UNLOCKED = ("release", lambda lock: repr(lock).startswith("<unlocked"))

FILE = Kind("io.FileIO", makers=f"{_OPENERS} tempfile.NamedTemporaryFile", marks=_BORROWED, safe_in_with=True)
WRAPPER = Kind("io.Wrapper", marks=_BORROWED, safe_in_with=True)
LAYER = Kind("io.Wrapper", marks={"<borrowed>": id})
"""Around a file that is followed already, there is nothing more to close."""
PIPE = Kind("subprocess.Pipe")
LISTING = Kind("os.ScandirIterator", death_is_heard=True)
DESCRIPTOR = Kind(
    "os.Descriptor",
    made="open",
    makers="tempfile.mkstemp pty.openpty",
    through="os.close os.fdopen",
    exit_closes=True,
    over=("close", lambda known: descriptor_state(known[0]) != known[1]),
)
PATH = Kind(
    "tempfile.Path",
    made="create",
    makers="tempfile.mkstemp tempfile.NamedTemporaryFile",
    over=("remove", _is_gone),
    through="os.remove os.unlink os.rmdir os.rename os.replace shutil.rmtree shutil.move pathlib.Path.unlink",
)
CONNECTION = Kind("sqlite3.Connection", "_sqlite3 Connection", exists=lambda it: it.total_changes >= 0)
TRANSACTION = Kind(
    "sqlite3.Transaction", made="begin", closers="commit rollback save flush sync", is_state=True
)
LOCK = Kind("threading.Lock", ends="", over=_UNLOCKED, **_HELD)
ASYNC_LOCK = Kind("asyncio.Lock", ends="", over=("release", lambda it: not it.locked()), **_HELD)
MANAGER = Kind(
    "multiprocessing.Manager",
    "multiprocessing.managers BaseManager",
    starts="start",
    ends="",
    makers="multiprocessing.Manager multiprocessing.__init__ multiprocessing.__enter__",
)

CLASSES = (
    CONNECTION,
    Kind("mmap.mmap", ends="close __exit__:close"),
    Kind("selectors.Selector", "selectors EpollSelector"),
    Kind("selectors.Selector", "selectors KqueueSelector"),
    Kind(
        "logging.FileHandler", makers="logging.__init__", marks={"<delayed>": lambda it: it.delay}, lasts=True
    ),
    # Sockets and servers
    Kind(
        "socket.socket",
        ends="close detach",
        makers=f"socket ssl.wrap_socket ssl.accept ssl.__init__ {_CLIENTS}",
    ),
    Kind("socket.SocketIO", makers="socket.makefile", direct=False),
    Kind("http.client.HTTPResponse", ends="_close_conn:close", makers="urllib.urlopen urllib.open"),
    Kind("socketserver.TCPServer", ends="server_close", makers="http.__init__ xmlrpc.__init__ wsgiref"),
    # Processes and threads
    MANAGER,
    Kind(
        "subprocess.Popen",
        ends="",
        makers="os.popen",
        over=("wait", lambda child: child.returncode is not None),
        asks="wait poll",
        parts=("stdin", "stdout", "stderr"),
    ),
    Kind(
        "threading.Thread",
        starts="start",
        ends="join",
        over=("join", lambda thread: thread.ident and thread not in sys.modules["threading"].enumerate()),
        marks=_DAEMON,
        holds_up_exit=True,
    ),
    Kind(
        "threading.Timer",
        starts="start",
        ends="cancel",
        over=("run", lambda timer: timer.finished.is_set()),
        marks=_DAEMON,
        holds_up_exit=True,
    ),
    Kind(
        "multiprocessing.Process",
        "multiprocessing.process BaseProcess",
        starts="start",
        ends="join close",
        asks="is_alive",
        over=("join", lambda child: child._popen.returncode is not None),
        marks=_DAEMON,
    ),
    Kind(
        "multiprocessing.Pool",
        "multiprocessing.pool Pool",
        ends="close terminate",
        makers="multiprocessing.Pool multiprocessing.__init__",
    ),
    Kind("concurrent.futures.Executor", "concurrent.futures.thread ThreadPoolExecutor", "shutdown"),
    Kind("concurrent.futures.Executor", "concurrent.futures.process ProcessPoolExecutor", "shutdown"),
    Kind(
        "multiprocessing.Queue",
        "multiprocessing.queues Queue",
        makers="multiprocessing.Queue multiprocessing.JoinableQueue",
    ),
    Kind("multiprocessing.Queue", "multiprocessing.queues SimpleQueue", makers="multiprocessing.SimpleQueue"),
    Kind(
        "multiprocessing.Connection",
        "multiprocessing.connection _ConnectionBase",
        makers="multiprocessing.Pipe multiprocessing.Client multiprocessing.accept",
    ),
    Kind("multiprocessing.Connection", "multiprocessing.connection Listener"),
    Kind("multiprocessing.SharedMemory", "multiprocessing.shared_memory SharedMemory"),
    # Files of other kinds
    Kind("tempfile.TemporaryDirectory", ends="cleanup", over=("cleanup", lambda it: _is_gone(it.name))),
    Kind(
        "zipfile.ZipFile",
        makers="zipfile.__init__",
        marks={"<borrowed>": lambda archive: archive.mode == "r" and archive._filePassed},
    ),
    Kind(
        "zipfile.Member",
        "zipfile ZipExtFile",
        makers="zipfile.open",
        marks={"<borrowed>": lambda member: member._fileobj._close.__self__._filePassed},
    ),
    Kind("zipfile.Member", "zipfile _ZipWriteFile", makers="zipfile.open"),
    Kind(
        "tarfile.TarFile",
        ends="close __exit__:close",
        makers="tarfile",
        marks={"<borrowed>": lambda archive: archive.mode == "r" and _lies_on_another(archive)},
    ),
    Kind(
        "gzip.GzipFile",
        makers="gzip.open",
        marks={"<borrowed>": lambda file: file.readable() and file.myfileobj is None},
    ),
    *(
        Kind(
            name,
            makers=f"{name.partition('.')[0]}.open",
            marks={"<borrowed>": lambda file: file.readable() and not file._closefp},
        )
        for name in ("bz2.BZ2File", "lzma.LZMAFile")
    ),
    Kind("tempfile.SpooledTemporaryFile", ends="close __exit__:close detach:close"),
    Kind("wave.File", "wave Wave_write", makers="wave.open"),
    Kind(
        "wave.File",
        "wave Wave_read",
        makers="wave.open",
        marks={"<borrowed>": lambda sound: sound._i_opened_the_file is None},
    ),
    Kind("shelve.Shelf", makers="shelve.open shelve.__init__"),
    Kind("dbm.Database", "dbm.dumb _Database", ends="close __exit__:close", makers="dbm.open"),
    Kind("dbm.Database", "dbm.sqlite3 _Database", makers="dbm.open"),
    # asyncio
    Kind(
        "asyncio.EventLoop",
        "asyncio.base_events BaseEventLoop",
        makers="asyncio.new_event_loop asyncio.get_event_loop asyncio.__init__ asyncio.get_loop",
    ),
    Kind(
        "asyncio.Task",
        "_asyncio Task",
        ends="cancel",
        makers="asyncio.create_task asyncio.ensure_future",
        over=("<done>", lambda task: task.done()),
        copes=lambda task: task.done() and not task.cancelled(),
        closers=f"{Kind('').closers} lost",  # A protocol ends with `connection_lost`.
    ),
    Kind(
        "asyncio.Transport",
        "asyncio.selector_events _SelectorTransport",
        ends="close _force_close:abort",
        makers="asyncio.open_connection asyncio.open_unix_connection asyncio.create_connection "
        "asyncio.create_unix_connection asyncio.create_datagram_endpoint",
        accepted_by="_server",
    ),
    Kind(
        "asyncio.Server",
        "asyncio.base_events Server",
        makers="asyncio.start_server asyncio.start_unix_server asyncio.create_server "
        "asyncio.create_unix_server",
    ),
    Kind(
        "asyncio.Process",
        "asyncio.base_subprocess BaseSubprocessTransport",
        ends="close _process_exited:wait",
        makers="asyncio.create_subprocess_exec asyncio.create_subprocess_shell",
    ),
)


def _lies_on_another(archive: Any) -> object:
    """Whether an archive reads a stream that it did not open, perhaps through a decompressor of its own."""
    inner = vars(archive.fileobj) if hasattr(archive.fileobj, "__dict__") else {}
    opened = inner.get("myfileobj") or inner.get("_closefp") or inner.get("_extfileobj") is False
    return archive._extfileobj and not opened
