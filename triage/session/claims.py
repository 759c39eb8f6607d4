"""Which reviewer holds which question, so that a team never asks one twice by accident."""

import hashlib
import os
import platform
import time
from contextlib import suppress
from typing import NamedTuple

from triage.errors import TriageError
from triage.session.file import SessionFile
from triage.session.ledger import Mode

LEASE = 20 * 60
"""Seconds after which a question returns, unless its holder has asked for it again."""

# Too few bits to give the name away. If two machines share them, a question may be asked twice.
_MACHINE = hashlib.sha256(platform.node().encode(errors="replace")).hexdigest()[:3]


class Claim(NamedTuple):
    reviewer: str
    candidate: str
    mode: Mode
    until: float
    machine: str
    pid: int
    """0 if another process is to answer."""

    @property
    def live(self) -> bool:
        return time.time() < self.until and not self._process_ended()

    @property
    def fresh(self) -> bool:
        """Whether this process holds it, with no need to renew it yet."""
        return (self.machine, self.pid) == (_MACHINE, os.getpid()) and self.until - time.time() > LEASE * 0.9

    def _process_ended(self) -> bool:
        # Elsewhere signal 0 is no harmless probe, and the lease alone brings a question back.
        if os.name == "posix" and self.machine == _MACHINE and self.pid > 0:
            try:
                os.kill(self.pid, 0)
            except (OSError, OverflowError) as error:
                return not isinstance(error, PermissionError)
        return False


def everyone(file: SessionFile) -> dict[str, Claim]:
    """Claims are only hints, and have no checksum: a garbled one is none."""
    rows = file.run("SELECT * FROM claim")
    return {row[0]: Claim(*row) for row in rows if tuple(map(type, row)) == (str, str, str, float, str, int)}


def take(file: SessionFile, reviewer: str, candidate: str, mode: Mode) -> None:
    claim = Claim(reviewer, candidate, mode, time.time() + LEASE, _MACHINE, os.getpid())
    file.run("REPLACE INTO claim VALUES (?, ?, ?, ?, ?, ?)", *claim)


def drop(file: SessionFile, reviewer: str) -> None:
    file.run("DELETE FROM claim WHERE reviewer = ?", reviewer)


def drop_all(file: SessionFile) -> None:
    file.run("DELETE FROM claim")


def leave(file: SessionFile, reviewer: str, keep: bool) -> None:
    """Unless it is kept, others may now take the question; if none does, it is this reviewer's next."""
    with suppress(TriageError):  # The lease ends by itself.
        file.run(
            "UPDATE claim SET until = until * ?, machine = '', pid = 0 WHERE reviewer = ? AND pid = ?",
            *(keep, reviewer, os.getpid()),
        )
