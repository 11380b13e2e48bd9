"""Every planning rule, in the order in which it is applied.

Indexes in the docstrings: k system, q quote, s site, c cloud offer, w workload, r run, p pool, b block of
hours, and t, o, v and u periods. A period has m months and H hours, and the horizon has T periods.
"""

from collections.abc import Callable

from fleetplan.solver.formulate.fleet import Fleet
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.formulate.rules import (
    budgets,
    builds,
    contracts,
    demand,
    equipment,
    halls,
    pins,
    power,
    purchases,
    quotes,
    refresh,
    rentals,
    resilience,
    running,
    runs,
    serverless,
    signed,
)
from fleetplan.solver.resolve.inputs import Inputs

RULES: tuple[Callable[[Model, Inputs, Fleet], None], ...] = (
    purchases.pay_for_units,
    purchases.pay_for_leases,
    purchases.pay_order_costs,
    purchases.pay_freight_and_duty,
    purchases.limit_deliveries,
    purchases.limit_installs,
    quotes.limit_quote_deliveries,
    quotes.order_the_minimum,
    quotes.keep_volume_promises,
    quotes.take_volume_discounts,
    quotes.limit_vendor_shares,
    signed.pay_for_signed_orders,
    signed.pay_for_order_changes,
    equipment.equip_units,
    equipment.pay_for_pods,
    builds.keep_built_sites_open,
    builds.deliver_to_open_sites,
    builds.build_for_signed_orders,
    builds.build_in_order,
    builds.pay_for_builds,
    refresh.retire_what_exists,
    refresh.sell_what_leaves,
    refresh.retrofit_once,
    refresh.place_units,
    contracts.leave_when_allowed,
    contracts.pay_for_leaving,
    contracts.pay_least_rent,
    contracts.owe_the_rest_of_the_term,
    halls.limit_power_and_cooling,
    halls.limit_rack_positions,
    running.pay_running_costs,
    power.share_the_grid,
    power.supply_energy,
    power.pay_for_carbon,
    power.limit_carbon,
    rentals.pay_for_rentals,
    rentals.pay_for_signed_rentals,
    rentals.pay_minimum_spends,
    rentals.limit_rented_gpus,
    runs.keep_runs_in_one_place,
    runs.fit_runs,
    runs.limit_run_sizes,
    demand.keep_replicas_in_one_place,
    demand.allocate_what_exists,
    demand.cover_demand,
    demand.hold_mean_utilization,
    demand.pay_serving_costs,
    resilience.survive_outages,
    resilience.own_a_share,
    serverless.pay_for_tokens,
    serverless.limit_token_rates,
    pins.keep_pins,
    pins.price_changes_of_mind,
    # Last, because they go by what the others spend.
    budgets.deduct_tax,
    budgets.limit_budgets,
)
