"""Every `sh` block of the docs is run, a page at a time, in a folder that has only the sample traces."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from triage.cli.main import SECTIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "sample_traces/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=name)
def test_the_commands_run(page, tmp_path):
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
    assert done.returncode == 0, done.stderr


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


def test_the_python_example_runs(tmp_path):
    page = ROOT / "docs/api.md"
    shutil.copytree(ROOT / "sample_traces", tmp_path / "sample_traces")
    shown = subprocess.check_output(
        [sys.executable, "-c", blocks(page, "python")[0]], cwd=tmp_path, text=True
    )
    assert "precedence|" in shown
