"""Every planning rule, in the order in which it is applied. Each module ends with the list of its own.

A rule is a function of the model, the inputs and the fleet. Its docstring gives its inequality and units.
Indexes in the docstrings: k system, q quote, s site, c cloud offer, w workload, r run, p pool, b block of
hours, and t, o, v and u periods. A period has m months and H hours, and the horizon has T periods.
"""

from collections.abc import Callable

from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.rules import (
    budgets,
    builds,
    capacity,
    contracts,
    demand,
    domains,
    equipment,
    pins,
    power,
    purchases,
    quotes,
    refresh,
    rentals,
    replicas,
    resilience,
    running,
    runs,
    serverless,
    signed,
)
from fleetplan.solver.model.variables.fleet import Fleet

RULES: tuple[Callable[[ModelBuilder, Inputs, Fleet], None], ...] = (
    *purchases.RULES,
    *quotes.RULES,
    *signed.RULES,
    *equipment.RULES,
    *builds.RULES,
    *refresh.RULES,
    *contracts.RULES,
    *capacity.RULES,
    *running.RULES,
    *power.RULES,
    *rentals.RULES,
    *runs.RULES,
    *demand.RULES,
    *resilience.RULES,
    *replicas.RULES,
    *domains.RULES,
    *serverless.RULES,
    *pins.RULES,
    *budgets.RULES,  # These come last, because they go by what the others spend.
)
