"""Redraws docs/report.png: the first printed pages of the demo's board paper, side by side.

It needs Chromium, and `pdftoppm` from poppler-utils. Run it as `python -m tools.report_picture`.
"""

import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

from fleetplan import solver
from fleetplan.files import read_problem, write_plan
from fleetplan.v1 import Cover, MakePackRequest
from tools.chromium import chromium

ROOT = Path(__file__).parents[1]
PAGES = 2
MARGIN = 16  # Pixels

with tempfile.TemporaryDirectory() as scratch:
    page, printed = Path(scratch, "plan.html"), Path(scratch, "plan.pdf")
    problem = read_problem(ROOT / "examples/enterprise.yaml")
    request = MakePackRequest(problem=problem, cover=Cover(company="Example Ltd", name="Base case"))
    write_plan(solver.make_pack(request).plan, page)
    chromium(page, "--no-pdf-header-footer", f"--print-to-pdf={printed}")
    subprocess.run(
        ["pdftoppm", "-png", "-r", "110", "-l", str(PAGES), printed, f"{scratch}/page"], check=True
    )
    sheets = [
        ImageOps.expand(Image.open(file), MARGIN, "#dfe3e8") for file in sorted(Path(scratch).glob("*.png"))
    ]

width = sheets[0].width - MARGIN
picture = Image.new("RGB", (len(sheets) * width + MARGIN, sheets[0].height))
for index, sheet in enumerate(sheets):
    picture.paste(sheet, (index * width, 0))
picture.save(ROOT / "docs/report.png", optimize=True)
