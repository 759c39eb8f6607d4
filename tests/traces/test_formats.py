import gzip
import json
import random
from contextlib import suppress

import pytest

from triage.errors import TriageError
from triage.io import input_file as source
from triage.io import json_stream
from triage.traces.log import NONE, Result, Unseen


def xes_event(name, stage):
    nested = '<string key="note" value="x"><string key="concept:name" value="no"/></string>'
    lifecycle = f'<string key="lifecycle:transition" value="{stage}"/>'
    return f'<event><string key="concept:name" value="{name}"/>{nested}{lifecycle}</event>'


def otlp(*spans):
    keys = "traceId", "spanId", "parentSpanId", "name", "startTimeUnixNano"
    return json.dumps(
        {
            "resourceSpans": [
                {"scopeSpans": [{"spans": [dict(zip(keys, span, strict=True)) for span in spans]}]}
            ]
        }
    )


def jaeger_span(name, start, parent):
    references = [{"refType": "CHILD_OF", "spanID": parent}] if parent else None
    return {
        "traceID": "1",
        "spanID": name,
        "operationName": name,
        "startTime": start,
        "references": references,
    }


def chrome(*marks):
    return json.dumps(
        {"traceEvents": [dict(zip(["ph", "name", "ts", "dur"], mark, strict=False)) for mark in marks]}
    )


STRACE = """\
10 12:00:00.1 openat(AT_FDCWD, "/x) = 9", O_RDONLY) = -1 ENOENT (No such file or directory)
10 12:00:00.2 openat(AT_FDCWD, "/a", O_RDONLY <unfinished ...>
11 12:00:00.3 write(1</dev/null>, "hi", 2) = 2 <0.000010>
10 12:00:00.4 <... openat resumed>) = 3</a>
10 12:00:00.5 close(3) = 0
10 12:00:00.6 socket(AF_INET, SOCK_STREAM, 0) = 3
11 12:00:00.7 creat("/b", 0666) = 3
11 12:00:00.8 +++ killed by SIGKILL +++
10 12:00:00.9 --- SIGCHLD {si_signo=SIGCHLD} ---
10 12:00:01.0 +++ exited with 0 +++
"""
SAMPLES = {
    "plain": ("a b\r\nc\n--\n\n--\na b", [["a b", "c"], ["a b"]]),
    "table": ('case,activity,time\n1,"b",31/01/2024 10:00\n1,a,30/01/2024 9:00 PM\n', [["a", "b"]]),
    "perracotta": (
        "Enter: a.f()\nEnter: a.g()\nError: a.g()\nExit: a.f()\n----\nEnter: a.f()\n",
        [["a.f()", "a.g()"], ["a.f()"]],
    ),
    "jsonl": (
        '{"case": {"id": 1}, "event": "b", "ts": 2.5}\n{"case": {"id": 1.0}, "event": "a", "ts": 1}\n',
        [["a", "b"]],
    ),
    "xes": (
        f"<log><trace>{xes_event('a', 'start')}{xes_event('a', 'COMPLETE')}</trace>"
        f"<trace>{xes_event('b', 'complete')}</trace></log>",
        [["a+start", "a+complete"], ["b"]],
    ),
    "daikon": (
        "// x\ndecl-version 2.0\n\nppt A.f():::ENTER\nppt-type enter\n\n"
        "A.f(int,\\_int):::ENTER\nthis_invocation_nonce\n0\nthis\n77\n1\n\n"
        "A.f():::EXIT3\nthis\n77\n1\n\n# EOF\n",
        [["A.f(int, int):::ENTER", "A.f():::EXIT3"]],
    ),
    "strace": (STRACE, [["openat", "openat", "close", "socket"], ["write", "creat"]]),
    "spans": (
        otlp(("A", "2", "1", "child", "5"), ("a", "1", "", "root", "5"), ("b", "1", "", "other", 1)),
        [["root", "child"], ["other"]],
    ),
    "chrome": (chrome(("X", "inner", 1, 1), ("X", "outer", 1, 5), ("M", "meta", 0)), [["outer", "inner"]]),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_told_by_its_content(read, name, pack):
    text, traces = SAMPLES[name]
    found = read(pack(text.encode()))
    assert (found.summary.formats, found.traces) == ([name], traces)


@pytest.mark.parametrize("name", ["jsonl", "spans", "chrome", "xes", "daikon", "strace"])
def test_a_file_reads_the_same_in_small_pieces(read, name, monkeypatch):
    chunks = source.InputFile.chunks
    monkeypatch.setattr(source.InputFile, "chunks", lambda self, size=0: chunks(self, size or 7))
    monkeypatch.setattr(json_stream, "_AHEAD", 8)
    assert read(SAMPLES[name][0]).traces == SAMPLES[name][1]


def test_a_descriptor_is_an_object_from_its_open_to_its_close(read):
    found = read(STRACE)
    failed, opened, closed, socket, inherited, created = found.column("object")
    assert failed == NONE and opened == closed != socket and inherited != created
    assert found.column("result")[0] == Result.THROW
    # The socket was left open at a proper exit, which is a leak; the kill excuses the other process.
    assert found.column("unseen") == [0, 0, 0, 0, Unseen.START | Unseen.END, Unseen.END]


def test_strace_on_standard_error_shows_pids_only_at_times(read):
    found = read(
        "brk(0) = 0\nclone(flags=SIGCHLDstrace: Process 8 attached\n, tls=0) = 8\n[pid 8] getpid() = 8\n"
        "[pid 7] wait4(-1,  <unfinished ...>\n[pid 8] +++ exited with 0 +++\n"
        "<... wait4 resumed>) = 8\nsync() = 0\n"
    )
    assert found.traces == [["brk", "clone", "wait4", "sync"], ["getpid"]]


def test_perracotta_gives_depth_and_errors(read):
    found = read(SAMPLES["perracotta"][0])
    assert found.column("depth") == [0, 1, 0]
    assert found.column("result")[1] == Result.THROW


def test_strace_among_colours_and_the_programs_own_output(read):
    found = read(
        "\x1b[32m[pid 7] sync() = 0\x1b[0m\n[pid\xa07] brk(0)\xa0=\xa00\ncat: [pid 7] getpid() = 7\n"
    )
    assert found.traces == [["sync", "brk", "getpid"]]


def test_strace_calls_known_only_by_number(read):
    assert read("SYS_318(0x1) = 0\nsyscall_0x1c3(0) = 0\n").events == ["SYS_318", "syscall_0x1c3"]


def test_perracotta_with_comments_quotes_and_threads(read):
    found = read(
        '// run 1\nEnter: "a.f():Thread[1]"\nEnter: a.g():Thread[2]\nEnter: a.g():Thread[1]\n'
        "Exit: a.g():Thread[1]\n---- next\nEnter: a.f():Thread[1]\n"
    )
    assert found.traces == [["a.f()", "a.g()", "a.g()"], ["a.f()"]]
    assert (found.column("thread"), found.column("depth")) == ([0, 1, 0, 0], [0, 0, 1, 0])


def test_daikon_records_without_declarations_or_a_tag(read):
    assert read("put:::POINT\nsize\n0\n1\n\nany name\nsize\nnonsensical\n2\n").events == [
        "put:::POINT",
        "any name",
    ]


def test_spans_as_the_console_exporter_prints_them(read):
    def span(name, parent, start):
        context = {"trace_id": "0x1", "span_id": name}
        fields = {"name": name, "context": context, "parent_id": parent, "start_time": f"2024-01-31T{start}Z"}
        return json.dumps(fields, indent=4)

    found = read(span("child", "root", "10:00:00.000002") + span("root", None, "10:00:00.000001"))
    assert (found.events, found.column("depth")) == (["root", "child"], [0, 1])


def test_spans_below_tempos_key_and_logs_that_only_mention_spans(read):
    assert read(f'{{"trace": {otlp(("t", "1", "", "a", 1))}}}').events == ["a"]
    assert read('{"trace_id": 1, "span_id": 2, "event": "a", "spans": [{"name": "x"}]}').events == ["a"]


def test_jaeger_spans_that_share_an_id_or_refer_to_another_trace(read):
    child = jaeger_span("c", 2, "a")
    child["references"].insert(0, {"refType": "CHILD_OF", "traceID": "ff", "spanID": "z"})
    spans = [jaeger_span("a", 1, None), jaeger_span("a", 1, None) | {"operationName": "b"}, child]
    found = read(json.dumps({"spans": spans}))
    assert (found.events, found.column("depth")) == (["a", "b", "c"], [0, 0, 1])


def test_chrome_marks_keep_their_nesting_however_coarse_the_clock(read):
    draw = random.Random(0)
    marks, depths, depth, time = [], [], 0, 0
    while len(depths) < 100 or depth:
        time += draw.random() < 0.3
        if begins := not depth or (len(depths) < 100 and draw.random() < 0.5):
            depths.append(depth)
        marks.append(("B" if begins else "E", f"f{len(depths) % 7}", time))
        depth += 1 if begins else -1
    found = read(chrome(*marks))
    assert found.events == [name for phase, name, _ in marks if phase == "B"]
    assert found.column("depth") == depths


def test_spans_of_one_trace_are_joined_across_files(read):
    leaf = "t", "3", "2", "leaf", 3
    found = read(otlp(leaf, ("t", "1", "", "root", 1)), otlp(("t", "2", "1", "middle", 2), leaf))
    assert (found.traces, found.column("depth")) == ([["root", "middle", "leaf"]], [0, 1, 2])
    assert "1 repeated span" in found.notes


def test_jaeger_spans_and_a_circle_of_parents(read):
    spans = [jaeger_span("b", 2, "a"), jaeger_span("a", 1, None), jaeger_span("c", 3, "c")]
    found = read(json.dumps({"data": [{"traceID": "1", "spans": spans}], "errors": None}))
    assert (found.events, found.column("depth")) == (["a", "b", "c"], [0, 1, 0])


def test_chrome_slices_that_lack_an_end(read):
    found = read(chrome(("B", "a", 0), ("B", "b", 1), ("E", "", 2), ("X", "c", 2, 1)))
    assert (found.column("depth"), found.column("unseen")) == ([0, 1, 1], [Unseen.END] * 3)
    assert read(chrome(("E", "", 0), ("X", "c", 2, 1))).column("unseen") == [Unseen.START]


def test_xes_in_its_declared_encoding(read):
    text = f'<?xml version="1.0" encoding="ISO-8859-1"?><log><trace>{xes_event("é", "")}</trace></log>'
    assert read(text.encode("latin-1")).events == ["é"]


@pytest.mark.parametrize(
    "patterns",
    [
        [r"(?P<trace>\d) (?P<event>[a-z]+)$"],
        [r"(?<trace>\d) (?<TYPE>[a-z]+)$"],
        [r"(?<=\d )(?<ETYPE>[^(?<x>]+)$", r"(?<trace>\d)"],
        [r"(?<trace>\d) o(?<TYPE=>open)", r"(?<trace>\d) (?<TYPE>)"],
    ],
)
def test_patterns_in_each_spelling(read, patterns):
    found = read("1 open\n2 open\nnoise\n1 close\n", patterns=patterns)
    assert found.traces == [["open", "close"], ["open"]]
    assert "1 line matched nothing, such as line 3: 'noise'" in found.notes


def test_patterns_cut_ids_out_of_event_names(read):
    found = read(
        chrome(("B", "get 17", 0), ("X", "put 4", 1, 1)), patterns=[r"(?P<event>\w+) (?P<object>\d+)"]
    )
    assert (found.events, found.column("object"), found.column("depth")) == (["get", "put"], [0, 1], [0, 1])
    assert found.column("unseen") == [Unseen.END] * 2


def test_synoptics_constants(read):
    patterns = ["x(?<HIDE=>true)", r"(?<verb>[a-z]+)(?<TYPE=>do-\k<verb>)(?<HIDE=>false)", "b(?<HIDE=>true)"]
    assert read("a\nx\n\x1b[1mb\n", patterns=patterns).events == ["do-a", "do-b"]


def test_a_separator_of_ones_own(read):
    assert read("a\n== 1\nb\n", separator=r"== \d").traces == [["a"], ["b"]]
    assert read("a\n----\nb\n").traces == [["a"], ["b"]]
    assert "matched none" in read("a\n== 1\nb\n", separator="==").notes
    assert read("x a\nend\nx b\n", separator="end", patterns=["x (?P<event>.)"]).traces == [["a"], ["b"]]


SPLINTERS = [
    b'"',
    b"\n",
    b",",
    b"{",
    b"[",
    b"]",
    b"}",
    b"null",
    b"[]",
    b"1e999",
    b"\\ud800",
    b"<",
    b"-",
    b"9" * 30,
    b":",
]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_a_sound_log_or_a_message(read, name):
    draw = random.Random(name)
    for _ in range(100):
        data = bytearray(SAMPLES[name][0].encode())
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(data))
            data[at : at + draw.choice([0, 1, 3, 8])] = draw.choice(SPLINTERS)
        with suppress(TriageError):
            found = read(bytes(data))
            assert all(found.traces) and all(found.events)
            assert sorted({*found.events}) == found.log.names
