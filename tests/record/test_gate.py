"""Red for a bug and green for a refactoring, from real recordings of one small project."""

import json
import sys
from pathlib import Path

import pytest

import triage
from triage.checking.baseline import with_known
from triage.checking.formats import WRITERS
from triage.rules import toml_file
from triage.rules.lineage import by_family, classes_called
from triage.rules.listed import Listed
from triage.rules.rule import Rule

DB = """\
class Conn:
    def __init__(self, dsn=""):
        self.dsn, self.closed = dsn, False
        OPEN.append(self)
    def query(self):
        if self.closed: raise ValueError
    def close(self):
        self.closed = True
        if self.dsn == "flaky": raise OSError
OPEN = []
def close_all():
    while OPEN: OPEN.pop().close()
"""
APP = """\
from shop.db import Conn
def connect():
    return Conn()
def report():
    conn = Conn()
    conn.query()
def sell(dsn=""):
    conn = Conn(dsn)
    conn.query()
    conn.close()  # sell
def pay():
    conn = connect()
    conn.close()  # pay
"""
RULES = [Rule("response", "Conn.__init__", "Conn.close"), Rule("never", "Conn.close", "Conn.query")]
LEAK = "shop/app.py", "conn.close()  # sell", "pass"
REPORT = "def report():\n    conn = Conn()\n    conn.query()\n"
NAMESAKE = "class Conn:\n    def __init__(self): pass\n"


class Shop:
    def __init__(self, folder, write, record):
        self.folder, self.write, self.record = folder, write, record
        files = {"shop/__init__.py": "", "shop/db.py": DB, "shop/app.py": APP}
        for name, text in (
            files | {"main.py": "from shop import app\napp.report()\napp.sell()\napp.pay()\n"}
        ).items():
            write(name, text)
        self.export([Listed(rule, "object") for rule in RULES])

    def export(self, rules):
        self.write("rules.toml", toml_file.write(rules))

    def edit(self, name, old, new):
        """Without `old`, it appends."""
        path = self.folder / name
        text = path.read_text() if path.exists() else ""
        assert old in text
        self.write(name, text.replace(old, new) if old else text + new)

    def log(self, *command, **options):
        self.record(sys.executable, "-B", *(command or ["main.py"]), **options)
        return triage.read_log([self.folder / "calls.csv.gz"])[0]

    def accept(self, *command):
        self.export(with_known([Listed(rule, "object") for rule in RULES], [self.log(*command)]))

    def check(self, *command, **options):
        """The verdict on the run alone: `sell` also leaks if its query raises, which only reading shows."""
        return triage.check("rules.toml", self.log(*command), paths="none", **options)

    def suite(self, text, **options):
        self.write(
            "test_it.py", "import pytest\nfrom unittest import mock\nfrom shop import app, db\n" + text
        )
        return self.check("-m", "pytest", **options)


@pytest.fixture
def shop(tmp_path, write, record, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shop(tmp_path, write, record)


def blamed(result):
    return [finding.site.function for finding in result.findings]


def app(old, new):
    return "shop/app.py", old, new


def db(old, new):
    return "shop/db.py", old, new


def main(old, new):
    return "main.py", old, new


CHANGES = {
    "a function is renamed": ([app("report", "summary"), main("report", "summary")], []),
    "a variable is renamed and an argument added": (
        [app(REPORT, REPORT.replace("conn", "c").replace("Conn()", "Conn('x')"))],
        [],
    ),
    "a helper is extracted, two deep": (
        [app("def report():\n", "def report(): _a()\ndef _a(): _b()\ndef _b():\n")],
        [],
    ),
    "a function is renamed and its statement changed": (
        [app(REPORT, "def summary():\n    Conn().query()\n"), main("report", "summary")],
        [],
    ),
    "a finalizer is another name for close": (
        [LEAK, db("OPEN = []", "    __del__ = close\nOPEN = []"), db("OPEN.append(self)", "")],
        ["sell"],
    ),
    "a factory is used": ([app(REPORT, REPORT.replace("Conn()", "connect()"))], []),
    "a function moves to another file": (
        [
            app(REPORT, "from shop.old import report\n"),
            ("shop/old.py", "", f"from shop.db import Conn\n{REPORT}"),
        ],
        [],
    ),
    "a class moves to another file": ([("shop/core.py", "", DB), db(DB, "from shop.core import Conn")], []),
    "methods move to a mixin and a base": (
        [
            db("class Conn:", "class Base:"),
            db("    def close", "class Closes:\n    def close"),
            db("OPEN = []", "class Conn(Closes, Base): pass\nOPEN = []"),
        ],
        [],
    ),
    "a namesake is used": (
        [("shop/x.py", "", f"{NAMESAKE}    def close(self): pass"), main("", "import shop.x\nshop.x.Conn()")],
        [],
    ),
    "a subclass leaks": (
        [
            db("", "class Sub(Conn): pass"),
            app("Conn(dsn)", "Sub(dsn)"),
            app("import Conn", "import Conn, Sub"),
            LEAK,
        ],
        ["sell"],
    ),
    "a leak goes through a factory": ([app("conn.close()  # pay", "pass")], ["pay"]),
    "a leak beside a known one that did not run": ([main("app.report()", ""), LEAK], ["sell"]),
    "a leak beside a known one that was mended": (
        [app(REPORT, f"{REPORT}    conn.close()\n"), LEAK],
        ["sell"],
    ),
    "a leak beside a known one that was deleted": (
        [app(REPORT, ""), main("app.report()", ""), LEAK],
        ["sell"],
    ),
    "the known leak is copied": (
        [app(REPORT, REPORT + REPORT.replace("report", "copy")), main("", "app.copy()")],
        ["copy"],
    ),
    "the known leak is doubled on its line": (
        [app(REPORT, REPORT.replace("Conn()", "Conn(); Conn()"))],
        ["report"],
    ),
    "a comment waives a leak": ([LEAK, app("Conn(dsn)", "Conn(\n        dsn)  # triage: ignore")], []),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change(shop, change):
    edits, expected = CHANGES[change]
    shop.accept()
    for edit in edits:
        shop.edit(*edit)
    result = shop.check()
    assert (blamed(result), result.faults, result.passed) == (expected, [], not expected)


def test_a_written_rule_is_not_about_a_librarys_namesake(shop, monkeypatch, tmp_path_factory):
    (installed := tmp_path_factory.mktemp("env") / "site-packages").mkdir()
    (installed / "wire.py").write_text(NAMESAKE)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    shop.edit("shop/app.py", "", "def call():\n    import wire\n    wire.Conn()\n")
    shop.edit("main.py", "", "app.call()\n")
    log = shop.log(named=["Conn.__init__", "Conn.close"])
    assert "wire.Conn" in classes_called(log)["Conn"]
    assert blamed(triage.check("rules.toml", log, paths="none")) == ["report"]


def test_a_method_that_an_owner_borrows_from_its_part_is_ended_with_the_owner(shop):
    owner = """\
        from shop.db import Conn
        class Store:
            def __init__(self, kind):
                self.conn = kind()
                self.query = self.conn.query
            def finish(self):
                self.conn.close()
        def use():
            store = Store(Conn)
            try:
                store.query()
            finally:
                store.finish()
        """
    shop.write("shop/store.py", owner)
    shop.write("shop/app.py", "")
    shop.write("main.py", "from shop import store\nstore.use()")
    shop.export([Listed(Rule("response", "Conn.query", "Conn.close"), "object")])
    assert blamed(triage.check("rules.toml", shop.log(), paths="all")) == []


@pytest.mark.parametrize(
    ("old", "new", "gone"),
    [("Conn", "Link", ("Conn", "Link")), ("close(", "shutdown(", ("Conn.close", "Conn.shutdown"))],
)
def test_a_name_that_is_gone_fails_with_its_likely_successor(shop, old, new, gone):
    shop.accept()
    for name in ("shop/db.py", "shop/app.py"):
        shop.edit(name, old, new)
    result = shop.check(strict=False)
    assert result.gone == [gone] and not result.passed
    assert all(f"probably {gone[1]}" in WRITERS[form](result) for form in ("text", "sarif", "junit"))


def test_a_name_that_did_not_run_is_a_note(shop):
    shop.edit(*db("", "class Lock:\n    def acquire(self): pass\n    def release(self): pass\n"))
    rules = [
        Rule("response", "Lock.acquire", "Lock.release"),
        Rule("response", "shop.db.close_all", "shop.db.gone"),
    ]
    shop.export([Listed(rule) for rule in (*rules, Rule("response", "other.Db.open", "other.Db.close"))])
    assert [name for name, _ in shop.check().gone] == ["shop.db.gone"]


def test_names_from_release_1_match_and_siblings_are_mined_as_one(shop):
    shop.edit(*db("", "class A(Conn): pass\nclass B(Conn):\n    def __init__(self): super().__init__()\n"))
    shop.write("shop/x.py", NAMESAKE)
    shop.write("main.py", "from shop import db, x\ndb.A().close()\ndb.B().close()\nx.Conn()\ndb.B()")
    for name in ("Conn", "shop.db.Conn"):
        shop.export([Listed(Rule("alternation", f"{name}.__init__", f"{name}.close"), "object")])
        log = shop.log()
        result = triage.check("rules.toml", log, paths="none")
        assert [(finding.site.line, len(finding.calls)) for finding in result.findings] == [(5, 1)]
    assert by_family(log).names == [
        "B.__init__",
        "shop.db.Conn.__init__",
        "shop.db.Conn.close",
        "shop.x.Conn.__init__",
    ]


def test_what_is_no_leak_and_no_misuse(shop):
    suite = """\
class Fake(db.Conn):
    def close(self): pass
def test_tried():
    with pytest.raises(OSError): app.sell("flaky")
def test_class():
    with mock.patch("shop.db.Conn.close"): app.sell()
def test_instance(monkeypatch): monkeypatch.setattr(db.Conn(), "close", id)
def test_assigned(): db.Conn().close = id
def test_set(): setattr(db.Conn(), "close", id)
def test_double(): Fake()
def test_future():
    (conn := db.Conn()).close()
    app.later(conn, mock.Mock())
def test_on_purpose():
    (conn := db.Conn()).close()
    with pytest.raises(ValueError): app.ask(conn)
@pytest.mark.triage_ignore
def test_waived(): db.Conn()
def test_other_method():
    with mock.patch("shop.db.Conn.query"): db.Conn()
def test_swallowed():
    (conn := db.Conn()).close()
    app.quietly(conn)
"""
    shop.edit(*app("", "def ask(conn): conn.query()\ndef _ask(conn): conn.query()\n"))
    shop.edit(*app("", "def quietly(conn):\n    try: _ask(conn)\n    except ValueError: pass\n"))
    later = "def later(conn, to):\n    try: conn.query()\n    except ValueError as e: to.set_exception(e)\n"
    shop.edit(*app("", later))
    assert blamed(shop.suite(suite)) == ["quietly", "test_other_method"]
    log = triage.read_log(["calls.csv.gz"])[0]
    assert blamed(triage.check("rules.toml", log, exempt_tests=True, paths="none")) == ["quietly"]


@pytest.mark.parametrize("scope", ["function", "session"])
def test_a_fixture_that_closes_everything_excuses_only_what_tests_were_handed(shop, scope):
    shop.edit(*app("", "class Shop:\n    def open(self): self.conn = Conn()\n"))
    shop.edit(*app("", "def begin():\n    global MAIN\n    MAIN = Conn()\n"))
    shop.edit(*app("", "def give(to): to(Conn())\ndef many(): yield Conn()\n"))
    suite = f"""\
@pytest.fixture(autouse=True, scope="{scope}")
def tidy():
    plain = db.Conn.__init__
    def tracking(self): plain(self)
    with mock.patch.object(db.Conn, "__init__", tracking): yield
    db.close_all()
def test_it():
    app.connect(), app.Shop().open(), app.begin(), app.give(lambda conn: 0), [*app.many()]
    app.report()
"""
    assert blamed(shop.suite(suite)) == ["report"]


def test_an_object_is_followed_through_all_its_tests(shop):
    suite = """\
import atexit
LATE = db.Conn()
atexit.register(LATE.close)
@pytest.fixture(scope="session")
def closed():
    yield (conn := db.Conn())
    conn.close()
@pytest.fixture(scope="session")
def left(): return app.connect()
@pytest.mark.parametrize("n", [1, 2])
def test_it(closed, left, n): closed.query(), left.query(), LATE.query()
@pytest.mark.xfail
def test_last(left): left.query(), 1 / 0
"""
    [finding] = shop.suite(suite).findings
    assert finding.site.function == "left" and [one.function for one in finding.main.origins] == ["connect"]
    twice = triage.read_log(["calls.csv.gz", "calls.csv.gz"])[0]
    assert blamed(
        triage.check([Listed(Rule("alternation", "Conn.__init__", "Conn.close"), "object")], twice)
    ) == ["left"]


def test_a_recording_that_lost_calls_never_passes(shop):
    shop.accept()
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, ({}, -1))\n"
    shop.edit(*main("", f"import resource\n{limit.format(9)}app.connect().close()\n{limit.format(-1)}"))
    result = shop.check()
    assert result.lost and not result.passed and "lacks calls" in WRITERS["text"](result)
    if sys.version_info < (3, 12):
        shop.write("main.py", "import sys\nfrom shop import app\napp.sell()\nold = sys.getprofile()")
        shop.edit(*main("", "\nsys.setprofile(None), app.report(), sys.setprofile(old)"))
        result = shop.check()
        assert result.lost == ["main.py"] and not result.passed


def test_sarif_is_as_github_reads_it(shop, tmp_path, monkeypatch):
    shop.edit(*app("conn.close()  # pay", "connect()"))
    log = shop.log()
    (tmp_path / "repo/.git").mkdir(parents=True)
    (tmp_path / "repo/server").mkdir()
    for name in ("shop", "pyproject.toml", "rules.toml"):
        Path(name).rename(tmp_path / "repo/server" / name)
    monkeypatch.chdir(tmp_path / "repo")
    [run] = json.loads(WRITERS["sarif"](triage.check("server/rules.toml", log, paths="none")))["runs"]
    places = [place for one in run["results"] for place in one["locations"] + one["relatedLocations"]]
    assert {place["physicalLocation"]["artifactLocation"]["uri"] for place in places} == {
        "server/shop/app.py"
    }
    assert [place["physicalLocation"]["region"]["startLine"] for place in places] == [5, 12, 3, 13, 3]
    assert len({one["partialFingerprints"]["primaryLocationLineHash"] for one in run["results"]}) == 3
    assert all(rule["help"]["text"] for rule in run["tool"]["driver"]["rules"])


def test_baseline_records_and_prunes(shop, run):
    def known():
        entries = toml_file.read(Path("rules.toml").read_text(), "").listed[0].known
        return [one.function for one in entries if not one.path]

    shop.edit("rules.toml", "[[rule]]", "# Ours.\n[[rule]]")
    before = Path("rules.toml").read_text()
    shop.edit(*LEAK)
    shop.log()
    assert "has 2 known violations, and had 0" in run("baseline", "rules.toml", "calls.csv.gz").stderr
    assert Path("rules.toml").read_text().replace('paths = "all"\n', "").startswith(before)
    assert sorted(known()) == ["report", "sell"]
    shop.write("shop/app.py", APP.replace("conn.close()  # pay", "pass"))
    shop.edit(*main("app.report()", ""))
    shop.log()
    run("baseline", "rules.toml", "calls.csv.gz", "--prune")
    assert known() == ["report"]


def test_what_an_object_does_to_itself_is_blamed_on_its_caller(shop):
    lock = """\
class Lock:
    def __init__(self, held=False): held and self.acquire()
    def acquire(self, fails=False): fails and (self.release(), 1 / 0)
    def release(self): pass
    def reset(self): self.release()
def leaks(): Lock(True)
def early(): Lock().reset()
def backs_out():
    try: Lock().acquire(True)
    except ZeroDivisionError: pass
def tidies():
    try: (held := Lock()).acquire(True)
    except ZeroDivisionError: held.release()
def lock(): pass
def unlock(): pass
def mocked():
    with __import__("unittest.mock").mock.patch("__main__.lock"): lock(), unlock()
leaks(), early(), backs_out(), tidies(), mocked()
"""
    shop.write("main.py", lock)
    shop.export(
        [Listed(Rule(kind, "Lock.acquire", "Lock.release"), "object") for kind in ("response", "precedence")]
    )
    shop.edit("rules.toml", "", '[[rule]]\nevery = "main.unlock"\npreceded-by = "main.lock"\n')
    result = shop.check()
    assert (blamed(result), result.checked) == (["early", "leaks"], 2)
