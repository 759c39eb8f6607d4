"""Starting a review, and opening one again."""

import getpass
import hashlib
import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from triage import progress
from triage.belief import Believer
from triage.errors import TriageError
from triage.mining.imported import read_rule_file, read_rules
from triage.mining.rule_list import RuleList
from triage.ranking.prior import Prior, resolve
from triage.review import Review
from triage.reviewing.prepare import Listing, described, located, mine, rank
from triage.reviewing.standing import Standing
from triage.session import inputs
from triage.session.contents import About, Contents
from triage.session.file import SessionFile, exists_already
from triage.session.ledger import Entry
from triage.session.settings import Settings
from triage.tables import table as tables
from triage.tables.table import Table
from triage.text import counted, printable
from triage.traces import edit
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
        review = Review(Standing(file), name)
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
        raise exists_already(session)
    given = [Path(one) for one in ([traces] if isinstance(traces, str | os.PathLike) else traces)]
    about = About(Settings(**settings), reading)
    if session:
        listing = [Path(candidates)] if isinstance(candidates, str | os.PathLike) else []
        about = replace(about, origin=inputs.origin(given + listing, session))
    about, offered = _offered(candidates, about)

    if isinstance(offered, Table):
        if given or log is not None:
            raise TriageError(
                f"{candidates}: to go with traces, a list needs the columns kind, first and then"
            )
        contents = Contents(about, offered, lambda: None, lambda: resolve("flat"))
        parts, entries = {"table": tables.to_bytes(offered)}, _imported(offered)
    else:
        ranker = resolve(prior)
        if isinstance(offered, RuleList) and log is not None:
            rules, sample = offered, log
        else:
            assert not isinstance(offered, RuleList), "a RuleList comes with its log"
            paths = files(given) if log is None else []
            counts, rules = mine(paths if log is None else log, about, offered, scheduler)
            about, sample = described(about, counts, [located(paths, counts, session)]), counts.sample
        ranked = rank(rules, sample, ranker)
        contents = Contents(about, ranked, lambda: sample, lambda: ranker)
        parts, entries = {"rules": ranked.to_bytes(), "log": edit.to_bytes(sample)}, []
        if ranker is not resolve(None):
            parts["prior"] = ranker.to_bytes()

    # Settings that the model refuses must not leave a session behind, so it is built first.
    believer = Believer(contents.candidates, contents.probability, about.settings)
    progress.report("Saving the session")
    file = SessionFile.create(session, parts | {"about": about.to_bytes()}, entries)
    return Review(Standing(file, (contents, believer)), name)


def reviewer_name(given: str | None) -> str:
    name = given or os.environ.get("TRIAGE_REVIEWER", "")
    with suppress(OSError, KeyError):  # A container's user may have no name.
        name = name.strip() or getpass.getuser()
    return printable(name.strip()) or "reviewer"


def _offered(
    candidates: PathLike | Table | RuleList | None, about: About
) -> tuple[About, Listing | Table | RuleList | None]:
    """The given list, if there is one."""
    if candidates is None:
        return about, None
    if isinstance(candidates, Table | RuleList):
        return replace(about, listing="given"), candidates
    path = Path(candidates)
    if not path.exists():
        raise TriageError(f"{path}: no such file or folder")
    about = replace(about, listing=listing_digest(path))
    if (rules := read_rules(path)) is None:
        from triage.tables.read import read_candidates

        table = read_candidates(path)
        return replace(about, notes=[f"Read {counted(len(table), 'row')}.", *table.notes]), table
    if (found := read_rule_file(path)) and found.left_out:
        about = replace(about, notes=[f"Left out the list's other templates: {', '.join(found.left_out)}."])
    return about, rules


def listing_digest(path: Path) -> str:
    """A folder's files may be edited during a review, so a folder goes by its name alone."""
    if path.is_file():
        return inputs.fingerprint(path).digest
    return hashlib.sha256(os.fsencode(path.resolve().name)).hexdigest()


def _imported(table: Table) -> list[Entry]:
    """The same entries in every session of this table, so that merging two does not double them."""
    return [
        Entry(
            n + 1,
            "imported",
            f"imported-{row}-{accepted:d}",
            "accept" if accepted else "reject",
            {table.ids[row]: None},
        )
        for n, (row, accepted) in enumerate(table.decided.items())
    ]
