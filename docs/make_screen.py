"""Remake screen.svg from the demo: python docs/make_screen.py"""

import asyncio
import re
import tempfile
from pathlib import Path

import triage
from triage.cli.demo import SOURCE, TRACES
from triage.tui.app import ReviewApp


async def picture(folder: Path) -> str:
    """The demo's first question."""
    with triage.create(folder / "demo.triage", traces=[TRACES], source=SOURCE, reviewer="demo") as review:
        app = ReviewApp(review, SOURCE)
        async with app.run_test(size=(100, 30)) as pilot:
            await app.workers.wait_for_complete()
            await pilot.pause()
            return app.export_screenshot(title="triage demo", simplify=True)


def self_contained(svg: str) -> str:
    """Without the web font and the link that Rich adds."""
    svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code", "Menlo, Consolas, DejaVu Sans Mono")
    return re.sub(r"\s+\n", "\n", re.sub(r"terminal-\d+", "terminal", svg))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        svg = self_contained(asyncio.run(picture(Path(scratch))))
    Path(__file__).with_name("screen.svg").write_text(svg, encoding="utf-8")
