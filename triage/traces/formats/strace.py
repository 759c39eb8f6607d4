"""The output of strace: a process is a trace, a system call an event, and a descriptor an object.

It may come from -o or standard error, with any of -f, -ff, -t, -tt, -ttt, -r, -T, -y, -Y, -i, -n and -k.
"""

import re
from collections import Counter
from collections.abc import Iterator

from triage.io.input_file import InputFile, as_shown
from triage.text import counted
from triage.traces.batches import Batches, batched, schema, unique_name
from triage.traces.formats.descriptors import Process, Row
from triage.traces.reading import Reading

# The pid of -f, then any of the times (-t, -r), call numbers (-n) and addresses (-i).
_LINE = re.compile(
    r"(?:\[pid +(?P<shown>\d+)(?:<.*?>)?\] |(?P<pid>\d{1,7})(?:<.*?>)? )?"
    r"(?: *+(?:\d[\d:.]*+|\(\+ *[\d.]+\)|\[[ \da-f?]+\]) )*+ *+"
    r"(?:(?P<name>(?:SYS)?[a-z_][a-z\d_]*+)\(|<\.\.\. (?P<resumed>\w+) resumed> ?|(?P<notice>\+\+\+|---) )"
    r"(?P<rest>.*)"
)
_RETURN = re.compile(r"\) += (?:-?\d|\?)|<unfinished \.\.\.>")
_CALL = re.compile(r'((?>"(?:[^"\\]|\\.)*+"|(?<=\w)<[^>]*+>|[^"])*?\)) += ((?:-?\d|\?).*)')
"""The arguments and the result, even where -y shows a path that holds an equals sign."""
_ATTACHED = re.compile(r"strace: Process (\d+) attached")
_DETAIL = (" >", " |")  # the stack frames of -k, and dumps of data
_FORKS = ("clone", "clone3", "fork", "vfork")


def recognises(source: InputFile, reading: Reading) -> bool:
    lines = [
        as_shown(line) for line in source.first_lines(100) if line.strip() and not line.startswith(_DETAIL)
    ]
    calls = sum(bool(_LINE.match(line) and _RETURN.search(line)) for line in lines)
    return 3 * calls > len(lines)


def read(source: InputFile, reading: Reading) -> Batches:
    return batched(_Tracer(source).rows(), schema(["trace", "event", "object", "result", "cut"]))


class _Tracer:
    def __init__(self, source: InputFile) -> None:
        self.source = source
        self.alive: dict[str, Process] = {}
        self.children: set[str] = set()
        self.shows_forks = False
        self.openers: dict[str, Process] = {}
        self.uses: Counter[str] = Counter()

    def rows(self) -> Iterator[Row]:
        strays, example = 0, ""
        process = None
        for number, line in enumerate(map(as_shown, self.source.lines()), 1):
            if "strace: " in line:
                self.children.update(_ATTACHED.findall(line))
            # The program's own output, without a line end, can stand before a call.
            if not (found := _LINE.match(line) or _LINE.match(line, max(line.find("[pid "), 0))):
                if process and process.pending and _RETURN.search(line):
                    # A message on the same stream split the call's line.
                    yield from self.finish(process, line)
                elif line.strip() and not line.startswith((*_DETAIL, "strace: ")):
                    strays += 1
                    example = example or f"line {number}: {self.source.quoted(line)}"
                continue
            shown, pid, name, resumed, notice, rest = found.groups()
            pid = pid or self.pid(shown, bool(resumed))
            process = self.alive.get(pid) or self.started(pid)
            if name:
                if process.pending:
                    yield from self.finish(process, "")
                process.pending = name, rest
                self.shows_forks |= name in _FORKS
                if " = " in rest and not rest.endswith("...>"):
                    yield from self.finish(process, "")
            elif resumed and process.pending:
                yield from self.finish(process, rest)
            elif notice == "+++":
                yield from self.end(self.alive.pop(pid), rest.startswith("exited"))
        for process in self.alive.values():
            yield from self.end(process, process.exited)
        if strays:
            self.source.note(f"{counted(strays, 'line')} held no system call, such as {example}")

    def pid(self, shown: str | None, resumed: bool) -> str:
        """Return a line's pid. On standard error, strace shows it only while it follows several."""
        if not shown:
            return next(iter(self.alive), "")
        first = self.alive.get("")
        forking = first and first.pending and first.pending[0] in _FORKS and not resumed
        if first and shown not in self.alive and shown not in self.children and not forking:
            self.alive = {shown if pid == "" else pid: process for pid, process in self.alive.items()}
        return shown

    def started(self, pid: str) -> Process:
        # With a filter such as -e trace=openat,close, nothing tells a thread from a process.
        openers = {} if self.shows_forks else self.openers
        self.alive[pid] = Process(
            unique_name(f"pid {pid}" if pid else self.source.path.name, self.uses), openers
        )
        return self.alive[pid]

    def finish(self, process: Process, rest: str) -> list[Row]:
        assert process.pending
        name, start = process.pending
        process.pending = None
        arguments, equals, returned = (start + rest).rpartition(" = ")
        if " = " in arguments and (call := _CALL.fullmatch(start + rest)):
            arguments, returned = call.groups()
        if not equals:
            arguments, returned = returned, "?"
        if name in _FORKS:
            self.children.add(returned.partition(" ")[0].partition("<")[0])
        return process.call(name, arguments, returned)

    def end(self, process: Process, exited: bool) -> list[Row]:
        return (self.finish(process, "") if process.pending else []) + process.end(exited)
