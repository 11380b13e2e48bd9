"""The rules by which the tail acquires its fleet. Those of running it are the horizon's own."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, QUOTE, ROW, SITE, Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import NEVER
from fleetplan.solver.inputs.resolve.table import InputTable
from fleetplan.solver.inputs.resolve.tail import TailInputs
from fleetplan.solver.model import categories
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import ONCE
from fleetplan.solver.model.rules.quotes import over_shares
from fleetplan.solver.model.tail.fleet import TailFleet


def run_what_is_left(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """No more runs than is left and unsold. Units and pods stay in their site, or in its retrofit.

    sum over a site and its retrofits of running[k, s, j] <= left[k, s, j] - sold[k, s, j]   (units or pods)
    running[c, j] <= left[c, j]                                                      (GPUs)
    """
    for name, axes, running, supply in (
        ("old_units", fleet.unit_axes, fleet.old_units, fleet.old_supply),
        ("left_units", fleet.unit_axes, fleet.left_units, fleet.unit_supply),
        ("left_pods", fleet.pod_axes, fleet.left_pods, fleet.pod_supply),
    ):
        running = fleet.horizon.sites.of_family(running)
        model.require(f"{name}_exist", axes, running - supply, where=running.varies())
    excess = fleet.left_gpus - fleet.left.rented
    model.require("left_gpus_exist", fleet.offer_axes, excess, where=fleet.left_gpus.varies())


def sell_what_is_left(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """A unit may be sold when the horizon ends, and then serves no more. A dated one is removed in the end.

    earned = sold[r] * (resale_value[r, T - 1] - removal_cost[r]) + sold[k, s, n] * resale[k, n]   (money)
    paid after last_period[r] = left[r] * max(0, removal_cost[r] - resale_value[r, T - 1])
    """
    left, existing = fleet.left, fleet.horizon.existing
    old, new = fleet.sold_existing.sum(PERIOD), fleet.sold_units
    model.require("sold_existing", existing.axes[:1], old - left.existing, where=old.varies())
    model.require("sold_units", fleet.sale_axes, new - left.owned, where=new.varies())
    removal = np.maximum(-fleet.net_resale, 0) * _worth_of(fleet, existing.last + 1)
    fleet.lump_sums += [
        (fleet.sold_existing * -fleet.net_resale).total(),
        (new * -fleet.resale).total(),
        (left.existing * removal[:, 0]).total(),
    ]


def pay_annuities(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """Fresh units, pods and rentals pay their annuity. So do the tail's works, for their life.

    cost in each period of j = fresh[q, s, j] * annuity[q, s, j]                     (money)
    """
    prices, hours = fleet.prices, fleet.horizon.rentals.share
    model.spend(categories.HARDWARE, fleet.fresh_axes, fleet.fresh_units * prices.units)
    model.spend(categories.EQUIPMENT, fleet.pod_axes, fleet.fresh_pods * prices.pods)
    model.spend(categories.RENTAL, fleet.rental_axes, fleet.fresh_gpus * (prices.rentals * hours))
    for works in (fleet.sites.builds, fleet.power_options):
        unpaid = works.between(works.paid_until, np.minimum(works.worn_out, works.ready + works.longest_use))
        model.spend(categories.BUILD, (works.axes[ROW], inputs.periods), unpaid * works.annuity)


def adopt_later(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """A system that the plan never adopted pays for that at the horizon's end, if the tail gets any of it.

    sum_q,s,j fresh[q, s, j] <= room[k] * (1 - unadopted[k] + adopts[k]),  adopts in {0, 1}   (units)
    """
    unadopted = fleet.left.unadopted
    if not unadopted:
        return
    is_new = unadopted.fixed_part() > 0
    fresh = fleet.fresh_by_system * is_new[:, None, None]
    whole_units = np.minimum.reduce(list(fleet.capacity.room(np.zeros(fresh.shape)).values()))
    room = np.where(fresh.varies(), whole_units + 1, 0).sum(axis=(SITE, PERIOD))
    unpaid = fresh.sum(SITE, PERIOD) - (Linear.constant(is_new) - unadopted) * room
    axes = (inputs.systems.axis, ONCE)
    adopts = model.any_of("adopts", axes, unpaid.repeat(1, axis=PERIOD), room[:, None])
    fleet.lump_sums.append((adopts * fleet.horizon.adoptions.cost[:, None]).total())


def limit_fresh_deliveries(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """Fresh units grow no faster than the last period's caps on deliveries and installs allow.

    fresh[j] - fresh[j - 1] <= cap * the periods from the middle of one step to that of the next   (units)
    """
    if not fleet.left.has_caps:
        return
    steps, fresh = inputs.steps, fleet.fresh_units
    periods = np.diff((steps.start + steps.end - 1) / 2, prepend=steps.first - 1)
    per_rack = fleet.capacity.units_per_rack[inputs.quotes.system, :, None]
    for table, field, amounts in (
        (inputs.systems, "max_deliveries", fleet.fresh_by_system.sum(SITE)),
        (inputs.quotes, "max_deliveries", fresh.sum(SITE)),
        (inputs.sites, "max_new_racks", (fresh * ratio(np.ones(1), per_rack, 0.0)).sum(QUOTE)),
    ):
        cap = table.limit(field) * periods
        capped = np.isfinite(cap) & steps.is_fine & amounts.varies()
        excess = amounts - amounts.lag(1) - Linear.constant(np.where(capped, cap, 0))
        model.require(f"{table.axis.name}_{field}", (table.axis, inputs.periods), excess, where=capped)


def limit_fresh_vendor_shares(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """No vendor supplies more than its share of the fresh units.

    gpus[vendor, j] <= max_share[vendor] * all fresh gpus[j]                         (GPUs)
    """
    vendors = InputTable("vendor", fleet.horizon.inputs.problem.vendors, inputs.calendar)
    gpus = fleet.fresh_units.sum(SITE) * inputs.gpus_per_unit[inputs.quotes.system, None]
    model.require("vendor_share", (vendors.axis, inputs.periods), over_shares(vendors, inputs.quotes, gpus))


def equip_running_units(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """A site's pods serve all the GPUs that run in it, but those of the existing fleet.

    sum_k gpus_per_unit[k] * (units - old_units)[k, s, j] <= gpus_per_pod[e] * pods[e, s, j]   (GPUs)
    """
    pods = fleet.horizon.pods
    load = pods.load_of(fleet.left_units + fleet.fresh_by_system)
    excess = load - fleet.running.pods * pods.gpus_per_pod
    model.require("equipped", fleet.pod_axes, excess, where=load.varies())


def limit_later_carbon(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """Each year keeps to the cap.

    mean over the year of tonnes[j] * 12 / m <= max_tonnes_per_year                  (tonnes)
    """
    carbon, steps = inputs.problem.carbon, inputs.steps
    if carbon.HasField("max_tonnes_per_year"):
        share = (steps.end - steps.start) / (steps.year_end - steps.year_start)[steps.year]
        tonnes = (fleet.tonnes * (share * 12 / inputs.months)).group(steps.year, len(steps.year_start))
        cap = Linear.constant(np.full(tonnes.shape, carbon.max_tonnes_per_year))
        model.require("max_tonnes_per_year", (steps.years,), tonnes - cap)


def build_later(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """A work is done at most once, after any that it requires. A site has at most one retrofit.

    chosen[s, y - 1] <= chosen[s, y],   had[s, y] = chosen[s, y] + done in the horizon <= 1   (0 or 1)
    chosen[s, y] <= had[requires[s], y],   sum over a site's retrofits of had[s, y] <= had[site, y]
    """
    for works in (fleet.sites.builds, fleet.power_options):
        name, may = works.axes[ROW].name, works.chosen.varies()
        model.require(f"{name}_stays", works.axes, -works.newly_chosen, where=works.chosen.lag(1).varies())
        years = np.arange(may.shape[PERIOD])
        model.require(f"{name}_once", works.axes, -works.had.complement(), where=may & (years == years[-1]))
    builds, replaces = fleet.sites.builds, fleet.horizon.sites.replaces
    required = builds.works.terms.among(inputs.sites, "requires")
    unmet = builds.chosen - builds.had.take(required)
    model.require("phases", builds.axes, unmet, where=builds.chosen.varies() & (required >= 0)[:, None])
    retrofitted = builds.chosen.group(replaces, len(replaces)).varies()
    excess = builds.had.group(replaces, len(replaces)) - builds.had
    model.require("retrofit_once", builds.axes, excess, where=retrofitted)
    where = retrofitted[:, inputs.steps.year]
    model.require("retrofit_when_open", fleet.site_axes, -fleet.sites.live, where=where)


def renew_what_wears_out(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """A worn-out build or power option pays its annuity for as long as it is kept. Or it lapses, whole.

    lapsed[s, choice] <= done[s, choice],   sum over choices of lapsed[s, choice] = lapses[s]
    lapses[requires[s]] + had[s] - lapses[s] <= 1
    cost in each period of j = max(0, kept[s, j] - within its life[s, j]) * annuity[s]   (money)
    """
    builds, options = fleet.sites.builds, fleet.power_options
    for works, kept in (
        (builds, fleet.sites.open),
        (options, options.between(options.ready) - options.lapsed_since(options.worn_out)),
    ):
        name, axes = works.axes[ROW].name, (works.axes[ROW], inputs.periods)
        excess = works.lapsed - works.done
        model.require(f"{name}_was_done", works.choice_axes, excess, where=works.lapsed.varies())
        excess = works.lapsed.sum(PERIOD) - works.lapses.sum(PERIOD)
        model.require(f"{name}_lapses_whole", axes[:1], excess, equal=True)
        may_be_worn = (
            np.where(works.wears, works.worn_out, NEVER).min(axis=PERIOD)[:, None] < inputs.steps.end
        )
        worn = (kept - works.between(works.ready, works.worn_out)) * may_be_worn
        renewed = model.positive_part(f"{name}_renewed", axes, worn)
        model.spend(categories.BUILD, axes, renewed * works.annuity)
    required = builds.works.terms.among(inputs.sites, "requires")
    lapses = builds.lapses.sum(PERIOD)
    excess = (
        lapses.take(required) + builds.done.sum(PERIOD) - lapses - Linear.constant(np.ones(len(required)))
    )
    may = (required >= 0) & lapses.varies()[required]
    model.require("required_hall_kept", builds.axes[:1], excess, where=may)


def hold_contracts(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> None:
    """A colocation site is held for its term. If it renews, it is then held until a year of giving it up.

    in_term[s, j] - exited[s] <= held[s, j] <= there[s, j]                        (share of the step)
    there[s, j] - (1 - stays[s, y]) <= held[s, j] <= in_term[s, j] + stays[s, y]

    Its end fee is paid then. The least rent that the ledger holds for these years is not paid twice.
    """
    sites, steps, horizon = fleet.sites, inputs.steps, fleet.horizon.sites
    held, has_contract, ends = sites.held, sites.has_contract, horizon.must_leave
    bound = sites.in_term * sites.binds
    gone = sites.stays.complement() * sites.may_give_up
    possible = sites.in_term * ends + sites.there * ~ends
    for name, excess, where in (
        ("hall_there", held - sites.there, has_contract),
        ("term_binds", bound - sites.exited - held, has_contract),
        ("term_ends", held - sites.in_term, ends),
        ("hall_given_up", held - bound - sites.stays.take(steps.year, axis=PERIOD), sites.may_give_up),
        (
            "hall_kept",
            possible - gone.take(steps.year, axis=PERIOD) - held,
            has_contract & ~(ends & sites.binds),
        ),
    ):
        model.require(name, sites.axes, excess, where=where)

    model.require("stays_given_up", sites.builds.axes, -sites.leaving, where=sites.may_give_up)

    fee = horizon.contracts.number("end_fee")[:, None] * sites.binds
    over = (sites.builds.done * _worth_of(fleet, sites.builds.ready + horizon.term)).sum(PERIOD)
    over += Linear.constant((sites.builds.needless * _worth_of(fleet, horizon.term_end))[:, 0])
    over = ((over - fleet.left.exited) * (ends & (fee > 0))[:, 0]).repeat(1, axis=PERIOD)
    over = model.positive_part("term_over", (inputs.sites.axis, ONCE), over)
    owed = fleet.left.rent_owed
    fleet.lump_sums += [
        (sites.leaving * (fee * _worth_of(fleet, steps.year_start))).total(),
        (over * fee).total(),
        (owed * -_worth_of(fleet, steps.first + np.arange(owed.shape[PERIOD]))).total(),
    ]


def _worth_of(fleet: TailFleet, period: np.ndarray) -> Floats:
    """What 1 paid in a period is worth at the horizon's end, or 0 if that period is not in the tail."""
    first = fleet.steps.first
    inside = (period >= first) & (period < NEVER)
    return np.asarray(fleet.horizon.inputs.discount(np.where(inside, period - first, 0)) * inside)
