import gzip
import json
import random
from contextlib import suppress
from xml.etree import ElementTree

import pytest

import triage
from triage.errors import TriageError
from triage.io import input_file as source
from triage.io import json_values, xml_stream
from triage.rules.listed import Listed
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
        [["a+start", "a"], ["b"]],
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
    monkeypatch.setattr(json_values, "BATCH", 2)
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


def test_an_activitys_name_does_not_depend_on_the_rest_of_its_file(read):
    header = "case,activity,lifecycle\n"
    found = read(
        header + "1,a,start\n1,a,complete\n", header + "2,a,Complete\n", header + "3,a,start\n3,a,\n"
    )
    assert found.traces == [["a+start", "a"], ["a"], ["a+start", "a"]]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Lock.acquire (/home/ann/my app/app.py:3)", "Lock.acquire (app.py)"),
        ("acquire (C:\\src\\app.py:31)", "acquire (app.py)"),
        ("_find (<frozen importlib._bootstrap>:1165)", "_find (<frozen importlib._bootstrap>)"),
        ("a.Lock.acquire(Lock.java:12)", "a.Lock.acquire(Lock.java)"),
        ("src/app.py:3(acquire)", "app.py(acquire)"),
        ("acquire@file:///src/app.js:3:14", "acquire@app.js"),
        ("acquire (https://example.org/app.js?v=7f3:3:14)", "acquire (app.js)"),
        ("acquire (src/app.py, line 3)", "acquire (app.py)"),
        ("app.py:3", "app.py:3"),
        ("connect db.example.org:5432", "connect db.example.org:5432"),
    ],
)
def test_a_name_loses_the_folder_and_line_of_its_definition(read, written, name):
    assert read(chrome(("X", written, 0, 1))).events == [name]


def test_chrome_traces_that_overflowed_or_had_not_ended(read):
    found = read(chrome(("X", "outer", 0), ("X", "a", 1, 1), ("X", "b", 3, -1)))
    assert (found.column("depth"), found.column("unseen")) == ([0, 1, 1], [Unseen.END] * 3)
    viztracer = chrome(("X", "a", 1, 1))[:-1] + ', "viztracer_metadata": {"overflow": true}}'
    assert read(viztracer).column("unseen") == [Unseen.START]
    assert read(viztracer.replace("true", "false")).log.unseen is None
    full = chrome(("X", "a", 1, 1), ("M", "trace_buffer_overflowed"))
    assert read(full).column("unseen") == [Unseen.START | Unseen.END]


@pytest.mark.parametrize("end", ["", ",", ",\n", "]", ",\n]"])
def test_chromes_array_can_end_anyhow(read, end):
    assert read('[{"ph": "X", "ts": "1", "dur": 1, "name": "a"}' + end).events == ["a"]


def test_json_as_its_writers_bend_it(read):
    record = '{"trace": 1, "event": "f(a, NaN,]", "loss": NaN, "low": -Infinity, "cut off": "\\ud83d"}\n'
    assert read(f"{record}\ufeff{record}\x1e{record}".replace("1,", "1 ,")).events == ["f(a, NaN,]"] * 3


def xes(*events, before=""):
    return f"<log>{before}<trace>{''.join(f'<event>{each}</event>' for each in events)}</trace></log>"


def xes_value(key, value):
    return f'<string key="{key}" value="{value}"/>'


def test_xes_globals_fill_in_what_an_event_lacks(read):
    defaults = xes_value("concept:name", "other") + xes_value("lifecycle:transition", "start")
    before = f'<global>{defaults}</global><global scope="trace">{xes_value("concept:name", "no")}</global>'
    text = xes(xes_value("concept:name", "a"), xes_value("lifecycle:transition", "complete"), before=before)
    assert read(text).events == ["a+start", "other"]


def test_xes_is_sorted_by_time_as_a_table_is(read):
    text = xes(
        *(
            xes_value("concept:name", name) + f'<date key="time:timestamp" value="2024-01-01T{time}"/>'
            for name, time in [("b", "09:00:00.000+00:00"), ("a", "09:30:00.000+01:00")]
        )
    )
    assert (read(text).events, read(text, time_column="none").events) == (["a", "b"], ["b", "a"])


@pytest.mark.parametrize("piece", [40, 333, 1 << 20])
def test_xes_reads_as_an_xml_parser_reads_it_however_it_is_spelled(read, piece, monkeypatch):
    monkeypatch.setattr(xml_stream, "_PIECE", piece)
    draw = random.Random(piece)
    usual = f"<event>{xes_value('concept:name', 'N')}{xes_value('cost', '1')}</event>"
    spellings = [
        *[usual] * 6,
        usual.replace('"', "'"),
        usual.replace('"N"', '"R&amp;N"'),
        usual.replace("><", ">\n\t<"),
        f"<!-- {usual} -->",
        f"<![CDATA[{usual}]]>",
        '<event><string value="N" key="concept:name"></string></event>',
        xes_event("N", "complete"),
    ]
    traces = [[draw.choice(spellings).replace("N", f"e{n % 9}") for n in range(30)] for _ in range(5)]
    text = f"<log>{usual}{''.join(f'<trace>{chr(10).join(events)}</trace>' for events in traces)}</log>"
    expected = [
        [event.find("*[@key='concept:name']").get("value") for event in trace]
        for trace in ElementTree.fromstring(text).findall("trace")
    ]
    assert read(text).traces == expected
    with pytest.raises(TriageError, match=f"line {text.count(chr(10)) + 1}: is not valid XML"):
        read(text.replace("</log>", "</gol>"))


OPEN = '7 openat(AT_FDCWD, "/a", O_RDONLY) = 3\n'


@pytest.mark.parametrize(
    ("calls", "leaks"),
    [
        ("8 close(3) = 0\n8 +++ exited with 0 +++\n", False),
        ("8 read(3, 0, 1) = 1\n8 +++ exited with 0 +++\n", True),
        (OPEN.replace("7", "8") + "8 close(3) = 0\n", True),
        ("7 clone(flags=SIGCHLD) = 8\n8 close(3) = 0\n", True),
        ("7 close_range(100, 200, 0) = 0\n", True),
        ("7 close_range(3, 4294967295, CLOSE_RANGE_CLOEXEC) = 0\n", True),
        ("7 close_range(3, ~0U, 0) = 0\n", False),
    ],
)
def test_whether_a_descriptor_is_left_open(read, calls, leaks):
    log = read(OPEN + calls + "7 +++ exited with 0 +++\n").log
    closed = triage.Rule("response", "openat", "close")
    assert triage.check([Listed(closed, "object")], log).violations == leaks


def test_fcntl_opens_a_descriptor_when_it_copies_one(read):
    found = read(OPEN + "7 fcntl(3, F_DUPFD_CLOEXEC, 0) = 4\n7 read(4, 0, 1) = 1\n7 exit_group(0) = ?\n")
    assert (found.column("object"), found.log.unseen) == ([0, 1, 1, NONE], None)


def test_a_json_field_can_change_its_type(read):
    records = [
        {"trace": 1, "event": "a", "ts": 1},
        {"trace": "1", "event": 7, "ts": 1.75},
        {"trace": 1.0, "event": "b", "ts": 1.5},
    ]
    assert read(json.dumps(records)).traces == [["a", "b", "7"]]


def test_strace_with_an_equals_sign_in_a_path(read):
    lines = ['openat(AT_FDCWD</>, "a) = 5", O_RDONLY) = 3</a) = 5>', "close(3</a) = 5>) = 0"]
    assert read("\n".join(lines)).column("object") == [0, 0]
