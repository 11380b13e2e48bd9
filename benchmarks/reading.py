"""Times reading a problem in each form, and ten times its rows: python -m benchmarks.reading FILE"""

import sys
import tempfile
from pathlib import Path

from benchmarks import timed
from fleetplan.files import read_problem, write_problem
from fleetplan.schema.fields import key_of
from fleetplan.v1 import Problem

FORMS = {"JSON": "p.json", "YAML": "p.yaml", "xlsx": "p.xlsx", "CSV": "csv"}
REPEATS = 5


def multiplied(problem: Problem, times: int) -> Problem:
    larger = Problem()
    larger.CopyFrom(problem)
    for field, rows in problem.ListFields():
        if field.is_repeated and field.message_type:
            key = key_of(field.message_type)
            for copy in range(1, times):
                for row in rows:
                    added = getattr(larger, field.name).add()
                    added.CopyFrom(row)
                    if key:
                        setattr(added, key, f"{getattr(row, key)}-{copy}")
    return larger


def seconds_to_read(problem: Problem, path: Path) -> tuple[float, float]:
    """The least wall-clock and CPU time of several readings."""
    write_problem(problem, path)
    problems, walls, cpus = zip(*(timed(read_problem, path) for _ in range(REPEATS)), strict=True)
    if any(read != problem for read in problems):
        sys.exit(f"{path.name} did not read back as it was written.")
    return min(walls), min(cpus)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    problem = read_problem(sys.argv[1])
    print("| Form | Read (s) | Ten times the rows (s) | Ratio | CPU (s) |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for form, name in FORMS.items():
            one, one_cpu = seconds_to_read(problem, Path(folder, name))
            ten, ten_cpu = seconds_to_read(multiplied(problem, 10), Path(folder, name))
            print(f"| {form} | {one:.3f} | {ten:.3f} | {ten / one:.1f} | {one_cpu:.3f} and {ten_cpu:.3f} |")


if __name__ == "__main__":
    main()
