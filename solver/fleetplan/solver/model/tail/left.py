"""What a plan leaves to the tail. Only the physical fleet enters, and never what was paid for it."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from fleetplan.solver.arrays import BLOCK, PERIOD, Floats, Ints
from fleetplan.solver.inputs.resolve.steps import TailSteps
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.fleet import Fleet


@dataclass(frozen=True, eq=False)
class FleetLeft:
    """What is there when the horizon ends. Units and pods go by the site that they were got for."""

    existing: Linear  # [row of the existing fleet]: the units that were not retired.
    units: Linear  # [system, site, step]: ordered units within their life or lease.
    owned: Linear  # [system, site, periods of life left]: those that are bought, and have come.
    arrived: Linear  # [system, site, step]: those of `units` that came inside the horizon.
    pods: Linear  # [equipment, site, step]
    rented: Linear  # [offer, step], in GPUs.
    builds: Linear  # [site, period], as `CapitalWorks.done` is.
    options: Linear  # [power option, period], likewise.
    exited: Linear  # [site]
    rent_owed: Linear  # [site, period after the horizon]: what the ledger already holds.
    unadopted: Linear  # [system]: 1 where fresh units would have to pay its adoption cost.
    has_caps: bool = True  # Whether delivery caps hold, works take time, and units keep their places.
    has_contracts: bool = True  # Whether the contracts of standing sites bind.

    def nothing(self) -> "FleetLeft":
        """An empty fleet, with no caps and no contracts."""
        empty = self._each(lambda part: Linear.zeros(*part.shape))
        return replace(empty, has_caps=False, has_contracts=False)

    def given(self, x: Floats) -> "FleetLeft":
        """What these decisions leave, with no delivery caps and nothing to adopt."""
        left = self._each(lambda part: Linear.constant(part.value(x)))
        return replace(left, unadopted=self.unadopted * 0.0, has_caps=False)

    def _each(self, change: Callable[[Linear], Linear]) -> "FleetLeft":
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        changed: dict[str, Any] = {
            name: change(part) for name, part in parts.items() if isinstance(part, Linear)
        }
        return replace(self, **changed)


def over_steps(steps: TailSteps, amounts: Linear, first: Ints, end: Ints) -> Linear:
    """Replace the last axis by the steps. Each cell counts for its share of a step, from `first` to `end`."""
    old_last_axis = len(amounts.shape) - 1
    return (amounts.repeat(len(steps), axis=PERIOD) * steps.share(first, end)).sum(old_last_axis)


def left_by(fleet: Fleet, steps: TailSteps) -> FleetLeft:
    """What the horizon's decisions leave to each step of the tail."""
    inputs, bought, signed = fleet.inputs, fleet.purchases, fleet.signed
    rentals, pods = fleet.rentals, fleet.pods
    end, longest = inputs.horizon, int(inputs.service_life(inputs.systems).max())
    kept = signed.kept * signed.units

    def serving(amounts: Linear, first: Ints, life: Ints) -> Linear:
        return over_steps(steps, amounts, first, first + life)

    def arrived(amounts: Linear, delivery: Ints, life: Ints) -> Linear:
        return serving(amounts * (delivery < end), delivery, life)

    def by_life_left(amounts: Linear, delivery: Ints, life: Ints) -> Linear:
        in_service = amounts * ((delivery < end) & (delivery + life > end))
        return in_service.move(PERIOD, delivery + life - end, longest)

    units = bought.by_system(serving(bought.units, bought.delivery, bought.life))
    owned = by_life_left(
        bought.units * ~inputs.order_terms.is_lease[:, None, None], bought.delivery, bought.life
    )
    signed_owned = kept * ~inputs.signed_orders.given("lease_term_months")[:, None]
    installed = np.zeros((*pods.bought.shape[:PERIOD], len(steps)))
    for e, s, count, until in pods.installed:
        installed[e, s] += count * steps.share(0, until)
    contracts = Linear.constant(inputs.signed_rentals.number("gpus")[:, None])
    contracts = serving(contracts, rentals.signed_start, rentals.signed_term)
    return FleetLeft(
        existing=(fleet.existing.remaining * (inputs.now == end - 1)).sum(PERIOD),
        units=units + signed.by_place(serving(kept, signed.delivery, signed.life)),
        owned=bought.by_system(owned)
        + signed.by_place(by_life_left(signed_owned, signed.delivery, signed.life)),
        arrived=bought.by_system(arrived(bought.units, bought.delivery, bought.life))
        + signed.by_place(arrived(kept, signed.delivery, signed.life)),
        pods=serving(pods.bought, inputs.now, pods.life) + Linear.constant(installed),
        rented=serving(rentals.gpus.sum(BLOCK), inputs.now, rentals.term[:, 0])
        + contracts.group(inputs.signed_rentals.among(inputs.offers, "offer"), len(inputs.offers)),
        builds=fleet.sites.builds.done,
        options=fleet.power_options.done,
        exited=(fleet.sites.exited * (inputs.now == end - 1)).sum(PERIOD),
        rent_owed=fleet.sites.rent_owed,
        unadopted=fleet.adoptions.unadopted,
    )
