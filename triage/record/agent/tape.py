"""One process's calls on disk, written so that even `kill -9` loses none.

`layout.py` describes the files. Functions are imported by name, and `open` is not used, so
that a test's mocks neither see nor hinder the agent.
"""

import os
import time
from _thread import RLock
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO
from itertools import count, repeat
from json import dumps
from os import close, unlink, write
from os import open as os_open

from ..layout import FIELDS, RESULT, ROW, WHOLE
from .mapping import mapped

_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
PAGE_BYTES = ROW.size << 13
Slot = tuple[memoryview, int, int]
"""A row's page, its offset there in bytes, and the index there of its result."""


class Tape:
    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, f"{time.time_ns():020}-{os.getpid()}")
        self.free: Iterator[Slot] = iter(())
        """The unused rows of the last page. Taking one is a single step, so threads need no lock."""
        self.pages = 0
        self.lock = RLock()
        self.whole = os.path.join(folder, WHOLE)

    def note(self, *words: object) -> None:
        # Opened anew each time, since a program may close descriptors that are not its own.
        try:
            notes, line = os_open(self.path + ".notes", _APPEND, 0o666), dumps(words).encode() + b"\n"
            try:
                if write(notes, line) < len(line):
                    self._fail()
            finally:
                close(notes)
        except OSError:
            self._fail()

    def _fail(self) -> None:
        with suppress(OSError):
            unlink(self.whole)

    def grow(self) -> Slot:
        """A page stays mapped only while it is the last, or a call in it waits for its result."""
        with self.lock:
            while (slot := next(self.free, None)) is None:
                offset, self.pages = self.pages * PAGE_BYTES, self.pages + 1
                try:
                    with FileIO(self.path + ".calls", "a+") as calls:
                        # Real zeros, as a full disk under a sparse page would kill the program.
                        calls.write(bytes(max(0, offset + PAGE_BYTES - calls.tell())))
                        page = memoryview(mapped(calls.fileno(), PAGE_BYTES, offset)).cast("i")
                except (OSError, ValueError):
                    self._fail()
                    page = memoryview(bytearray(PAGE_BYTES)).cast("i")
                self.free = zip(repeat(page), range(0, PAGE_BYTES, ROW.size), count(RESULT, len(FIELDS)))
            return slot
