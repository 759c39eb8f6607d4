"""Starting a review of the problems that a file of rules finds.

The file has the last word on what was judged. The session adds what only a review needs: skips, votes, undo.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from triage.checking.problems import Problems
from triage.checking.rulebook import read_rulebook
from triage.errors import TriageError
from triage.io.input_file import InputFile
from triage.lists.table import Table
from triage.review import filing, start
from triage.review.loop import Review
from triage.review.state import ReviewState
from triage.session.contents import About, Contents
from triage.session.file import SessionFile
from triage.session.ledger import Entry
from triage.session.settings import Settings
from triage.session.verdicts import IMPORTED
from triage.traces.log import Log
from triage.traces.reading import Reading

PROBLEMS = "problems"
"""What such a session has in place of the digest of a list."""


def review_problems(
    rules: start.PathLike,
    log: Log | None = None,
    *,
    session: start.PathLike | None = None,
    reviewer: str | None = None,
) -> Review | None:
    """Start to go through what a toml file's rules find in a log and the source. None if they find nothing.

    Each answer changes that file. An earlier review of its problems in `session` is replaced.
    """
    filing.require_toml(InputFile(path := Path(rules)))
    found = Problems(read_rulebook(path), Log.empty() if log is None else log, str(path))
    return review_of(found, path, Path(session) if session else None, reviewer) if found.listed else None


def review_of(found: Problems, rules: Path, session: Path | None, reviewer: str | None) -> Review:
    entries = [(one.entries, one.as_known(found.locator)) for one in found.listed]
    table = replace(found.table(), original=filing.to_bytes(rules, session, entries))
    ledger = [*start.imported(table), *_reasons(found, table)]
    if session and session.exists():
        ledger += _unfinished(session, rules, table)
        session.unlink()
    contents = Contents.of_table(About(Settings(), Reading(), listing=PROBLEMS), table)
    file = SessionFile.create(session, contents.parts(), ledger)
    return Review(ReviewState(file), start.reviewer_name(reviewer))


def _reasons(found: Problems, table: Table) -> Iterator[Entry]:
    for row, problem in enumerate(found.listed):
        if reasons := sorted({entry.reason for _, entry in problem.entries} - {"", filing.NO_REASON}):
            yield Entry(
                0, IMPORTED, f"{IMPORTED}-{row}-note", "note", {table.ids[row]: None}, "; ".join(reasons)
            )


def _unfinished(session: Path, rules: Path, table: Table) -> list[Entry]:
    """Return what an earlier session says of the problems that still have no verdict, and its settings."""
    with closing(SessionFile.open(session)) as file:
        state = ReviewState(file)
        earlier, entries = state.contents.table, file.entries()
    if (
        not earlier
        or not earlier.is_of_problems
        or filing.rules_of(earlier, session).resolve() != rules.resolve()
    ):
        raise TriageError(f"{session}: is no review of the problems of {rules}; name another with --session")
    settled = {earlier.ids[row] for side in (True, False) for row in state.settled(side)}
    open_ids = {id for row, id in enumerate(table.ids) if row not in table.decided} - settled
    return [one for one in entries if one.reviewer != IMPORTED and open_ids.issuperset(one.subjects)]
