"""Daikon's .dtrace: each data record is an event named after its program point, and `this` is its object."""

import re
from collections.abc import Iterator
from itertools import chain

from triage.io.input_file import InputFile
from triage.traces.batches import Batches, batched, schema
from triage.traces.reading import Reading

_DECLARATIONS = ("ppt ", "decl-version", "var-comparability", "input-language")
_DECLARATIONS_1 = ("DECLARE", "VarComparability", "ListImplementors")
_COMMENTS = ("//", "#")
_FLAGS = {"0", "1", "2"}


def recognises(source: InputFile, reading: Reading) -> bool:
    signs = r"^(?:decl-version \d|(?:ppt |DECLARE\n).*:::|this_invocation_nonce$)|:::\w+\n.+\n.+\n[012]$"
    return ".dtrace" in source.path.suffixes or bool(re.search(signs, source.head[:20_000], re.MULTILINE))


def read(source: InputFile, reading: Reading) -> Batches:
    return batched(_rows(source), schema(["number", "event", "object"]))


def _rows(source: InputFile) -> Iterator[tuple[int, str, str | None]]:
    record: list[str] = []
    for number, line in enumerate(chain(source.lines(), [""]), 1):
        if line := line.strip():
            if record or not line.startswith(_COMMENTS):
                record.append(line)
        elif record:
            point = record[0]
            if not point.startswith(_DECLARATIONS) and point not in _DECLARATIONS_1:
                while record[-1].startswith(_COMMENTS):
                    record.pop()
                # After the point and an optional nonce, each variable has a name, a value and a flag.
                variables = record[3:] if record[1:2] == ["this_invocation_nonce"] else record[1:]
                if len(variables) % 3 or not (variables or ":::" in point) or {*variables[2::3]} - _FLAGS:
                    raise source.error(
                        f"the Daikon record {source.quoted(point)} is cut off or damaged",
                        number - len(record),
                    )
                this = variables[1] if variables[:1] == ["this"] else None
                yield 0, point.replace("\\_", " "), None if this in ("null", "nonsensical") else this
            record = []
