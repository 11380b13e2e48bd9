"""Deals in spreadsheets, as a planner would lay them out."""

import pytest

from fleetplan.files import read_problem, write_problem
from fleetplan.v1 import InvalidInputError
from tests.support.paths import ROOT

DEALS = ROOT / "soak" / "deals.yaml"


def read(tmp_path, **tables):
    for name, text in tables.items():
        (tmp_path / f"{name.replace('__', '.')}.csv").write_text(text)
    return read_problem(tmp_path)


def test_rows_inside_rows_get_sheets_that_say_whose_they_are_and_labels_stay_beside_their_rows(tmp_path):
    problem = read_problem(DEALS)
    problem.intentions.orders.add(system="gb300", site="ohio", order_period="2027-Q2", units=1)
    write_problem(problem, tmp_path)
    nested = {file.stem for file in tmp_path.glob("*.csv") if "." in file.stem}
    assert nested == {
        "quotes.payments",
        "quotes.discounts",
        "signed_orders.due",
        "build.payments",
        "intentions.orders",
    }
    header = (tmp_path / "quotes.csv").read_text().splitlines()[0]
    assert "labels: cost_centre" in header
    assert "USD" not in header  # One of its rows is in euros.
    assert "unit_price (USD)" in (tmp_path / "signed_orders.csv").read_text()
    assert read_problem(tmp_path) == problem


def test_a_sign_or_code_beside_money_must_be_that_of_its_row(tmp_path):
    problem = read(
        tmp_path,
        settings="exchange_rates: EUR,1.1",
        signed_orders="id,unit_price,currency_code\na,€3M,EUR\nb,$2M,",
        signed_orders__due="signed order,amount\na,EUR 5k\nb,$6k",
    )
    assert problem.finance.exchange_rates == {"EUR": 1.1}
    assert [(row.unit_price, row.due[0].amount) for row in problem.signed_orders] == [(3e6, 5e3), (2e6, 6e3)]


@pytest.mark.parametrize(
    "text", ["id,unit_price,currency_code\na,$3M,EUR", "id,unit_price (USD),currency_code\na,3,EUR"]
)
def test_dollars_in_a_row_of_euros_are_refused(tmp_path, text):
    with pytest.raises(InvalidInputError, match="is not in EUR"):
        read(tmp_path, quotes=text)


def test_an_offer_may_be_named_in_another_letter_case(tmp_path):
    problem = read(tmp_path, cloud_offers="id\nBig Cloud", signed_rentals="id,offer\na,big cloud")
    assert problem.signed_rentals[0].offer == "Big Cloud"


def test_the_existing_fleet_needs_no_ids_to_have_a_column_of_remarks_left_out(tmp_path):
    with pytest.warns(UserWarning, match="'Owner' is no part"):
        problem = read(
            tmp_path, existing_fleet="system,site,units,Owner,labels: po\nh100,a,4,platform team,0042"
        )
    assert problem.existing_fleet[0].labels == {"po": "0042"}


def test_scenarios_and_their_forecasts_are_two_sheets(tmp_path):
    problem = read(
        tmp_path,
        settings="start,2027-Q1\nperiods,2\nrisk_weight,30%",
        workloads="id,demand\nChat,5",
        scenarios="id,probability,demand_factor\nslow,40%,0.8\nboom,60%,",
        scenarios__workloads__demand="scenario,workload,2027-Q1,2027-Q2\nboom,chat,6,9",
    )
    slow, boom = problem.uncertainty.scenarios
    assert (problem.uncertainty.risk_weight, slow.probability, slow.demand_factor) == (0.3, 0.4, [0.8])
    assert (boom.workloads[0].id, boom.workloads[0].demand) == ("Chat", [6, 9])
