"""Candidate rules with their prior probabilities, as a session stores them."""

import io
import json
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from triage.arrays import Floats
from triage.mining.rule_list import RuleList

_COLUMNS = [field.name for field in fields(RuleList) if field.name not in ("names", "evidence")]


@dataclass(frozen=True)
class Ranked:
    rules: RuleList
    probability: Floats

    def to_bytes(self) -> bytes:
        """A line of JSON, then the columns. Zstandard reads them several times faster than `pack` would."""
        rules = self.rules
        arrays = {name: getattr(rules, name) for name in _COLUMNS} | {"probability": self.probability}
        arrays |= {f"evidence.{name}": column for name, column in rules.evidence.items()}
        packed = [pa.compress(column.tobytes(), "zstd", asbytes=True) for column in arrays.values()]
        columns = [
            (name, arrays[name].dtype.str, len(data)) for name, data in zip(arrays, packed, strict=True)
        ]
        head = json.dumps({"names": list(rules.names), "rows": len(rules), "columns": columns})
        return b"".join([head.encode(), b"\n", *packed])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Ranked":
        stream = io.BytesIO(data)
        head, arrays = json.loads(stream.readline()), {}
        for name, dtype, size in head["columns"]:
            plain = pa.decompress(stream.read(size), head["rows"] * np.dtype(dtype).itemsize, "zstd")
            arrays[name] = np.frombuffer(plain, dtype)
        probability, columns = arrays.pop("probability"), {name: arrays.pop(name) for name in _COLUMNS}
        evidence = {name.removeprefix("evidence."): column for name, column in arrays.items()}
        return cls(RuleList(head["names"], evidence=evidence, **columns), probability)

    def __add__(self, other: "Ranked") -> "Ranked":
        """The other's rules after these, whose rows, name codes and evidence columns all stay."""
        old, new = self.rules, other.rules
        code = {name: number for number, name in enumerate(dict.fromkeys([*old.names, *new.names]))}
        recoded = np.array([code[name] for name in new.names], np.int32)
        added = {name: getattr(new, name) for name in _COLUMNS}
        added |= {"first": recoded[new.first], "then": recoded[new.then]}
        unknown = np.full(len(new), np.nan, np.float32)
        evidence = {name: np.append(x, new.evidence.get(name, unknown)) for name, x in old.evidence.items()}
        columns = {name: np.append(getattr(old, name), added[name]) for name in _COLUMNS}
        rules = RuleList(list(code), evidence=evidence, **columns)
        return Ranked(rules, np.append(self.probability, other.probability))
