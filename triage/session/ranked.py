"""Candidate rules with their prior probabilities, as a session stores them."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from triage.arrays import Floats
from triage.errors import TriageError
from triage.mining.rule_list import COLUMNS, RuleList
from triage.ranking.worth import Slips
from triage.rules.calls import SCOPES
from triage.rules.kinds import KINDS
from triage.rules.rule import Rule

_CODED: dict[str, Sequence[str]] = {"kind": KINDS, "scope": SCOPES}
_CODES_OF_FORMAT_1 = {
    "kind": ("response", "precedence", "alternation", "never"),
    "scope": ("trace", "object"),
}


@dataclass(frozen=True)
class Ranked:
    rules: RuleList
    probability: Floats
    slips: Slips | None = None
    """What the likelier rules would catch, in a review that asks for facts."""

    def to_bytes(self) -> bytes:
        """A line of JSON, then the columns. Zstandard reads them several times faster than `pack` would."""
        rules = self.rules
        arrays = {name: getattr(rules, name) for name in COLUMNS} | {"probability": self.probability}
        arrays |= {f"evidence.{name}": column for name, column in rules.evidence.items()}
        arrays |= {
            f"slips.{name}": column for name, column in (self.slips._asdict() if self.slips else {}).items()
        }
        packed = [pa.compress(column.tobytes(), "zstd", asbytes=True) for column in arrays.values()]
        columns = [
            (name, arrays[name].dtype.str, len(data)) for name, data in zip(arrays, packed, strict=True)
        ]
        rich = [(row, rule.id) for row, rule in rules.rich.items()]
        head = {
            "names": list(rules.names),
            "rows": len(rules),
            "columns": columns,
            "codes": _CODED,
            "rich": rich,
            "quotes": rules.quotes,
            "slips": len(self.slips.row) if self.slips else 0,
        }
        return b"".join([json.dumps(head).encode(), b"\n", *packed])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Ranked":
        stream = io.BytesIO(data)
        head, arrays = json.loads(stream.readline()), {}
        for name, dtype, size in head["columns"]:
            plain = pa.decompress(
                stream.read(size),
                head["slips" if name.startswith("slips.") else "rows"] * np.dtype(dtype).itemsize,
                "zstd",
            )
            arrays[name] = np.frombuffer(plain, dtype)
        probability, columns = arrays.pop("probability"), {name: arrays.pop(name) for name in COLUMNS}
        for name, stored in head.get("codes", _CODES_OF_FORMAT_1).items():
            for unknown in {stored[code] for code in np.unique(columns[name])} - {*_CODED[name]}:
                raise TriageError(f"the session has rules of the {name} {unknown!r}; upgrade rule-triage")
            now = [_CODED[name].index(one) if one in _CODED[name] else 0 for one in stored]
            columns[name] = np.array(now, np.uint8)[columns[name]]
        slips = (
            Slips(*(arrays.pop(f"slips.{name}") for name in Slips._fields)) if "slips.row" in arrays else None
        )
        evidence = {name.removeprefix("evidence."): column for name, column in arrays.items()}
        rich = {row: rule for row, id in head.get("rich", ()) if (rule := Rule.from_id(id))}
        return cls(
            RuleList(head["names"], **columns, rich=rich, evidence=evidence, quotes=head.get("quotes", {})),
            probability,
            slips,
        )

    def __add__(self, other: "Ranked") -> "Ranked":
        slips = self.slips
        if slips and other.slips:
            moved = other.slips._replace(row=other.slips.row + len(self.rules))
            slips = Slips(*(np.append(*both) for both in zip(slips, moved, strict=True)))
        return Ranked(self.rules + other.rules, np.append(self.probability, other.probability), slips)
