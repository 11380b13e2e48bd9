"""Formulates every scenario, and finds the columns on which they must agree."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from operator import attrgetter

import numpy as np

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import groups_in, scenario_tree
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario, without_uncertainty
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.model import Formulation, Leeway, formulate
from fleetplan.solver.pipeline.start import Start, columns_near, known_to, signed_by, with_held
from fleetplan.solver.results import decisions_of
from fleetplan.solver.results.trim import with_fewest_hourly_gpus
from fleetplan.solver.search.clock import TimeCheck, in_time
from fleetplan.solver.search.stochastic.extensive_form import ExtensiveForm, Risk, SharedColumns
from fleetplan.v1 import Plan, Problem, Uncertainty
from fleetplan.v1.futures import scenario_plan

_LEAST_WEIGHT = 1e-3  # Of a shortfall, or an unlikely scenario's would pass for none.


def risk_of(uncertainty: Uncertainty) -> Risk:
    chances = np.array([scenario.probability for scenario in uncertainty.scenarios])
    weight = uncertainty.risk_weight if len(chances) > 1 else 0
    return Risk(chances / math.fsum(chances), weight, uncertainty.risk_level)


def commitments_in(formulation: Formulation, x: Floats, periods: int) -> Plan:
    """The decisions of a solution that bind in the first periods."""
    matrix = formulation.matrix
    signed = signed_by(formulation, periods)
    kept = x * ((matrix.role != Role.COUNT) & ~matrix.lazy)
    for decision in formulation.model.decisions:
        kept[decision.amounts.columns] = 0
    kept[signed] = x[signed]
    return decisions_of(formulation, kept)


class JointModel:
    """The models of all scenarios, joined wherever a group of them shares its commitments.

    It has room for the commitments of `start`, and is restricted as that asks. Making one calls `check_time`
    for each scenario.
    """

    def __init__(
        self,
        filled: Problem,
        leeway: Leeway | None = None,
        start: Start | None = None,
        check_time: TimeCheck = lambda: None,
    ) -> None:
        self.scenarios = filled.uncertainty.scenarios
        self.risk = risk_of(filled.uncertainty)
        forecast = without_uncertainty(filled)
        leeway = leeway or Leeway()
        if start:
            leeway = replace(leeway, revocable=start.revocable)
        inputs = [Inputs(apply_scenario(forecast, each)) for each in in_time(self.scenarios, check_time)]
        self.groups = groups_in(scenario_tree(in_time(inputs, check_time), filled.uncertainty))
        alike_for = {index: group.periods.stop for group in self.groups for index in group.scenarios}
        # A model offers no more than its own scenario could use, but must bear what another commits to.
        offers = []
        for index, each in enumerate(in_time(inputs, check_time)):
            alone = formulate(each, leeway, with_tail=False)
            most = np.where(alone.matrix.role == Role.LOT, alone.matrix.upper, 0)
            offers.append(commitments_in(alone, most, alike_for[index]))
        if start and start.hold_periods:
            offers.append(known_to(alone, start.plan))
        self.leeway = replace(leeway, holding=_largest(offers))
        self.formulations = [formulate(each, self.leeway) for each in in_time(inputs, check_time)]
        held = start and start.hold_periods
        self._posed = [with_held(each, start) if start and held else each for each in self.formulations]
        if start and start.rules:
            self._posed = [rule(each) for rule, each in zip(start.rules, self._posed, strict=True)]
        self.extensive = self._extensive_form()

    @property
    def matrix(self) -> Matrix:
        return self.extensive.matrix

    @property
    def row_scale(self) -> Floats:
        return np.concatenate([each.row_scale for each in self._posed])

    @property
    def budget_rows(self) -> Ints:
        starts = self.extensive.row_starts
        return np.concatenate([each.budget_rows + starts[n] for n, each in enumerate(self._posed)])

    @property
    def shortfalls(self) -> list[Floats]:
        """The costs that measure unserved demand and missing buffer, with scenarios weighted by chance."""
        weights = np.maximum(self.risk.probabilities / self.risk.probabilities.max(), _LEAST_WEIGHT)
        totals = np.zeros((2, len(self.matrix.cost)))
        for each, place, weight in zip(self.formulations, self.extensive.places, weights, strict=True):
            service = each.fleet.service
            for amounts in each.shortfalls:
                is_buffer = not amounts[service.unserved.columns].any()
                totals[int(is_buffer), place] += weight * amounts
        return [amounts for amounts in totals if amounts.any()]

    def decisions(self, x: Floats) -> Plan:
        """The bare decisions of a solution of the extensive form, by scenario."""
        plan = Plan()
        for row, each, own in zip(self.scenarios, self.formulations, self.extensive.split(x), strict=True):
            decisions = decisions_of(each, with_fewest_hourly_gpus(each, own))
            plan.scenarios.append(scenario_plan(decisions, row.id, 0))
        return plan

    def shared_values(self, plans: Sequence[Plan]) -> Floats:
        """The extensive form's commitments, where each group signs what its own plan does."""
        if not self.extensive.commitments:
            return np.zeros(0)
        values = []
        for group, plan, columns in zip(self.groups, plans, self._agreed, strict=True):
            first = group.scenarios[0]
            values.append(columns_near(self.formulations[first], plan)[columns[first]].round())
        return np.concatenate(values)

    @cached_property
    def _agreed(self) -> list[dict[int, Ints]]:
        """The columns of the commitments that all scenarios of a group offer, by group and scenario."""
        agreed = []
        for group in self.groups:
            signed = {index: _signed_in(self._posed[index], group.periods) for index in group.scenarios}
            cells = {index: _cells(self._posed[index])[own] for index, own in signed.items()}
            common = reduce(np.intersect1d, cells.values())
            agreed.append({index: own[np.isin(cells[index], common)] for index, own in signed.items()})
        return agreed

    def _extensive_form(self) -> ExtensiveForm:
        """The extensive form. No scenario may commit to what another of its group is not offered."""
        nothing = SharedColumns(*np.zeros((2, 0), dtype=np.int64))
        if len(self._posed) == 1:
            return ExtensiveForm([self._posed[0].matrix], [nothing], self.risk)
        parts = [replace(each.matrix, upper=each.matrix.upper.copy()) for each in self._posed]
        shared = [nothing] * len(parts)
        end = 0
        for group, agreed in zip(self.groups, self._agreed, strict=True):
            commitments = end + np.arange(len(agreed[group.scenarios[0]]))
            end += len(commitments)
            for index, columns in agreed.items():
                parts[index].upper[np.setdiff1d(_signed_in(self._posed[index], group.periods), columns)] = 0
                before = shared[index]
                shared[index] = SharedColumns(
                    np.append(before.columns, columns), np.append(before.commitments, commitments)
                )
        return ExtensiveForm(parts, shared, self.risk)


def _signed_in(formulation: Formulation, periods: range) -> Ints:
    """The columns of the decisions in these periods that bind."""
    signed = signed_by(formulation, periods.stop)
    return signed[~np.isin(signed, signed_by(formulation, periods.start))]


def _cells(formulation: Formulation) -> Ints:
    """By column, a number for each decision that is the same in all scenarios."""
    numbers = np.zeros(formulation.model.columns, dtype=np.int64)
    first = 0
    for decision in formulation.model.decisions:
        numbers[decision.amounts.columns] = first + decision.amounts.cells
        first += math.prod(decision.amounts.shape)
    return numbers


def _largest(plans: Sequence[Plan]) -> Plan:
    """Each decision that has a count, at the most that any of the plans takes."""
    largest = Plan()
    for table in (table for table in DECISION_TABLES if table.quantity):
        names = (*table.ids, table.start, *table.extras)
        rows = [row for plan in plans for row in getattr(plan, table.name)]
        rising = sorted(rows, key=attrgetter(table.quantity))
        getattr(largest, table.name).extend({attrgetter(*names)(row): row for row in rising}.values())
    return largest
