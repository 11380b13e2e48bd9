"""Rented GPUs: those that the plan takes, and the contracts that are already signed."""

import numpy as np

from fleetplan.solver.arrays import BLOCK, PERIOD, Floats, ceil, floor, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.leeway import Leeway
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.pinned import least_pinned, rented_in
from fleetplan.solver.model.useful import UsefulGpus
from fleetplan.solver.model.variables.pools import Pools
from fleetplan.v1 import DecisionKind


class Rentals:
    """The GPUs that are rented. Arrays broadcast to [offer, block, start period].

    An hourly offer has a rental for each block. Any other has one, in the place of the first block.
    """

    def __init__(
        self, model: ModelBuilder, inputs: Inputs, pools: Pools, useful: UsefulGpus, leeway: Leeway
    ) -> None:
        offers, loads, share = inputs.offers, inputs.loads, inputs.loads.share
        block = np.arange(len(share))[:, None]
        self.axes = (offers.naming("system"), loads.blocks, inputs.periods)
        self.hourly = np.array([offer.hourly for offer in offers.rows], dtype=bool)[:, None, None]
        self.term = inputs.periods_up(offers.whole("term_months"))[:, None, None]
        self.share = np.where(self.hourly, share, block == 0)  # Of a period's hours.
        multiple = offers.number("gpu_multiple")[:, None, None]
        own = inputs.offer_system, len(inputs.sites) + np.arange(len(offers)), None
        outlasts = inputs.now + self.term > inputs.horizon
        # One block might hold all the capacity that the utilization target asks of the day.
        most = ratio(np.maximum(useful.from_then_on[own], useful.later[own] * outlasts), self.share, 0)
        # A run pays only for its hours, so it may take more replicas to fill whole lots.
        replica = loads.replica[loads.is_run][:, inputs.offer_system]  # [run, offer]
        filling = np.lcm(replica, offers.whole("gpu_multiple")) - replica
        most = most + (filling.T @ loads.window[loads.is_run])[:, None] * self.hourly
        # But it is never rented for hours in which nothing that it could serve has any demand.
        reach = (loads.throughput[:, inputs.offer_system] > 0) & pools.may_use[:, pools.of_offer]
        asked = np.einsum("wc,wbt->cbt", reach, (loads.demand > 0) | loads.window[:, None])
        pinned = least_pinned(inputs, DecisionKind.DECISION_KIND_RENTALS, self.axes) * (self.share > 0)
        most = ceil(np.maximum(most * (asked | ~self.hourly), pinned) / multiple)
        most *= inputs.now >= inputs.systems.period("available_from")[inputs.offer_system, None, None]
        if not leeway.limits_may_rise:
            most = np.minimum(most, floor(offers.limit("max_gpus")[:, None] / multiple))
        if leeway.holding:
            most = np.maximum(most, rented_in(inputs, leeway.holding.rentals) / multiple)
        self.most_gpus: Floats = most * multiple
        lot_size = multiple * self.term * self.share
        lots = model.add_columns("rent_lots", self.axes, Role.LOT, most, lot_size=lot_size)
        model.decide("rentals", self.axes, lots, binds=self.term > 1)
        running = lots.spread(PERIOD, inputs.now, self.term, inputs.horizon)
        running = running.spread(BLOCK, block, np.where(self.hourly, 1, len(share)), len(share))
        model.aggregate(running)
        self.gpus = lots * multiple  # [offer, block, start period]
        price = offers.series("price_per_gpu_hour")[:, None]
        # [offer, start period]: the bill for one period.
        self.bill = (self.gpus * (inputs.hours * self.share * price)).sum(BLOCK)

        # The signed ones are [contract, 1].
        signed = inputs.signed_rentals
        offer, gpus = signed.among(offers, "offer"), signed.number("gpus")[:, None]
        self.signed_start = signed.period("start_period")[:, None]
        self.signed_term = signed.period("last_period")[:, None] + 1 - self.signed_start
        self.signed_bill = Linear.constant(gpus * inputs.hours * signed.number("price_per_gpu_hour")[:, None])

        def by_offer(amounts: Linear) -> Linear:
            over_terms = amounts.spread(PERIOD, self.signed_start, self.signed_term, inputs.horizon)
            return over_terms.group(offer, len(offers))

        signed_gpus, signed_bills = by_offer(Linear.constant(gpus)), by_offer(self.signed_bill)
        self.running = running * multiple + signed_gpus.repeat(len(share), axis=BLOCK)
        # [offer, period]: what each period's service costs, whenever it is paid.
        self.accrued = self.bill.spread(PERIOD, inputs.now, self.term[:, 0], inputs.horizon) + signed_bills
