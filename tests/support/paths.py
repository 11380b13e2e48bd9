"""Where the tests find the project's own files."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
FIRST_RELEASE = Path(__file__).with_name("first_release")
TIGHT_BUDGETS = Path(__file__).with_name("tight_budgets")
