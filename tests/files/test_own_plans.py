"""Nothing that a user's own plan states, or fails to state, is passed over in silence."""

import json
from pathlib import Path

import pytest

from fleetplan import solver
from fleetplan.cli.exits import CommandError
from fleetplan.cli.main import app
from fleetplan.files import read_decisions
from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.solver.pipeline.recheck import rechecked
from fleetplan.v1 import InvalidInputError, Plan, SolveOptions
from tests.support.pricing import bare, cases, order, priced, rental
from tests.support.problems import FEASIBLE, INFEASIBLE, best, cloud, message, paper, rows

PROBLEM = paper(cloud_offers=cloud())
HEADER = "system,site,order_period,units"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _read(name, text):
    Path(name).write_text(text)
    return read_decisions(name, message(PROBLEM))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plan.csv", ""),
        ("plan.csv", HEADER),
        ("plan.yaml", "# Nothing yet."),
        ("plan.yaml", "{}"),
        ("plan.json", '{"plan": {}}'),
    ],
)
def test_an_empty_file_is_refused(name, text):
    with pytest.raises(InvalidInputError, match=f"{name}.*empty"):
        _read(name, text)


@pytest.mark.parametrize("text", ["", "# Nothing yet.", "{}"])
def test_the_remedy_for_an_empty_plan_is_about_decisions(text):
    with pytest.raises(InvalidInputError, match=r"decisions, or write `orders: \[\]`") as refused:
        _read("plan.yaml", text)
    assert "fleetplan init" not in str(refused.value)


def test_an_empty_folder_is_refused_as_a_plan():
    Path("plan").mkdir()
    with pytest.raises(InvalidInputError, match="cannot be read as a plan"):
        read_decisions("plan", message(PROBLEM))


def test_an_empty_table_among_others_is_refused():
    Path("plan").mkdir()
    Path("plan/orders.csv").touch()
    Path("plan/rentals.csv").write_text("offer,start_period,gpus\ncloud,2027-Q1,10")
    with pytest.raises(InvalidInputError, match=r"orders\.csv: It is empty"):
        read_decisions("plan", message(PROBLEM))


def test_a_file_can_say_that_it_orders_nothing():
    assert _read("plan.yaml", "orders: []") == Plan()
    assert rows(_read("plan.csv", f"{HEADER}\nrack,hall,2027-Q1,0").orders, "units") == [0]


def test_a_saved_answer_with_no_plan_is_not_priced_as_ordering_nothing():
    with pytest.raises(InvalidInputError, match="holds no decisions"):
        priced(PROBLEM, Plan(status=INFEASIBLE))


@pytest.mark.parametrize(
    ("plan", "field"),
    [
        ({"orders": [order(0), order(2, unit_price=900)]}, "plan.orders[1].unit_price"),
        ({"orders": [order(2, gpus=2)]}, "plan.orders[0].gpus"),
        ({"orders": [order(2, vendor="acme")]}, "plan.orders[0].vendor"),
        ({"rentals": [rental(10) | {"price_per_gpu_hour": 99}]}, "plan.rentals[0].price_per_gpu_hour"),
    ],
)
def test_a_figure_that_the_problem_does_not_bear_out_is_refused(plan, field):
    with pytest.raises(InvalidInputError, match="but the problem makes it") as refused:
        priced(PROBLEM, plan)
    assert rows(refused.value.errors, "field") == [field]


def test_a_sheets_figures_are_checked_too():
    header = f"{HEADER},Unit price,GPUs,Status"
    assert (
        priced(PROBLEM, _read("plan.csv", f"{header}\nrack,hall,2027-Q1,2,$1k,20,Signed")).status == FEASIBLE
    )
    with pytest.raises(InvalidInputError, match="It is 900 here, but the problem makes it 1,000"):
        priced(PROBLEM, _read("plan.csv", f"{header}\nrack,hall,2027-Q1,2,900,20,"))
    with pytest.raises(InvalidInputError, match="G2: Its status is 'Cancelled'"):
        _read("plan.csv", f"{header}\nrack,hall,2027-Q1,2,,,Cancelled")


def test_a_typed_plan_cannot_state_its_status(capfd):
    Path("problem.json").write_text(json.dumps(PROBLEM))
    Path("plan.yaml").write_text(f"status: optimal\norders: [{json.dumps(order(2))}]")
    with pytest.raises(CommandError, match=r"plan\.yaml:1: status: .* Remove it"):
        app(["evaluate", "problem.json", "plan.yaml", "--workers", "1"], standalone_mode=False)


def test_an_edited_saved_plan_is_priced_with_a_warning_for_its_old_figures():
    saved = best(PROBLEM)
    saved.orders[0].unit_price = 900
    plan = priced(PROBLEM, saved)
    assert (plan.orders[0].unit_price, plan.warnings[0].code) == (1000, "FIGURE_REPLACED")


@pytest.mark.parametrize(("make", "seed"), cases(0, 15))
def test_the_rows_of_a_sound_plan_pass_as_typed_and_the_plan_passes_show(make, seed):
    saved = solver.plan(message(problem := make(seed)), SolveOptions(best_effort=True))
    assert rechecked(saved) == ([], "")
    typed = Plan(**{table.name: getattr(saved, table.name) for table in DECISION_TABLES})
    assert priced(problem, typed).orders == priced(problem, bare(typed)).orders
