"""In a review of problems, each verdict goes into the file of rules before it counts as taken."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from triage.checking.problems import Entries
from triage.errors import TriageError
from triage.export.saving import save
from triage.io.input_file import InputFile
from triage.lists.table import Decision, Table
from triage.review import results
from triage.review.state import ReviewState
from triage.rules.files import is_toml
from triage.rules.listed import Known
from triage.session import inputs

NO_REASON = "Judged harmless."
"""Stands for the note of a rejection that has none, since only a reason shows that somebody has looked."""


def to_bytes(rules: Path, session: Path | None, rows: Sequence[tuple[Entries, Entries]]) -> bytes:
    """Return a table's `original`: its file, and each row's entries as they were and to make it known."""
    path = inputs.relative(rules, session) if session else str(rules.resolve())
    spelled = [[[(rule, one.fields(), one.to_fix) for rule, one in side] for side in row] for row in rows]
    return json.dumps({"rules": path, "rows": spelled}).encode()


class Filing:
    """Writes to the file of rules of one review. In any other kind of review, it does nothing."""

    def __init__(self) -> None:
        self._written = ""

    @contextmanager
    def following(self, state: ReviewState) -> Iterator[None]:
        """Write the verdicts and reasons that the block changes, and leave all else in the file alone."""
        if not state.contents.is_of_problems:
            yield
            return
        before = results.decisions(state)
        yield
        state.catch_up()
        after = results.decisions(state)
        rows = (before.keys() | after.keys()) - state.verdicts.unsettled.keys()
        if changed := {row: after.get(row) for row in sorted(rows) if before.get(row) != after.get(row)}:
            assert state.contents.table
            self._write(state.contents.table, state.file.path, changed)

    def _write(self, table: Table, session: Path | None, changed: Mapping[int, Decision | None]) -> None:
        from triage.rules import toml_edit, toml_file

        old, new, rows = Entries(), Entries(), _stored(table.original)["rows"]
        for row, decision in changed.items():
            was, known = (
                [(rule, Known.from_fields(fields)._replace(to_fix=to_fix)) for rule, fields, to_fix in side]
                for side in rows[row]
            )
            old += known
            new += [(rule, _judged(entry, decision)) for rule, entry in known] if decision else was
        file = InputFile(path := rules_of(table, session))
        try:
            if (text := file.text()) != self._written:
                require_toml(file)
                if not ((book := toml_file.read(text, file.name)).listed or book.packs):
                    raise file.error("has no rules any more, so nothing was saved")
            text = toml_edit.with_swapped(text, file.name, old, new)
            save(path, [file.as_stored(text)])
        except OSError as error:
            raise TriageError(f"{path}: {error.strerror}, so nothing was saved") from None
        self._written = text


def rules_of(table: Table, session: Path | None) -> Path:
    """Return the file that a review of problems writes to."""
    folder = session.resolve().parent if session else Path()
    return Path(os.path.relpath(folder / _stored(table.original)["rules"]))


def require_toml(file: InputFile) -> None:
    if not is_toml(file):
        raise TriageError(f"{file.name}: only a toml file of rules can hold verdicts; export one of those")


@lru_cache(1)
def _stored(original: bytes) -> Any:
    return json.loads(original)


def _judged(entry: Known, decision: Decision) -> Known:
    reason = decision.note or ("" if decision.accepted else NO_REASON)
    return entry._replace(to_fix=decision.accepted, reason=reason)
