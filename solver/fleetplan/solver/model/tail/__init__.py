"""The tail: the years after the horizon, whose cost sets the worth of what a plan leaves.

Indexes in the docstrings are those of `rules`, with j for a step and y for a year of the tail.
"""

from dataclasses import replace

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.resolve.tail import TailInputs
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.rules import (
    capacity,
    contracts,
    demand,
    power,
    rentals,
    resilience,
    running,
    serverless,
)
from fleetplan.solver.model.tail import rules
from fleetplan.solver.model.tail.fleet import TailFleet
from fleetplan.solver.model.tail.left import FleetLeft
from fleetplan.solver.model.tail.places import keep_places
from fleetplan.solver.model.tail.prices import TailPrices
from fleetplan.solver.model.variables.fleet import Fleet

TAIL_RULES = (
    rules.run_what_is_left,
    rules.sell_what_is_left,
    rules.pay_annuities,
    rules.adopt_later,
    rules.limit_fresh_deliveries,
    rules.limit_fresh_vendor_shares,
    rules.equip_running_units,
    rentals.limit_rented_gpus,
    rules.limit_later_carbon,
    rules.build_later,
    rules.renew_what_wears_out,
    rules.hold_contracts,
    # Those that hold in any period.
    contracts.pay_least_rent,
    capacity.limit_power_and_cooling,
    capacity.limit_rack_positions,
    running.pay_running_costs,
    power.share_the_grid,
    power.supply_energy,
    power.pay_for_carbon,
    demand.allocate_what_exists,
    demand.cover_demand,
    demand.hold_mean_utilization,
    demand.carry_all_traffic,
    demand.use_the_buffer_first,
    demand.pay_serving_costs,
    resilience.survive_outages,
    resilience.own_a_share,
    serverless.pay_for_tokens,
    serverless.limit_token_rates,
)


class TailModel:
    """The tail's section of a model. It has a solution for any plan that fits its sites."""

    def __init__(self, model: ModelBuilder, horizon: Fleet, prices: TailPrices, left: FleetLeft) -> None:
        inputs: TailInputs = prices.inputs
        with model.section("tail", horizon.inputs.horizon) as self.section:
            self.fleet = TailFleet(model, horizon, prices, left)
            for rule in TAIL_RULES:
                rule(model, inputs, self.fleet)
            self.place_rows = keep_places(model, inputs, self.fleet)
        spent = sum((line.by_period for line in self.section.spending), Linear.zeros(inputs.horizon))
        by_step = sum(self.section.penalties, spent * prices.after_tax) * inputs.steps.weight
        lump_sums = sum(self.fleet.lump_sums, Linear.zeros()) * prices.after_tax
        # After tax, and discounted to the horizon's end. It has one cell, and no axis.
        self.cost: Linear = by_step.total() + lump_sums
        self.columns = np.array(self.section.columns, dtype=np.int64)

    def program(self, matrix: Matrix, x: Floats) -> Matrix:
        """The tail alone, for the decisions in x. A site that they overfill has no room for fresh units."""
        decisions = x.copy()
        decisions[self.columns] = 0
        upper, rows = matrix.row_upper.copy(), self.place_rows
        upper[rows] = np.maximum(upper[rows], matrix.rows[rows] @ decisions)
        return replace(matrix, row_upper=upper).restricted(x, self.columns)
