import pytest

from triage.errors import TriageError
from triage.lists.folder import MAX_BYTES
from triage.lists.read import read_candidates


def test_a_folder_gives_its_own_source_files_only(saved, tmp_path):
    for name in (
        "b.py",
        "a/A.JAVA",
        ".git/x.py",
        ".x.py",
        "keys.json",
        "node_modules/x.js",
        "env/x.py",
        "env/pyvenv.cfg",
    ):
        saved(f"src/{name}", "one\ntwo\n")
    saved("src/huge.c", "x" * (MAX_BYTES + 1))
    saved("src/binary.ts", b"\0\1")
    saved("src/latin.c", b"caf\xe9\n")
    (tmp_path / "src/link.py").symlink_to(saved("outside.py", "private"))
    table = read_candidates(tmp_path / "src")
    assert table.ids == ["a/A.JAVA", "b.py", "latin.c"]
    assert (table.texts[1], table.places[1]) == ("one\ntwo\n", (tmp_path / "src/b.py").as_posix())
    assert table.evidence["lines"].tolist() == [2, 2, 1]
    assert table.notes[0].startswith("Left out 4 files")


def test_a_folder_without_source_files_is_refused(saved, tmp_path):
    saved("notes.txt", "text")
    with pytest.raises(TriageError, match="holds no source files"):
        read_candidates(tmp_path)


def test_several_folders_of_code_stay_code_beside_a_bibliography(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("app/src/a.py", "app/src/refs.bib", "app/src/data.csv", "app/lib/a.py"):
        saved(name, "x = 1\n")
    table = read_candidates([tmp_path / "app/src", tmp_path / "app/lib"])
    assert (table.ids, table.places) == (["lib/a.py", "src/a.py"], ["app/lib/a.py", "app/src/a.py"])
