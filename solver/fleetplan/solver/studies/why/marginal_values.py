"""One step more of each limit in `model.limits`, and an estimate of what it is worth."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fleetplan.schema.fields import locate, rows_of, rule_of
from fleetplan.schema.paths import by_id
from fleetplan.schema.words import count, money, number
from fleetplan.solver.arrays import Floats, Ints, ratio
from fleetplan.solver.diagnostics.levers import Lever, Levers, levers_by_subject
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model import Formulation, Leeway, formulate
from fleetplan.solver.model.limits import MEGAWATT, Limit
from fleetplan.solver.model.tail.value import cheapest_tail
from fleetplan.solver.pipeline.start import columns_near
from fleetplan.solver.search import Clock
from fleetplan.solver.search.clock import OutOfTimeError
from fleetplan.solver.search.heuristic.lp import SimplexError, WarmLp
from fleetplan.solver.studies.shared.scenario_parts import parts_of
from fleetplan.v1 import Plan, Problem


@dataclass(frozen=True)
class LimitIncrease:
    """One usual step more of a limit, with the settings that make it."""

    description: str
    subject: str
    amounts: dict[str, float]  # What is added, by the path of the field.
    fullness: float  # The most that the plan takes of any limit raised.
    estimate: float | None = None

    @property
    def settings(self) -> list[str]:
        return [f"{field}+={amount:.15g}" for field, amount in self.amounts.items()]


def limit_increases(filled: Problem, plan: Plan, clock: Clock) -> list[LimitIncrease]:
    """The increases to try, the most promising first. It calls HiGHS in this thread.

    Over scenarios, an estimate is the mean of each one's own, and the step is that of the likeliest.
    """
    alike: defaultdict[tuple[str, ...], list[tuple[float, LimitIncrease]]] = defaultdict(list)
    for part in sorted(parts_of(filled, plan), key=lambda part: -part.probability):
        if alike and clock.expired():
            break
        for step in _increases_in(part.problem, part.plan, clock):
            alike[tuple(step.amounts)].append((part.probability, step))
    steps = [_with_scenarios_caps(filled, _mean(each)) for each in alike.values()]
    return sorted(steps, key=lambda step: (-(step.estimate or 0), -step.fullness))


def _with_scenarios_caps(filled: Problem, step: LimitIncrease) -> LimitIncrease:
    """The step of a cloud offer's cap, with a setting for each scenario that gives its own."""
    for path, offer in rows_of(filled, "cloud_offers"):
        if (field := by_id(filled, f"{path}.max_gpus")) in step.amounts:
            fields = [field] if offer.max_gpus else []
            for index, scenario in enumerate(filled.uncertainty.scenarios):
                fields += [
                    by_id(filled, f"problem.uncertainty.scenarios[{index}].cloud_offers[{place}].max_gpus")
                    for place, own in enumerate(scenario.cloud_offers)
                    if own.id == offer.id and own.max_gpus
                ]
            return replace(step, amounts=dict.fromkeys(fields, step.amounts[field]))
    return step


def _mean(steps: list[tuple[float, LimitIncrease]]) -> LimitIncrease:
    known = [(chance, step.estimate) for chance, step in steps if step.estimate is not None]
    chance = sum(chance for chance, _ in known)
    estimate = round(sum(own * value for own, value in known) / chance, 2) if known else None
    return replace(steps[0][1], estimate=estimate, fullness=max(step.fullness for _, step in steps))


def _increases_in(problem: Problem, plan: Plan, clock: Clock) -> list[LimitIncrease]:
    formulation = formulate(Inputs(problem), Leeway(limits_may_rise=True))
    x = columns_near(formulation, plan)
    rises = [rise for levers in levers_by_subject(formulation).values() for rise in _rises(problem, levers)]
    estimates = _estimates(formulation, x, rises, clock)
    return [
        replace(_increase(problem, rise, x), estimate=each)
        for rise, each in zip(rises, estimates, strict=True)
    ]


def _rises(problem: Problem, levers: Levers) -> Iterator[dict[Lever, float]]:
    """The amounts to raise limits by: each alone, and a site's megawatt with its others in proportion."""
    yield from ({lever: lever.step} for lever in levers)
    power = next((lever for lever in levers if _unit(problem, lever) == "kW" and lever.size), None)
    if power and len(levers) > 1:
        growth = MEGAWATT / power.size
        others = {lever: math.ceil(lever.size * growth - 1e-9) for lever in levers if lever is not power}
        yield {power: MEGAWATT} | {lever: amount for lever, amount in others.items() if amount}


def _unit(problem: Problem, lever: Lever) -> str:
    return rule_of(locate(problem, lever.field)[1]).unit


def _increase(problem: Problem, rise: dict[Lever, float], x: Floats) -> LimitIncrease:
    (lever, amount), *others = rise.items()
    limit = lever.limit
    unit = _unit(problem, lever)
    subject = limit.label(lever.subject)
    more = {
        "kW": f"{number(amount / 1000)} MW",
        "money": money(amount, problem.currency_code),
        "units": count(amount, "unit") + (" a period" if limit.allowed.ndim > 1 else ""),
    }.get(unit, f"{number(amount)} {unit.removesuffix('s') if amount == 1 else unit}")
    title = limit.name(lever.subject)
    title = title if limit.title.startswith("{subject}'s") else title[0].upper() + title[1:]
    shares = (
        ratio(each.limit.most_used(x)[each.subject], each.limit.allowed[each.subject], 1.0) for each in rise
    )
    return LimitIncrease(
        f"{subject}, +{more} with racks and cooling" if others else f"{title}, +{more}",
        subject,
        {by_id(problem, each.field): by for each, by in rise.items()},
        max(float(np.max(share)) for share in shares),
    )


def _estimates(
    formulation: Formulation, x: Floats, rises: list[dict[Lever, float]], clock: Clock
) -> list[float | None]:
    """What each rise saves, by one LP with the plan's binaries and a column that switches each rise on.

    A dual value would hold only for the first kilowatt, and so promise too much for a thousand.
    """
    matrix = formulation.matrix
    found: list[float | None] = []
    if not rises:
        return found
    binaries = matrix.role == Role.BINARY
    scale = matrix.cost_scale()
    if formulation.residual:  # The tail's binaries are not among a plan's decisions.
        tail, x = formulation.residual.tail, x.copy()
        x[tail.columns] = cheapest_tail(tail.program(matrix, x))
    held = replace(matrix.with_lazy_rows([]), cost=matrix.cost / scale).fixed(binaries, x)
    switches = sparse.lil_array((len(matrix.row_upper), len(rises)))
    tail_limits = formulation.residual.tail.section.limits if formulation.residual else []
    for column, rise in enumerate(rises):
        for lever, amount in rise.items():
            for limit in (lever.limit, *(each for each in tail_limits if each.field == lever.limit.field)):
                rows = _rows_in_force(formulation, limit, lever, x)
                switches[rows, column] = -amount / formulation.row_scale[rows]
    off, on = np.zeros(1), np.ones(1)
    lp = WarmLp(held.with_columns(switches.tocsr(), np.zeros(len(rises)), np.zeros(len(rises))), clock)
    with suppress(OutOfTimeError, SimplexError):
        before = lp.optimum()
        for column in range(len(rises) if math.isfinite(before) else 0):
            switch = np.array([len(x) + column])
            lp.bound(switch, off, on)
            found.append(round(max(before - lp.optimum(), 0) * scale, 2))
            lp.bound(switch, off, off)
    return found + [None] * (len(rises) - len(found))


def _rows_in_force(formulation: Formulation, limit: Limit, lever: Lever, x: Floats) -> Ints:
    """The limit's rows for the lever's subject. In a site that is not open the limit is 0, and stays so."""
    matrix, own = formulation.matrix, limit.block.indexes[0] == lever.subject
    rows, used = limit.block.positions[own], limit.used.value(x).ravel()[limit.block.cells[own]]
    room = (matrix.row_upper[rows] - matrix.rows[rows] @ x) * formulation.row_scale[rows]
    return np.asarray(rows[(room + used > 1e-6) | (lever.size == 0)])
