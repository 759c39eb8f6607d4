"""What a session holds beside its ledger: the candidates, their evidence, the traces and the settings."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from typing import Any, cast

import numpy as np

from triage.arrays import Bools, Ints
from triage.errors import TriageError
from triage.lists import table as tables
from triage.lists.table import Table
from triage.mining.rule_list import RuleList
from triage.ranking.prior import Prior, resolve
from triage.rules.rule import KINDS, Kind, Rule
from triage.rules.words import parse
from triage.session.file import SessionFile
from triage.session.inputs import Input
from triage.session.ranked import Ranked
from triage.session.settings import Settings
from triage.traces import edit
from triage.traces.log import Log
from triage.traces.reading import Reading

_ID = re.compile(rf"({'|'.join(KINDS)})\|((?:[^\\|]|\\.)*)\|((?:[^\\|]|\\.)*)", re.DOTALL)


@dataclass(frozen=True)
class About:
    settings: Settings
    reading: Reading
    origin: str = ""
    """Stands for the paths that the review was started with."""
    listing: str = ""
    """Stands for the given list of candidates; empty if they were mined."""
    history: Sequence[Sequence[Input]] = ((),)
    """The trace files at the start, and after each `add`."""
    sampled: bool = False
    """Whether the session holds only a sample of the traces."""
    flagged: Sequence[str] = ()
    """The ids of accepted rules that added traces broke."""

    @property
    def inputs(self) -> Sequence[Input]:
        return self.history[-1]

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
        self, about: About, ranked: Ranked | Table, log: Callable[[], Log | None], prior: Callable[[], Prior]
    ) -> None:
        self.about, self._ranked = about, ranked
        self.candidates = ranked.rules if isinstance(ranked, Ranked) else ranked
        self.rules = ranked.rules if isinstance(ranked, Ranked) else None
        self.table = ranked if isinstance(ranked, Table) else None
        self.probability = ranked.probability if isinstance(ranked, Ranked) else None
        self.names: Sequence[str] = self.rules.names if self.rules is not None else ()
        self.codes = {name: code for code, name in enumerate(self.names)}
        self.flagged = frozenset(about.flagged)
        self._log, self._prior = cache(log), cache(prior)
        self._rows = {id: row for row, id in enumerate(self.table.ids)} if self.table is not None else {}

    @classmethod
    def of_table(cls, about: About, table: Table) -> "Contents":
        return cls(about, table, lambda: None, lambda: resolve("flat"))

    def parts(self) -> dict[str, bytes]:
        """What `read` reads. The shipped prior is not stored."""
        about = {"about": self.about.to_bytes()}
        if isinstance(self._ranked, Table):
            return about | {"table": tables.to_bytes(self._ranked)}
        assert self.log is not None
        prior = b"" if self.prior is resolve(None) else self.prior.to_bytes()
        return about | {"rules": self._ranked.to_bytes(), "log": edit.to_bytes(self.log), "prior": prior}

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
        return cls(about, ranked, lambda: edit.from_bytes(file.part("log")), lambda: _stored_prior(file))

    @property
    def log(self) -> Log | None:
        return self._log()

    @property
    def prior(self) -> Prior:
        return self._prior()

    def __len__(self) -> int:
        return len(self.candidates)

    def id(self, row: int) -> str:
        return (
            self.candidates.ids[row] if isinstance(self.candidates, Table) else self.candidates.rule(row).id
        )

    def row(self, id: str) -> int:
        if (row := self.find(id)) is None:
            raise TriageError(f"this review has no candidate with the id {id!r}")
        return row

    def find(self, id: str) -> int | None:
        if id not in self._rows and self.rules is not None:
            rule = parse_id(id)
            if rule and rule.first in self.codes and rule.then in self.codes:
                key = self._key(KINDS.index(rule.kind), self.codes[rule.first], self.codes[rule.then])
                keys, rows = self._index
                at = np.searchsorted(keys, key)
                if at < len(keys) and keys[at] == key:
                    self._rows[id] = int(rows[at])
        return self._rows.get(id)

    def has(self, rules: RuleList) -> Bools:
        """Which of another list's rules are among these candidates."""
        codes = np.array([self.codes.get(name, -1) for name in rules.names])
        first, then = codes[rules.first], codes[rules.then]
        keys = self._key(rules.kind.astype(np.int64), first, then)
        known: Bools = np.isin(keys, self._index[0]) & (first >= 0) & (then >= 0)
        return known

    @cached_property
    def constructor_rules(self) -> Bools:
        """Which candidates say that a constructor comes before something."""
        if self.rules is None:
            return np.zeros(len(self), bool)
        constructs = np.array([parse(name).constructor for name in self.names])
        mask: Bools = constructs[self.rules.first] & (self.rules.kind == KINDS.index("precedence"))
        return mask

    @cached_property
    def searchable(self) -> list[str]:
        """Each of a table's rows as one text, without letter case."""
        assert self.table is not None
        cells = zip(self.table.ids, self.table.titles, self.table.texts, self.table.places, strict=True)
        return ["\n".join(row).casefold() for row in cells]

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        assert self.rules is not None
        keys = self._key(self.rules.kind.astype(np.int64), self.rules.first, self.rules.then)
        rows = np.argsort(keys, kind="stable")
        return keys[rows], rows

    def _key(self, kind: Any, first: Any, then: Any) -> Any:
        return (kind * len(self.names) + first) * len(self.names) + then


def _stored_prior(file: SessionFile) -> Prior:
    data = file.part("prior")
    return Prior.from_bytes(data, file.path) if data else resolve(None)


def parse_id(id: str) -> Rule | None:
    """The inverse of `Rule.id`."""
    if not (found := _ID.fullmatch(id)):
        return None
    first, then = (re.sub(r"\\(.)", r"\1", name, flags=re.DOTALL) for name in found.groups()[1:])
    return Rule(cast(Kind, found[1]), first, then)
