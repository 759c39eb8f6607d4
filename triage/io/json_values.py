"""The values of a JSON or JSON Lines file, checked at once and decoded a batch at a time."""

import json
import mmap
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
import pyarrow as pa
from msgspec import Raw

from triage.errors import TriageError
from triage.io.input_file import InputFile

Record = TypeVar("Record")

BATCH = 1 << 12
_STRING = rb'"(?:[^"\\]++|\\.)*+"'
# What real writers add to JSON: Python's NaN, Chrome's last comma, and the marks between joined files.
_LOOSE = re.compile(
    rb'((?:[^"NI,\x1e\xef-]++|%s|,(?!\s*+(?:[]}]|\Z))|-(?!I))*+)(?:(NaN|-?Infinity)|,|\x1e|\xef\xbb\xbf|(.+|\Z))'
    % _STRING,
    re.DOTALL,
)
_HALF_CHARACTER = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
_SPACES = bytes.maketrans(b"\t\x1b", b"  ")


def is_json(head: str) -> bool:
    """Whether the text opens as an object, or as an array of them."""
    return bool(re.match(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:\{|\[\s*[\[{]|\]?\s*$))', head))


def keys(head: str) -> set[str]:
    """Return the keys of the first records, at any depth."""
    return {*re.findall(r'"([^"]{1,40})"\s*:', head[:10_000])}


def values(source: InputFile, unclosed: bool = False) -> Iterator[list[Raw]]:
    """The values at the top, or the items of the arrays there. With `unclosed`, a last `]` may be missing."""
    chunks, rest, lines = source.chunks(), b"", 0
    in_array = source.head.lstrip().startswith("[")
    # JSON Lines are parsed as they come, for as long as each piece is a run of whole values.
    while not in_array and (chunk := next(chunks, b"")):
        rest += chunk
        end = rest.rfind(b"\n{") + 1
        try:
            found = _parsed(memoryview(rest)[:end], Raw)
        except (msgspec.DecodeError, RecursionError):
            break
        if not found:
            break
        yield from batches(found)
        lines, rest = lines + rest.count(b"\n", 0, end), rest[end:]
    # One document can be larger than memory, so it is parsed where the system can page it.
    document = _mapped(source, chain([rest], chunks), whole=not lines, close=unclosed and in_array)
    try:
        found = _parsed(document, list[Raw] if in_array else Raw)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _described(error, source, document, lines) from None
    yield from batches([*chain.from_iterable(found)] if in_array else found)


def _parsed(text: Any, kind: Any) -> list[Any]:
    try:
        return _decoder(kind).decode_lines(text)
    except msgspec.DecodeError:
        return _decoder(kind).decode_lines(_strict(text))


def _strict(text: Any) -> bytes:
    """Valid JSON from what `_LOOSE` allows. Half of a surrogate pair becomes the replacement character."""
    mended = _LOOSE.sub(lambda found: found[1] + (b"null" if found[2] else found[3] or b""), text)
    return _HALF_CHARACTER.sub(lambda found: found[1] or rb"\ufffd", mended).translate(_SPACES)


def _mapped(source: InputFile, chunks: Iterable[bytes], whole: bool, close: bool) -> mmap.mmap:
    """The file itself, if all of it is wanted and it is plain UTF-8; or else a temporary copy of the chunks.

    With `close`, the copy of an array gets the `]` that it lacks.
    """
    if whole and not close and source.codec == "utf-8":
        with source.path.open("rb") as stored:
            if source.start and stored.read(len(source.start)) == source.start:
                return mmap.mmap(stored.fileno(), 0, access=mmap.ACCESS_READ)
    with tempfile.TemporaryFile() as file:
        last = b""
        for chunk in chunks:
            file.write(chunk)
            last = chunk.rstrip()[-100:] or last
        if close and not last.removesuffix(b",").endswith(b"]"):
            file.write(b"null]" if last.endswith(b",") else b"]")
        if not file.tell():
            file.write(b"\n")  # An empty file cannot be mapped.
        file.flush()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _described(error: Exception, source: InputFile, document: mmap.mmap, lines: int) -> TriageError:
    if isinstance(error, RecursionError):
        return source.error("the JSON is nested too deeply")
    found = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", str(error))
    before = _strict(document)[: int(found[2])] if found else document[:].rstrip()
    cause = f"is not valid JSON ({found[1]})" if found else "the JSON is cut off or ends wrongly"
    return source.error(cause, lines + before.count(b"\n") + 1)


@cache
def _decoder(kind: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(kind, strict=False)


def batches(raws: list[Raw]) -> Iterator[list[Raw]]:
    return (raws[start : start + BATCH] for start in range(0, len(raws), BATCH))


def decoded(raws: Sequence[Raw], kind: type[Record], source: InputFile) -> list[Record]:
    """The objects among the values and in their arrays. A `Struct` decodes only the fields that it names."""
    try:
        found = list(map(_decoder(kind | list[kind] | None).decode, raws))  # type: ignore[arg-type, valid-type]
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise source.error(f"holds JSON of another shape than this format's ({error})") from None
    if {list, type(None)}.isdisjoint(map(type, found)):
        return found
    return [one for each in found if each is not None for one in (each if type(each) is list else [each])]


def fields(
    raws: Sequence[Raw], paths: Mapping[str, Sequence[str]], source: InputFile, **kinds: Any
) -> dict[str, list[Any]]:
    """For each name, what each object has at that path, or None. `kinds` gives types to keys at the top."""
    tops = tuple({path[0]: kinds.get(path[0], Any) for path in paths.values()}.items())
    records, slots = decoded(raws, _record(tops), source), [key for key, _ in tops]
    found = {}
    for name, (top, *below) in paths.items():
        found[name] = list(map(attrgetter(f"field{slots.index(top)}"), records))
        for key in below:
            found[name] = [value.get(key) if type(value) is dict else None for value in found[name]]
    return found


@cache
def _record(kinds: tuple[tuple[str, Any], ...]) -> type[msgspec.Struct]:
    slots = [
        (f"field{n}", kind, msgspec.field(default=None, name=key)) for n, (key, kind) in enumerate(kinds)
    ]
    return msgspec.defstruct("Record", slots, gc=False)


def text(value: object) -> str:
    """A field as a cell of a table."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value) if type(value) is int else json.dumps(value, default=str)


def texts(values: list[Any]) -> pa.Array:
    """Return fields as a column of a table, each as `text` spells it."""
    with suppress(pa.ArrowException, OverflowError):
        # Asked for integers, Arrow would cut 1.5 to 1.
        column = pa.array(values, None if values and type(values[0]) is int else pa.string())
        if column.type in (pa.string(), pa.int64()):
            return column.cast(pa.string()).fill_null("")
    return pa.array([*map(text, values)], pa.string())
