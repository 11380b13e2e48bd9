"""The pack: its cover, its studies, and what its paper says and does not say."""

import re
from html import unescape

import pytest

from fleetplan.files import read_problem
from fleetplan.report import PAPER, WORKBOOK
from fleetplan.solver.studies import make_pack
from fleetplan.v1 import Approach, InvalidInputError, MakePackRequest, Plan
from tests.support.cycle import CONTEXT
from tests.support.paths import ROOT
from tests.support.plans import first_section, opened, records
from tests.support.pricing import order, rental
from tests.support.problems import budget, cloud, hall, message, paper, quote, rack
from tests.support.studies import UNSURE

COVER = {"company": "A <b>& Co", "name": "Base case", "author": "Planning", "date": "2027-01-31"}
AMOUNT = r"\$[\d,.]*\d"


def pack(problem, own_plan=None, cover=COVER):
    request = MakePackRequest(problem=message(problem), own_plan=message(own_plan, Plan), cover=cover)
    response = make_pack(request, CONTEXT)
    files = {file.name: file.content for file in response.files}
    return response.plan, files[PAPER].decode(), opened(files[WORKBOOK])


def said(html):
    """The text of each paragraph, bullet and cell."""
    body = re.sub("<svg.*?</svg>", "", html.partition("</style>")[2], flags=re.S)
    parts = re.split(r"</(?:p|li|td|th|h\d|caption|dd|dt|div)>", body)
    return [text for part in parts if (text := " ".join(unescape(re.sub("<.*?>", "", part)).split()))]


@pytest.fixture(scope="module")
def fiscal():
    problem = read_problem(ROOT / "examples/minimal.yaml")
    problem.horizon.fiscal_year_start_month = 2
    return pack(problem)


def test_the_first_page_has_the_cover_the_reasons_the_cash_and_the_risks(fiscal):
    page = said(first_section(fiscal[1]))
    assert "A <b>& Co · Scenario: Base case · 31 January 2027 · By Planning" in page
    assert {"Why", "What is signed", "Cash by year", "The largest risks"} <= set(page)
    assert any(text.startswith("To sign now, in FY27 Q1") for text in page)


def test_the_paper_uses_finances_words(fiscal):
    text = " ".join(said(fiscal[1].partition(">Assumptions<")[0]))
    assert "FY28 Q1" in text
    assert "HGX B200" in text
    assert not re.findall(r"20\d\d-Q\d|\bg?b200\b|[Tt]erminal value|\d\.\d+ GPUs", text)
    assert not re.findall(r"fleetplan (?!\d)\w+|--\w+|`", text)


def test_no_sentence_holds_more_than_two_amounts(fiscal):
    sentences = [each for text in said(fiscal[1]) for each in re.split(r"(?<=\.) ", text)]
    assert max(len(re.findall(AMOUNT, each)) for each in sentences) == 2


def test_the_workbook_opens_on_its_contents_which_list_every_sheet(fiscal):
    book = fiscal[2]
    assert book.sheetnames[:2] == ["Contents", "Summary"]
    listed = {cell for row in book["Contents"].iter_rows(values_only=True) for cell in row}
    assert set(book.sheetnames[1:]) <= listed


def test_only_rules_that_a_person_could_follow_are_compared(fiscal):
    approaches = {row.approach for row in fiscal[0].evaluation.comparison}
    assert Approach.APPROACH_YEAR_AHEAD in approaches
    assert Approach.APPROACH_ONE_SYSTEM not in approaches


@pytest.mark.parametrize("own", [{"rentals": [rental(20)]}, {"rentals": [rental(10)], "orders": [order(1)]}])
@pytest.mark.thorough
def test_the_first_page_gives_the_saving_over_the_buyers_own_plan(own):
    _, page, _ = pack(paper(20, cloud_offers=cloud()), own)
    saving = own["rentals"][0]["gpus"] * (2190 - 100)
    assert f"saves ${saving:,} over your plan" in " ".join(said(first_section(page)))


def test_an_own_plan_that_falls_short_is_completed_before_it_is_compared():
    _, page, _ = pack(paper(20, cloud_offers=cloud()), {"rentals": [rental(10)]})
    assert "saves $20,900 over your plan" in " ".join(said(page))


def test_the_order_book_groups_a_staged_order_under_its_vendor_with_the_last_date_to_sign():
    """Two months of lead time leave one month of the quarter to sign in."""
    terms = quote(vendor="north", lead_time_months=2, staged_delivery_months=3, deposit_fraction=0.2)
    terms["discounts"] = [{"from_units": 3, "fraction": 0.1}]
    _, _, book = pack(paper([0, 10, 30], quotes=terms, finance={"discount_rate": 0.1}))
    rows = [row for row in book["Purchase orders"].values if row[0] in ("Vendor", "north")]
    row = dict(zip(*rows[:2], strict=True))
    assert (row["Vendor"], row["Deliveries"]) == ("north", "1 in 2027-Q2, 2 in 2027-Q3")
    assert (row["Last date to sign"], row["Deposit"], row["Value"]) == ("1 Feb 2027", 540, 2700)


def test_a_budgets_reserve_is_the_same_in_the_paper_and_the_workbook():
    plan, page, book = pack(paper(finance=budget(1300)))
    assert plan.summary.contingency_reserve == 350
    assert "does not cover its reserve of $350" in " ".join(said(page))
    assert records(book["Budgets"])[0]["Reserve"] == 350


def test_a_problem_with_no_plan_gets_a_paper_with_its_conflict():
    plan, page, book = pack(paper(20, sites=hall(it_power_kw=100)))
    assert ("No plan keeps every limit.", None) in list(book["Contents"].values)
    assert plan.conflicts[0].description in " ".join(said(page))
    assert "--best-effort" not in page


def test_a_plan_over_scenarios_gets_its_triggers_its_fan_and_its_studies():
    plan, page, book = pack(UNSURE, {"orders": [order(2)]})
    paper_itself = " ".join(said(page.partition("The paper ends here")[0]))
    for words in (
        "31 January 2027",
        "If work passes",
        "What to negotiate for",
        "means over the scenarios",
    ):
        assert words in paper_itself
    assert "The fleet, over the scenarios" in page
    assert Approach.APPROACH_GIVEN in [row.approach for row in plan.evaluation.comparison]
    assert [row["Chance"] for row in records(book["Triggers"])] == [0.25, 0.5, 0.25]


def test_a_date_that_is_none_is_refused():
    with pytest.raises(InvalidInputError, match="Write one such as 2027-01-31"):
        pack(paper(), cover={"date": "31/01/27"})


def test_lease_bills_past_the_horizon_are_later_payments_even_in_its_last_year():
    lease = {"id": "lease", "system": "rack", "lease_price_per_month": 10, "lease_term_months": 12}
    _, _, book = pack(paper([10, 10], quotes=lease, systems=rack(orderable=False)))
    rows = list(book["Purchase orders"].values)
    at = next(number for number, row in enumerate(rows) if "Later" in row)
    paid = dict(zip(rows[at], rows[at + 1], strict=True))
    assert (paid["2027 (6 months)"], paid["Later"], paid["Total"]) == (60, 60, 120)


def test_fiscal_years_read_alike_everywhere_and_dates_stay_dates():
    problem = paper([10, 20], start="2027")
    problem["horizon"]["fiscal_year_start_month"] = 10
    text = " ".join(said(first_section(pack(problem)[1])))
    assert "To sign now, in FY27" in text
    assert re.findall(r"\w+ 20\d\d", text) == ["January 2027", "October 2026"]
