"""Counts the problems that a review's accepted rules find, in a process of its own.

That can take seconds, and a thread would hold up the screen's keys meanwhile.
"""

import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from triage.rules import toml_file
from triage.rules.listed import Listed

if TYPE_CHECKING:
    from triage.review.loop import Review


class ProblemCount:
    def __init__(self, review: "Review") -> None:
        self._review, self._rules = review, list[Listed]()
        self._child: subprocess.Popen[bytes] | None = None
        self._count: int | None = None
        self.is_possible = review.path is not None and review.log is not None and review.log.site is not None
        """Whether the traces have the call sites that make a violation a problem at a line of code."""

    def start(self) -> None:
        """Begin to count, unless the accepted rules are those that were counted last."""
        if not self.is_possible or (rules := self._accepted()) == self._rules:
            return
        self.close()
        self._rules, self._count = rules, None
        # With -P, no file in the user's folder is taken for a module.
        command = [sys.executable, "-P", "-m", __name__, str(self._review.path)]
        with suppress(OSError), tempfile.TemporaryFile() as given:
            given.write(toml_file.write(rules).encode())
            given.seek(0)
            self._child = subprocess.Popen(
                command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )

    def poll(self, seconds: float | None = 0) -> bool:
        """Take in the count if it comes within so long, and say whether it did."""
        if self._child is None:
            return False
        try:
            self._child.wait(seconds)
        except subprocess.TimeoutExpired:
            return False
        printed, self._child = self._child.communicate()[0], None
        self._count = int(printed) if printed.strip().isdigit() else None
        return True

    @property
    def count(self) -> int | None:
        """None unless it is known for the rules that are accepted now."""
        return self._count if self._count is not None and self._accepted() == self._rules else None

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child.communicate()
            self._child = None

    def _accepted(self) -> list[Listed]:
        return [
            Listed(one.rule, one.scope) for one in self._review.accepted() if one.rule and not one.premises
        ]


def _main(session: Path) -> None:
    from triage.checking.problems import as_exported
    from triage.session.contents import Contents
    from triage.session.file import SessionFile

    with closing(SessionFile.open(session)) as file:
        log = Contents.read(file).log
    assert log is not None
    rules = toml_file.read(sys.stdin.buffer.read().decode(), "").listed
    print(len(as_exported(rules, log).listed))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
