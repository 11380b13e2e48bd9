"""Turns a filled problem's spreads into scenarios: a tree to plan for, or many paths to test a plan on."""

from collections.abc import Iterator, Sequence

import numpy as np
from google.protobuf.message import Message

from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count
from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.inputs.resolve.assumptions import Assumptions
from fleetplan.solver.inputs.sampling.bands import series
from fleetplan.solver.inputs.sampling.checks import check_spreads
from fleetplan.solver.inputs.sampling.draws import FACTORS, Draws, SteadyRisk, Stream, draw
from fleetplan.solver.inputs.sampling.reduction import Leaf, reduce
from fleetplan.solver.inputs.sampling.stages import stages_of, usual_leaves, usual_reviews
from fleetplan.solver.inputs.sampling.strata import stratified
from fleetplan.solver.inputs.validate.findings import Findings, refusal
from fleetplan.solver.inputs.validate.scenarios import PATH
from fleetplan.v1 import Diagnostic, Estimate, Problem, Scenario, Uncertainty

__all__ = ["draw_scenarios", "fresh_scenarios", "has_spreads"]

_FEWEST_DRAWS, _MOST_DRAWS = 400, 10_000
_MOST_NUMBERS = 8_000_000  # Draws times workloads times periods.
_DIGITS = 6  # Enough to keep the mean, and few enough to read.


def has_spreads(uncertainty: Uncertainty) -> bool:
    spreads = (uncertainty.HasField(f"{name}_spread") for name in (*FACTORS, "throughput"))  # type: ignore[arg-type]
    return bool(
        uncertainty.demand_spreads or uncertainty.delay_risks or uncertainty.estimate_risk or any(spreads)
    )


def draw_scenarios(
    problem: Problem, estimates: Sequence[Estimate], assumed: Assumptions, findings: Findings
) -> list[Diagnostic]:
    """Give a sound problem the tree of its spreads, unless it lists scenarios. It gives any warning."""
    uncertainty = problem.uncertainty
    if not has_spreads(uncertainty):
        return []
    check_spreads(problem, findings)
    findings.raise_if_any()
    draws = draw(problem, estimates, _affordable_draws(problem), Stream.PLANNING)
    if not uncertainty.scenarios:
        _shape_the_tree(problem, draws, assumed)
        uncertainty.scenarios.extend(_reduced(problem, draws))
        return []
    if list(uncertainty.scenarios) == _reduced(problem, draws):
        return []
    description = (
        "The plan is made for the scenarios listed, which are not those that the spreads give. Only a stress "
        "test uses the spreads. To plan for them, remove the scenarios."
    )
    return [Diagnostic(code=WarningCode.SPREADS_UNUSED, field=f"{PATH}.scenarios", description=description)]


def fresh_scenarios(problem: Problem, estimates: Sequence[Estimate], total: int) -> Iterator[Scenario]:
    """Equally likely scenarios that cover the range evenly, from draws that no plan was made from.

    Each is written out only when it is asked for, since thousands take seconds.
    """
    many = draw(problem, estimates, max(total, _affordable_draws(problem)), Stream.TESTING)
    picked = stratified(many, total, problem.uncertainty.seed)
    for number, scenario in enumerate(_scenarios(problem, picked), 1):
        scenario.id, scenario.probability = f"future-{number}", 1 / total
        yield scenario


def _affordable_draws(problem: Problem) -> int:
    affordable = _MOST_NUMBERS // (len(problem.workloads) * problem.horizon.periods)
    return min(max(affordable, _FEWEST_DRAWS), _MOST_DRAWS)


def _shape_the_tree(problem: Problem, draws: Draws, assumed: Assumptions) -> None:
    """Fill in the number of scenarios and the reviews."""
    uncertainty, calendar = problem.uncertainty, Calendar.of(problem.horizon)
    reviews = len(_reviews(problem))
    assumed.fill(uncertainty, "scenario_count", usual_leaves(draws), PATH)
    if reviews and 1 < uncertainty.scenario_count < 2**reviews:
        description = (
            f"The tree must branch at each of {count(reviews, 'review')}, which takes at least "
            f"{2**reviews:,} scenarios. Give fewer reviews, or a higher scenario_count."
        )
        raise refusal("CONTRADICTION", f"{PATH}.review_periods", description)
    usual = usual_reviews(draws, uncertainty.scenario_count, uncertainty.commit_periods)
    if labels := [calendar.label(period) for period in usual]:
        assumed.fill(uncertainty, "review_periods", labels, PATH, shown=", ".join(labels))


def _reviews(problem: Problem) -> list[int]:
    calendar = Calendar.of(problem.horizon)
    return sorted(
        set(map(calendar.index, problem.uncertainty.review_periods)) & set(range(1, calendar.periods))
    )


def _reduced(problem: Problem, draws: Draws) -> list[Scenario]:
    """The scenarios to plan for. Those that are alike are merged."""
    uncertainty = problem.uncertainty
    stages = stages_of(draws, _reviews(problem), problem.horizon.periods)
    leaves = reduce(draws, stages, uncertainty.scenario_count or usual_leaves(draws), uncertainty.seed)
    by_demand = any(turn.by_demand for leaf in leaves for turn in leaf.turns)
    kept: dict[bytes, Scenario] = {}
    for leaf in leaves:
        (scenario,) = _scenarios(problem, leaf.figures)
        first = kept.setdefault(scenario.SerializeToString(deterministic=True), scenario)
        first.id = first.id or (_name_of(leaf) if by_demand else f"future-{len(kept)}")
        first.probability = round(first.probability + leaf.probability, 12)
    return list(kept.values())


def _name_of(leaf: Leaf) -> str:
    """How its demand goes at each branching, as in `high-low`. Among many branches, `p90` is a percentile.

    Branches that have the same demand are numbered, as in `case2-low`.
    """
    words = []
    for branch, among, middle, by_demand in leaf.turns:
        if not by_demand:
            words.append(f"case{branch + 1}")
        elif usual := {1: ["mid"], 2: ["low", "high"], 3: ["low", "mid", "high"]}.get(among):
            words.append(usual[branch])
        else:
            words.append(f"p{100 * middle:.{0 if among < 12 else 2}f}")
    return "-".join(words)


def _scenarios(problem: Problem, draws: Draws) -> Iterator[Scenario]:
    calendar = Calendar.of(problem.horizon)
    forecasts = [(series(row.demand, calendar), series(row.peak_demand, calendar)) for row in draws.workloads]
    for index, demand in enumerate(draws.demand):
        scenario = Scenario()
        for workload, path, (mean, peak) in zip(draws.workloads, demand, forecasts, strict=True):
            row = scenario.workloads.add(id=workload.id)
            row.demand.extend(_rounded(path, row, "demand"))
            if (peak > mean).any():
                peaks = np.where(mean > 0, path * ratio(peak, mean, 1.0), np.maximum(path, peak))
                row.peak_demand.extend(_rounded(peaks, row, "peak_demand"))
        for name, paths in draws.factors.items():
            getattr(scenario, f"{name}_factor").extend(_rounded(paths[index], scenario, f"{name}_factor"))
        for risk in draws.steady:
            _add_steady(scenario, risk, float(risk.values[index]))
        yield scenario


def _add_steady(scenario: Scenario, risk: SteadyRisk, value: float) -> None:
    if risk.delay:
        if value:
            rows = scenario.systems if risk.delay.system else scenario.sites
            rows.add(id=risk.delay.system or risk.delay.site, delay_months=risk.delay.months)
    elif risk.system:
        for workload, error_ratio in risk.error_ratios.items():
            rate = scenario.rates.add(workload=workload, system=risk.system)
            (rate.throughput_factor,) = _rounded(np.array([error_ratio**value]), rate, "throughput_factor")
    else:
        (scenario.throughput_factor,) = _rounded(np.array([value]), scenario, "throughput_factor")


def _rounded(values: Floats, row: Message, name: str) -> list[float]:
    """The values, rounded and kept within the range of the field that they are for."""
    rule = rule_of(fields_of(row)[name])
    return [float(f"{value:.{_DIGITS}g}") for value in np.clip(values, rule.min, rule.max).tolist()]
