"""What a short horizon's first order loses in the long run: `python -m benchmarks.regret [SEEDS]`.

Each problem is planned, and then written out for 20 more quarters in which its last one goes on. That long
problem is planned twice: freely, and held to what the short plan signs in its first quarter.
"""

import argparse
import random
import statistics
from collections import Counter
from datetime import timedelta

from benchmarks.problems import ProblemKind, problem_of
from fleetplan import solver
from fleetplan.schema.fields import is_map, rule_of
from fleetplan.v1 import Pin, Problem, SolveOptions

MORE_QUARTERS = 20
OPTIONS = SolveOptions(relative_gap=0.001, time_limit=timedelta(seconds=15))


def short_problem(seed):
    """One to four sites, some yet to be built, with capped clouds. Some have tax, a lease or a late run."""
    rng = random.Random(f"regret-{seed}")
    kind = ProblemKind(
        sites=rng.randint(1, 4),
        periods=rng.choice([4, 8, 12]),
        workloads=rng.randint(1, 4),
        regions=1,
        site_kw=(3000, 9000),
        systems=4,
        firm=rng.random() < 0.5,
    )
    problem = problem_of(kind, rng)
    if rng.random() < 0.5:
        problem.finance.tax_rate = 0.21
    if rng.random() < 0.5:
        del problem.finance.budgets[:]
    if rng.random() < 0.4:
        system = rng.choice(problem.systems)
        monthly = round(system.unit_price[0] * rng.uniform(0.024, 0.036), -2)
        problem.quotes.add(
            id="lease", system=system.id, lease_price_per_month=[monthly], lease_term_months=36
        )
    if rng.random() < 0.3:  # Its demand rises, and then falls back to half.
        demand = problem.workloads[0].demand
        demand[-2:] = [demand[-3] * 0.75, demand[-3] * 0.5]
        del problem.workloads[0].peak_demand[:]
    return problem


def written_out(short):
    long = Problem()
    long.CopyFrom(short)
    long.horizon.periods += MORE_QUARTERS
    _repeat_last_values(long)
    return long


def _repeat_last_values(row):
    for field, value in row.ListFields():
        if rule_of(field).series:
            if len(value) > 1:
                value.extend([value[-1]] * MORE_QUARTERS)
        elif field.message_type and not is_map(field):
            for inner in value if field.is_repeated else [value]:
                _repeat_last_values(inner)


def first_order(plan):
    """Pins that allow what a plan signs in its first period, and nothing else in that period."""
    now = plan.horizon.start
    orders = [row for row in plan.orders if row.order_period == now]
    units, gpus = Counter(), Counter()
    for row in orders:
        units[("system", row.system), ("site", row.site)] += row.units
        if row.quote:
            units[("site", row.site), ("quote", row.quote)] += row.units
    for row in plan.rentals:
        if row.start_period == now:
            gpus[row.offer] += row.gpus
    builds = Counter(row.site for row in plan.builds if row.start_period == now)

    def pin(decision, count, **filters):
        return Pin(decision=f"DECISION_KIND_{decision}", last_period=now, exactly=count, **filters)

    return [
        *(pin("ORDERS", count, **dict(filters)) for filters, count in units.items()),
        pin("ORDERS", sum(row.units for row in orders)),
        *(pin("RENTALS", count, offer=offer) for offer, count in gpus.items()),
        pin("RENTALS", gpus.total()),
        *(pin("BUILDS", count, site=site) for site, count in builds.items()),
        pin("BUILDS", builds.total()),
    ]


def held_to(long, plan):
    held = Problem()
    held.CopyFrom(long)
    held.pins.extend(first_order(plan))
    return solver.plan(held, OPTIONS).summary.objective


def losses(seed):
    """The loss and its proven limit, as shares of the short horizon's cost."""
    short = short_problem(seed)
    long = written_out(short)
    plan = solver.plan(short, OPTIONS)
    if not plan.HasField("summary"):
        return None
    free, held = solver.plan(long, OPTIONS), held_to(long, plan)
    lost = (max(held - free.summary.objective, 0), held - free.summary.lower_bound)
    return [amount / plan.summary.objective for amount in lost]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.regret", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(1, 25))
    print("| Seed | Loss | At most |\n| --- | ---: | ---: |")
    rows = []

    def show(name, shares):
        print(f"| {name} | {' | '.join(f'{share:.2%}' for share in shares)} |", flush=True)

    for seed in parser.parse_args().seeds:
        if row := losses(seed):
            rows.append(row)
            show(seed, row)
        else:
            print(f"| {seed} | infeasible | |", flush=True)
    show("Median", map(statistics.median, zip(*rows, strict=True)))
    show("Worst", map(max, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
