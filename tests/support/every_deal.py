"""One problem that uses every rule of deals and refresh, and sound decisions for it of every kind.

A rack has 10 GPUs and takes 100 kW. The old hall goes dark in Q3, and opens as `new` in Q4.
"""

from functools import cache

from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Leeway, formulate
from fleetplan.solver.results import evaluate
from fleetplan.v1 import Plan
from tests.support.problems import REMAINING_LIFE, cloud, hall, owned, paper, rack, resolved, run, work

Q1, Q2, Q3, Q4 = (f"2027-Q{quarter}" for quarter in range(1, 5))
_STAGE = {"fraction": 0.25, "after": "MILESTONE_EVENT_DELIVERY", "months": 3}
_METERED = {"electricity_price_per_kwh": 0.01, "carbon_kg_per_kwh": 0.5, "campus": "campus"}
_SIGNED = {"system": "rack", "site": "hall", "units": 1, "unit_price": 900, "delivery_period": Q1}

PROBLEM = paper(
    periods=4,
    systems=rack(software_cost_per_gpu_year=8, labels={"kind": "rack", "po": "none"}),
    sites=[
        hall(**_METERED, power_headroom_fraction=0.1, freight_per_unit={"rack": 5}, duty_fraction=0.1),
        hall(
            **_METERED,
            id="new",
            build={
                "cost": 800,
                "lead_time_months": 6,
                "replaces": "hall",
                "downtime_months": 3,
                "payments": [_STAGE],
            },
        ),
        hall(
            id="colo",
            rent_per_kw_month=1,
            carbon_kg_per_kwh=0,
            contract={"term_months": 18, "min_billed_kw": 150, "exit_fee": 70},
        ),
        hall(id="annex", carbon_kg_per_kwh=0, build={"cost": 100}),
    ],
    existing_fleet=owned(2, id="aged", may_retire=True, resale_value=60, removal_cost=10),
    quotes=[
        {
            "id": "acme",
            "system": "rack",
            "unit_price": 950,
            "deposit_fraction": 0.2,
            "payments": [_STAGE],
            "discounts": [{"from_units": 3, "fraction": 0.1}],
            "labels": {"po": "4711"},
        },
        {"id": "lessor", "system": "rack", "lease_price_per_month": 30, "lease_term_months": 6},
    ],
    vendors={"id": "acme", "max_share": 0.9},
    signed_orders=[
        _SIGNED
        | {
            "id": "late",
            "quote": "acme",
            "max_deferral_months": 6,
            "deferral_fee_per_month": 2,
            "delivery_cost": 9,
        }
        | {"due": [{"period": Q1, "amount": 100}]},
        _SIGNED | {"id": "unwanted", "paid": 90, "cancellation_fee": 40},
    ],
    cloud_offers=cloud(
        term_months=6, prepaid_fraction=0.3, throughput_loss_fraction=0.1, carbon_kg_per_gpu_hour=0.2
    ),
    signed_rentals={"id": "reserved", "offer": "cloud", "gpus": 12, "last_period": "2028-Q1"},
    cloud_commitments={"id": "pledge", "offers": ["cloud"], "min_spend": 200_000},
    equipment={"id": "fabric", "gpus_per_pod": 40, "cost": 50, "power_kw": 5, "sites": ["hall", "new"]},
    campuses={"id": "campus", "grid_kw": 460},
    power_options={
        "id": "turbine",
        "campus": "campus",
        "power_kw": 200,
        "cost": 300,
        "carbon_kg_per_kwh": 0.1,
    },
    workloads=[work(10), run(4, earliest_start=Q2)],
    finance={
        "discount_rate": 0.1,
        "terminal_value": REMAINING_LIFE,
        "tax_rate": 0.2,
        "budgets": [{"amount": 1e6, "kind": f"BUDGET_KIND_{kind}"} for kind in ("SIGNED", "OPEX")],
    },
) | {
    "carbon": {"price_per_tonne": 3, "max_tonnes_per_year": 2000},
    "intentions": {
        "change_cost_per_gpu": 1,
        "orders": [{"system": "rack", "site": "hall", "order_period": Q1, "units": 1}],
    },
    "pins": [{"quote": "acme", "at_least": 1}],
}

DECISIONS = Plan(
    orders=[
        {"system": "rack", "quote": "acme", "site": "hall", "order_period": Q1, "units": 2},
        {"system": "rack", "quote": "lessor", "site": "colo", "order_period": Q1, "units": 1},
    ],
    builds=[{"site": "new", "start_period": Q2}],
    rentals=[{"offer": "cloud", "start_period": Q2, "gpus": 6}],
    runs=[{"workload": "run", "period": Q2, "system": "rack", "site": "hall", "gpus": 4}],
    order_changes=[
        {"signed_order": "late", "deferral_months": 3},
        {"signed_order": "unwanted", "cancelled": True},
    ],
    retirements=[{"existing": "aged", "period": Q2, "units": 1}],
    exits=[{"site": "colo", "period": Q3}],
    equipment_orders=[{"equipment": "fabric", "site": "hall", "period": Q1, "pods": 1}],
    power_purchases=[{"power_option": "turbine", "start_period": Q1}],
)


@cache
def sound():
    """The filled problem, and the whole plan of those decisions."""
    problem = resolved(PROBLEM)
    return problem, evaluate(formulate(Inputs(problem), Leeway(holding=DECISIONS)), DECISIONS)[0]
