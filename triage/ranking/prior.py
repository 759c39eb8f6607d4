"""A ranker trained on other projects' answers, and its file."""

import zipfile
import zlib
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np

from triage.arrays import Arrays, Evidence, Floats, pack, unpack
from triage.errors import TriageError
from triage.io.files import replacing
from triage.ranking import default

FORMAT = 2
SHIPPED = Path(__file__).with_name("shipped.prior")
FLAT = 0.1
_COLUMNS_OF_FORMAT_1 = {
    "columns": "confidence held broke triggered converse lift ordered reversed adjacent distance "
    "trigger_turns other_turns trigger_presence other_presence trigger_at_edge trigger_alone other_at_edge "
    "first_position then_position looks_ahead opposites shared_words guards edge_role first_opens "
    "then_closes first_asks first_constructs then_constructs same_object first_void then_void"
    " first_boolean then_boolean",
    "pair_columns": "nested equal same_method deeper siblings siblings_adjacent first_changes first_writes "
    "first_opens first_pure first_boolean write_then_read then_reads then_closes then_writes then_asks "
    "opposites shared_words",
}
"""A prior of that format did not name its columns."""


@dataclass(frozen=True, eq=False)
class Prior:
    ranker: str
    """"default", "flat", or one of `rankers.NAMES`."""
    arrays: Arrays

    @property
    def needs_measures(self) -> bool:
        return self.ranker not in ("default", "flat")

    def probability(self, evidence: Evidence) -> Floats:
        if self.ranker == "flat":
            return np.full(len(next(iter(evidence.values()))), FLAT)
        if self.ranker == "default":
            return default.probability(self.arrays, evidence, default.has_only_pairs(evidence))
        from triage.ranking.published import rankers

        return rankers.probability(self.ranker, self.arrays, evidence)

    def to_bytes(self) -> bytes:
        return pack({"format": np.array(FORMAT), "ranker": np.array(self.ranker), **self.arrays})

    def save(self, path: str | PathLike[str]) -> None:
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(self.to_bytes())

    @classmethod
    def from_bytes(cls, data: bytes, origin: object) -> "Prior":
        try:
            arrays = unpack(data)
            version, ranker = int(arrays.pop("format")), str(arrays.pop("ranker"))
        except (ValueError, TypeError, KeyError, EOFError, OSError, zipfile.BadZipFile, zlib.error):
            raise TriageError(f"{origin}: not a prior, or a damaged one; `triage train` makes one") from None
        if version > FORMAT:
            raise TriageError(f"{origin}: a prior of format {version}, from a newer rule-triage; upgrade")
        if (version, ranker) == (1, "default"):
            arrays |= {name: np.array(columns.split()) for name, columns in _COLUMNS_OF_FORMAT_1.items()}
        if not _is_sound(ranker, arrays):
            raise TriageError(f"{origin}: a damaged prior; `triage train` makes a new one")
        return cls(ranker, arrays)


def _is_sound(ranker: str, arrays: Arrays) -> bool:
    if ranker in ("default", "flat"):
        return ranker == "flat" or default.is_sound(arrays)
    from triage.ranking.published import rankers

    return rankers.is_sound(ranker, arrays)


def named(ranker: str) -> Prior:
    """One of the ranking paper's rankers, ready to use."""
    from triage.ranking.published import rankers

    return Prior(rankers.canonical(ranker), rankers.ready(ranker))


@cache
def shipped() -> Prior:
    return Prior.from_bytes(SHIPPED.read_bytes(), SHIPPED)


def resolve(prior: Prior | str | PathLike[str] | None) -> Prior:
    """None is the shipped prior, "flat" is none, and any other text is a file."""
    if isinstance(prior, Prior):
        return prior
    if prior is None:
        return shipped()
    return Prior("flat", {}) if prior == "flat" else Prior.from_bytes(Path(prior).read_bytes(), prior)
