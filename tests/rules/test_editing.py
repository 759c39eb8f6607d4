"""`export` and `baseline` change only their own part of rules.toml."""

import random
import stat
from dataclasses import replace

import pytest

from tests.rules.test_files import rich_rules
from triage import Rule, TriageError
from triage.rules import toml_file
from triage.rules.files import read_rule_file
from triage.rules.listed import Known, Listed
from triage.rules.toml_edit import Update, with_known

CLOSED, READ, WRITE = "response|open|close", "never|close|read", "never|close|write"
IN_F, IN_G = (Known(file="a.py", function=name, times=1) for name in "fg")
BY_HAND = """\
# Our rules.
packs = ["stdlib"]

[[rule]]
every = 'open'   # any file
followed-by = "close"
note = '''
[[known]]
# is only text here'''

# f is closed by the framework
[[known]]
rule = "response|open|close"
file = "a.py"
function = "f"  # ticket 4711

# --- after the end ---

[[rule]]
after = "close"
never = [
    "read",  # seen in production
    "write",  # would corrupt
]

[reading]  # how we read the log
templates = ["close", "open"]
"""


def listed(id, *known, note=""):
    return Listed(Rule.from_id(id), "trace", frozenset(known), note=note)


def exported(text, *accepted, withdrawn=(), reading=None):
    return Update(text, "rules.toml", accepted, withdrawn).text(reading or {})


def notes(text):
    return {one.rule.id: one.note for one in toml_file.read(text, "").listed}


def test_a_baseline_with_nothing_new_changes_nothing():
    assert with_known(BY_HAND, [listed(CLOSED, IN_F)], "") == BY_HAND


def test_a_known_entry_keeps_its_comments_until_it_is_mended():
    twice = with_known(BY_HAND, [listed(CLOSED, IN_F._replace(times=2))], "")
    assert twice == BY_HAND.replace("4711\n", "4711\ncount = 2\n")
    start, end = BY_HAND.index("# f is closed"), BY_HAND.index("# --- after")
    assert with_known(BY_HAND, [], "") == BY_HAND[:start] + BY_HAND[end:]
    other = with_known(BY_HAND, [listed(CLOSED, IN_G)], "")
    assert "4711" not in other and toml_file.read(other, "").known == {CLOSED: {IN_G}}


def test_an_export_only_adds_to_a_file_that_was_written_by_hand():
    new = replace(listed("precedence|open|read", IN_G), classes=("io.File",))
    text = exported(BY_HAND, listed(CLOSED, IN_G, note="ours"), new, reading={"templates": ["read"]})
    lines = iter(text.replace(', "read"]', "]").splitlines())
    assert all(line in lines for line in BY_HAND.splitlines())
    book = toml_file.read(text, "")
    assert book.known == {CLOSED: {IN_F}, new.rule.id: {IN_G}}
    assert book.reading.templates == ("close", "open", "read") and book.listed[0].classes == ("io.File",)
    assert notes(text) == notes(BY_HAND) | {new.rule.id: ""}
    assert exported(text, listed(CLOSED, note="ours"), new) == text


@pytest.mark.parametrize("edit", [('"write"', '"flush"'), (', "write"', "")])
def test_a_rule_that_the_user_changed_or_deleted_does_not_come_back(edit):
    accepted = listed(READ), listed(WRITE)
    edited = exported("", *accepted).replace(*edit)
    update = Update(edited, "", accepted, ())
    assert (update.text({}), update.left_out) == (edited, [listed(WRITE)])
    rejected = exported(edited, listed(READ), withdrawn={WRITE})
    assert WRITE in notes(exported(rejected, *accepted))


def test_a_withdrawn_rule_goes_only_if_it_was_exported():
    update = Update(BY_HAND, "", [], {WRITE})
    assert (update.text({}), [one.rule.id for one in update.disputed]) == (BY_HAND, [WRITE])
    text = exported(exported(BY_HAND, listed(WRITE)), withdrawn={WRITE})
    assert text == BY_HAND.replace('    "write",  # would corrupt\n', "")
    text = exported(exported("", listed(READ, IN_F), listed(WRITE, IN_F, IN_G)), withdrawn={WRITE})
    assert ([*notes(text)], toml_file.read(text, "").known) == ([READ], {READ: {IN_F}})


@pytest.mark.parametrize(
    ("first", "in_file", "in_session", "result"),
    [
        ("old", "old", "new", "new"),
        ("old", "mine", "old", "mine"),
        ("old", "mine", "new", "mine"),
        ("old", "", "old", ""),
        ("old", "old", "", ""),
        ("", "", "new", "new"),
    ],
)
def test_a_note_follows_the_session_unless_the_user_edited_it(first, in_file, in_session, result):
    text = exported("", listed(READ, note=first), listed(WRITE, note=first)).replace('"old"', f'"{in_file}"')
    text = exported(text, listed(READ, note=in_session), listed(WRITE, note=first))
    assert notes(text) == {READ: result, WRITE: in_file}


def test_any_series_of_exports_and_baselines_leaves_what_a_new_file_would_say():
    chance, pool = random.Random(0), rich_rules()
    pool += [Rule("never", f"Db.{end}", f"Db.{use}") for end in "abc" for use in "uvwx"]
    places, text, answered = [IN_F, IN_G, IN_F._replace(times=3)], "# mine\n", set()
    for _ in range(15):
        rules = {*chance.sample(pool, 15), *chance.sample(pool[-12:], 8)}
        accepted = [Listed(rule, note=chance.choice(["", "a", 'b\n"\x7f\x1b'])) for rule in sorted(rules)]
        text = exported(text, *accepted, withdrawn=answered - {rule.id for rule in rules})
        answered |= {rule.id for rule in rules}
        accepted = [replace(one, known=frozenset(chance.sample(places, 2))) for one in accepted]
        text = with_known(text, accepted, "")
        assert {*toml_file.read(text, "").listed} == {*accepted}
        assert notes(text) == {one.rule.id: one.note for one in accepted}
        assert text.startswith("# mine\n") and "\n\n\n" not in text


def test_entries_that_cannot_be_edited_are_refused():
    with pytest.raises(TriageError, match=r"write `known` under a line \[\[known]]"):
        with_known('known = [{ rule = "once|a", file = "a.py" }]\n', [], "rules.toml")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.toml", f"[[known]]\ncount = {'9' * 5000}", "too large"),
        ("r.toml", f"packs = {'[' * 5000}", "too large"),
        ("r.toml", "[[rule]]\nafter = NAMES\nnever = NAMES", "the limit is 200,000"),
        (
            "r.json",
            '{"format": "rule-triage rules", "version": 2, "rules": '
            '[{"kind": "never", "first": NAMES, "then": NAMES}]}',
            "the limit is 200,000",
        ),
    ],
    ids=["number", "nesting", "toml", "json"],
)
def test_an_oversized_file_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text.replace("NAMES", str([*map(str, range(3000))]).replace("'", '"')))
    with pytest.raises(TriageError, match=message):
        read_rule_file(tmp_path / name)


def test_the_commands_keep_the_users_file(tmp_path, run):
    (tmp_path / "log.txt").write_text("open\nread\nclose\n--\n" * 9 + "open\n")
    run("next", "log.txt", "--session", "a.triage")
    run("answer", "a.triage", "accept", CLOSED)
    run("export", "a.triage", "-o", "rules.toml")
    path, mine = tmp_path / "rules.toml", '\n# incident 12\n[[rule]]\nonce = "read"\n'
    path.write_text(path.read_text() + mine, encoding="utf-8-sig", newline="\r\n")
    path.chmod(0o640)
    before = path.read_bytes()
    assert run("baseline", "rules.toml", "log.txt").returncode == 0
    assert "is up to date" in run("export", "a.triage", "-o", "rules.toml").stderr
    assert run("export", "a.triage", "--format", "text", "-o", "rules.toml").returncode == 2
    assert path.read_bytes() == before

    run("answer", "a.triage", "undo")
    assert "Removed 1 rule" in run("export", "a.triage", "-o", "rules.toml").stderr
    assert [one.rule.id for one in read_rule_file(path).listed] == ["once|read"]
    assert path.read_bytes().startswith(before[:20]) and stat.S_IMODE(path.stat().st_mode) == 0o640
    assert path.read_bytes().endswith(mine.replace("\n", "\r\n").encode())

    (tmp_path / "mine.csv").write_text("kind,first,then\nnever,close,read\n")
    assert "not from this session" in run("export", "a.triage", "-o", "mine.csv").stderr
