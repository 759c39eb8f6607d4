"""Joining copies of a session: the union of their ledgers, so that neither order nor repetition matters."""

from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

from triage import progress
from triage.errors import TriageError
from triage.review import revise
from triage.review.problems import PROBLEMS
from triage.session import claims
from triage.session.contents import About, Contents
from triage.session.file import SessionFile
from triage.session.inputs import digests
from triage.session.ledger import Entry


def merge(into: Path, others: Sequence[Path], output: Path | None = None) -> int:
    """Bring the others' entries into the first session, or into a new file. Returns how many were new."""
    copies = [_Copy(path) for path in others]
    if output is None:
        with closing(SessionFile.open(into)) as file:
            return _absorb(file, into, copies)
    first = _Copy(into)
    with closing(SessionFile.create(None, first.parts, first.entries)) as file:
        new = _absorb(file, into, copies)
        SessionFile.create(output, file.parts(), file.entries()).close()
    return new


class _Copy:
    """All that one session holds, read at one moment."""

    def __init__(self, path: Path, file: SessionFile | None = None) -> None:
        progress.report(f"Reading {path.name}")
        self.path = path
        opened = nullcontext(file) if file else closing(SessionFile.open(path))
        with opened as source, source.transaction(writing=False):
            self.about, self.parts, self.entries = About.read(source), source.parts(), source.entries()

    def precedence(self) -> tuple[object, ...]:
        """The candidates of the copy that has seen most traces are kept; in a tie, their bytes decide."""
        mined = [self.parts.get(name, b"") for name in ("rules", "table", "prior")]
        return len(self.about.history), *mined, replace(self.about, origin="").to_bytes()


def _absorb(file: SessionFile, path: Path, others: Sequence[_Copy]) -> int:
    with file.transaction(writing=True):
        own = _Copy(path, file)
        copies = [own, *others]
        newest = max(copies, key=_Copy.precedence)
        for copy in copies:
            _require_related(newest, copy)
        entries = {entry.id: entry for copy in others for entry in copy.entries}
        new = sorted(entries[id] for id in entries.keys() - {entry.id for entry in own.entries})
        file.append(new)

        # Copies that were started apart may differ in what they ask of a review: the stricter one holds.
        asked = [copy.about.settings for copy in copies]
        settings = replace(
            newest.about.settings,
            target=max(one.target for one in asked),
            votes=max(one.votes for one in asked),
            experts=tuple(name for one in asked for name in one.experts),
        )
        about = replace(newest.about, origin=own.about.origin, settings=settings)
        parts = dict.fromkeys(own.parts, b"") | newest.parts | {"about": about.to_bytes()}
        changed = {
            name: data for name, data in parts.items() if name != "added" and data != own.parts.get(name, b"")
        }
        file.put(changed)
        if changed:
            claims.drop_all(file)
        if new or changed:
            _cover(file, path, [*own.entries, *new])
    return len(new)


def _require_related(newest: _Copy, copy: _Copy) -> None:
    ours, theirs = newest.about, copy.about
    if theirs.listing == PROBLEMS:
        raise TriageError(f"{copy.path}: its verdicts are in its file of rules, so merge the copies of that")
    if ours.listing != theirs.listing:
        raise TriageError(f"{copy.path} and {newest.path} review different lists, so they cannot be merged")
    if digests(theirs.inputs) not in map(digests, ours.history) or ours.reading != theirs.reading:
        raise TriageError(
            f"{copy.path} and {newest.path} hold different traces; give both the same ones with `triage add`"
        )


def _cover(file: SessionFile, path: Path, entries: Sequence[Entry]) -> None:
    revise.cover_ledger(file)
    contents = Contents.read(file)
    for id in {id for entry in entries for id in entry.subjects}:
        if contents.candidates.find(id) is None:
            raise TriageError(f"{path}: the copies review different lists: only some have {id!r}")
