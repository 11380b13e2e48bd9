"""Refits the estimate, saves the fit and prints its accuracy: `python -m tools.calibrate DATA_FOLDER`."""

import argparse
import json
import timeit
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np

from fleetplan import solver
from fleetplan.solver.inputs import sizing
from fleetplan.solver.inputs.sizing.fitted import Factors
from fleetplan.v1 import Inference, SizeWorkloadRequest, Workload
from tools.calibrate import accuracy, training
from tools.calibrate.accuracy import Trial
from tools.calibrate.cells import Source, read_cells, shortfalls
from tools.calibrate.records import SHAPES, SYSTEMS
from tools.calibrate.serving import fit_serving

_CAUTIOUS_QUANTILE = 0.1  # Of the systems' factors. It falls among those whose software is youngest.
_HEADER = """\
| Cells | Count | Median error | 90th percentile | Inside the band | Extra cost of the pick |
| --- | ---: | ---: | ---: | ---: | ---: |"""


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.calibrate", description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds the four CSV files that docs/internals/measurements.md names"
    )
    parser.add_argument("--output", type=Path, default=Path(sizing.__file__).with_name("fitted.json"))
    options = parser.parse_args(arguments)
    try:
        cells, runs = read_cells(options.folder), list(training.read_runs(options.folder))
        submissions = shortfalls(options.folder)
    except KeyError as column:
        parser.error(f"a file in {options.folder} has no column {column}")
    except (OSError, ValueError) as error:
        parser.error(f"cannot read the measurements: {error}")
    dates = [cell.date for cell in cells if cell.source == Source.FRONTIER]
    if not all((dates, runs, submissions)):
        parser.error(
            f"{options.folder} lacks a kind of row. docs/internals/measurements.md says which are used."
        )

    with ProcessPoolExecutor() as pool:
        fitting = pool.submit(fit_serving, cells, max(dates))
        new_models = accuracy.trials_on_new_models(cells, max(dates), pool)
        new_systems = accuracy.trials_on_new_systems(cells, max(dates), pool)
    serving, trained = fitting.result(), training.held_out_ratios(runs)
    _print_table(new_models, new_systems)
    print(f"| Training | {_errors(trained)} | | |")
    print(
        f"\nIt stands for {serving.date}. Software for experts gained {serving.yearly_gain - 1:.0%} a year."
    )

    times = _sizing_ms()
    print(
        f"Sizing one workload on all systems takes {np.median(times):.0f} ms, and at most {max(times):.0f}."
    )

    training_fit = training.fit_training(runs)
    of_systems = [factors for name, factors in serving.factors.items() if name in SYSTEMS]
    saved = {
        "software_date": serving.date,
        "serving": serving.shared._asdict(),
        "serving_factors": {name: factors._asdict() for name, factors in serving.factors.items()},
        "cautious": Factors(*np.quantile(of_systems, _CAUTIOUS_QUANTILE, axis=0))._asdict(),
        "training": training_fit._asdict(),
        "training_factors": training.training_factors(runs, training_fit),
        "bands": {
            "training": accuracy.band_of(trained),
            "equivalents": accuracy.band_of(training.ratios_between_systems(runs, trained) or trained),
            "measured": accuracy.band_of(submissions),
            **accuracy.serving_bands([*new_models, *new_systems]),
        },
    }
    rounded = json.loads(json.dumps(saved), parse_float=lambda text: float(f"{float(text):.3g}"))
    options.output.write_text(json.dumps(rounded, indent=2) + "\n", encoding="utf-8")


def _print_table(new_models: list[Trial], new_systems: list[Trial]) -> None:
    def line(
        name: str, trials: list[Trial], ratio_of: Callable[[Trial], float] = attrgetter("ratio")
    ) -> None:
        if trials:
            judged = [trial._replace(ratio=ratio_of(trial)) for trial in trials]
            inside = accuracy.share_inside_bands(judged, [*new_models, *new_systems])
            extra = f"{np.mean(costs):.1%}" if (costs := accuracy.extra_costs(judged)) else ""
            print(f"| {name} | {_errors([trial.ratio for trial in judged])} | {inside:.0%} | {extra} |")

    def of(source: Source, trials: list[Trial], *, is_amd: bool = False) -> list[Trial]:
        return [
            trial
            for trial in trials
            if trial.cell.source == source and (trial.cell.is_amd if is_amd else trial.cell.has_nvlink)
        ]

    print(_HEADER)
    frontiers = of(Source.FRONTIER, new_models)
    line("Frontiers, new model", frontiers)
    for model in sorted({trial.cell.job.model for trial in frontiers}):
        line(f"of which `{model}`", [trial for trial in frontiers if trial.cell.job.model == model])
    line("Frontiers, new model, default settings", frontiers, attrgetter("default_ratio"))
    line("Frontiers, measured model on a new system", of(Source.FRONTIER, new_systems))
    line("No speed limit, new model", of(Source.NO_LIMIT, new_models))
    line("MLPerf's limits, new model", of(Source.MLPERF_LIMIT, new_models))
    line("AMD frontiers, new model", of(Source.FRONTIER, new_models, is_amd=True))
    line("PCIe cards, new model", [row for row in new_models if not (row.cell.has_nvlink or row.cell.is_amd)])


def _sizing_ms() -> list[float]:
    """For each model of the catalog, the least of three timings."""
    times = []
    for model in SHAPES:
        job = Inference(model=model, input_tokens=1000, output_tokens=1000, min_tokens_per_second_per_user=40)
        request = SizeWorkloadRequest(workload=Workload(inference=job))
        times.append(1000 * min(timeit.repeat(partial(solver.size, request), number=1, repeat=3)))
    return times


def _errors(ratios: Sequence[float]) -> str:
    median, high = np.quantile([abs(ratio - 1) for ratio in ratios], [0.5, 0.9])
    return f"{len(ratios)} | {median:.0%} | {high:.0%}"


if __name__ == "__main__":
    main()
