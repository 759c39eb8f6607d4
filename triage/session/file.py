"""The SQLite file: named parts that mining wrote, the ledger, and who holds which question."""

import errno
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from triage.errors import TriageError
from triage.io.files import clear_scratch, scratch_for
from triage.session import journal
from triage.session.ledger import Entry

FORMAT = 3
APPLICATION = int.from_bytes(b"TRGE")
SQLITE = b"SQLite format 3\0"
PATIENCE = 60
"""Seconds to wait for another process's commit."""

_SCHEMA = {
    "CREATE TABLE part (name TEXT PRIMARY KEY, crc INT, data BLOB)",
    "CREATE TABLE ledger (number INTEGER PRIMARY KEY, id TEXT UNIQUE, crc INT, data BLOB)",
    "CREATE TABLE claim (reviewer TEXT PRIMARY KEY, candidate, mode, until, machine, pid)",
}
_SEAL = "seal"
_DAMAGED = "the session is damaged, and was left as it is; restore it from a copy"
_CAUSES = {
    sqlite3.SQLITE_BUSY: "another process has kept the session locked for a minute",
    sqlite3.SQLITE_CANTOPEN: "the session or its folder cannot be written, so nothing was saved",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_FULL: "the disk is full, so this was not saved; earlier answers are safe",
    sqlite3.SQLITE_IOERR: "the disk is full or failing, so this was not saved; earlier answers are safe",
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_READONLY: "the session or its folder is read-only, or it was moved, so nothing was saved",
}
# Closing any descriptor of a file drops this process's locks on it, even those that another thread holds.
_ONE_THREAD = threading.RLock()


class SessionExists(TriageError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path}: the file exists, and a new session never replaces one")


def is_session(path: Path) -> bool:
    """Whether a file is meant as a session. It may still be damaged."""
    return path.suffix == ".triage" or (path.is_file() and _is_ours(_header(path)))


def _is_ours(header: bytes) -> bool:
    """Logs can be SQLite files too."""
    return header.startswith(SQLITE) and int.from_bytes(header[68:72]) == APPLICATION


def _header(path: Path) -> bytes:
    with _ONE_THREAD, path.open("rb") as file:
        return file.read(100)


class SessionFile:
    def __init__(self, path: Path | None, address: str) -> None:
        self.path, self.closed = path, False
        with self._explained():
            self._connection = sqlite3.connect(
                address, timeout=PATIENCE, isolation_level=None, uri=True, check_same_thread=False
            )

    @classmethod
    def open(cls, path: Path) -> "SessionFile":
        """Check the whole file first, so that nothing is ever written to a damaged one."""
        if not path.is_file():
            raise TriageError(f"{path}: no such session; `triage review TRACES` starts one")
        if not _is_ours(header := _header(path)):
            raise TriageError(f"{path}: not a rule-triage session")
        if (version := int.from_bytes(header[60:64])) > FORMAT:
            raise TriageError(f"{path}: a session of format {version}, from a newer rule-triage; upgrade")
        with _ONE_THREAD:
            clear_scratch(path.resolve().parent)
            cls._drop_needless_journal(path)
        file = cls(path, f"{path.resolve().as_uri()}?mode=rw")
        try:
            file._verify()
            file.run("PRAGMA synchronous = EXTRA")
            file.run("PRAGMA secure_delete = ON")  # Replaced traces must not linger in a file that is shared.
        except BaseException:
            file.close()
            raise
        return file

    @classmethod
    def create(cls, path: Path | None, parts: Mapping[str, bytes], entries: list[Entry]) -> "SessionFile":
        """The file appears whole or not at all, and never in place of another."""
        if path is None:
            return cls(None, ":memory:")._filled(parts, entries)
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_for(path) as scratch:
            with closing(cls(path, f"{scratch.as_uri()}?nolock=1")) as file:
                file.run("PRAGMA journal_mode = MEMORY")
                file._filled(parts, entries)
            _publish(scratch, path)
        return cls.open(path)

    @classmethod
    def _drop_needless_journal(cls, path: Path) -> None:
        """Only a file that a commit left half written needs its journal.

        One that is whole may be new, or restored from a copy, and the journal of the file that had its name
        before would take answers from it and put others in.
        """
        with journal.abandoned(path) as left:
            if left:
                address = f"{path.resolve().as_uri()}?immutable=1"  # As it is, without the journal.
                with closing(cls(path, address)) as file, suppress(TriageError, OSError):
                    file._verify()
                    if file.run("PRAGMA user_version") == [(1,)] or file.part(_SEAL) == file._seal():
                        left.unlink()

    def close(self) -> None:
        self.closed = True
        self._connection.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        """All or nothing. Inside another transaction, it is part of that one."""
        with self._explained():
            if self._connection.in_transaction:
                yield
                return
            try:
                self.run("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield
                if writing and self.run("PRAGMA user_version") != [(1,)] and self.part(_SEAL) != self._seal():
                    self.put({_SEAL: self._seal()})
                self.run("COMMIT")
            finally:
                self._connection.rollback()

    def version(self) -> tuple[int, int]:
        """Differs whenever any process has written."""
        return self.run("PRAGMA data_version")[0][0], self._connection.total_changes

    def checksums(self) -> dict[str, int]:
        return dict(self.run("SELECT name, crc FROM part WHERE name != ?", _SEAL))

    def part(self, name: str) -> bytes:
        """Empty if the session has no such part."""
        with self.transaction(writing=False):
            for crc, row, kind in self.run("SELECT crc, rowid, typeof(data) FROM part WHERE name = ?", name):
                if kind != "blob":
                    raise self.damaged()
                # A SELECT would copy it twice, and it may be large.
                with self._connection.blobopen("part", "data", row, readonly=True) as blob:
                    return self._sound([(crc, blob.read())])[0]
        return b""

    def parts(self) -> dict[str, bytes]:
        return {name: self.part(name) for name in self.checksums()}

    def put(self, parts: Mapping[str, bytes]) -> None:
        for name, data in parts.items():
            self._upgrade()
            self.run("REPLACE INTO part VALUES (?, ?, ?)", name, zlib.crc32(data), data)

    def entries(self, skip: int = 0) -> list[Entry]:
        """In the order in which this file received them."""
        rows = self.run("SELECT crc, data FROM ledger WHERE number > ? ORDER BY number", skip)
        return [Entry.from_bytes(data) for data in self._sound(rows)]

    def append(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._upgrade()
            data = entry.to_bytes()
            self.run("INSERT INTO ledger VALUES (NULL, ?, ?, ?)", entry.id, zlib.crc32(data), data)

    def damaged(self) -> TriageError:
        return TriageError(f"{self.path}: {_DAMAGED}")

    def _upgrade(self) -> None:
        """Format 1 reads as it is. Once written to, it may hold rules that an older release would misread."""
        if self.run("PRAGMA user_version") != [(FORMAT,)]:
            self.run(f"PRAGMA user_version = {FORMAT}")

    def _filled(self, parts: Mapping[str, bytes], entries: list[Entry]) -> "SessionFile":
        self.run("PRAGMA auto_vacuum = FULL")
        with self.transaction(writing=True):
            for statement in sorted(_SCHEMA):
                self.run(statement)
            self.run(f"PRAGMA application_id = {APPLICATION}")
            self.put(parts)
            self.append(entries)
        return self

    def _seal(self) -> bytes:
        """Each commit stores this, to show later whether all its parts and entries reached the file."""
        return repr([sorted(self.checksums().items()), self.run("SELECT max(number) FROM ledger")]).encode()

    def _verify(self) -> None:
        with self.transaction(writing=False):
            # A trigger or a view would be somebody's code, so the schema must be exactly ours.
            schema = {sql for (sql,) in self.run("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")}
            if schema != _SCHEMA or self.run("PRAGMA integrity_check") != [("ok",)]:
                raise self.damaged()
            if self.run("SELECT count(*) = coalesce(max(number), 0) FROM ledger") != [(1,)]:
                raise self.damaged()
            for name in self.checksums():
                self.part(name)

    def _sound(self, rows: list[Any]) -> list[bytes]:
        if not all(isinstance(data, bytes) and zlib.crc32(data) == crc for crc, data in rows):
            raise self.damaged()
        return [data for _, data in rows]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with _ONE_THREAD:
                yield
        except sqlite3.ProgrammingError:
            raise TriageError(f"{self.path}: the review was closed") from None
        except (sqlite3.Error, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            raise TriageError(f"{self.path}: {_CAUSES.get(code, error)}") from None


def _publish(scratch: Path, path: Path) -> None:
    try:
        path.hardlink_to(scratch)
    except OSError as error:
        if error.errno == errno.EEXIST or os.path.lexists(path):
            raise SessionExists(path) from None
        scratch.rename(path)  # Some file systems have no hard links.
