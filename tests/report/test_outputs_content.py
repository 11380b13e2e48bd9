"""What the workbook and the report hold. test_viewers.py opens them in real programs."""

import io
import re
import zipfile
from html.parser import HTMLParser

import pytest

from fleetplan.files import table_rows
from fleetplan.report import text_of, workbook_of
from fleetplan.report.blocks import Table
from fleetplan.report.facts.series import PlanSeries
from fleetplan.report.facts.wording import (
    decision,
    outcome,
    proof,
    recommendation,
    uncovered_reserve,
    values_in_net_cost,
)
from fleetplan.report.sections import assumptions, demand, fleet, orders, sites
from fleetplan.v1 import Origin, Plan
from tests.support.plans import (
    OFFER,
    SHAPES,
    SITE,
    SYSTEM,
    WORKLOAD,
    assert_totals,
    book_of,
    first_section,
    opened,
    page_of,
    plan_of,
    records,
)
from tests.support.problems import best, budget, cloud, hall, paper, rack, solve, work

# The first word of each heading.
PAPER, APPENDIX = "Purchase Orders, Fleet Cash", "Appendix Demand Each Cash What"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts, self._open = set(), [], {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]
        self._open = tag

    def handle_data(self, text):
        if text.strip():
            self.texts.setdefault(self._open, []).append(text.strip())


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_plan_gives_a_workbook_with_its_totals_or_its_conflict(shape):
    plan, book = plan_of(shape), opened(book_of(shape))
    if plan.HasField("summary"):
        assert_totals(book, plan)
    said = [row[0] for row in book["Summary"].iter_rows(values_only=True)]
    assert all(conflict.description in said for conflict in plan.conflicts)
    unfrozen = {sheet.title for sheet in book if not sheet.freeze_panes}
    assert unfrozen <= {"Contents", "Summary", "Purchase orders", "Charts", "Chart data"}


@pytest.mark.parametrize(
    ("shape", "opening", "sections"),
    [
        ("odd ids", "Order 2 racks", f"{PAPER} {APPENDIX} Assumptions"),
        ("basic view", "Order 2 x", f"{PAPER} {APPENDIX} Assumptions"),
        ("infeasible", "No plan keeps every limit.", "The Appendix Assumptions"),
        (
            "best effort",
            "No plan keeps every limit. The closest",
            f"The {PAPER} {APPENDIX} Warnings Assumptions",
        ),
        (
            "no sites",
            "Order nothing. Rent 10 GPUs, for EUR 87,600.",
            "Orders, Fleet Cash Appendix Demand Cash What Assumptions",
        ),
        ("nothing", "Order nothing.", "Appendix Demand What Assumptions"),
    ],
)
def test_every_shape_of_plan_gives_a_report_that_opens_with_the_decision_and_needs_no_other_file(
    shape, opening, sections
):
    page = Page(page_of(shape))
    assert re.sub("<.*?>", "", page_of(shape).partition("</h1>")[2]).strip().startswith(opening)
    assert [title.split()[0] for title in page.texts["h2"]] == sections.split()
    assert all(link.startswith(("#", "data:")) for link in page.links)


def test_the_opening_says_what_to_sign_where_it_leads_and_what_it_costs():
    plan = solve(paper([10, 20]))
    assert recommendation(plan) in ("Order 1 x rack now, for $1,000.", "Order 2 x rack now, for $2,000.")
    assert outcome(plan) == (
        "By 2027-Q2 the fleet has 20 owned GPUs in 2 racks on 200 kW. "
        "Until then the plan takes $2,000 of capex and $0 of running costs."
    )


def test_the_residual_value_that_is_stated_is_the_one_in_the_net_cost():
    plan = plan_of("odd ids")
    (credit,) = re.findall(r"takes off \$([\d,.]*\d)", values_in_net_cost(plan))
    paid = sum(max(line.present_value, 0) for line in plan.ledger)
    assert paid - float(credit.replace(",", "")) == pytest.approx(plan.summary.npv_cost, abs=0.51)


@pytest.mark.parametrize(
    ("gap", "stated"), [(0.0253, "2.6%"), (0.025, "2.5%"), (0.104, "11%"), (1e-7, "0.01%")]
)
def test_the_proof_never_claims_a_smaller_gap_than_is_proven(gap, stated):
    assert proof(Plan(summary={"relative_gap": gap})) == f"Proven within {stated} of the best possible."


def test_a_budget_that_could_not_pay_the_reserve_is_pointed_out():
    said = [uncovered_reserve(solve(paper(finance=budget(amount)))) for amount in (1300, 1400)]
    assert said == ["The capex budget for 2027-Q1 does not cover its reserve of $350: it has $300 left.", ""]
    assert not uncovered_reserve(plan_of("odd ids"))
    assert said[0] in " ".join(text_of(solve(paper(finance=budget(1300)))).split())


def test_every_output_says_when_periods_are_fiscal():
    sentence = "Periods are fiscal: 2027 starts on 1 October 2026."
    assert sentence in text_of(plan_of("no sites"))
    assert sentence.replace("2027", "FY27") in first_section(page_of("no sites"))
    assert sentence in opened(book_of("no sites"))["Order book"]["A2"].value
    assert "fiscal" not in page_of("odd ids")


def test_assumptions_have_their_units_and_the_names_that_a_problem_takes():
    rows = {row["Field"]: row for row in records(opened(book_of("odd ids"))["Assumptions"])}
    assert (rows["order_cost"]["Value"], rows["order_cost"]["Unit"]) == (0, "USD")
    kind = {"field": "problem.finance.budgets[0].kind", "value": "BUDGET_KIND_CAPEX"}
    assert assumptions.value_of(Plan(assumptions=[kind]).assumptions[0]) == "capex"


def test_a_default_that_differs_for_every_workload_takes_one_row():
    each = {"field": "problem.workloads[0].thin_buffer_cost_per_demand_hour", "origin": Origin.ORIGIN_DEFAULT}
    plan = Plan(assumptions=[each | {"subject": f"w{index}", "value": str(index)} for index in range(9)])
    (section,) = assumptions.sections(plan)
    (defaults,) = (
        block for block in section.blocks if isinstance(block, Table) and block.title == "Defaults"
    )
    assert [row[1] for row in defaults.rows] == ["9 values: see the workbook"]


def test_unserved_demand_is_charted_before_a_larger_workloads_thin_buffer():
    plan = Plan(
        coverage=[{"workload": "thin", "missing_buffer": 9}, {"workload": "short", "unserved_demand": 1}],
        allocations=[{"workload": "thin", "gpus": 100}],
    )
    assert [rows[0].workload for rows in demand.busiest_coverage(plan)] == ["short", "thin"]


def test_ids_stay_text_in_the_report_and_in_its_charts():
    page = Page(page_of("odd ids"))
    assert not page.tags & {"script", "img", "r"}
    assert {SYSTEM, SITE, OFFER, WORKLOAD} <= set(page.texts["td"])
    assert {SYSTEM, WORKLOAD, f"{SITE}: up to 100% full"} <= set(page.texts["text"])


def test_ids_stay_text_in_the_workbook_and_in_its_charts():
    cells = [cell for sheet in opened(book_of("odd ids"), formulas=True) for row in sheet for cell in row]
    for name in (SYSTEM, SITE, OFFER, WORKLOAD):
        assert {cell.data_type for cell in cells if name in str(cell.value)} == {"s"}
    parts = zipfile.ZipFile(io.BytesIO(book_of("odd ids")))
    drawn = "".join(parts.read(name).decode() for name in parts.namelist() if "/charts/" in name)
    assert {reference.partition("!")[0] for reference in re.findall("<c:f>(.*?)</c:f>", drawn)} == {
        "'Chart data'"
    }


def test_totals_are_formulas_and_the_rounding_row_holds_only_rounding():
    plan, live = plan_of("odd ids"), opened(book_of("odd ids"), formulas=True)
    stated = {row[0]: row[1:3] for row in live["Summary"].iter_rows(values_only=True)}
    assert stated["Net present cost"][1][0] == stated["Capex"][0][0] == "="
    flow = {row["Period"]: row for row in records(opened(book_of("odd ids"))["Cash flow"])}
    assert abs(flow["Rounding"]["Present value"]) <= 0.01 * len(plan.ledger)
    assert [flow[row.period]["Cash paid"] for row in plan.periods] == pytest.approx(
        [row.capex + row.opex for row in plan.periods]
    )


def test_the_order_book_has_every_commitment_by_date():
    plan = plan_of("odd ids")
    rows = records(opened(book_of("odd ids"))["Order book"])
    dates = [row["Order date"] for row in rows if row["Order date"] != "Total"]
    assert dates == sorted(dates)
    assert len(dates) == len(plan.orders) + len(plan.builds) + len(plan.rentals)
    totals = {row["Action"]: row["Value"] for row in rows if row["Order date"] == "Total"}
    assert totals["Order"] + totals["Build"] == pytest.approx(plan.summary.capex, abs=0.011)


def test_a_table_that_no_sheet_lays_out_gets_a_plain_one():
    plan, book = plan_of("odd ids"), opened(book_of("odd ids"))
    assert [tuple(row.values()) for row in records(book["Placements"])] == [
        tuple(row.values()) for row in table_rows(plan, "placements")
    ]


def test_no_row_is_taller_than_excel_allows():
    plan = Plan(horizon={"start": "2027", "periods": 1}, warnings=[{"description": "word " * 1000}])
    heights = [row.height for sheet in opened(workbook_of(plan)) for row in sheet.row_dimensions.values()]
    assert 400 < max(heights) <= 409


def test_a_system_has_one_colour_in_both_files():
    series = PlanSeries(plan_of("odd ids"))
    colour = series.look(series.group(SYSTEM)).colour
    assert f'fill="{colour}"' in page_of("odd ids")
    first_chart = zipfile.ZipFile(io.BytesIO(book_of("odd ids"))).read("xl/charts/chart1.xml")
    assert colour[1:].upper().encode() in first_chart


def test_a_large_plan_charts_the_fullest_sites_and_says_what_is_left_out():
    names = [f"n{index:02}" for index in range(12)]
    plan = solve(
        paper(
            systems=[rack(id=name) for name in names],
            sites=[hall(id=name, region=name, it_power_kw=1200) for name in names],
            workloads=[
                work(10 * size, id=name, regions=[name], throughput_per_gpu={name: 1})
                for size, name in enumerate(names, 1)
            ],
        )
    )
    by_site = sites.sections(plan)[0].blocks[0]
    assert [chart.title[:3] for chart in by_site.charts] == names[::-1][: sites.MOST_SITES]
    assert [chart.title for chart in demand.workload_charts(plan).charts] == names[::-1][
        : demand.MOST_WORKLOADS
    ]
    assert by_site.note == "Of 12 sites, the charts show the 8 fullest."
    (mix,) = fleet.mix_chart(plan)
    assert len({series.look.hatch for series in mix.bars}) == len(mix.bars) < len(names)
    assert sum(series.values[0] for series in mix.bars) == plan.periods[0].owned_gpus


def test_orders_that_differ_only_by_site_share_a_row():
    plan = solve(paper(30, sites=[hall(id=name, it_power_kw=100) for name in "abc"]))
    _, order = orders.to_sign(plan).rows
    assert (order[0], order[-1]) == ("Order 3 racks of rack for 3 sites", 3000)


def test_a_plan_that_signs_nothing_now_says_what_it_rents_later():
    plan = best(paper([0, 10], systems=rack(orderable=False), cloud_offers=cloud()))
    assert decision(plan) == "Order nothing. In 2027-Q2, rent 10 GPUs."
