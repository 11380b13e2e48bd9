"""Refits the estimate, saves the fit and prints its accuracy: `python -m tools.calibrate DATA_FOLDER`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fleetplan.solver.inputs import sizing
from fleetplan.solver.inputs.sizing.fitted import Bands
from tools.calibrate import fit, rows

_LATENCY_WEIGHT = 0.3  # Those rows are noisier, and there are two sets of them.
_WIDEST_BAND = 0.9
_HEADER = """\
| Rows | Count | Median error | 90th percentile | Median error in ratios |
| --- | --- | --- | --- | --- |"""


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.calibrate", description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds the three CSV files that docs/internals/measurements.md names"
    )
    parser.add_argument("--output", type=Path, default=Path(sizing.__file__).with_name("fitted.json"))
    options = parser.parse_args(arguments)
    try:
        throughput = list(rows.benchmarks(options.folder, limited=False))
        limited = list(rows.benchmarks(options.folder, limited=True))
        curves, runs = list(rows.curves(options.folder)), list(rows.runs(options.folder))
        shortfalls = rows.shortfalls(options.folder)
    except KeyError as column:
        parser.error(f"a file in {options.folder} has no column {column}")
    except (OSError, ValueError) as error:
        parser.error(f"cannot read the measurements: {error}")
    if not all((throughput, limited, curves, runs, shortfalls)):
        parser.error(
            f"{options.folder} lacks a kind of row. docs/internals/measurements.md says which are used."
        )

    weighted = [(throughput, 1.0), (limited, _LATENCY_WEIGHT), (curves, _LATENCY_WEIGHT)]
    unlimited, within_limits, speeds = fit.serving_held_out(weighted)
    trained = fit.training_held_out(runs)
    print(_HEADER)
    print(_line("Throughput, no latency limit", unlimited))
    for model in sorted({result.model for result in unlimited}):
        print(_line(f"of which `{model}`", [result for result in unlimited if result.model == model]))
    print(_line("Throughput under latency limits", within_limits))
    print(_line("Speed for one user, by concurrency", speeds))
    print(_line("Training", trained))

    training = fit.fit(fit.TRAINING_START, [(runs, 1)])
    misses = [
        [abs(1 / max(row.ratio, 1e-9) - 1) for row in found] for found in (unlimited, within_limits, trained)
    ]
    spreads = (*misses, fit.ratio_errors(trained) or misses[-1], shortfalls)
    saved = {
        "serving": fit.fit(fit.SERVING_START, weighted)._asdict(),
        "training": training._asdict(),
        "training_factors": fit.training_factors(runs, training),
        "bands": Bands(*(min(float(np.quantile(errors, 0.9)), _WIDEST_BAND) for errors in spreads))._asdict(),
    }
    rounded = json.loads(json.dumps(saved), parse_float=lambda text: float(f"{float(text):.3g}"))
    options.output.write_text(json.dumps(rounded, indent=2) + "\n", encoding="utf-8")


def _line(name: str, found: Sequence[fit.Comparison]) -> str:
    median, high = np.quantile([abs(result.ratio - 1) for result in found], [0.5, 0.9])
    ratios = f"{np.median(errors):.0%}" if (errors := fit.ratio_errors(found)) else "-"
    return f"| {name} | {len(found)} | {median:.0%} | {high:.0%} | {ratios} |"


if __name__ == "__main__":
    main()
