"""Carries forward building works, sites, pods and existing units."""

from collections import Counter

from fleetplan.schema.fields import keep_rows
from fleetplan.solver.inputs.validate.works import first_due
from fleetplan.solver.studies.roll.state import Roll
from fleetplan.v1 import Site


def carry_works(roll: Roll) -> None:
    builds = {row.site: row.start_period for row in roll.taken("builds")}
    options = {row.power_option: row.start_period for row in roll.taken("power_purchases")}
    for option in roll.next.power_options:
        option.started = options.get(option.id, option.started)
    past_due = set()
    for site, filled in roll.pairs("sites"):
        if site.id in builds:
            site.build.started = builds[site.id]
        if site.build.started and first_due(site.build, roll.calendar) < roll.now:
            past_due.add(site.id)
            if filled.build.delay_months:  # It may be a scenario's.
                site.build.delay_months = filled.build.delay_months
    roll.tell("Work has started on {}.", [*builds, *options])
    # Whether these open late is known by now.
    uncertainty = roll.next.uncertainty
    if past_due and roll.next.HasField("uncertainty"):
        keep_rows(uncertainty.delay_risks, [row.site not in past_due for row in uncertainty.delay_risks])
        for row in (row for scenario in uncertainty.scenarios for row in scenario.sites):
            if row.id in past_due:
                row.ClearField("delay_months")


def carry_contracts(roll: Roll) -> None:
    left = [row.site for row in roll.taken("exits")]
    for site, filled in roll.pairs("sites"):
        if site.id in left:
            _close(site, roll)
        elif filled.contract.start_period:
            site.contract.start_period = filled.contract.start_period
    roll.tell("Left, and kept with no power or cost for the rows that may name them: {}.", left)


def _close(site: Site, roll: Roll) -> None:
    for name in ("contract", "facility_power_kw", "fixed_cost_per_month"):
        site.ClearField(name)
    site.it_power_kw[:] = [0]
    # An order that is delayed past the horizon needs no power, and must not go there either.
    if not any(
        row.site == site.id and roll.index(row.delivery_period) >= roll.now for row in roll.next.signed_orders
    ):
        site.max_new_racks[:] = [0]


def carry_pods(roll: Roll) -> None:
    orders = roll.taken("equipment_orders")
    for kind, filled in roll.pairs("equipment"):
        for order in orders:
            if order.equipment == kind.id:
                kind.installed.add(site=order.site, pods=order.pods, since=order.period)
        # What is left of their cost is written off in the first period without them.
        oldest = roll.now - filled.service_life_months // roll.calendar.months
        kept = [not row.since or roll.index(row.since) >= oldest for row in kind.installed]
        keep_rows(kind.installed, kept)
    roll.tell("Pods are now installed of {}.", (order.equipment for order in orders))


def carry_existing(roll: Roll) -> None:
    retired: Counter[str] = Counter()
    for retirement in roll.taken("retirements"):
        retired[retirement.existing] += retirement.units
    kept, gone = [], []
    for row, filled in roll.pairs("existing_fleet"):
        row.id = filled.id  # A default name goes by the rows before it, which may be removed.
        row.units -= retired[row.id]
        # Units are sold, and written off, in the first period without them.
        leaves = roll.index(row.last_period) + bool(row.id) if row.last_period else roll.now
        kept.append(leaves >= roll.now and bool(row.units or not retired[row.id]))
        if not kept[-1]:
            gone.append(row.id or f"{row.system} in {row.site}")
    keep_rows(roll.next.existing_fleet, kept)
    roll.tell("Retired early: {}.", (f"{units} of {name}" for name, units in retired.items() if units))
    roll.tell("Gone, and removed from existing_fleet: {}.", gone)
