"""The journal that a kill leaves beside a session, which SQLite plays into whatever file has that name."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

# The bytes that every SQLite process locks: https://sqlite.org/fileformat2.html#the_lock_byte_page
_LOCK_START, _LOCK_SIZE = 1 << 30, 512


@contextmanager
def abandoned(session: Path) -> Iterator[Path | None]:
    """The journal of a process that has died, if there is one. All others are kept out during the block."""
    journal = Path(f"{session.resolve()}-journal")
    with ExitStack() as held:
        try:
            journal.stat()
            # Windows needs no lock, since it never deletes the open journal of a living process.
            if sys.platform != "win32":
                import fcntl

                file = held.enter_context(session.open("rb+"))
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, _LOCK_SIZE, _LOCK_START)
        except OSError:
            yield None
        else:
            yield journal
