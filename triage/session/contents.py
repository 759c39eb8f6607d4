"""What a session holds beside its ledger: the candidates, their evidence, the traces and the settings."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache

from triage.candidates import Candidates
from triage.errors import TriageError
from triage.lists import table as tables
from triage.lists.table import Table
from triage.ranking.prior import Prior, resolve
from triage.session.file import SessionFile
from triage.session.inputs import Input
from triage.session.ranked import Ranked
from triage.session.settings import Settings
from triage.traces import edit
from triage.traces.log import Log
from triage.traces.reading import Reading


@dataclass(frozen=True)
class About:
    settings: Settings
    reading: Reading
    origin: str = ""
    """A digest of the paths that the review was started with."""
    listing: str = ""
    """A digest of the given list of candidates; empty if they were mined."""
    history: Sequence[Sequence[Input]] = ((),)
    """The trace files at the start, and after each `add`."""
    sampled: bool = False
    """Whether the session holds only a sample of the traces."""
    flagged: Sequence[str] = ()
    """The ids of accepted rules that added traces broke."""
    of_sessions: bool = False
    """Whether it asks for the rules that would flag a log's failed sessions."""

    @property
    def inputs(self) -> Sequence[Input]:
        return self.history[-1]

    @property
    def asks_for_facts(self) -> bool:
        """Whoever lists the candidates, names the kinds or picks a method is after every true rule."""
        usual, chosen = Settings(), ("kinds", "learner", "strategy", "start", "keywords", "stop_rule")
        return not self.listing and all(
            getattr(self.settings, name) == getattr(usual, name) for name in chosen
        )

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def read(cls, file: SessionFile) -> "About":
        if not (data := file.part("about")):
            raise file.damaged()
        about = json.loads(data)
        about["settings"], about["reading"] = Settings(**about["settings"]), Reading(**about["reading"])
        about["history"] = [[Input(*one) for one in inputs] for inputs in about["history"]]
        return cls(**about)


class Contents:
    """Either `rules` or `table` is set. The traces and the prior are read on first use."""

    def __init__(
        self,
        about: About,
        ranked: Ranked | Table,
        log: Callable[[], Log | None],
        prior: Callable[[], Prior],
        whole: Callable[[], Log | None] = lambda: None,
    ) -> None:
        self.about, self.held = about, ranked
        self.candidates: Candidates = ranked.rules if isinstance(ranked, Ranked) else ranked
        self.rules = ranked.rules if isinstance(ranked, Ranked) else None
        self.table = ranked if isinstance(ranked, Table) else None
        self.is_of_problems = self.table is not None and self.table.is_of_problems
        self.probability = ranked.probability if isinstance(ranked, Ranked) else None
        self.slips = ranked.slips if isinstance(ranked, Ranked) else None
        self.flagged = frozenset(about.flagged)
        self._log, self._prior, self._whole = cache(log), cache(prior), whole

    @classmethod
    def of_table(cls, about: About, table: Table) -> "Contents":
        return cls(about, table, lambda: None, lambda: resolve("flat"))

    def parts(self) -> dict[str, bytes]:
        """What `read` reads. The shipped prior is not stored."""
        about = {"about": self.about.to_bytes()}
        if isinstance(self.held, Table):
            return about | {"table": tables.to_bytes(self.held)}
        assert self.log is not None
        prior = b"" if self.prior is resolve(None) else self.prior.to_bytes()
        logs = {
            "log": edit.to_bytes(self.log),
            "whole": edit.to_bytes(whole) if (whole := self.whole) else b"",
        }
        return about | logs | {"rules": self.held.to_bytes(), "prior": prior}

    @classmethod
    def read(cls, file: SessionFile, *, mined_only: bool = False) -> "Contents":
        """The part "added" holds the rules that the ledger names and mining did not offer."""
        about = About.read(file)
        if table := file.part("table"):
            return cls.of_table(about, tables.from_bytes(table))
        if not (rules := file.part("rules")) or not {"log", "prior"} <= file.checksums().keys():
            raise file.damaged()
        ranked = Ranked.from_bytes(rules)
        if not mined_only and (added := file.part("added")):
            ranked += Ranked.from_bytes(added)
        return cls(
            about,
            ranked,
            lambda: edit.from_bytes(file.part("log")),
            lambda: _stored_prior(file),
            lambda: edit.from_bytes(data) if (data := file.part("whole")) else None,
        )

    @property
    def log(self) -> Log | None:
        return self._log()

    @property
    def whole(self) -> Log | None:
        """All traces, kept if `add` made `log` a sample, since the first files may be gone by then."""
        return self._whole()

    @property
    def prior(self) -> Prior:
        return self._prior()

    def __len__(self) -> int:
        return len(self.candidates)

    def row(self, id: str) -> int:
        if (row := self.candidates.find(id)) is None:
            raise TriageError(f"this review has no candidate with the id {id!r}")
        return row


def _stored_prior(file: SessionFile) -> Prior:
    data = file.part("prior")
    return Prior.from_bytes(data, file.path) if data else resolve(None)
