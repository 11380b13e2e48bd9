"""Every planning rule, in the order in which it is applied.

Indexes in the docstrings: k system, s site, c cloud offer, w workload, r run, p pool, b block of hours, and
t, o, v and u periods. A period has m months and H hours, and the horizon has T periods.
"""

from collections.abc import Callable

from fleetplan.solver.formulate.fleet import Fleet
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.formulate.rules import (
    budgets,
    builds,
    demand,
    halls,
    purchases,
    rentals,
    running,
    runs,
    serverless,
)
from fleetplan.solver.resolve.inputs import Inputs

RULES: tuple[Callable[[Model, Inputs, Fleet], None], ...] = (
    purchases.pay_for_units,
    purchases.pay_order_costs,
    purchases.limit_deliveries,
    builds.keep_built_sites_open,
    builds.deliver_to_open_sites,
    builds.pay_for_builds,
    halls.limit_power_and_cooling,
    halls.limit_rack_positions,
    running.pay_running_costs,
    rentals.pay_for_rentals,
    rentals.limit_rented_gpus,
    runs.keep_runs_in_one_place,
    runs.fit_runs,
    runs.limit_run_sizes,
    demand.keep_replicas_in_one_place,
    demand.allocate_what_exists,
    demand.cover_demand,
    demand.hold_mean_utilization,
    demand.pay_serving_costs,
    serverless.pay_for_tokens,
    serverless.limit_token_rates,
    budgets.limit_budgets,  # Last, because it caps what the others spend.
)
