"""The docs' `sh` blocks are run, a page at a time, beside the samples, and must print its `output` blocks."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import triage
from triage.cli.main import SECTIONS
from triage.cli.main import triage as commands

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "sample_traces/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=name)
def test_the_commands_run_and_print_what_is_shown(page, tmp_path):
    shutil.copytree(ROOT / "sample_traces", tmp_path / "sample_traces")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-exc", "\n".join(blocks(page, "sh"))],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for shown in blocks(page, "output"):
        assert shown in done.stdout
    failing = "".join(blocks(page, "sh")).count('|| echo "exit code $?"')
    assert done.stdout.count("exit code 1\n") == failing


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings}


def test_every_command_and_page_is_documented():
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [one for names in SECTIONS.values() for one in names if f"triage {one}" not in text] == []
    assert [name(page) for page in PAGES[2:] if name(page) not in PAGES[0].read_text(encoding="utf-8")] == []


def test_what_no_help_shows_is_in_the_docs():
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    every = [commands.get_command(None, one) for one in commands.list_commands(None)]
    hidden = [
        flag for one in every for option in one.params if getattr(option, "hidden", 0) for flag in option.opts
    ]
    assert hidden and [flag for flag in hidden if flag not in text] == []


def test_the_api_page_has_every_public_name():
    words = {
        *re.findall(
            r"\w+",
            " ".join(re.findall(r"`([^`]+)`", (ROOT / "docs/api.md").read_text("utf-8").split("```")[-1])),
        )
    }
    names = [
        *triage.__all__,
        *(field.name for one in (triage.Progress, triage.Question) for field in fields(one)),
    ]
    assert [one for one in names if one not in words] == []


def test_the_python_example_runs(tmp_path):
    page = ROOT / "docs/api.md"
    shutil.copytree(ROOT / "sample_traces", tmp_path / "sample_traces")
    shown = subprocess.check_output(
        [sys.executable, "-c", blocks(page, "python")[0]], cwd=tmp_path, text=True
    )
    assert "on the same object" in shown and re.search(r"[1-9]\d* rules checked, 0 violations", shown)
