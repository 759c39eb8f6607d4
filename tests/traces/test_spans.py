import json
import random

import pytest

from triage.traces.log import Unseen

MS = 1_000_000
NOW = 1_700_000_000_000 * MS


def span(name, parent, start, end, trace="t", **more):
    times = {"startTimeUnixNano": str(NOW + start), "endTimeUnixNano": str(NOW + end)}
    return {"traceId": trace, "spanId": name, "parentSpanId": parent, "name": name, **times, **more}


def otlp(**services):
    def resource(name):
        return {"attributes": [{"key": "service.name", "value": {"stringValue": name}}]}

    held = [
        {"scopeSpans": [{"spans": spans}], "resource": resource(name)} for name, spans in services.items()
    ]
    return json.dumps({"resourceSpans": held})


@pytest.mark.parametrize("seed", range(10))
def test_calls_come_out_as_they_were_made_however_coarse_the_clock(read, seed):
    """As Node's SDK writes them: each as it ends, with a start in whole milliseconds and an exact length."""
    draw, written, made, now = random.Random(seed), [], [], 0

    def call(parent, depth):
        nonlocal now
        made.append((name := f"s{len(made)}", depth))
        began = now = now + draw.randrange(MS // 8)
        for _ in range(draw.randrange(1, 4) if depth < 3 else 0):
            call(name, depth + 1)
        now += draw.randrange(MS // 8)
        written.append(span(name, parent, began - began % MS, now - began % MS))

    call("", 0)
    found = read(otlp(shop=written))
    assert list(zip(found.events, found.column("depth"), strict=True)) == made


@pytest.mark.parametrize("skew", [-5000, -150, 0, 5000])
def test_a_server_stays_within_its_client_whatever_its_clock_says(read, skew):
    shop = [span("buy", "", 0, 900), span("ask", "buy", 100, 400, kind=3), span("charge", "buy", 500, 600)]
    stock = [
        span("serve", "ask", 150 + skew, 350 + skew, kind=2),
        span("sql", "serve", 200 + skew, 300 + skew),
    ]
    found = read(otlp(stock=stock, shop=shop))
    assert found.events == ["buy", "ask", "serve", "sql", "charge"]
    assert ("skewed" in found.notes) == bool(skew)


def test_tied_spans_that_are_listed_library_by_library(read):
    app = [span("tx", "req", 0, 5), span("req", "", 0, 9)]
    db = [span("open", "req", 0, 3), span("query", "tx", 0, 1), span("close", "req", 0, 2)]
    for listed in app + db, db + app:
        assert read(otlp(shop=listed)).events == ["req", "open", "tx", "query", "close"]


def test_jaeger_tells_a_server_by_its_tags(read):
    def jaeger(name, parent, start, process, kind="client"):
        links = [{"refType": "CHILD_OF", "traceID": "1", "spanID": parent}] if parent else []
        times = {
            "startTime": start,
            "duration": 100,
            "tags": [{"key": "span.kind", "type": "string", "value": kind}],
        }
        return {"traceID": "1", "spanID": name, "operationName": name, "references": links, **times} | {
            "process": {"serviceName": process}
        }

    spans = [
        jaeger("ask", "", 1, "shop"),
        jaeger("serve", "ask", 900, "stock", "server"),
        jaeger("pay", "", 200, "shop"),
    ]
    assert read(json.dumps({"spans": spans})).events == ["ask", "serve", "pay"]


def test_a_consumer_may_start_long_after_its_producer(read):
    shop = [span("buy", "", 0, 900), span("send", "buy", 100, 200, kind=4), span("charge", "buy", 500, 600)]
    mail = [span("receive", "send", 5000, 6000, kind="SPAN_KIND_CONSUMER")]
    assert read(otlp(mail=mail, shop=shop)).events == ["buy", "send", "charge", "receive"]


def test_a_trace_whose_root_has_not_ended_is_seen_in_part(read):
    spans = [span("open", "running", 0, 1, "a", kind=1), span("serve", "remote", 0, 1, "b", kind=2)]
    assert read(otlp(shop=spans)).column("unseen") == [Unseen.START | Unseen.END, 0]
    whole = otlp(shop=[span("x", "", 0, 9), span("get 1", "x", 1, 2, kind=1)])
    assert read(whole, patterns=["(?P<event>get)"]).log.unseen is None


def test_services_that_share_a_name(read):
    spans = [
        {"traceID": "1", "spanID": str(n), "operationName": name, "startTime": n, "processID": process}
        for n, (name, process) in enumerate([("POST", "p1"), ("POST", "p2"), ("sql", "p1"), ("sql", "p2")], 1)
    ]
    processes = {"p1": {"serviceName": "shop"}, "p2": {"serviceName": "stock"}}
    text = json.dumps({"data": [{"spans": spans, "processes": processes}]})
    assert read(text).events == ["POST (shop)", "POST (stock)", "sql", "sql"]
    assert "--event-column service" in read(text).notes
    assert read(text, event_column="service").events[2:] == ["sql (shop)", "sql (stock)"]


def test_spans_as_go_prints_them_and_as_zipkin_lists_them(read):
    def go(name, parent, second):
        context = {"SpanContext": {"TraceID": "a1", "SpanID": name}, "Parent": {"SpanID": parent}}
        return json.dumps(
            {"Name": name, **context, "SpanKind": 1, "StartTime": f"2024-01-01T09:00:0{second}Z"}, indent=1
        )

    def zipkin(name, parent, start):
        return {
            "traceId": "a1",
            "id": name,
            "parentId": parent,
            "name": name,
            "timestamp": start,
            "localEndpoint": {},
        }

    for text in (
        go("b", "a", 2) + go("a", "0000", 1),
        json.dumps([[zipkin("b", "a", 2), zipkin("a", None, 1)]]),
    ):
        found = read(text)
        assert (found.events, found.column("depth"), found.log.unseen) == (["a", "b"], [0, 1], None)


@pytest.mark.parametrize("array", [False, True])
@pytest.mark.parametrize(
    "span",
    [
        lambda own, up: {"traceId": "a", "id": own, "parentId": up, "timestamp": 5, "localEndpoint": {}},
        lambda own, up: {"traceId": "a", "spanId": own, "parentSpanId": up, "startTimeUnixNano": "5"},
        lambda own, up: {"context": {"trace_id": "a", "span_id": own}, "parent_id": up, "start_time": 5},
    ],
)
def test_spans_that_stand_alone_in_any_layout(read, span, array):
    spans = [span("2", "1") | {"name": "child"}, span("1", None) | {"name": "root"}]
    assert read(json.dumps(spans) if array else "\n".join(map(json.dumps, spans))).events == ["root", "child"]


def zipkin(id, parent, name, start, length, service="web", **more):
    times = {"timestamp": start and 10**15 + start, "duration": length}
    fields = {"id": id, "parentId": parent, "name": name, "localEndpoint": {"serviceName": service}}
    return {"traceId": "t"} | {key: value for key, value in (fields | times | more).items() if value}


def in_any_order(read, spans):
    found = [read(json.dumps(random.Random(seed).sample(spans, len(spans)))) for seed in range(6)]
    assert all(each.events == found[0].events for each in found)
    return found[0]


@pytest.mark.parametrize("skew", [-50_000, 0, 50_000])
def test_a_server_that_shares_its_clients_id_goes_below_it(read, skew):
    spans = [
        zipkin("1", None, "checkout", 1, 9000, kind="SERVER"),
        zipkin("2", "1", "call", 1100, 3000, kind="CLIENT"),
        zipkin("2", "1", "serve", 1200 + skew, 2000, "db", kind="SERVER", shared=True),
        zipkin("2", None, None, None, None, "db", shared=True, tags={"late": "1"}),
        zipkin("4", "2", "query", 1300 + skew, 1000, "db"),
        zipkin("3", "1", "done", 5100, 1000),
    ]
    found = in_any_order(read, spans)
    assert found.events == ["checkout", "call", "serve", "query", "done"]
    assert (found.column("depth"), "moved 2" in found.notes) == ([0, 1, 2, 3, 1], bool(skew))


def test_fragments_are_one_span(read):
    spans = [zipkin("1", None, "job", 1, 900), zipkin("2", "1", "lock", 100, 5)]
    spans += [zipkin("3", None, None, 500, None), zipkin("3", "1", "unlock", None, 7)]
    found = in_any_order(read, [*spans, zipkin("4", "3", "flush", 501, 1)])
    assert (found.events, found.column("depth")) == (["job", "lock", "unlock", "flush"], [0, 1, 1, 2])


def test_a_span_without_a_start_keeps_its_place(read):
    spans = [zipkin("1", None, "job", None, None), zipkin("2", "1", "lock", 100, 5)]
    spans += [zipkin("3", "1", "note", None, None), zipkin("4", "1", "write", None, None)]
    spans += [zipkin("5", "1", "unlock", 500, 5), zipkin("6", "4", "sync", 300, 5)]
    found = read(json.dumps(spans))
    assert (found.events, "skew" in found.notes) == (
        ["job", "lock", "note", "write", "sync", "unlock"],
        False,
    )


@pytest.mark.parametrize(("kind", "length"), [("SERVER", 50), ("PRODUCER", 50), (None, 50), ("CLIENT", 500)])
def test_only_a_client_that_waited_shows_a_skew(read, kind, length):
    spans = [zipkin("1", None, "form", 1, 100, kind=kind), zipkin("2", None, "token", 200, 5)]
    found = read(json.dumps([*spans, zipkin("3", "1", "submit", 9000, length, "auth", kind="SERVER")]))
    assert (found.events, "skew" in found.notes) == (["form", "token", "submit"], False)


def test_a_consumer_that_polled_early_does_not_move_its_work(read):
    spans = [zipkin("1", None, "send", 5000, 9, kind="PRODUCER"), zipkin("2", None, "reply", 6000, 9)]
    spans += [
        zipkin("3", "1", "poll", 1, 5500, "mail", kind="CONSUMER"),
        zipkin("4", "3", "mail", 5200, 9, "mail"),
    ]
    assert read(json.dumps(spans)).events == ["send", "poll", "mail", "reply"]
