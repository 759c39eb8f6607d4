"""A log inside what Docker, Compose or Kubernetes wrap around each of its lines."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import islice

from triage.io import xml_stream
from triage.io.input_file import CHUNK, MAX_LINE, InputFile, as_shown
from triage.traces import patterns
from triage.traces.reading import Reading

Entry = tuple[str, str, str, str]
"""The wrapper's time, its stream, "P" for a line that the stream's next entry continues, and the text."""
Entries = Callable[[InputFile], Iterator[Entry]]

_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:?\d\d)"
_CRI = re.compile(rf"({_TIME}) (stdout|stderr) ([FP])\S* ?(.*)")
_TIMESTAMPS = re.compile(rf"({_TIME})()() (.*)")
_KUBECTL = re.compile(r"()\[(pod/\S+)]() (.*)")
_COMPOSE = re.compile(r"()([a-z][\w.@-]*) +\|()(?: |$)(.*)")
_ONE_SERVICE = re.compile(r"(?:([a-z]+[-_]?)\w*\d \| .*\n)(?:\1\w* \| .*\n)*")
"""Compose pads its names, so this is more likely a request's id."""
_SAMPLE = 100
_MAX_LAYERS = 3


class Unwrapped(InputFile):
    def __init__(self, outer: InputFile, entries: Entries) -> None:
        super().__init__(outer.path, "utf-8", quotes=outer.quotes)
        self.notes, self._entries = outer.notes, partial(entries, outer)

    @cached_property
    def sample(self) -> list[str]:
        """The first lines inside the wrapper, but for blank and indented ones."""
        return [text for *_, text in islice(self._entries(), 10 * _SAMPLE) if text[:1].strip()][:_SAMPLE]

    @cached_property
    def has_headers(self) -> bool:
        from triage.traces.messages import message

        return 3 * sum(text[0] == "{" or message(text)[1] for text in self.sample) > len(self.sample)

    def raw(self, size: int = CHUNK) -> Iterator[bytes]:
        lines, length, begun = list[str](), 0, dict[str, str]()
        for time, stream, part, text in self._entries():
            text = begun.pop(stream, "") + text if begun else text
            if len(text) > MAX_LINE:
                raise self.too_long("a line")
            if part == "P":
                begun[stream] = text
                continue
            # Where the lines have no header of their own, the wrapper's time or else a level is one.
            lines.append(text if self.has_headers or not text[:1].strip() else f"{time or 'INFO'} {text}")
            if (length := length + len(text) + 1) >= size:
                yield "\n".join([*lines, ""]).encode()
                lines, length = [], 0
        yield "\n".join([*lines, *begun.values(), ""]).encode()


def unwrapped(source: InputFile, reading: Reading) -> InputFile:
    """Return the log inside the file's wrappers, or the file itself if the options are about the wrapper."""
    if (
        reading.format not in (None, "raw", "jsonl")
        or not xml_stream.is_text_but_no_xml(source)
        or "log" in (reading.event_column, reading.message_column)
        or any(template.startswith(("stdout F ", "stderr F ")) for template in reading.templates)
    ):
        return source
    for _ in range(_MAX_LAYERS):
        inner = _inside(source, reading)
        if not inner or any(
            _occurs(regex, source) > _occurs(regex, inner) for regex in patterns.regexes(reading)
        ):
            break
        source = inner
    return source


def _occurs(regex: re.Pattern[str], source: InputFile) -> bool:
    return any(map(regex.search, source.first_lines(_SAMPLE)))


def _inside(source: InputFile, reading: Reading) -> Unwrapped | None:
    if source.head.lstrip().startswith(("{", "[")) and (entries := _in_json(source, reading)):
        return Unwrapped(source, entries)
    lines = [as_shown(line) for line in source.head[:20_000].split("\n", _SAMPLE)[:_SAMPLE] if line]
    for prefix in _CRI, _KUBECTL, _COMPOSE, _TIMESTAMPS:
        if 2 * sum(bool(prefix.match(line)) for line in lines) > len(lines):
            inner = Unwrapped(source, partial(_prefixed, prefix))
            return inner if _is_wrapper(prefix, inner, lines) else None
    return None


def _is_wrapper(prefix: re.Pattern[str], inner: Unwrapped, lines: list[str]) -> bool:
    """Whether the prefix is a wrapper's, since a log's own lines can start with a time or a name too."""
    from triage.traces.messages import STAMP

    if prefix is _TIMESTAMPS:
        dated = re.compile(rf'\{{"|(?:\w+="?|\W|[IWEF]\d{{4}} )?(?=.{{0,25}}\d:\d\d)(?:{STAMP})')
        return 3 * sum(bool(dated.match(text)) for text in inner.sample) > len(inner.sample)
    if prefix is _COMPOSE:
        if re.match("trace |debug |info |warn|error ", lines[0]) or _ONE_SERVICE.fullmatch(
            "\n".join([*lines[:-1], ""])
        ):
            return False
        return inner.has_headers or all(
            re.match(r"\S+[-_]\d+  +\|", line) for line in lines[:-1][:3] or lines
        )
    return True


def _prefixed(prefix: re.Pattern[str], source: InputFile) -> Iterator[Entry]:
    for line in map(as_shown, source.lines()):
        yield found.groups() if (found := prefix.match(line)) else ("", "", "", line)  # type: ignore[misc]


def _in_json(source: InputFile, reading: Reading) -> Entries | None:
    from triage.io import json_values
    from triage.traces import json_logs

    if not json_values.is_json(source.head):
        return None
    if re.match(r'\{(?=.*"log": ?")(?=.*"stream": ?"std(?:out|err)")', source.head):
        return _docker
    one_a_line = re.match(r"\s*\{.*}[ \t,]*(?:\n|$)", source.head)
    return None if one_a_line or reading.event_column or not json_logs.is_log(source.head) else _records


def _docker(source: InputFile) -> Iterator[Entry]:
    """Yield Docker's entries. A whole line has a line end, unless a log shipper has dropped them all."""
    from triage.io import json_values

    has_ends = bool(re.search(r'\\n", ?"', source.head))
    for raws in json_values.values(source):
        found = json_values.fields(raws, {name: [name] for name in ("time", "stream", "log")}, source)
        for time, stream, text in zip(*(map(json_values.text, each) for each in found.values()), strict=True):
            yield time, stream, "P" * (has_ends and text[-1:] != "\n"), text.removesuffix("\n")


def _records(source: InputFile) -> Iterator[Entry]:
    """Make a line of each record of a JSON array, or of records that were printed over several lines."""
    from msgspec import json

    from triage.io import json_values

    for raws in json_values.values(source):
        yield from (("", "", "", json.format(raw, indent=-1).decode()) for raw in raws)
