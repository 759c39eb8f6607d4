"""Starting a review, and opening one again."""

import getpass
import hashlib
import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from triage import progress
from triage.errors import TriageError
from triage.lists.table import Table
from triage.mining.rule_list import RuleList
from triage.ranking.prior import Prior, resolve
from triage.review import prepare
from triage.review.loop import Review
from triage.review.model import Model
from triage.review.state import ReviewState
from triage.rules.files import as_candidates, read_rule_file
from triage.session import inputs
from triage.session.contents import About, Contents
from triage.session.file import SessionExists, SessionFile
from triage.session.ledger import Action, Entry
from triage.session.settings import Settings
from triage.session.verdicts import IMPORTED
from triage.text import counted, printable
from triage.traces.inputs import Paths, files
from triage.traces.log import Log
from triage.traces.read import DEFAULTS
from triage.traces.reading import Reading

PathLike: TypeAlias = str | os.PathLike[str]


def open(path: PathLike, *, reviewer: str | None = None) -> Review:
    """Go on with a session. Nothing is written to it until a question is asked or something is changed."""
    name = reviewer_name(reviewer)
    with ExitStack() as failing:
        file = SessionFile.open(Path(path))
        failing.callback(file.close)
        review = Review(ReviewState(file), name)
        failing.pop_all()
    return review


def create(
    path: PathLike | None,
    *,
    traces: Paths = (),
    candidates: PathLike | Table | RuleList | None = None,
    prior: Prior | PathLike | None = None,
    reading: Reading = DEFAULTS,
    reviewer: str | None = None,
    scheduler: str | None = None,
    log: Log | None = None,
    **settings: Any,
) -> Review:
    """Start a review in a new session file, or in memory if `path` is None.

    `candidates` is a list of rules to review instead of the mined ones, or a table that needs no traces.
    `log` stands in for `traces` that are already read. `settings` are the fields of `Settings`.
    """
    session, name = None if path is None else Path(path), reviewer_name(reviewer)
    if session and os.path.lexists(session):
        raise SessionExists(session)
    given = [Path(one) for one in ([traces] if isinstance(traces, str | os.PathLike) else traces)]
    about = About(Settings(**settings), reading)
    listing = [Path(candidates)] if isinstance(candidates, str | os.PathLike) else []
    offered, notes = _read_list(listing[0]) if listing else (candidates, [])
    if candidates is not None:
        about = replace(about, listing=listing_digest(listing[0]) if listing else "given")
    if session:
        about = replace(about, origin=inputs.origin(given + listing, session))

    if isinstance(offered, Table):
        if given or log is not None:
            raise TriageError(
                f"{candidates}: to go with traces, a list needs the columns kind, first and then"
            )
        contents = Contents.of_table(about, offered)
    elif isinstance(offered, RuleList):
        assert log is not None, "a RuleList comes with its log"
        contents = prepare.ranked(about, offered, log, resolve(prior))
    else:
        assert not isinstance(offered, str | os.PathLike)
        ranker, paths = resolve(prior), files(given) if log is None else []
        counts, rules = prepare.mine(paths if log is None else log, about, offered, scheduler)
        history = [prepare.located(paths, counts, session)]
        about = replace(about, history=history, sampled=prepare.is_sampled(counts))
        contents = prepare.ranked(about, rules, counts.sample, ranker)
        notes += prepare.notes(counts.summary, counts)

    # Settings that the model refuses must not leave a session behind, so it is built first.
    model = Model(contents.candidates, contents.probability, about.settings)
    progress.report("Saving the session")
    entries = _imported(offered) if isinstance(offered, Table) else []
    file = SessionFile.create(session, contents.parts(), entries)
    return Review(ReviewState(file, (contents, model)), name, notes)


def reviewer_name(given: str | None) -> str:
    name = given or os.environ.get("TRIAGE_REVIEWER", "")
    with suppress(OSError, KeyError):  # A container's user may have no name.
        name = name.strip() or getpass.getuser()
    return printable(name.strip()) or "reviewer"


def _read_list(path: Path) -> tuple[prepare.Listing | Table, list[str]]:
    """The candidates, and what the user should know of them."""
    if not path.exists():
        raise TriageError(f"{path}: no such file or folder")
    if (found := read_rule_file(path)) is None:
        from triage.lists.read import read_candidates

        table = read_candidates(path)
        return table, [f"Read {counted(len(table), 'row')}.", *table.notes]
    rules, left_out = as_candidates(found, path), found.left_out
    return rules, [f"Left out the list's other templates: {', '.join(left_out)}."] if left_out else []


def listing_digest(path: Path) -> str:
    """A folder's files may be edited during a review, so a folder goes by its name alone."""
    if path.is_file():
        return inputs.fingerprint(path).digest
    return hashlib.sha256(os.fsencode(path.resolve().name)).hexdigest()


def _imported(table: Table) -> list[Entry]:
    """The same entries in every session of this table, so that merging two does not double them."""
    entries = []
    for time, (row, accepted) in enumerate(table.decided.items(), 1):
        action: Action = "accept" if accepted else "reject"
        entries.append(Entry(time, IMPORTED, f"{IMPORTED}-{row}-{action}", action, {table.ids[row]: None}))
    return entries
