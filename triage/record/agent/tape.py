"""One process's calls on disk, written so that even `kill -9` loses none.

`NAME.calls` holds fixed rows of integers, in mapped memory. `NAME.notes` holds a JSON list a line,
which says what the integers stand for. Functions are imported by name, and `open` is not used, so
that a test's mocks neither see nor hinder the agent.
"""

import os
import struct
import time
from _thread import RLock
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO
from itertools import count, repeat
from json import dumps
from os import close, unlink, write
from os import open as os_open

from .mapping import mapped

FIELDS = ("event", "trace", "object", "thread", "depth", "site", "result", "flags")
ROW = struct.Struct(f"{len(FIELDS)}i")
OBJECT, RESULT, FLAGS = map(FIELDS.index, ("object", "result", "flags"))
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
PAGE_BYTES = ROW.size << 13
Slot = tuple[memoryview, int, int]
"""A row's page, its offset there in bytes, and the index there of its result."""

# A result is a returned object's number, or minus an index in this list.
RESULTS = ("", "void", "value", "null", "true", "false", "throw")
UNKNOWN, VOID, VALUE, NULL, TRUE, FALSE, THROW = (-index for index in range(len(RESULTS)))

IN_WITH = 1
"""A call on a C object that an unseen `__exit__` may follow."""
CONSTRUCTS = 2
BASE_CONSTRUCTS = 4
"""A constructor that another one of the same object calls."""
IN_FIXTURE = 8
SWALLOWED = 16
"""The call raised, and the project's code went on."""
HOLDER_SHIFT = 8
"""Above the flags lies the site to which the call's object was last handed."""
FLAG_MASK = (1 << HOLDER_SHIFT) - 1

# In place of an event, these make a row a fact about its object, with values for a site and a result.
MET = -1
"""Its class, and its owner."""
KEPT = -2
"""The object that keeps it, if that has a number."""
DROPPED = -3
"""The project's code let go of it during a test."""
REPLACED = -4
"""A method that a test replaced or, without an object, a function."""
WHOLE = "whole"
"""A file in the folder until a write fails: removing it takes no space."""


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
