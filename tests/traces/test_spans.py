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
