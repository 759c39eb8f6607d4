"""Runs a test again in a forked process, and leaves nothing of that run behind.

A test that an error cuts short may never remove what it wrote, or restore what it changed. So the child names
each path before it changes it, and waits until its parent has a copy.
"""

import filecmp
import json
import os
import shutil
import signal
import socket
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..unmocked import real

_PATHS = {
    **dict.fromkeys(("open", "sqlite3.connect", "shutil.rmtree"), (0,)),
    **dict.fromkeys(("os.mkdir", "os.remove", "os.rmdir", "os.chmod"), (0,)),
    **{"os.link": (1,), "os.symlink": (1,), "os.rename": (0, 1)},
}
"""By audit event, which of its arguments are paths that it changes."""


def in_child(job: Callable[[], str], root: str, scratch: str, seconds: float) -> str:
    """Return what the job does, or "" if it dies or runs out of time.

    The files under `root` are put back, except those beside and in the folder `scratch`.
    """
    copies, (ours, theirs), end = Copies(root, scratch), socket.socketpair(), real.monotonic() + seconds
    with warnings.catch_warnings(action="ignore"):  # about threads
        child = os.fork()
    if not child:
        try:
            ours.close()
            _run(job, scratch, theirs.detach())
        finally:
            os._exit(0)
    theirs.close()
    try:
        with suppress(OSError, ValueError), ours.makefile("rb") as lines:
            while True:
                ours.settimeout(end - real.monotonic())
                event, text = json.loads(lines.readline())
                if not event:
                    return str(text)
                copies.keep_for(event, text)
                ours.send(b"\n")
        return ""
    finally:
        for kill in (os.killpg, os.kill):
            with suppress(OSError):
                kill(child, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.waitpid(child, 0)
        ours.close()
        copies.restore()


def _run(job: Callable[[], str], scratch: str, parent: int) -> None:
    def tell(event: str, text: str) -> None:
        real.write(parent, real.dumps([event, text]).encode() + b"\n")
        real.read(parent, 1)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        # A path beside a folder's descriptor says nothing. `rmtree`, which uses those, names its tree first.
        if event not in _PATHS or (event.startswith("os.") and arguments[-1] >= 0):
            return
        if event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
            for path in (arguments[at] for at in _PATHS[event] if not isinstance(arguments[at], int)):
                name = os.fsdecode(path)
                tell(event, name if name.startswith("/") else real.join(real.getcwd(), name))

    os.setsid()
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    tempfile.tempdir = os.environ["TMPDIR"] = scratch
    sys.addaudithook(audit)
    outcome = job()
    # The locks of `multiprocessing` are the parent's too.
    for thing in [*getattr(sys.modules.get("multiprocessing.util"), "_afterfork_registry", {}).values()]:
        while type(thing).__name__ in ("Lock", "RLock") and thing._semlock._is_mine():
            thing.release()
    tell("", outcome)


class Copies:
    def __init__(self, root: str, scratch: str) -> None:
        self.root, self.scratch = os.path.realpath(root) + os.sep, os.path.realpath(scratch)
        self.start = os.stat(scratch).st_mtime_ns
        self.kept: dict[str, str] = {}
        """By path, where its copy lies. There is none of what did not exist, and a folder's is empty."""

    def keep_for(self, event: str, path: str) -> None:
        holder, name = os.path.split(os.path.realpath(path) if event == "open" else os.path.normpath(path))
        path = os.path.join(os.path.realpath(holder), name)
        if path.startswith(self.root) and not path.startswith(os.path.dirname(self.scratch)):
            for ending in ("", "-wal", "-shm", "-journal") if event == "sqlite3.connect" else ("",):
                self._keep(path + ending, event in ("os.rename", "shutil.rmtree"))

    def _keep(self, path: str, with_contents: bool) -> None:
        copy = os.path.join(self.scratch, f"copy-{len(self.kept)}")
        if not os.path.lexists(path):
            self.kept.setdefault(path, copy)
        # What is newer was written unheard of, as by a child process, and is not to be brought back.
        elif path not in self.kept and os.lstat(path).st_mtime_ns <= self.start:
            os.mkdir(copy) if _is_folder(path) else shutil.copy2(path, copy, follow_symlinks=False)
            self.kept[path] = copy
        for name in os.listdir(path) if with_contents and _is_folder(path) else ():
            self._keep(os.path.join(path, name), True)

    def restore(self) -> None:
        for path, copy in reversed(self.kept.items()):
            if _is_folder(copy) and _is_folder(path):
                continue
            if all(os.path.isfile(each) and not os.path.islink(each) for each in (path, copy)):
                os.chmod(path, os.stat(copy).st_mode | 0o200)
                (shutil.copystat if filecmp.cmp(copy, path, shallow=False) else shutil.copy2)(copy, path)
                continue
            if os.path.lexists(path):
                shutil.rmtree(path) if _is_folder(path) else os.unlink(path)
            if os.path.lexists(copy):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                shutil.move(copy, path)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
