"""The accounts: cases on paper, and sums that must hold for any plan."""

import numpy as np
import pytest

from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from fleetplan.solver.results.decisions import columns_of
from fleetplan.v1 import Approach, InvalidInputError, ReturnBasis
from tests.support.pricing import accounted, cases, order, priced, rental
from tests.support.problems import (
    INFEASIBLE,
    OPTIMAL,
    REMAINING_LIFE,
    TOY,
    best,
    by_token,
    chat,
    cloud,
    hall,
    owned,
    paper,
    rack,
    resolved,
    rows,
    run,
    signed,
    work,
)

HOURS = 2190


def near(amount, cents=1):
    return pytest.approx(amount, abs=cents / 100 + 1e-6)


def total(table, field):
    return sum(rows(table, field))


@pytest.mark.parametrize(("make", "seed"), cases(0, 10))
def test_everything_adds_up(make, seed):
    problem = make(seed)
    for workload in problem["workloads"] if seed % 3 else ():
        workload["revenue_per_demand_hour"] = 3
    plan = accounted(problem, best_effort=True)
    accounts, summary = plan.accounts, plan.summary
    assert plan.HasField("accounts") == plan.HasField("summary")
    for table in ([accounts.total], accounts.workloads, accounts.systems):
        assert total(table, "cost") == near(accounts.total.cost, 0)
        for row in table:
            assert row.busy_cost + row.buffer_cost + row.idle_cost == near(row.cost, 0)
        for field in ("gpu_hours", "tokens", "energy_kwh", "buffer_cost", "idle_cost"):
            assert total(table, field) == pytest.approx(getattr(accounts.total, field), abs=0.2), field
    held = sum(row.owned_gpus + row.rented_gpus + row.hourly_gpus for row in plan.periods)
    if held:
        assert accounts.total.gpu_hours == pytest.approx(held * 730 * accounts.periods[0].months)
        assert accounts.total.utilization == pytest.approx(total(plan.periods, "busy_gpus") / held, abs=1e-6)
    for table in (accounts.periods, accounts.years):
        assert rows(table, "opening_book_value")[1:] == rows(table, "closing_book_value")[:-1]
        assert (total(table, "capex"), total(table, "opex")) == near((summary.capex, summary.opex))
        assert total(table, "resale") == near(summary.resale_value)
        for field in ("depreciation", "write_off"):
            assert total(table, field) == near(total(accounts.assets, field), 10)
        for row in table[-1:]:
            assert row.closing_book_value == near(total(accounts.assets, "closing_book_value"), 10)
    assert total(accounts.commitments, "amount") == near(summary.commitments_past_horizon)
    if accounts.returns.basis == ReturnBasis.RETURN_BASIS_REVENUE:
        inputs = Inputs(resolved(problem))
        earned = np.array(rows(accounts.periods, "revenue")) @ inputs.discount(inputs.now)
        after_tax = earned * (1 - inputs.problem.finance.tax_rate)
        assert accounts.returns.npv == near(after_tax - summary.npv_cost, 50)
    if plan.status == OPTIMAL:
        assert_depreciation_is_the_taxs(problem, plan)


@pytest.mark.parametrize(("make", "seed"), cases(2, 10))
def test_income_cash_and_assets_tie(make, seed):
    problem = make(seed)
    problem["finance"] = problem.get("finance", {}) | {"tax_rate": 0.25}
    problem["workloads"][0]["revenue_per_demand_hour"] = 3
    accounts = accounted(problem, best_effort=True).accounts
    for row in [*accounts.periods, *accounts.years]:
        assert row.ebitda == near(row.revenue - row.expenses)
        assert row.profit == near(row.ebitda + row.resale - row.depreciation - row.write_off)
        assert row.tax_expense == near(0.25 * row.profit, 12)
        assert row.net_income == near(row.profit - row.tax_expense)
        not_cash = row.depreciation + row.write_off + row.tax_expense - row.tax
        assert row.cash_flow == near(row.net_income + not_cash - row.prepaid_change - row.capex)
        used_up = row.depreciation + row.write_off
        assert row.closing_book_value == near(row.opening_book_value + row.additions - used_up)
    for row in accounts.periods:
        assert sum(each.amount for each in accounts.expenses if each.span == row.span) == near(row.expenses)
    assert total(accounts.years, "net_income") == near(total(accounts.periods, "net_income"))


def test_an_income_statement_on_paper():
    """A rack of 1,200 is written down over a year, earns 2,190 a quarter and costs 300 to house."""
    problem = paper(
        systems=rack(unit_price=1200, depreciation_months=12),
        sites=hall(fixed_cost_per_month=100),
        workloads=work(revenue_per_demand_hour=0.1),
        finance={"tax_rate": 0.2, "terminal_value": REMAINING_LIFE},
    )
    fields = ("revenue", "expenses", "ebitda", "depreciation", "tax_expense", "net_income")
    assert rows(accounted(problem).accounts.periods, *fields) == [(2190, 300, 1890, 300, 318, 1272)]


def test_hardware_that_is_already_owned_counts_in_the_unit_cost_as_new_hardware_does():
    finance = {"terminal_value": REMAINING_LIFE}
    new, old = (
        accounted(paper(finance=finance, **tables)).accounts.total.cost_per_gpu_hour
        for tables in ({}, {"existing_fleet": owned(1, last_period="2031-Q4")})
    )
    assert old == pytest.approx(new) == 1000 / (10 * HOURS * 20)


def assert_depreciation_is_the_taxs(problem, plan):
    formulation = formulate(Inputs(resolved(problem)))
    x, charged = columns_of(formulation, plan), 0
    for asset in formulation.model.assets:
        charged += sum(
            each.value(x)[..., : len(plan.periods)].sum() for each in asset.charges(formulation.inputs)
        )
    new = [row for row in plan.accounts.assets if row.kind != "existing"]
    assert total(new, "depreciation") + total(new, "write_off") == near(charged, 10)


def test_an_asset_is_written_down_over_its_own_life_and_off_when_its_service_ends():
    system = rack(unit_price=1200, service_life_months=9, depreciation_months=12)
    problem = paper([0, 10, 10, 10, 0], systems=system)
    problem["horizon"]["fiscal_year_start_month"] = 7
    accounts = accounted(problem, {"orders": [order(1, "2027-Q2")]}).accounts
    assert rows(accounts.periods, "additions", "depreciation", "write_off", "closing_book_value") == [
        *((0, 0, 0, 0), (1200, 300, 0, 900), (0, 300, 0, 600), (0, 300, 0, 300), (0, 0, 300, 0))
    ]
    assert rows(accounts.years, "span", "months", "cash_flow", "profit") == [
        *(("2027", 12, -1200, -900), ("2028", 3, 0, -300))
    ]


def test_retiring_an_existing_unit_writes_off_its_book_value_and_changes_no_cost():
    old = owned(2, id="old", may_retire=True, resale_value=50, unit_cost=2000, in_service_since="2026-Q1")
    plan = accounted(paper([20, 10], existing_fleet=old))
    assert rows(
        plan.accounts.periods, "opening_book_value", "depreciation", "write_off", "resale", "profit"
    ) == [*((3200, 200, 0, 0, -200), (3000, 100, 1500, 50, -1550))]
    assert (plan.accounts.periods[-1].closing_book_value, plan.summary.npv_cost) == (1400, -50)


def test_profit_spreads_a_prepayment_over_its_term():
    """Each quarter's bill is 21,900. Half of three bills is prepaid, and the term outlasts the horizon."""
    problem = paper([0, 10, 10], cloud_offers=cloud(term_months=9, prepaid_fraction=0.5))
    accounts = accounted(problem, {"rentals": [rental(10, "2027-Q2")]}).accounts
    assert rows(accounts.periods, "cash_flow", "prepaid_change", "profit") == [
        *((0, 0, 0), (-43_800, 21_900, -21_900), (-10_950, -10_950, -21_900))
    ]
    assert rows(accounts.years, "prepaid_change", "profit") == [(10_950, -43_800)]


@pytest.mark.parametrize(
    ("start", "cash", "profit"),
    [("2026-Q4", [0, 0, 0], [-21_900, 0, 0]), ("2027-Q2", [0, -43_800, 0], [0, -21_900, -21_900])],
)
def test_profit_bears_a_signed_rental_whenever_it_was_prepaid(start, cash, profit):
    contract = {"id": "old", "offer": "cloud", "gpus": 10, "start_period": start, "prepaid_fraction": 1}
    problem = paper([0, 0, 0], cloud_offers=cloud(term_months=6), signed_rentals=contract)
    periods = accounted(problem).accounts.periods
    assert (rows(periods, "cash_flow"), rows(periods, "profit")) == (cash, profit)


def test_the_cost_of_ten_gpus_is_split_into_busy_buffer_and_idle():
    serving = work(4, tokens_per_demand_second=2)
    problem = paper(workloads=serving, policy={"spike_buffer": 0.5}, sites=hall(air_pue=1))
    (row,) = accounted(problem).accounts.workloads
    assert (row.busy_cost, row.buffer_cost, row.idle_cost) == (400, 200, 400)
    tokens = 4 * 2 * 3600 * HOURS
    assert (
        row.cost_per_gpu_hour,
        row.cost_per_busy_gpu_hour,
        row.cost_per_million_tokens,
        row.tokens_per_kwh,
    ) == (pytest.approx((100 / HOURS, 250 / HOURS, 1000e6 / tokens, tokens / (80 * HOURS))))


def test_a_rental_costs_its_own_price_whatever_the_tax_and_the_discount_rate():
    problem = paper([10, 30], cloud_offers=cloud(), finance={"discount_rate": 0.3, "tax_rate": 0.25})
    accounts = accounted(problem, {"orders": [order(1)], "rentals": [rental(20, "2027-Q2")]}).accounts
    assert rows(accounts.systems, "offer") == ["", "cloud"]
    assert accounts.systems[1].cost_per_gpu_hour == pytest.approx(1)


def test_only_output_tokens_count_and_tokens_bought_cost_their_bill():
    problem = paper(workloads=chat(), models=TOY, serverless_offers=by_token())
    (row,) = accounted(problem, {}).accounts.systems
    assert (row.offer, row.tokens, row.gpu_hours) == ("tokens", 10 * 100 * 3600 * HOURS, 0)
    assert row.cost_per_million_tokens == pytest.approx(1)


def test_an_empty_site_is_idle_cost_that_the_workloads_carry():
    problem = paper(sites=[hall(), hall(id="empty", fixed_cost_per_month=100)], workloads=[work(5), run(5)])
    accounts = accounted(problem, {"orders": [order(1)]}).accounts
    assert rows(accounts.workloads, "workload", "busy_cost", "idle_cost") == [
        ("work", 500, 150),
        ("run", 500, 150),
    ]


def test_owning_breaks_even_at_its_cost_over_the_rent_of_the_same_work():
    systems = [rack(unit_price=10_950), rack(id="slow", orderable=False)]
    serving = work(15, throughput_per_gpu={"rack": 1, "slow": 0.5})
    problem = paper(
        systems=systems, workloads=serving, cloud_offers=cloud(system="slow"), existing_fleet=owned(1)
    )
    (row,) = accounted(problem).accounts.break_evens
    assert rows([row], "owned_cost_per_gpu_hour", "break_even_utilization", "planned_utilization") == [
        pytest.approx((0.5, 0.25, 0.75))
    ]
    assert row.offer_price_per_gpu_hour == 1


def test_every_system_that_is_bought_is_set_against_renting():
    systems = [rack(), rack(id="other", typical_rental_per_gpu_hour=3)]
    workloads = [work(), work(id="second", throughput_per_gpu={"other": 1})]
    accounts = accounted(paper(systems=systems, workloads=workloads, cloud_offers=cloud())).accounts
    found = rows(accounts.break_evens, "system", "offer", "offer_price_per_gpu_hour")
    assert sorted(found) == [("other", "", 3), ("rack", "cloud", 1)]


def test_paying_for_a_signed_order_before_the_start_does_not_make_owning_look_cheaper():
    owing, paid = (
        accounted(paper(10, cloud_offers=cloud(), signed_orders=signed(units=1, paid=amount))).accounts
        for amount in (0, 900)
    )
    assert (owing.sunk_cost, paid.sunk_cost, owing.total.cost - paid.total.cost) == (0, 900, 0)
    assert paid.break_evens[0].break_even_utilization == pytest.approx(
        owing.break_evens[0].break_even_utilization
    )


def yearly(revenue, demand=(0, 10, 10), **tables):
    """A rack is paid for in 2027, and earns `revenue` in each later year."""
    serving = work(list(demand), revenue_per_demand_hour=revenue / 87_600)
    system = rack(lead_time_months=12, deposit_fraction=1)
    return paper(list(demand), start="2027", systems=system, workloads=serving, **tables)


def test_npv_irr_and_payback_on_revenue():
    returns = accounted(yearly(720, finance={"discount_rate": 0.2})).accounts.returns
    assert rows(returns.flows, "net") == [-1000, 720, 720]
    assert (returns.npv, returns.payback_period) == (100, "2029")
    assert 720 / (1 + returns.irr) + 720 / (1 + returns.irr) ** 2 == pytest.approx(1000)


def test_the_terminal_value_counts_for_the_irr_and_not_for_payback():
    finance = {"terminal_value": REMAINING_LIFE, "obsolescence_per_year": 0}
    returns = accounted(yearly(200, finance=finance)).accounts.returns
    assert rows(returns.flows, "net") == [-1000, 200, 200, 600]
    assert (returns.irr, returns.payback_period) == (pytest.approx(0, abs=1e-9), "")
    assert "no payback in the horizon: cash is still $600 behind" in " ".join(returns.notes)


def test_it_is_said_when_there_is_no_irr():
    for revenue, words in ((0, "gains at no rate"), (1, "gains at every rate")):
        returns = accounted(paper(workloads=work(revenue_per_demand_hour=revenue))).accounts.returns
        assert not returns.HasField("irr")
        assert words in " ".join(returns.notes)


def returns_on(flows):
    """Each year earns 5,000, and pays the rest for the ten GPUs that it rents."""
    offer = cloud(price_per_gpu_hour=[(5000 - flow) / 87_600 for flow in flows])
    problem = yearly(5000, (10, 10, 10), cloud_offers=offer)
    rentals = [rental(10, year) for year in ("2027", "2028", "2029")]
    return accounted(problem, {"rentals": rentals}).accounts.returns


def test_a_trifling_last_bill_leaves_the_irr_in_place():
    assert returns_on([-1000, 1500, -0.01]).irr == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize(
    ("flows", "words"),
    [
        ([-1000, 2300, -1320], "the NPV is 0 at 10% and 20%."),
        ([1000, -2300, 1320], "the NPV is 0 at 10% and 20%."),
        ([-1000, 1600, -150], "the NPV is 0 at -90% and 50%."),
        ([1000, -1100, 0], "as in a loan"),
    ],
)
def test_flows_with_two_roots_or_like_a_loan_have_no_irr(flows, words):
    returns = returns_on(flows)
    assert (rows(returns.flows, "net"), returns.HasField("irr")) == (flows, False)
    assert words in " ".join(returns.notes)


def test_without_revenue_the_plan_is_set_against_renting():
    problem = paper([10, 10], systems=rack(unit_price=30_000), cloud_offers=cloud())
    returns = accounted(problem).accounts.returns
    assert (returns.basis, returns.npv, returns.payback_period) == (
        ReturnBasis.RETURN_BASIS_RENTING,
        13_800,
        "2027-Q2",
    )
    assert returns.irr == pytest.approx((21_900 / 8100) ** 4 - 1)


def test_the_returns_and_the_comparison_rent_everything_at_one_cost():
    """The cheap offer has only four of the ten GPUs, and the other six cost twice as much."""
    problem = paper(cloud_offers=[cloud(max_gpus=4), cloud(id="dear", price_per_gpu_hour=2)])
    comparison = priced(problem, compare=True).evaluation.comparison
    (renting,) = (row for row in comparison if row.approach == Approach.APPROACH_RENT_EVERYTHING)
    returns = accounted(problem).accounts.returns
    assert renting.npv_cost == total(returns.flows, "benefit") == 16 * HOURS
    assert renting.saving == returns.npv == 16 * HOURS - 1000
    assert "Renting everything would cost $35,040." in returns.notes


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({}, "work cannot be served"),
        ({"cloud_offers": cloud(max_gpus=1)}, "cloud has no more GPUs to rent"),
        ({"cloud_offers": cloud(), "pins": {"system": "rack", "at_least": 1}}, "It breaks a pin"),
    ],
)
def test_there_are_no_returns_against_renting_that_breaks_a_limit(tables, words):
    returns = accounted(paper(**tables)).accounts.returns
    assert not returns.HasField("npv")
    assert words in returns.notes[0]


def test_revenue_is_earned_only_on_what_is_served():
    serving = work(
        15, revenue_per_million_tokens=1000, tokens_per_demand_second=1, unserved_cost_per_demand_hour=9
    )
    (row,) = accounted(paper(workloads=serving), {"orders": [order(1)]}).accounts.periods
    assert row.revenue == near(10 * 3.6 * HOURS)
    with pytest.raises(InvalidInputError, match="Give tokens_per_demand_second"):
        accounted(paper(workloads=work(revenue_per_million_tokens=1)))


def test_a_saved_plan_keeps_its_proof_only_for_its_own_problem():
    saved = best(paper())
    assert accounted(paper(), saved).status == OPTIMAL
    assert not accounted(paper(cloud_offers=cloud(price_per_gpu_hour=0)), saved).summary.HasField(
        "lower_bound"
    )
    short = accounted(paper(20), saved)
    assert (short.status, short.HasField("accounts")) == (INFEASIBLE, False)


def test_the_basic_view_has_the_accounts_and_no_ledger():
    plan = accounted(paper(), view="PLAN_VIEW_BASIC")
    assert (plan.accounts.total.cost, len(plan.ledger)) == (1000, 0)
