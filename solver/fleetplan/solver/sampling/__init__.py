"""Turns a filled problem's spreads into scenarios: a few to plan for, or many to test a plan against."""

from itertools import count

import numpy as np
from google.protobuf.message import Message

from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.sampling.bands import series
from fleetplan.solver.sampling.checks import check_spreads
from fleetplan.solver.sampling.draws import FACTORS, Draws, Stream, draw
from fleetplan.solver.sampling.reduction import middles_of, reduce, slice_sizes
from fleetplan.solver.validate.findings import Findings
from fleetplan.v1 import Diagnostic, Problem, Scenario, Uncertainty
from fleetplan.v1.periods import Calendar
from fleetplan.v1.schema import fields_of, rule_of

__all__ = ["draw_scenarios", "fresh_futures", "has_spreads"]

_DRAWN, _FEWEST_DRAWN, _MOST_NUMBERS = 10_000, 400, 8_000_000
_DIGITS = 6  # Enough to keep the mean, and few enough to read.


def has_spreads(uncertainty: Uncertainty) -> bool:
    spreads = (uncertainty.HasField(f"{name}_spread") for name in FACTORS)  # type: ignore[arg-type]
    return bool(uncertainty.demand_spreads or uncertainty.delay_risks or any(spreads))


def draw_scenarios(problem: Problem, findings: Findings) -> list[Diagnostic]:
    """Give a sound problem the scenarios of its spreads, unless it lists its own. Returns any warning."""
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
    return [Diagnostic(code="SPREADS_UNUSED", field="problem.uncertainty.scenarios", description=description)]


def fresh_futures(problem: Problem, futures: int) -> list[Scenario]:
    """Independent and equally likely, and none of them among those that any plan was made from."""
    scenarios = _scenarios(problem, draw(problem, futures, Stream.TESTING))
    for number, scenario in enumerate(scenarios, 1):
        scenario.id, scenario.probability = f"future-{number}", 1 / futures
    return scenarios


def _reduced(problem: Problem) -> list[Scenario]:
    """The scenarios to plan for, from the least demand to the most. Those that are alike are merged."""
    uncertainty = problem.uncertainty
    drawn = min(
        max(_MOST_NUMBERS // (len(problem.workloads) * problem.horizon.periods), _FEWEST_DRAWN), _DRAWN
    )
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
    """`demand-p98`, with no more decimals than tell them apart."""
    spellings = ([f"demand-p{100 * middle:.{n}f}" for middle in middles_of(shares)] for n in count())
    return next(names for names in spellings if len({*names, "demand-p0", "demand-p100"}) == len(names) + 2)


def _scenarios(problem: Problem, draws: Draws) -> list[Scenario]:
    calendar, scenarios = Calendar.of(problem.horizon), [Scenario() for _ in draws.demand]
    for workload, paths in zip(draws.workloads, draws.demand.swapaxes(0, 1), strict=True):
        peakiness = ratio(series(workload.peak_demand, calendar), series(workload.demand, calendar), 1.0)
        for scenario, path in zip(scenarios, paths, strict=True):
            row = scenario.workloads.add(id=workload.id)
            row.demand.extend(_fitted(path, row, "demand"))
            if (peakiness > 1).any():
                row.peak_demand.extend(_fitted(path * peakiness, row, "peak_demand"))
    for name, paths in draws.factors.items():
        for scenario, path in zip(scenarios, paths, strict=True):
            values = _fitted(path, scenario, f"{name}_factor")
            if name == "throughput":
                scenario.throughput_factor = values[0]
            else:
                getattr(scenario, f"{name}_factor").extend(values)
    for risk, delays in zip(problem.uncertainty.delay_risks, draws.delays.T, strict=True):
        for late in np.flatnonzero(delays):
            rows = scenarios[late].systems if risk.system else scenarios[late].sites
            rows.add(id=risk.system or risk.site, delay_months=risk.months)
    return scenarios


def _fitted(values: Floats, row: Message, name: str) -> list[float]:
    """Rounded, and kept within the range of the field that they are for."""
    rule = rule_of(fields_of(row)[name])
    return [float(f"{value:.{_DIGITS}g}") for value in np.clip(values, rule.min, rule.max).tolist()]
