"""Plans of every shape, for the tests of outputs. Each is solved and written once."""

import io
from functools import cache

import openpyxl

from fleetplan.report import report_of, workbook_of
from tests.support.problems import CASH, REMAINING_LIFE, budget, cloud, hall, owned, paper, rack, solve, work

# A formula, markup, mathtext, a name that legends drop, a reference, rich text, and glyphs that fonts lack.
SYSTEM, SITE, OFFER, WORKLOAD = "=1+1<script>", "_$x^$ Summary!A1", "<r>@東京</r>", '{=1}"><img src=x>'
_ODD = paper(
    start="2027-11",
    periods=4,
    systems=rack(id=SYSTEM, unit_price=1000.37, deposit_fraction=0.3, lead_time_months=1),
    sites=hall(id=SITE, it_power_kw=300, electricity_price_per_kwh=0.00037, build={"cost": 500.01}),
    cloud_offers=cloud(id=OFFER, system=SYSTEM, price_per_gpu_hour=1.013, term_months=3),
    workloads=work([5, 20, 30, 44], id=WORKLOAD, throughput_per_gpu={SYSTEM: 1}),
    finance={"discount_rate": 0.13, "terminal_value": REMAINING_LIFE}
    | budget(1e6, kind=CASH, includes_reserve=True),
)
_SHORT = paper(500, sites=hall(id=SYSTEM))
# 24 GPUs for half of each day, a run on 4 others, and traffic that is cheapest by the token.
_HOURLY = paper(
    systems=[],
    sites=[],
    cloud_offers=[
        cloud(id="hours", system="h100", region="a", hourly=True),
        cloud(id="days", system="b200", region="b"),
    ],
    serverless_offers={
        "id": "api",
        "model": "llama3.1-8b",
        "region": "b",
        "price_per_million_input_tokens": 1e-3,
        "price_per_million_output_tokens": 1e-3,
    },
    workloads=[
        {"id": "day", "gpu_equivalent": "h100", "demand": 12, "daily_shape": [0, 1], "regions": ["a"]},
        {"id": "run", "training": {"gpu_hours": 8 * 2190}, "regions": ["b"]},
        {
            "id": "chat",
            "demand": 1,
            "demand_unit": "DEMAND_UNIT_REQUESTS_PER_SECOND",
            "inference": {"model": "llama3.1-8b", "input_tokens": 100, "output_tokens": 100},
        },
    ],
) | {"horizon": {"start": "2027-Q1", "periods": 1, "block_start_hours": [0, 12]}}
_FISCAL = {"start": "2027", "periods": 1, "fiscal_year_start_month": 10}
_PROBLEMS = {
    "odd ids": (_ODD, {}),
    "basic view": (_ODD, {"view": "PLAN_VIEW_BASIC"}),
    "infeasible": (_SHORT, {}),
    "best effort": (_SHORT, {"best_effort": True}),
    "no sites": (paper(sites=[], cloud_offers=cloud()) | {"horizon": _FISCAL, "currency_code": "EUR"}, {}),
    "by the hour": (_HOURLY, {}),
    "nothing": (paper(0, sites=[]), {}),
}
SHAPES = list(_PROBLEMS)


@cache
def plan_of(shape):
    problem, options = _PROBLEMS[shape]
    return solve(problem, **options)


@cache
def page_of(shape):
    return report_of(plan_of(shape))


@cache
def book_of(shape):
    return workbook_of(plan_of(shape))


@cache
def opened(content, *, formulas=False):
    """Tests share it, so none may edit it."""
    return openpyxl.load_workbook(io.BytesIO(content), data_only=not formulas)


def records(sheet):
    """The rows of a sheet's table, by their headings, totals included."""
    header, *rows = sheet.iter_rows(min_row=3, values_only=True)
    return [dict(zip(header, row, strict=True)) for row in rows if row[0] is not None]


def assert_totals(book, plan):
    """The summary sheet states the plan's totals, to the cent."""
    stated = {row[0]: row[1:3] for row in book["Summary"].iter_rows(values_only=True)}
    summary = plan.summary
    assert abs(stated["Net present cost"][1] - summary.npv_cost) < 1e-4
    if "This plan" in stated:
        assert abs(stated["This plan"][0] - summary.penalty - summary.npv_cost) < 1e-4
    assert abs(stated["Contingency reserve (never spent)"][0] - summary.contingency_reserve) < 0.0051
    for label, amount in {
        "Capex": summary.capex,
        "Running costs in the horizon": summary.opex,
        "Bills past the horizon": summary.commitments_past_horizon,
        "Residual value (not cash)": summary.terminal_value,
    }.items():
        assert abs(stated[label][0] - amount) < 1e-4, label


MARKUP = "=1+1<script>"


def _signed(name, **terms):
    return {"id": name, "system": "rack", "site": "new", "units": 1, "unit_price": 5000} | terms


def _now(decision, count, **fields):
    return {"decision": f"DECISION_KIND_{decision}", "last_period": "2027-Q1", "exactly": count} | fields


@cache
def deals_plan(**options):
    """Every kind of decision is taken in the first period."""
    campus = {"campus": "park", "electricity_price_per_kwh": 0.0001, "carbon_kg_per_kwh": 0.4}
    late = {"fraction": 0.25, "after": "MILESTONE_EVENT_DELIVERY", "months": 12}
    buy = {"id": "buy", "vendor": "north", "unit_price": 1000, "payments": [late]}
    buy |= {"discounts": [{"from_units": 2, "fraction": 0.1}], "labels": {"po": "0042", "team": MARKUP}}
    lease = {"id": "lease", "vendor": "south", "lease_price_per_month": 50, "lease_term_months": 12}
    kinds = ("CAPEX", "CASH", "OPEX", "SIGNED")
    budgets = [{"amount": 1e5, "kind": f"BUDGET_KIND_{kind}", "includes_reserve": True} for kind in kinds]
    problem = paper(
        [30, 30, 40],
        systems=rack(unit_price=None),
        quotes=[row | {"system": "rack", "valid_until": "2027-Q1"} for row in (buy, lease)],
        sites=[
            hall(**campus),
            hall(id="wet", build={"replaces": "hall", "cost": 150}, currency_code="EUR", **campus),
            hall(id="new", rent_per_kw_month=2, build={}, contract={"term_months": 24, "min_billed_kw": 10}),
            hall(id="colo", contract={"term_months": 12, "exit_fee": 9}),
        ],
        existing_fleet=owned(2, may_retire=True, resale_value=50, removal_cost=4),
        signed_orders=[
            _signed("late", delivery_period="2027-Q2", max_deferral_months=3, deferral_fee_per_month=1),
            _signed("spare", delivery_period="2027-Q1", unit_price=9e4, cancellation_fee=7),
        ],
        equipment={"id": "fabric", "gpus_per_pod": 100, "cost": 60, "sites": ["wet"]},
        campuses={"id": "park", "grid_kw": 100},
        power_options={
            "id": "gas",
            "campus": "park",
            "power_kw": 500,
            "cost": 80,
            "electricity_price_per_kwh": 0,
        },
        cloud_offers=cloud(prepaid_fraction=0.5),
        pins=[
            *(_now("ORDERS", 2, quote="buy", site="wet"), _now("ORDERS", 1, quote="lease", site="wet")),
            *(_now("BUILDS", 2), _now("RENTALS", 5), _now("RETIREMENTS", 2), _now("EXITS", 1)),
        ],
        finance={"discount_rate": 0.1, "tax_rate": 0.2, "terminal_value": REMAINING_LIFE, "budgets": budgets}
        | {"exchange_rates": {"EUR": 2}},
    )
    return solve(problem, **options)


def first_section(page):
    """The part of a page that states the decision."""
    return page[: page.index("</section>")]
