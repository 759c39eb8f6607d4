"""Logs inside a container's wrapper, logs in JSON, and the ids and levels in them."""

import json
import random
import re

import pytest

from triage.errors import TriageError
from triage.traces.messages import message
from triage.traces.read import settled
from triage.traces.shapes import Shapes
from triage.traces.templates import Templates, mined

STEPS = ["basket opened", "card charged", "basket closed"]
WHOLE = [STEPS] * 4
STACK = [
    "Traceback (most recent call last):",
    '  File "a.py", line 3, in pay',
    "    charge(card)",
    "\tat com.example.Pay.run(Pay.java:7)",
    "Caused by: java.io.IOException: no route",
    "\t... 5 more",
]
TIME = "2025-03-04T10:00:{s:02}.123456789Z"


def lines(layout, stack=()):
    """Four requests that overlap. The last but one line of each is followed by the stack."""
    steps = [(request, step) for step in STEPS for request in range(1, 5)]
    for second, (id, step) in enumerate(steps):
        values = {"T": TIME, "S": f"{second:02}", "N": id, "ID": f"{id * 0x1B2C3D4E5F:016x}", "TEXT": step}
        yield re.sub(r"\$([A-Z]+)", lambda key: str(values[key[1]]), layout).replace("{s:02}", values["S"])  # noqa: B023
        yield from stack if id == 4 else ()


def docker(text, end="\n", stream="stdout"):
    return json.dumps({"log": text + end, "stream": stream, "time": TIME.format(s=0)}, separators=",:")


def cri(text, tag="F", stream="stdout"):
    return f"{TIME.format(s=0)} {stream} {tag} {text}"


WRAPPERS = {
    "Docker": docker,
    "Docker, in parts": lambda text: (
        f"{docker(text[:9], '')}\n{docker('', stream='stderr')}\n{docker(text[9:])}"
    ),
    "a shipper": lambda text: docker(text, ""),
    "CRI": cri,
    "CRI, in parts": lambda text: f"{cri(text[:9], 'P')}\n{cri('', stream='stderr')}\n{cri(text[9:])}",
    "Compose": lambda text: f"\x1b[36m{'web-1 ' if 'card' in text else 'cart-1'}  |\x1b[0m {text}",
    "Compose with times": lambda text: f"orders  | {TIME.format(s=0)} {text}",
    "Compose, one service": lambda text: f"web_1  | {text}",
    "kubectl": lambda text: f"[pod/web-7d9f/app] {TIME.format(s=0)} {text}",
    "docker logs -t": lambda text: f"{TIME.format(s=0)} {text}",
    "journald": lambda text: json.dumps({"_BOOT_ID": "ab12", "PRIORITY": "6", "_PID": "7", "MESSAGE": text}),
    "CloudWatch": lambda text: json.dumps({"timestamp": 1741082400000, "message": text}),
}
INSIDE = {
    "text": "2025-03-04 10:00:$S,011 INFO [req-$N] $TEXT",
    "JSON": '{"level":"info","time":"$T","request_id":"$ID","msg":"$TEXT"}',
}


@pytest.mark.parametrize("inside", INSIDE)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_changes_nothing(read, wrapper, inside):
    assert (
        read("".join(f"{WRAPPERS[wrapper](line)}\n" for line in lines(INSIDE[inside], STACK))).traces == WHOLE
    )


@pytest.mark.parametrize("wrap", [cri, docker, WRAPPERS["Compose, one service"]])
def test_lines_without_a_header_take_the_wrappers_time(read, wrap):
    found = read("\n".join(map(wrap, lines("$TEXT req=$N", STACK))))
    assert found.traces == [[f"{step} req=<*>" for step in STEPS]] * 4


def test_events_with_names_of_their_own_inside_a_wrapper(read):
    assert read("\n".join(map(cri, lines('{"trace": $N, "event": "$TEXT", "message": "x"}')))).traces == WHOLE


def test_options_about_the_wrapper_still_find_it(read):
    text = "\n".join(map(cri, lines(INSIDE["text"])))
    assert read(text, patterns=[r"(?P<trace>std\w+) F .*] (?P<event>.*)"]).log.trace_names == ["stdout"]
    assert read(text, patterns=[r"^\d+-\d+-\d+ .*(?P<trace>req-\d)] (?P<event>.*)"]).traces == WHOLE
    assert read(text, templates=["stdout F <*> INFO [<*>] basket opened"]).events[0].startswith("stdout F")
    assert read(docker("up"), trace_column="stream", event_column="log").events == ["up"]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("Mar  4 10:00:00 box shop[12]: $JSON", "shop paid"),
        ("web-7d9f app $JSON", "paid"),
        ("$JSON,", "paid"),
        ("10:00:00 INFO got $JSON", 'got {"level":<*>,"msg":"paid"}'),
    ],
)
def test_a_record_among_other_text(read, line, name):
    assert read(line.replace("$JSON", '{"level":30,"msg":"paid"}') + "\n").events == [name]


def test_a_long_line_inside_a_wrapper_is_refused(read, monkeypatch):
    monkeypatch.setattr("triage.traces.wrappers.MAX_LINE", 100)
    with pytest.raises(TriageError, match="a line is over"):
        read(f"{cri('x' * 60, 'P')}\n{cri('x' * 60)}\n")


def test_an_id_before_a_bar_is_no_service(read):
    assert read("\n".join(lines("req-$N | 2025-03-04 10:00:$S INFO $TEXT"))).traces == WHOLE


def test_a_stack_trace_under_syslogs_header_is_no_event(read):
    written = [f"Mar  4 10:00:00 box shop[12]: {line}" for line in lines("$TEXT req=$N", STACK)]
    assert len(read("\n".join(written)).events) == 12


RECORDS = {
    "ECS": '{"@timestamp":"$T","log":{"level":"$L"},"error":{"message":"x"},"message":"$TEXT",'
    '"span":{"id":"$S"},"trace":{"id":"$ID"},"event":{"action":"log"}}|info|error',
    "journald": '{"_BOOT_ID":"ab12","PRIORITY":"$L","_UID":"0","MESSAGE":"$TEXT","REQUEST_ID":"$ID"}|6|3',
    "pino": '{"level":$L,"err":{"message":"x"},"req":{"method":"GET","id":$N},"msg":"$TEXT"}|40|50',
    "Serilog": '{"@mt":"$TEXT","@l":"$L","ConnectionId":"0HN1","RequestId":"0HN1:0$N"}|Warning|Fatal',
    "Serilog, rendered": '{"@t":"$T","@m":"$TEXT","@l":"$L","@tr":"$ID"}|Debug|Error',
    "Python": '{"levelno":$L,"name":"shop","taskName":null,"message":"$TEXT","job_id":"j$N"}|30|40',
    "a job's priority": '{"priority":1,"riskLevel":3,"s":3,"level":$L,"msg":"$TEXT","job":$N}|30|50',
    "pino in journald": r'{"PRIORITY":"6","MESSAGE":"{\"level\":$L,\"msg\":\"$TEXT\",\"req\":$N}"}|30|50',
    "Nextcloud": '{"reqId":"$ID","level":$L,"method":"PUT","message":"$TEXT"}|2|3',
    "GELF": '{"short_message":"$TEXT","level":$L,"_request_id":"$ID"}|4|2',
    "Monolog": '{"message":"$TEXT","level":$L,"action":"shop","extra":{"uid":"u$N","order":$N}}|300|400',
    "tracing": '{"timestamp":"$T","level":"$L","fields":{"message":"$TEXT","req_id":$N}}|INFO|ERROR',
    "MongoDB": '{"t":{"$$date":"$T"},"s":"$L","ctx":"conn$N","msg":"$TEXT"}|I|E'.replace("$$", "$"),
    "OpenTelemetry": '{"Body":"$TEXT","SeverityNumber":$L,"TraceId":"$ID"}|13|17',
    "logfmt": 'time=$T level=$L msg="$TEXT" req=$N|warn|error',
    "logfmt in numbers": 'time=$T lvl=$L msg="$TEXT" req=$N|30|50',
    "klog": "$L0304 10:00:$S.011000       1 shop.go:10] $TEXT req=$N|W|E",
    "logcat": "03-04 10:00:$S.811  1702  2395 $L Shop: $TEXT req=$N|D|E",
    "Ruby": "$L, [$T #12] $TEXT req=$N|I|F",
    "syslog": "<$L>1 $T box shop 12 - - $TEXT req=$N|14|11",
    "Serilog's text": "[10:00:$S $L] $TEXT req=$N|INF|FTL",
}


@pytest.mark.parametrize("name", RECORDS)
def test_a_message_is_found_and_an_error_is_another_event(read, name):
    layout, usual, grave = RECORDS[name].split("|")
    sound, failed = ([*lines(layout.replace("$L", level))] for level in (usual, grave))
    found = read("\n".join(sound[:7] + failed[7:8] + sound[8:]))
    assert (len(found.traces), len(found.log.names)) == (4, 4)
    assert all(step in event for trace in found.traces for step, event in zip(STEPS, trace, strict=True))
    assert found.traces[3][1].replace("FTL", "ERROR") == f"ERROR {found.traces[0][1]}"


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_records_newest_first(read, indent):
    records = [*map(json.loads, lines(INSIDE["JSON"]))]
    assert read(json.dumps(records[::-1], indent=indent)).traces == WHOLE


@pytest.mark.parametrize(
    ("field", "first"),
    [
        ("RequestId=0HN4A:0000000$N", "0HN4A:00000001"),
        ("=> RequestId:0HN4A:0000000$N RequestPath:/a", "0HN4A:00000001"),
        ("request_id=box.example/Ab3x-00000$N", "box.example/Ab3x-000001"),
        ("[box.example/Ab3x-00000$N]", "box.example/Ab3x-000001"),
        ('trace_id="Root=1-5759e988-bd86$N"', "Root=1-5759e988-bd861"),
        ("session=q+Z/x$N==", "q+Z/x1=="),
        ("(0HN4A:0000000$N)", "0HN4A:00000001"),
        ("[q+Z/xAbCdEf$N==]", "q+Z/xAbCdEf1=="),
        ("req=$N:", "1"),
        ("req=$N:$S", "1"),
        ("user=józef$N", "józef1"),
        ("30#30: *10$N", "101"),
    ],
)
def test_an_id_is_whole(read, field, first):
    found = read("\n".join(lines(f"2025-03-04 10:00:$S INFO {field} $TEXT")))
    assert (found.log.trace_names[0], [*map(len, found.traces)]) == (first, [3] * 4)


def test_a_saved_trace_field_may_use_all_of_pythons_regexes(read, tmp_path):
    text = "\n".join(lines(INSIDE["text"]))
    assert read(text, trace_field=r"(?<=req-)\d").log.trace_names == [*"1234"]
    assert settled(tmp_path / "log0").trace_field.startswith(r"\b(?P<trace>req-")


@pytest.mark.parametrize(
    ("template", "values", "others"),
    [
        ("closed cart for user <*>", "mohammed jared JP IN Manning", "failed deleted OK"),
        ("shipped to <*>", "Nanjing NO", "timeout"),
        ("country=<*>", "JP NO", "ERROR"),
        ("payment <*>", "abc", "failed refunded bounced FAILED DECLINED"),
        ("request <*>", "abc", "throttled bounced"),
    ],
)
def test_a_value_may_look_like_a_verb(template, values, others):
    fitting = [
        word
        for word in f"{values} {others}".split()
        if Templates([template]).of(template.replace("<*>", word))
    ]
    assert fitting == values.split()


def test_a_name_like_a_verb_gets_no_template_of_its_own():
    assert mined(f"user {name} left" for name in ("ann", "jared", "bob", "JP")) == ["user <*> left"]


def test_lines_of_one_shape_have_one_message():
    chance = random.Random(0)

    def word():
        return "".join(chance.choices("aB7é0_:/ =.", k=chance.randrange(1, 5)))

    written = [f"10:00:00 INFO go {word()}{word()}" for _ in range(3000)] + ["", "end"]
    found, examples, alike = Shapes().of("\n".join(written).encode())
    blanked = [re.sub(r"[A-Za-z]*\d[A-Za-z\d]*", lambda run: "\0" * len(run[0]), line) for line in written]
    assert found.to_pylist() == written and len(examples.values) == len({*blanked})
    assert [message(alike.values[code]) for code in alike.codes] == [*map(message, written)]
