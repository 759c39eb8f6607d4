"""One process's calls on disk, written so that even `kill -9` loses none. `layout.py` describes the files."""

import os
from _thread import RLock
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, repeat
from typing import NamedTuple

from ..layout import FIELDS, FLAG_MASK, FLAGS, HOLDER_SHIFT, OUTSIDE, ROW, WHOLE
from ..unmocked import real
from .mapping import mapped

_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
PAGE_BYTES = ROW.size << 13
Slot = tuple[memoryview, int, int]
"""A free row's page, and where it starts there, in bytes and in fields."""


class Row(NamedTuple):
    """A row that is written already, but may have more to be said about it."""

    page: memoryview
    start: int

    def get(self, field: int) -> int:
        return self.page[self.start + field]

    def set(self, field: int, value: int) -> None:
        self.page[self.start + field] = value

    def set_holder(self, site: int) -> None:
        self.set(FLAGS, self.page[self.start + FLAGS] & FLAG_MASK | site << HOLDER_SHIFT)


class Tape:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.numbers: dict[tuple[object, ...], int] = {}
        self.words: dict[int, tuple[object, ...]] = {}
        """What each number stands for."""
        self.overhear: Callable[..., None] | None = None
        """It is given each row that is written and, for a function that starts, its frame's address."""
        self.fresh = count(1)
        self.trace = OUTSIDE
        self.in_fixture = False
        """Whether a test is being set up or torn down."""
        self.begin_files()

    def begin_files(self) -> None:
        """Write to new files from now on, as a forked child must."""
        self.path = real.join(self.folder, f"{real.time_ns():020}-{real.getpid()}")
        self.free: Iterator[Slot] = iter(())
        """The unused rows of the last page. Taking one is a single step, so threads need no lock."""
        self.pages = 0
        self.lock = RLock()

    def number(self, *words: object) -> int:
        """The number that stands for an event, a class, a site or a name. The first word says which."""
        if not (number := self.numbers.get(words)):
            number = next(self.fresh)
            self.note(words[0], number, *words[1:])
            self.words[number], self.numbers[words] = words, number
        return number

    def fact(self, what: int, number: int, value: int = 0, other: int = 0) -> None:
        page, offset, start = next(self.free, None) or self.grow()
        ROW.pack_into(page, offset, what, self.trace, number, 0, 0, value, other, 0)
        if self.overhear:
            self.overhear(Row(page, start))

    def note(self, *words: object) -> None:
        # Opened anew each time, since a program may close descriptors that are not its own.
        try:
            notes, line = real.open(self.path + ".notes", _APPEND, 0o666), real.dumps(words).encode() + b"\n"
            try:
                if real.write(notes, line) < len(line):
                    self._fail()
            finally:
                real.close(notes)
        except OSError:
            self._fail()

    def _fail(self) -> None:
        with suppress(OSError):
            real.unlink(real.join(self.folder, WHOLE))

    def grow(self) -> Slot:
        """Add a page. One stays mapped only while it is the last, or a call in it waits for its result."""
        with self.lock:
            while (slot := next(self.free, None)) is None:
                offset, self.pages = self.pages * PAGE_BYTES, self.pages + 1
                try:
                    with real.FileIO(self.path + ".calls", "a+") as calls:
                        # Real zeros, as a full disk under a sparse page would kill the program.
                        calls.write(bytes(max(0, offset + PAGE_BYTES - calls.tell())))
                        page = memoryview(mapped(calls.fileno(), PAGE_BYTES, offset)).cast("i")
                except (OSError, ValueError):
                    self._fail()
                    page = memoryview(bytearray(PAGE_BYTES)).cast("i")
                self.free = zip(repeat(page), range(0, PAGE_BYTES, ROW.size), count(0, len(FIELDS)))
            return slot
