"""Where a call was made."""

import re
from typing import NamedTuple

_SITE = re.compile(r"(.*?):(\d+)(?: (.*))?", re.DOTALL)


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
    def place(self) -> str:
        return self.path if self.line is None else f"{self.path}:{self.line}"
