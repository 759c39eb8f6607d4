"""Where a call was made."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

_SITE = re.compile(r"(.*?):(\d+)(?: (.*))?", re.DOTALL)
_OF_TESTS = re.compile(r"(_?(conf|unit)?test(s|ing)?|test_\w*|\w*_tests?)(\.py)?|\w*[a-z]Tests?\.\w+")


def names_tests(parts: Iterable[str]) -> bool:
    """Whether a path or a module's name, given in its parts, is that of tests or of their helpers."""
    return any(map(_OF_TESTS.fullmatch, parts))


CHANGED = 0
"""Stands for a line that has been edited since it was recorded."""


class Site(NamedTuple):
    path: str
    line: int | None
    function: str

    @classmethod
    def parse(cls, text: str) -> "Site":
        """From `path`, `path:line` or `path:line function`."""
        found = _SITE.fullmatch(text)
        return cls(found[1], int(found[2]), found[3] or "") if found else cls(text, None, "")

    @property
    def in_tests(self) -> bool:
        return names_tests(self.path.replace("\\", "/").split("/"))

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    @property
    def scope(self) -> str:
        """The function that it is written in, if its own is a lambda or a comprehension."""
        return self.function.partition(".<")[0]


def line_digest(line: str) -> str:
    """Return enough to know a line of source again among those of its function, and too little to read it."""
    return f"{crc32(line.strip().encode(errors='replace')) & 0xFFFF:04x}"
