"""Redraws docs/workspace.png: a what-if beside the demo's plan. It needs Chromium.

Run it as `python -m tools.workspace_picture`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tools.chromium import browser

ROOT = Path(__file__).parents[1]
COMMAND = [str(Path(sys.executable).with_name("fleetplan")), "ui", "--no-browser", "--port=0"]


def draw(first_address: str) -> None:
    with browser() as chromium:
        page = chromium.new_page(viewport={"width": 1366, "height": 1210})
        page.goto(first_address)
        page.locator("button[value=enterprise]").click()
        page.get_by_role("link", name="What if", exact=True).click()
        page.get_by_label("Demand").fill("-10")
        page.get_by_role("button", name="Plan it").click()
        page.locator(".chart").first.wait_for()
        page.screenshot(path=ROOT / "docs/workspace.png")


with (
    tempfile.TemporaryDirectory() as folder,
    subprocess.Popen([*COMMAND, f"--data-dir={folder}"], stdout=subprocess.PIPE, text=True) as server,
):
    try:
        assert server.stdout
        draw(next(word for line in server.stdout for word in line.split() if word.startswith("http://")))
    finally:
        server.terminate()
