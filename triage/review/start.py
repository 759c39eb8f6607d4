"""Starting a review, and opening one again."""

import getpass
import hashlib
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from triage import progress
from triage.errors import TriageError
from triage.lists import folder
from triage.lists.table import Table
from triage.mining.rule_list import RuleList
from triage.ranking.prior import Prior, resolve
from triage.review import prepare
from triage.review.loop import Review
from triage.review.models import model_for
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
from triage.traces.read import DEFAULTS, settled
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
    candidates: Paths | Table | RuleList | None = None,
    prior: Prior | PathLike | None = None,
    reading: Reading = DEFAULTS,
    reviewer: str | None = None,
    scheduler: str | None = None,
    log: Log | None = None,
    source: PathLike | None = None,
    **settings: Any,
) -> Review:
    """Start a review in a new session file, or in memory if `path` is None.

    `candidates` is a list of rules to review instead of the mined ones, or a table that needs no traces.
    It may be several files.
    `source` is the folder of the code that the traces ran, which is read for evidence and never run.
    `log` stands in for `traces` that are already read. `settings` are the fields of `Settings`.
    """
    session, name = None if path is None else Path(path), reviewer_name(reviewer)
    if session and os.path.lexists(session):
        raise SessionExists(session)
    given = _paths(traces)
    about = About(Settings(**settings), reading)
    offered: prepare.Listing | Table | RuleList | None
    if candidates is None or isinstance(candidates, Table | RuleList):
        listing, offered, notes = [], candidates, list[str]()
    else:
        listing = _paths(candidates)
        offered, notes = _read_lists(listing, about) if listing else (None, [])
    if offered is not None:
        about = replace(about, listing=listing_digest(listing) if listing else "given")
    if (about.settings.title_column or about.settings.text_column) and not isinstance(offered, Table):
        raise TriageError("--title-column and --text-column are for a list that is given with --candidates")
    if session:
        about = replace(about, origin=inputs.origin(given + listing, session))

    if isinstance(offered, Table):
        if given or log is not None:
            where = f"{listing[0]}: " if listing else ""
            raise TriageError(f"{where}to go with traces, a list needs the columns kind, first and then")
        contents = Contents.of_table(about, offered)
    elif isinstance(offered, RuleList):
        assert log is not None, "a RuleList comes with its log"
        contents = prepare.ranked(about, offered, log, resolve(prior))
    else:
        ranker, paths = resolve(prior), files(given) if log is None else []
        about = replace(about, reading=settled(paths, reading) if paths else reading)
        counts, rules = prepare.mine(paths if log is None else log, about, offered, scheduler, source)
        history = [prepare.located(paths, counts, session)]
        about = replace(about, history=history, sampled=prepare.is_sampled(counts))
        contents = prepare.ranked(about, rules, counts.sample, ranker)
        notes += prepare.notes(counts.summary, counts)

    # Settings that the model refuses must not leave a session behind, so it is built first.
    model = model_for(contents, about.settings)
    progress.report("Saving the session")
    entries = imported(offered) if isinstance(offered, Table) else []
    file = SessionFile.create(session, contents.parts(), entries)
    return Review(ReviewState(file, (contents, model)), name, notes)


def reviewer_name(given: str | None) -> str:
    name = given or os.environ.get("TRIAGE_REVIEWER", "")
    with suppress(OSError, KeyError):  # A container's user may have no name.
        name = name.strip() or getpass.getuser()
    return printable(name.strip()) or "reviewer"


def _paths(given: Paths) -> list[Path]:
    return [Path(one) for one in ([given] if isinstance(given, str | os.PathLike) else given)]


def _read_lists(paths: Sequence[Path], about: About) -> tuple[prepare.Listing | Table, list[str]]:
    """The candidates, and what the user should know of them."""
    for path in paths:
        if not path.exists():
            raise TriageError(f"{path}: no such file or folder")
    reading, settings = about.reading, about.settings
    every = [path for one in paths for path in folder.lists_in(one) or [one]]
    read = {path: read_rule_file(path, reading.encoding, reading.sheet) for path in every}
    if not (rule_files := {path: found for path, found in read.items() if found is not None}):
        from triage.lists.read import read_candidates
        from triage.lists.sheet import Options

        options = Options(reading.encoding, reading.sheet, settings.title_column, settings.text_column)
        table = read_candidates(paths, options)
        return table, [f"Read {counted(len(table), 'row')}.", *table.notes]
    if others := read.keys() - rule_files.keys():
        raise TriageError(f"one review cannot mix rules ({min(rule_files)}) and other things ({min(others)})")
    rules = {one.rule: one for path, found in rule_files.items() for one in as_candidates(found, path)}
    left_out = ", ".join(name for found in rule_files.values() for name in found.left_out)
    return [*rules.values()], [f"Left out the list's other templates: {left_out}."] if left_out else []


def listing_digest(paths: Sequence[Path]) -> str:
    """Source files may be edited during a review, so a folder of them goes by its name alone."""
    digests = [
        inputs.fingerprint(path).digest if path.is_file() else _digest(path.resolve().name)
        for one in paths
        for path in folder.lists_in(one) or [one]
    ]
    return _digest("".join(digests)) if digests[1:] else digests[0]


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def imported(table: Table) -> list[Entry]:
    """The same entries in every session of this table, so that merging two does not double them."""
    entries = []
    for time, (row, accepted) in enumerate(table.decided.items(), 1):
        action: Action = "accept" if accepted else "reject"
        entries.append(Entry(time, IMPORTED, f"{IMPORTED}-{row}-{action}", action, {table.ids[row]: None}))
    return entries
