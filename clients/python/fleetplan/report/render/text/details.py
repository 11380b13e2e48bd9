"""A plan with all its tables, for `--details`. Allocations and ledger lines are left to the JSON form."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from fleetplan.report import assumed, deals, outlook, workloads
from fleetplan.report.assumed import provenance
from fleetplan.report.facts.figures import budget_kind, categories, grouped
from fleetplan.report.facts.names import category_name
from fleetplan.report.layout import bullets, page, paragraph, table
from fleetplan.report.listings import Listing
from fleetplan.report.render.text import cycle, pricing, questions, risk
from fleetplan.report.render.text.screen import overview
from fleetplan.schema.words import listing, money, number, percent
from fleetplan.v1 import Allocation, Origin, Plan, SiteUsage

_ORIGINS = {Origin.ORIGIN_DEFAULT: "the default", Origin.ORIGIN_EXCHANGE_RATE: "your exchange rate"}


def details_of(whole: Plan) -> str:
    plan = outlook.in_detail(whole)
    return page(
        *overview(whole),
        ("", paragraph(f"The tables below {outlook.detail_note(whole)}.") if whole.scenarios else []),
        *_decisions(plan),
        *_accounts(plan),
        ("Paid inside the horizon, by label", _listed(plan, deals.by_label(plan))),
        *_capacity(plan),
        ("Campuses", _listed(plan, deals.campuses(plan))),
        ("Energy from power options", _listed(plan, deals.supplies(plan))),
        *cycle.diff_sections(plan),
        *risk.stress_sections(plan),
        *risk.frontier_sections(plan),
        *pricing.accounts(plan),
        *pricing.compared(plan),
        *questions.reasons(plan),
        *questions.alternatives(plan),
        *questions.what_ifs(plan),
        ("Training runs", _listed(plan, workloads.runs(plan))),
        ("Bought by the token", _listed(plan, workloads.serverless(plan))),
        ("Rates", _listed(plan, workloads.rates(plan).without("Note", "Low", "High"))),
        (
            "Systems ruled out",
            bullets([f"{row.workload} on {row.system}: {row.description}" for row in plan.rejections]),
        ),
        ("Assumptions", _assumptions(plan)),
    )


def _titled(aligns: str, header: str, rows: Iterable[Sequence[Any]]) -> list[str]:
    cells = [[cell if isinstance(cell, str) else number(cell) for cell in row] for row in rows]
    return table(aligns, [header.split("|"), *cells]) if cells else []


def _listed(plan: Plan, whole: Listing) -> list[str]:
    shown = whole.without()
    aligns = "".join(">" if column.is_number else "<" for column in shown.columns)
    return _titled(
        aligns, "|".join(column.name for column in shown.columns), shown.in_words(plan.currency_code)
    )


def _decisions(plan: Plan) -> list[tuple[str, list[str]]]:
    cost = partial(money, currency=plan.currency_code, exact=True)
    bought = [row for row in plan.orders if not row.lease_last_period]
    is_quoted = any(row.quote for row in bought)
    orders = (
        (
            *(row.order_period, row.delivery_period, row.system, row.site, row.units, row.gpus, row.it_kw),
            *(cost(row.deposit), cost(row.capex), *[row.quote, cost(row.discount)] * is_quoted),
        )
        for row in bought
    )
    leases = (
        (
            *(row.order_period, row.delivery_period, row.lease_last_period, row.system, row.site, row.quote),
            *(row.units, row.gpus, cost(row.lease_cost)),
        )
        for row in plan.orders
        if row.lease_last_period
    )
    builds = ((row.start_period, row.ready_period, row.site, cost(row.cost)) for row in plan.builds)
    rentals = (
        (
            row.start_period,
            row.last_period,
            f"{row.offer} {row.block}".strip(),
            row.gpus,
            cost(row.price_per_gpu_hour),
            cost(row.cost),
        )
        for row in plan.rentals
    )
    ordered = "Placed|Arrives|System|Site|Units|GPUs|kW|Deposit|Price" + "|Quote|Discount" * is_quoted
    return [
        ("Orders", _titled("<<<<>>>>>" + "<>" * is_quoted, ordered, orders)),
        ("Leases", _titled("<<<<<<>>>", "Placed|Arrives|Through|System|Site|Quote|Units|GPUs|Cost", leases)),
        ("By quote", _listed(plan, deals.by_quote(plan))),
        ("Builds", _titled("<<<>", "Starts|Opens|Site|Cost", builds)),
        ("Rentals", _titled("<<<>>>", "From|Through|Offer|GPUs|Per GPU-hour|Cost", rentals)),
        ("Works and changes", _listed(plan, deals.works_and_changes(plan))),
        ("Already signed", _listed(plan, deals.already_signed(plan))),
    ]


def _accounts(plan: Plan) -> list[tuple[str, list[str]]]:
    cost = partial(money, currency=plan.currency_code, exact=True, always_cents=True)
    totals = [
        (
            category_name(row.category),
            cost(row.amount),
            cost(row.present_value),
        )
        for row in categories(plan)
    ]
    totals += [("Net present cost", "", cost(plan.summary.npv_cost))] if totals else []
    budgets = (
        (
            row.first_period,
            row.last_period,
            budget_kind(row),
            *map(cost, (row.amount, row.spent, row.reserve, row.free)),
        )
        for row in plan.budgets
    )
    return [
        ("Accounts", _titled("<>>", "Category|Amount|Present value", totals)),
        ("Budgets", _titled("<<<>>>>", "From|Through|Kind|Amount|Spent|Reserve|Free", budgets)),
    ]


def _room(row: SiteUsage) -> str:
    if row.binding_limits:
        return "full: " + ", ".join(row.binding_limits)
    return f"{row.room_units:,} x {row.next_system}" if row.next_system else "nothing can stand here"


def _served(allocations: list[Allocation], serverless: float) -> str:
    parts = []
    for system, rows in grouped(allocations, lambda row: row.system).items():
        replicas = workloads.replica_sizes(rows)
        gpus = number(round(sum(row.gpus for row in rows), 1))
        parts.append(f"{gpus} {system}" + (f" ({replicas})" if replicas else ""))
    return ", ".join(parts + [f"{number(serverless)} of demand by the token"] * bool(serverless))


def _capacity(plan: Plan) -> list[tuple[str, list[str]]]:
    halls = (
        (
            row.site,
            row.period,
            row.racks,
            row.racks_free if row.HasField("racks_free") else "-",
            round(row.it_kw),
            round(row.it_kw_free) if row.HasField("it_kw_free") else "-",
            round(row.facility_kw),
            _room(row),
        )
        for row in sorted(plan.site_usage, key=lambda usage: usage.site)
    )
    gpus = (
        (
            row.period,
            *map(round, (row.busy_gpus, row.buffer_gpus, row.spare_gpus, row.surplus_gpus)),
            percent(row.utilization),
        )
        for row in plan.periods
    )
    served = grouped(plan.allocations, lambda row: (row.workload, row.period, row.block))
    coverage = (
        (
            row.workload,
            f"{row.period} {row.block}".strip(),
            row.demand,
            row.required,
            row.capacity,
            _served(served[row.workload, row.period, row.block], row.serverless_demand),
        )
        for row in sorted(plan.coverage, key=lambda cover: cover.workload)
    )
    sizes = " (replicas x GPUs)" * any(row.replicas for row in plan.allocations)
    return [
        ("Halls", _titled("<<>>>>><", "Site|Period|Racks|Free|IT kW|Free|Facility kW|Room", halls)),
        ("GPUs", _titled("<>>>>>", "Period|Busy|Buffer|Spare|Surplus|Utilization", gpus)),
        (
            "Workloads",
            _titled(
                "<<>>><", f"Workload|Period|Demand|Required|Capacity|GPUs that serve it{sizes}", coverage
            ),
        ),
        ("What rounding to whole replicas takes", _listed(plan, workloads.rounding(plan))),
    ]


def _assumptions(plan: Plan) -> list[str]:
    """Rows that take the same default share a line."""
    subjects = defaultdict(list)
    for row in plan.assumptions:
        if row.origin == Origin.ORIGIN_CATALOG:
            origin = provenance(row.source)
        else:
            origin = _ORIGINS.get(row.origin, row.source.note)
        value = shown if isinstance(shown := assumed.value_of(row), str) else row.value
        subjects[assumed.field_of(row), value, origin].append(assumed.subject_of(row))
    return bullets(
        [
            f"{field} of {listing(names)} is {value}: {origin}"
            for (field, value, origin), names in subjects.items()
        ]
    )
