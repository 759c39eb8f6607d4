import os
import random

import pytest

from triage.errors import TriageError
from triage.source.definitions import java_definitions, python_definitions
from triage.source.tree import Place, SourceTree
from triage.tui.editor import editor_command

PYTHON = '''\
raise SystemExit("never run")
class Pool:
    """Keeps connections."""
    def __init__(self, size: int = 4): ...
    @overload
    def close(self): ...
    async def close(self, *, wait=True) -> None:
        """Give every connection back."""
def connect(url):
    "Open one."
'''
JAVA = """\
package org.x;
/** The class. { */
public class Foo<K> {
    private final String brace = "} close() {";
    /** Makes one. */
    public Foo() { if (ready()) { close(); } }
    /**
     * Closes {@link #it} for <code>good</code>.
     * @throws IOException never
     */
    @SuppressWarnings({"a", "b"})
    public void close(final java.util.Map<K, List<K>> all, int... rest) throws IOException {}
    /** Closes at once. */
    void close() {}
    interface Inner { void close(); }
}
"""


def scanned(root):
    source = SourceTree(root)
    list(source.scan())
    return source


@pytest.fixture
def root(tmp_path):
    files = {"src/db.py": PYTHON, "java/org/x/Foo.java": JAVA, "a/util.py": "a\n", "b/util.py": "b\n"}
    for name, text in files.items():
        (tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / name).write_text(text)
    return (tmp_path / "project").resolve()


@pytest.mark.parametrize(
    ("site", "path", "line"),
    [
        ("Foo.java:6", "java/org/x/Foo.java", 6),
        ("org.x.Foo:6", "java/org/x/Foo.java", 6),
        ("org.x.Foo$Inner:15", "java/org/x/Foo.java", 15),
        ("src/db.py:4 Pool.close", "src/db.py", 4),
        ("src\\db.py:4", "src/db.py", 4),
        ("/ci/build/src/db.py:4", "src/db.py", 4),
        ("a/util.py", "a/util.py", 1),
    ],
)
def test_each_spelling_of_a_site_is_found(root, site, path, line):
    assert scanned(root).place(site) == Place(root / path, line)


@pytest.mark.parametrize("site", ["util.py:1", "other/db.py:1", "org.y.Foo:1", "src/db.py:999", "", "a\0b:1"])
def test_a_site_that_fits_no_one_file_shows_no_code(root, site):
    assert scanned(root).place(site) is None


def test_no_path_reaches_outside_the_folder(root):
    secret = root.parent / "secret.py"
    secret.write_text("def hidden(): ...\n")
    (root / "link.py").symlink_to(secret)
    (root / "up").symlink_to(root.parent)
    (root / "loop.py").symlink_to(root / "loop.py")
    source = scanned(root)
    for site in ("../secret.py", "src/../../secret.py", secret, "link.py", "up/secret.py", "loop.py"):
        assert source.place(f"{site}:1") is None
    assert source.definition("secret.hidden") is None
    assert source.definition("link.hidden") is None


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_the_folder_is_not_read(root):
    os.mkfifo(root / "pipe.py")
    assert scanned(root).place("pipe.py:1") is None


@pytest.mark.parametrize(
    ("event", "line", "signature", "doc"),
    [
        ("db.Pool.close", 7, "async def close(self, *, wait=True) -> None", "Give every connection back."),
        ("Pool.__init__", 4, "def __init__(self, size: int=4)", "Keeps connections."),
        ("db.connect", 9, "def connect(url)", "Open one."),
        ("Foo.<init>()", 6, "public Foo()", "Makes one."),
        ("org.x.Foo.close()", 14, "void close()", "Closes at once."),
        ("Foo$Inner.close()", 15, "void close()", ""),
        (
            "Foo.close(Map,int[])",
            12,
            "public void close(final java.util.Map<K, List<K>> all, int... rest) throws IOException",
            "Closes it for good.\n@throws IOException never",
        ),
    ],
)
def test_a_method_has_its_signature_and_documentation(root, event, line, signature, doc):
    _, found = scanned(root).definition(event)
    assert (found.line, found.signature, found.doc) == (line, signature, doc)


@pytest.mark.parametrize("event", ["sqlite3.connect", "Cursor.close", "connect", "Foo.ready()", "", "(("])
def test_a_namesake_is_not_taken_for_the_method(root, event):
    assert scanned(root).definition(event) is None


def test_damaged_source_is_never_an_error():
    chance = random.Random(0)
    for parse, text in [(java_definitions, JAVA), (python_definitions, PYTHON)] * 200:
        start, stop = sorted(chance.sample(range(len(text)), 2))
        damaged = text[:start] + chance.choice(["", "}", "/*", '"', "(", "\0", "@"]) + text[stop:]
        assert all(1 <= found.line <= damaged.count("\n") + 1 for found in parse(damaged))


@pytest.mark.parametrize(
    ("editor", "command"),
    [
        ("vim", ["vim", "+7", "{}"]),
        ("code --wait", ["code", "--wait", "--goto", "{}:7"]),
        ('"/my tools/hx"', ["/my tools/hx", "{}:7"]),
    ],
)
def test_the_editor_opens_at_the_line(monkeypatch, tmp_path, editor, command):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", editor)
    path = tmp_path / "a b; c.py"
    assert editor_command(Place(path, 7)) == [word.format(path) for word in command]


def test_a_missing_editor_is_named(monkeypatch, tmp_path):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.delenv("EDITOR", raising=False)
    with pytest.raises(TriageError, match="Set EDITOR"):
        editor_command(Place(tmp_path, 1))
