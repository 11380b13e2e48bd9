"""Times reading a problem in each form, and ten times its rows: python -m benchmarks.reading FILE"""

import sys
import tempfile
import time
from pathlib import Path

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
    walls, cpus = [], []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), time.process_time()
        read = read_problem(path)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
        if read != problem:
            sys.exit(f"{path.name} did not read back as it was written.")
    return min(walls), min(cpus)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    problem = read_problem(sys.argv[1])
    print("| Form | Read (s) | Ten times the rows (s) | Ratio | CPU (s) |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for form, name in FORMS.items():
            (one, one_cpu), (ten, ten_cpu) = (
                seconds_to_read(multiplied(problem, times), Path(folder, name)) for times in (1, 10)
            )
            print(f"| {form} | {one:.3f} | {ten:.3f} | {ten / one:.1f} | {one_cpu:.3f} and {ten_cpu:.3f} |")


if __name__ == "__main__":
    main()
