"""Turns a filled problem's spreads into scenarios: a few to plan for, or many to test a plan against."""

from collections.abc import Iterator

import numpy as np
from google.protobuf.message import Message

from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.inputs.sampling.bands import series
from fleetplan.solver.inputs.sampling.checks import check_spreads
from fleetplan.solver.inputs.sampling.draws import FACTORS, Draws, Stream, draw
from fleetplan.solver.inputs.sampling.reduction import middles_of, reduce, slice_sizes
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Diagnostic, Problem, Scenario, Uncertainty

__all__ = ["draw_scenarios", "fresh_scenarios", "has_spreads"]

_FEWEST_DRAWS, _MOST_DRAWS = 400, 10_000
_MOST_NUMBERS = 8_000_000  # Draws times workloads times periods.
_DIGITS = 6  # Enough to keep the mean, and few enough to read.


def has_spreads(uncertainty: Uncertainty) -> bool:
    spreads = (uncertainty.HasField(f"{name}_spread") for name in FACTORS)  # type: ignore[arg-type]
    return bool(uncertainty.demand_spreads or uncertainty.delay_risks or any(spreads))


def draw_scenarios(problem: Problem, findings: Findings) -> list[Diagnostic]:
    """Give a sound problem the scenarios of its spreads, unless it lists its own. It gives any warning."""
    uncertainty = problem.uncertainty
    if not has_spreads(uncertainty):
        return []
    check_spreads(problem, findings)
    findings.raise_if_any()
    drawn = _reduced(problem)
    if not uncertainty.scenarios:
        uncertainty.scenarios.extend(drawn)
    if list(uncertainty.scenarios) == drawn:
        return []
    description = (
        "The plan is made for the scenarios listed, which are not those that the spreads give. Only a stress "
        "test uses the spreads. To plan for them, remove the scenarios."
    )
    field = "problem.uncertainty.scenarios"
    return [Diagnostic(code=WarningCode.SPREADS_UNUSED, field=field, description=description)]


def fresh_scenarios(problem: Problem, total: int) -> Iterator[Scenario]:
    """Equally likely, independent scenarios, none of them among those that any plan was made from.

    Each is written out only when it is asked for, since thousands take seconds.
    """
    for number, scenario in enumerate(_scenarios(problem, draw(problem, total, Stream.TESTING)), 1):
        scenario.id, scenario.probability = f"future-{number}", 1 / total
        yield scenario


def _reduced(problem: Problem) -> list[Scenario]:
    """The scenarios to plan for, from the least demand to the most. Those that are alike are merged."""
    uncertainty = problem.uncertainty
    affordable = _MOST_NUMBERS // (len(problem.workloads) * problem.horizon.periods)
    drawn = min(max(affordable, _FEWEST_DRAWS), _MOST_DRAWS)
    sizes = slice_sizes(drawn, uncertainty.scenario_count)
    draws = reduce(draw(problem, drawn, Stream.PLANNING), sizes, uncertainty.seed)
    kept: dict[bytes, tuple[Scenario, int]] = {}
    for scenario, size in zip(_scenarios(problem, draws), sizes.tolist(), strict=True):
        key = scenario.SerializeToString(deterministic=True)
        kept[key] = (scenario, size + (kept[key][1] if key in kept else 0))
    shares = np.array([size for _, size in kept.values()]) / drawn
    scenarios = [scenario for scenario, _ in kept.values()]
    by_demand = bool(draws.workloads) and (np.ptp(draws.demand, axis=0) > 0).any()
    names = _percentiles(shares) if by_demand else [f"future-{place + 1}" for place in range(len(shares))]
    for scenario, name, share in zip(scenarios, names, shares.tolist(), strict=True):
        scenario.id, scenario.probability = name, share
    return scenarios


def _percentiles(shares: Floats) -> list[str]:
    """Names such as `demand-p98`, with no more decimals than tell them apart."""
    decimals = 0
    while True:
        names = [f"demand-p{100 * middle:.{decimals}f}" for middle in middles_of(shares)]
        if len(set(names) - {"demand-p0", "demand-p100"}) == len(names):
            return names
        decimals += 1


def _scenarios(problem: Problem, draws: Draws) -> Iterator[Scenario]:
    calendar = Calendar.of(problem.horizon)
    peak_ratios = [
        ratio(series(row.peak_demand, calendar), series(row.demand, calendar), 1.0) for row in draws.workloads
    ]
    for index, demand in enumerate(draws.demand):
        scenario = Scenario()
        for workload, path, peakiness in zip(draws.workloads, demand, peak_ratios, strict=True):
            row = scenario.workloads.add(id=workload.id)
            row.demand.extend(_rounded(path, row, "demand"))
            if (peakiness > 1).any():
                row.peak_demand.extend(_rounded(path * peakiness, row, "peak_demand"))
        for name, paths in draws.factors.items():
            values = _rounded(paths[index], scenario, f"{name}_factor")
            if name == "throughput":
                scenario.throughput_factor = values[0]
            else:
                getattr(scenario, f"{name}_factor").extend(values)
        for risk, delay in zip(problem.uncertainty.delay_risks, draws.delays[index], strict=True):
            if delay:
                rows = scenario.systems if risk.system else scenario.sites
                rows.add(id=risk.system or risk.site, delay_months=risk.months)
        yield scenario


def _rounded(values: Floats, row: Message, name: str) -> list[float]:
    """The values, rounded and kept within the range of the field that they are for."""
    rule = rule_of(fields_of(row)[name])
    return [float(f"{value:.{_DIGITS}g}") for value in np.clip(values, rule.min, rule.max).tolist()]
