"""Problems small enough to solve on paper, written as plain dicts, and short ways to read their plans.

Unless a test says otherwise there is one quarter (2,190 hours), with no buffer, discounting or terminal
value. A rack has 10 GPUs, takes 100 kW and costs 1,000. A rented GPU costs 2,190 a quarter. Demand is in
GPUs.
"""

from fleetplan import solver
from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.v1 import LedgerCategory, PlanStatus, Problem, SolveOptions

OPTIMAL, FEASIBLE = PlanStatus.PLAN_STATUS_OPTIMAL, PlanStatus.PLAN_STATUS_FEASIBLE
UNPROVEN = PlanStatus.PLAN_STATUS_UNPROVEN
UNFINISHED = (FEASIBLE, UNPROVEN)  # A search that is cut off leaves either, by how far it has come.
INFEASIBLE, BEST_EFFORT = PlanStatus.PLAN_STATUS_INFEASIBLE, PlanStatus.PLAN_STATUS_BEST_EFFORT
CASH = "BUDGET_KIND_CASH"
REMAINING_LIFE = "TERMINAL_VALUE_REMAINING_LIFE"
TOY = {"id": "toy", "total_params_billions": 1, "layers": 8, "hidden_size": 1024, "attention_heads": 8}


# A workload whose rates are all derived.
LLAMA_CHAT = {
    "id": "chat",
    "demand": 1000,
    "demand_unit": "DEMAND_UNIT_REQUESTS_PER_SECOND",
    "inference": {"model": "llama3.3-70b", "input_tokens": 1000, "output_tokens": 300},
}


def rack(**fields):
    return {"id": "rack", "gpus_per_unit": 10, "power_kw": 100, "unit_price": 1000} | fields


def hall(**fields):
    plain = {"id": "hall", "it_power_kw": 1000, "max_air_kw_per_rack": 1000, "electricity_price_per_kwh": 0}
    return plain | fields


def cloud(**fields):
    return {"id": "cloud", "system": "rack", "price_per_gpu_hour": 1, "gpu_multiple": 1} | fields


def work(demand=10, **fields):
    return {"id": "work", "demand": demand, "throughput_per_gpu": {"rack": 1}} | fields


def menu(rates, system="rack"):
    """A workload's `replica_sizes`, from each size's share of the best rate."""
    return [{"system": system, "gpus": gpus, "relative_throughput": rate} for gpus, rate in rates.items()]


def chat(demand=10, **fields):
    """In requests a second, of 100 tokens in and 100 out. The problem needs `models=TOY`."""
    inference = {"model": "toy", "input_tokens": 100, "output_tokens": 100}
    return work(demand, inference=inference, demand_unit="DEMAND_UNIT_REQUESTS_PER_SECOND") | fields


def by_token(**fields):
    """A million of `chat`'s requests cost 100."""
    prices = {"price_per_million_input_tokens": 0.5, "price_per_million_output_tokens": 0.5}
    return {"id": "tokens", "model": "toy"} | prices | fields


def run(gpu_quarters, **terms):
    training = {"gpu_hours": gpu_quarters * 2190} | terms
    return {"id": "run", "training": training, "gpu_equivalent": "rack", "throughput_per_gpu": {"rack": 1}}


def cut(problem, *block_start_hours):
    return problem | {"horizon": problem["horizon"] | {"block_start_hours": block_start_hours}}


def owned(units, **fields):
    return {"system": "rack", "site": "hall", "units": units} | fields


def quote(**fields):
    return {"id": "acme", "system": "rack", "unit_price": 1000} | fields


def signed(**fields):
    return owned(1, id="po", delivery_period="2027-Q1", unit_price=1000) | fields


def paper(demand=10, *, periods=None, start="2027-Q1", policy=None, finance=None, **tables):
    """A rack, a hall and a workload. A table given as one row stands for a list of that row."""
    return {
        "horizon": {"start": start, "periods": periods or (len(demand) if isinstance(demand, list) else 1)},
        "systems": [rack()],
        "sites": [hall()],
        "workloads": [work(demand)],
        "policy": {"target_utilization": 1, "spike_buffer": 0} | (policy or {}),
        "finance": {"discount_rate": 0, "terminal_value": "TERMINAL_VALUE_NONE"} | (finance or {}),
    } | {name: [rows] if isinstance(rows, dict) else rows for name, rows in tables.items()}


def budget(amount, **fields):
    """The `finance` of a problem with one budget."""
    return {"budgets": [{"amount": amount} | fields]}


def message(data, kind=Problem):
    """A dict as a message. As in a file, a bare number may stand for a series."""
    return kind(**_with_lists(data, fields_of(kind()))) if isinstance(data, dict) else data


def _with_lists(data, fields):
    filled = {}
    for name, value in data.items():
        inner = fields[name].message_type
        if value is None or not inner or inner.GetOptions().map_entry:
            filled[name] = (
                [value] if rule_of(fields[name]).series and isinstance(value, int | float) else value
            )
        elif isinstance(value, list):
            filled[name] = [_with_lists(row, inner.fields_by_name) for row in value]
        else:
            filled[name] = _with_lists(value, inner.fields_by_name)
    return filled


def solve(problem, backend="highs", *, catalog=None, **options):
    """At gap 0, unless `options` say otherwise."""
    options = SolveOptions(**{"relative_gap": 0, "backend": backend} | options)
    return solver.plan(message(problem), options, catalog=catalog)


def best(problem, backend="highs", **options):
    plan = solve(problem, backend, **options)
    assert plan.status == OPTIMAL, plan.conflicts
    return plan


def resolved(problem):
    answer = solver.validate(message(problem))
    assert not answer.errors
    return answer.resolved_problem


def rows(table, *fields):
    """Some columns of a table: values for one field, and tuples for more."""
    picked = [tuple(getattr(row, field) for field in fields) for row in table]
    return [value for (value,) in picked] if len(fields) == 1 else picked


def bought(plan):
    return sum(rows(plan.orders, "units"))


def rented(plan):
    return sum(rows(plan.rentals, "gpus"))


def booked(plan, category):
    """The ledger's amounts of one category, such as "energy", by period."""
    amounts = {}
    for line in plan.ledger:
        if line.category == LedgerCategory.Value(f"LEDGER_CATEGORY_{category.upper()}"):
            amounts[line.period] = round(amounts.get(line.period, 0) + line.amount, 2)
    return amounts
