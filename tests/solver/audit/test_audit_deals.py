"""Break sound deals in each way, or tighten their problem under them, and the audit names what is wrong."""

import copy
import math

import pytest

from fleetplan.schema.fields import assign, fields_of, locate
from fleetplan.solver.audit import Misstatement, NotOffered, audit, check_decisions
from fleetplan.v1 import DiscountKind, MilestoneEvent, Outage, Plan
from tests.support.every_deal import DECISIONS, Q1, Q2, Q3, Q4, sound
from tests.support.problems import rows


@pytest.fixture
def problem():
    return copy.deepcopy(sound()[0])


@pytest.fixture
def plan():
    return copy.deepcopy(sound()[1])


@pytest.fixture
def decisions():
    return copy.deepcopy(DECISIONS)


def put(root, path, value):
    """Set a field of a problem or a plan, or with None clear it. It gives the field's name."""
    row, field = locate(root, f"root.{path}")
    row.ClearField(field.name) if value is None else assign(row, field, value)
    return field.name


def test_sound_deals_pass(problem, plan):
    assert check_decisions(problem, DECISIONS) == audit(problem, plan) == []
    assert len(plan.summary.categories) == 16
    assert rows(plan.periods, "waiting_gpus") == [0, 0, 40, 0]


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("quotes[0].valid_from", Q2, "rack for hall under acme in 2027-Q1 is too early"),
        ("quotes[0].valid_until", "2026-Q4", "is too late"),
        ("quotes[0].lead_time_months", 12, "is due in 2028-Q1, past the horizon"),
        ("quotes[0].order_multiple", 3, "is for 2 units"),
        ("systems[0].available_from", Q2, "is due in 2027-Q1, before"),
        ("systems[0].available_from", Q3, "The rental from cloud in 2027-Q2 starts before"),
        ("sites[2].allowed_systems", ["h100"], "rack cannot be ordered for colo"),
        ("sites[1].build.earliest_start", Q3, "Work on new starts in 2027-Q2"),
        ("sites[1].build.started", Q2, "not a decision"),
        ("power_options[0].earliest_start", Q2, "Work on turbine starts in 2027-Q1"),
        ("signed_orders[0].max_deferral_months", 2, "late is deferred by 3 months"),
        ("signed_orders[1].cancellation_fee", None, "cannot be cancelled"),
        ("existing_fleet[0].may_retire", False, "aged is retired"),
        ("equipment[0].sites", ["new"], "fabric is bought for hall"),
        ("workloads[1].training.site", "colo", "run does not run on colo"),
        ("workloads[1].training.offer", "cloud", "run does not run on cloud"),
        ("workloads[1].training.system", "h100", "run does not run on h100"),
    ],
)
def test_what_is_not_on_offer_is_named_with_its_field(problem, path, value, words):
    field = put(problem, path, value)
    found = [row for row in check_decisions(problem, DECISIONS) if isinstance(row, NotOffered)]
    assert any(
        row.rule == field and field in row.description and words in row.description for row in found
    ), found


@pytest.mark.parametrize(
    ("path", "value", "rule", "words"),
    [
        ("quotes[0].max_deliveries", [1], None, "under acme come to 2 units in 2027-Q1"),
        ("systems[0].max_deliveries", [2], None, "Deliveries of rack come to 3"),
        ("quotes[0].min_order_units", 3, None, "come to 2 units in 2027-Q1"),
        ("quotes[0].min_total_units", 4, None, "come to 3 units in all"),
        ("vendors[0].max_share", 0.7, None, "acme supplies 30 of the 40 GPUs"),
        (
            "cloud_offers[0].max_gpus",
            [17],
            None,
            "18 GPUs in 2027-Q2, and its max_gpus is 17. It is passed in 2027-Q3 too.",
        ),
        ("equipment[0].gpus_per_pod", 29, None, "hall lacks pods of fabric in 2027-Q2 to 2027-Q4"),
        ("equipment[0].service_life_months", 9, "gpus_per_pod", "new lacks pods of fabric in 2027-Q4"),
        ("sites[0].max_new_racks", [1], None, "Deliveries to hall fill 2 racks"),
        ("sites[0].max_new_racks", [2, 0, 0, 0], None, "fill 1 rack in 2027-Q2"),
        ("sites[0].power_headroom_fraction", 0.6, "it_power_kw", "less its power_headroom_fraction is 400"),
        ("sites[1].it_power_kw", [404], None, "units and pods in new take 405"),
        ("sites[1].allowed_systems", ["h100"], None, "rack cannot stand in new"),
        ("sites[1].build.requires", "annex", None, "requires annex, which is not built"),
        ("sites[2].contract.exit_fee", None, None, "runs through 2028-Q2"),
        ("quotes[1].lease_term_months", 7, "contract", "it would still hold 1 unit of rack"),
        ("campuses[0].grid_kw", [300], None, "grid_kw with its power options is 500"),
        ("carbon.max_tonnes_per_year", 100, None, "allows 100"),
        ("carbon.carried_tonnes", -1900, "max_tonnes_per_year", "allows 100"),
        ("pins[0].at_least", 3, "pins", "2 ordered units for acme, and pins[0] asks for at least 3"),
        ("pins[0].at_most", 1, "pins", "at most 1"),
        ("pins[0].exactly", 0, "pins", "exactly 0"),
        ("pins[0].first_period", Q2, "pins", "0 ordered units for acme in 2027-Q2 to 2027-Q4"),
    ],
)
def test_a_broken_limit_is_told_in_a_buyers_words(problem, plan, path, value, rule, words):
    field = put(problem, path, value)
    found = [row for row in check_decisions(problem, DECISIONS) if row.rule == (rule or field)]
    assert any(words in row.description for row in found), found
    assert (rule or field) in rows(audit(problem, plan), "rule")


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("orders[0].quote", "acne", "orders[0].quote cannot be 'acne'. Did you mean 'acme'?"),
        ("orders[0].order_period", "2031", "the horizon is 2027-Q1 to 2027-Q4"),
        ("orders[0].units", -1, "orders[0].units must be at least 1"),
        ("orders[0].order_period", Q3, "is due at hall in 2027-Q3, but by then new replaces it"),
        ("orders[0].site", "new", "is due at new in 2027-Q1, but its build is due in 2027-Q4"),
        ("orders[0].site", "annex", "the plan never starts its build"),
        ("orders[1].order_period", Q3, "is due at colo in 2027-Q3, but the plan leaves it"),
        ("equipment_orders[0].period", Q3, "A pod of fabric is due at hall in 2027-Q3"),
        ("builds[0].site", "hall", "builds[0].site cannot be 'hall'"),
        ("exits[0].site", "hall", "exits[0].site cannot be 'hall'"),
        ("rentals[0].block", "night", "Leave it empty"),
        ("runs[0].offer", "cloud", "a site or an offer, and not both"),
        ("runs[0].period", Q3, "Runs hold 4 rack GPUs of hall in 2027-Q3, and it can give 0"),
        ("order_changes[0].cancelled", True, "either cancelled, or deferred"),
        ("order_changes[0].deferral_months", 4, "whole periods of 3 months"),
        ("order_changes[1].signed_order", "late", "late is changed 2 times"),
        ("retirements[0].units", 3, "3 units of aged are retired, and it has 2"),
    ],
)
def test_a_decision_at_fault_is_told_in_a_buyers_words(problem, decisions, path, value, words):
    put(decisions, path, value)
    found = rows(check_decisions(problem, decisions), "description")
    assert any(words in description for description in found), found


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"signed_orders[0].delivery_period": "2026-Q4"}, "arrived in 2026-Q4, and cannot be changed"),
        ({"signed_orders[0].delivery_period": Q4}, "deferred past the horizon"),
        ({"signed_orders[0].site": "annex"}, "The signed order late is due at annex in 2027-Q2"),
        ({"existing_fleet[0].last_period": Q1}, "aged is retired in 2027-Q2, and"),
        ({"sites[2].contract.renews": False, "sites[2].contract.term_months": 3}, "must list it for 2027-Q2"),
        ({"sites[2].build.started": Q3}, "leaves colo in 2027-Q3, before it has been open"),
        ({"sites[3].build.started": Q2, "sites[3].build.replaces": "hall"}, "so only one can be built"),
        ({"sites[1].build.replaces": "annex"}, "new replaces annex, which is not built"),
        ({"sites[3].build.started": "2028-Q1", "sites[1].build.requires": "annex"}, "not due until 2028-Q1"),
    ],
)
def test_decisions_that_clash_with_what_is_signed_or_built_are_caught(problem, edits, words):
    for path, value in edits.items():
        put(problem, path, value)
    found = rows(check_decisions(problem, DECISIONS), "description")
    assert any(words in description for description in found), found


@pytest.mark.parametrize(
    ("kind", "names", "count"),
    [
        ("ORDERS", {"site": "colo"}, 1),
        ("BUILDS", {"last_period": Q2}, 1),
        ("BUILDS", {"site": "annex"}, 0),
        ("RENTALS", {"system": "rack"}, 6),
        ("RETIREMENTS", {"site": "hall"}, 1),
        ("EXITS", {"first_period": Q3}, 1),
        ("POWER_PURCHASES", {"power_option": "turbine"}, 1),
    ],
)
def test_each_kind_of_decision_is_counted_by_its_pin(problem, kind, names, count):
    pin = problem.pins.add(decision=f"DECISION_KIND_{kind}", exactly=count, **names)
    assert check_decisions(problem, DECISIONS) == []
    pin.exactly += 1
    assert rows(check_decisions(problem, DECISIONS), "rule") == ["pins"]


def test_bare_decisions_are_held_to_the_least_that_they_could_emit(problem, plan):
    """With a price on carbon, the sound plan takes all that it can from the cleaner turbine."""
    problem.carbon.max_tonnes_per_year = plan.summary.carbon_tonnes + 0.01
    assert check_decisions(problem, DECISIONS) == []
    problem.carbon.max_tonnes_per_year -= 0.02
    assert rows(check_decisions(problem, DECISIONS), "rule") == ["max_tonnes_per_year"]


def test_all_that_is_broken_is_listed_at_once(problem, plan):
    edits = {
        "quotes[0].min_order_units": 3,
        "vendors[0].max_share": 0.5,
        "finance.budgets[0].amount": 1000,
        "finance.budgets[1].amount": 1000,
    }
    for path, value in edits.items():
        put(problem, path, value)
    found = [row for row in audit(problem, plan) if not isinstance(row, Misstatement)]
    assert rows(found, "rule") == ["min_order_units", "max_share", "budgets", "budgets"]
    assert "finance.budgets[0] (signed) allows $1,000" in found[2].description


@pytest.mark.parametrize(
    ("path", "value", "rule"),
    [
        ("quotes[0].discounts[0].from_units", 4, "orders"),
        ("quotes[0].discount_kind", DiscountKind.DISCOUNT_KIND_INCREMENTAL, "orders"),
        ("quotes[0].payments[0].months", 6, "ledger"),
        ("quotes[0].order_cost", [5], "ledger"),
        ("quotes[1].lease_price_per_month", [31], "orders"),
        ("systems[0].delivery_delay_months", 3, "lead_time_months"),
        ("systems[0].software_cost_per_gpu_year", 9, "ledger"),
        ("systems[0].depreciation_months", 12, "ledger"),
        ("signed_orders[0].unit_price", 901, "ledger"),
        ("signed_orders[0].due[0].period", Q2, "ledger"),
        ("signed_orders[0].delivery_cost", 10, "ledger"),
        ("signed_orders[1].paid", 95, "ledger"),
        ("signed_rentals[0].prepaid_fraction", 0, "ledger"),
        ("signed_rentals[0].last_period", Q4, "ledger"),
        ("cloud_offers[0].throughput_loss_fraction", 0.2, "allocations"),
        ("cloud_offers[0].carbon_kg_per_gpu_hour", 0.3, "periods"),
        ("cloud_commitments[0].spent", 5, "ledger"),
        ("cloud_commitments[0].first_period", Q2, "ledger"),
        ("equipment[0].rack_positions", 1, "site_usage"),
        ("equipment[0].service_life_months", 48, "ledger"),
        ("sites[0].duty_fraction", 0.11, "ledger"),
        ("sites[1].build.payments[0].after", MilestoneEvent.MILESTONE_EVENT_ORDER, "ledger"),
        ("sites[1].build.downtime_months", 0, "site_usage"),
        ("sites[1].build.delay_months", 3, "lead_time_months"),
        ("sites[2].contract.min_billed_kw", [151], "ledger"),
        ("sites[2].contract.term_months", 6, "exits"),
        ("existing_fleet[0].resale_value", [60, 60, 60, 70], "tail"),
        ("existing_fleet[0].last_period", Q3, "placements"),
        ("power_options[0].electricity_price_per_kwh", [0.02], "ledger"),
        ("power_options[0].power_kw", 199, "power_supplies"),
        ("carbon.price_per_tonne", [4], "ledger"),
        ("finance.tax_rate", 0.21, "ledger"),
        ("intentions.change_cost_per_gpu", 2, "summary"),
        ("workloads[0].software_gain_so_far", 0.1, "allocations"),
        ("workloads[0].survives_loss_of", Outage.OUTAGE_SITE, "survives_loss_of"),
        ("workloads[0].survives_loss_of", Outage.OUTAGE_REGION, "survives_loss_of"),
        ("workloads[0].min_owned_share", 0.5, "min_owned_share"),
    ],
)
def test_a_plan_made_for_other_deals_is_caught(problem, plan, path, value, rule):
    put(problem, path, value)
    assert rule in rows(audit(problem, plan), "rule")


def test_labels_that_do_not_carry_through_are_caught(problem, plan):
    assert dict(plan.orders[0].labels) == {"kind": "rack", "po": "4711"}
    problem.quotes[0].labels["po"] = "4712"
    assert set(rows(audit(problem, plan), "rule")) == {"orders", "ledger"}


@pytest.mark.parametrize(
    ("mean_kw", "words"), [(1e4, "more than it draws"), (1e-3, "more than its grid gives")]
)
def test_a_supply_that_does_not_fit_the_draw_is_caught(problem, plan, mean_kw, words):
    plan.power_supplies[0].mean_kw = mean_kw
    assert any(isinstance(row, Misstatement) and words in row.description for row in audit(problem, plan))


_TABLES = [
    "order_changes",
    "retirements",
    "exits",
    "equipment_orders",
    "power_purchases",
    "campus_usage",
    "power_supplies",
]


@pytest.mark.parametrize("table", [*_TABLES, "orders", "builds", "rentals"])
def test_every_misstated_field_of_a_deal_is_caught(problem, plan, table):
    missed, row = [], getattr(plan, table)[0]
    for name in set(fields_of(row)) - {"labels"}:
        stated = getattr(row, name)
        lies = {str: ["nonesuch"], bool: [not stated], float: [math.nan]}.get(type(stated), [])
        for lie in lies + ([stated + 1, stated - 1] if type(stated) in (int, float) else []):
            setattr(row, name, lie)
            missed += [] if audit(problem, plan) else [(name, lie)]
        setattr(row, name, stated)
    assert missed == []


@pytest.mark.parametrize("table", _TABLES)
def test_a_row_of_a_deal_that_is_dropped_or_doubled_is_caught(problem, plan, table):
    doubled = Plan()
    doubled.CopyFrom(plan)
    getattr(doubled, table).append(getattr(plan, table)[0])
    del getattr(plan, table)[0]
    assert audit(problem, plan)
    assert audit(problem, doubled)


def test_a_work_may_be_due_after_the_horizon_only_where_what_is_left_is_valued(problem):
    def refused():
        return [row.description for row in check_decisions(problem, DECISIONS) if isinstance(row, NotOffered)]

    put(problem, "power_options[0].lead_time_months", 12)
    assert not refused()
    problem.finance.terminal_value = "TERMINAL_VALUE_NONE"
    assert any("turbine is due in 2028-Q1" in text for text in refused())
