"""Works, halls, pods and existing units."""

from collections import Counter

from fleetplan.solver.inputs.validate.works import first_due
from fleetplan.solver.studies.roll.state import Step
from fleetplan.solver.studies.shared.series import drop_rows
from fleetplan.v1 import Site


def carry_works(step: Step) -> None:
    builds = {row.site: row.start_period for row in step.taken("builds")}
    options = {row.power_option: row.start_period for row in step.taken("power_purchases")}
    for option in step.next.power_options:
        option.started = options.get(option.id, option.started)
    past_due = set()
    for site, filled in step.pairs("sites"):
        if site.id in builds:
            site.build.started = builds[site.id]
        if site.build.started and first_due(site.build, step.calendar) < step.now:
            past_due.add(site.id)
            if filled.build.delay_months:  # It may be a scenario's.
                site.build.delay_months = filled.build.delay_months
    step.tell("Work has started on {}.", [*builds, *options])
    # Whether these open late is known by now.
    uncertainty = step.next.uncertainty
    if past_due and step.next.HasField("uncertainty"):
        drop_rows(uncertainty.delay_risks, [row.site not in past_due for row in uncertainty.delay_risks])
        for row in (row for scenario in uncertainty.scenarios for row in scenario.sites):
            if row.id in past_due:
                row.ClearField("delay_months")


def carry_contracts(step: Step) -> None:
    left = [row.site for row in step.taken("exits")]
    for site, filled in step.pairs("sites"):
        if site.id in left:
            _close(site, step)
        elif filled.contract.start_period:
            site.contract.start_period = filled.contract.start_period
    step.tell("Left, and kept with no power or cost for the rows that may name them: {}.", left)


def _close(site: Site, step: Step) -> None:
    for name in ("contract", "facility_power_kw", "fixed_cost_per_month"):
        site.ClearField(name)
    site.it_power_kw[:] = [0]
    # An order that is delayed past the horizon needs no power, and must not go there either.
    if not any(
        row.site == site.id and step.index(row.delivery_period) >= step.now for row in step.next.signed_orders
    ):
        site.max_new_racks[:] = [0]


def carry_pods(step: Step) -> None:
    orders = step.taken("equipment_orders")
    for kind, filled in step.pairs("equipment"):
        for order in orders:
            if order.equipment == kind.id:
                kind.installed.add(site=order.site, pods=order.pods, since=order.period)
        # What is left of their cost is written off in the first period without them.
        oldest = step.now - filled.service_life_months // step.calendar.months
        drop_rows(
            kind.installed, [not row.since or step.index(row.since) >= oldest for row in kind.installed]
        )
    step.tell("Pods are now installed of {}.", (order.equipment for order in orders))


def carry_existing(step: Step) -> None:
    retired: Counter[str] = Counter()
    for retirement in step.taken("retirements"):
        retired[retirement.existing] += retirement.units
    kept, gone = [], []
    for row, filled in step.pairs("existing_fleet"):
        row.id = filled.id  # A default name goes by the rows before it, which may be removed.
        row.units -= retired[row.id]
        # Units are sold, and written off, in the first period without them.
        leaves = step.index(row.last_period) + bool(row.id) if row.last_period else step.now
        kept.append(leaves >= step.now and bool(row.units or not retired[row.id]))
        gone += [] if kept[-1] else [row.id or f"{row.system} in {row.site}"]
    drop_rows(step.next.existing_fleet, kept)
    step.tell("Retired early: {}.", (f"{units} of {name}" for name, units in retired.items() if units))
    step.tell("Gone, and removed from existing_fleet: {}.", gone)
