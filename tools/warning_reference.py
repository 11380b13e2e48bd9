"""Prints the reference of warning codes. Run it as `python -m tools.warning_reference`."""

from fleetplan.schema.warning_codes import explanations
from tools.markdown import table

INTRODUCTION = """# Warning reference

`make generate` writes this page from `fleetplan.schema.warning_codes`.
The screen shows each warning as a sentence about your own problem.
To see its code, add `--format json` and look under `warnings`."""


def main() -> None:
    rows = [(f"`{code}`", meaning, advice) for code, (meaning, advice) in sorted(explanations().items())]
    print(INTRODUCTION, table(("Code", "Meaning", "What to do"), rows), sep="\n\n")


if __name__ == "__main__":
    main()
