"""The docs' examples run, and their links lead somewhere."""

import re

import pytest
import yaml

from fleetplan import solver
from fleetplan.files import read_catalog, read_problem
from fleetplan.schema.overlays import overlaid
from fleetplan.v1 import Overlay
from tests.support.docs import blocks
from tests.support.paths import ROOT
from tests.support.problems import best, resolved

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_readme_shows_the_minimal_example_and_a_workload_to_add_to_it(tmp_path):
    shown, workload = blocks("README.md", "yaml")
    assert shown == (ROOT / "examples/minimal.yaml").read_text()
    (tmp_path / "both.yaml").write_text(shown + workload)
    assert solver.validate(read_problem(tmp_path / "both.yaml")).resolved_problem.workloads[1].replica_sizes


def test_the_catalog_example_lays_over_the_built_in_one(tmp_path):
    (text,) = blocks("docs/reference/catalog.md", "yaml")
    (tmp_path / "catalog.yaml").write_text(text)
    prices = {
        row.id: row.unit_price for row in solver.get_catalog(read_catalog(tmp_path / "catalog.yaml")).systems
    }
    assert (prices["gb300"], prices["own-server"]) == ([4_800_000], [300_000])


_RULES = [*blocks("docs/guide/deals.md", "yaml"), *blocks("docs/guide/sites.md", "yaml")]


@pytest.mark.thorough
@pytest.mark.parametrize("text", _RULES, ids=range(len(_RULES)))
def test_each_rules_example_has_no_slip_and_changes_the_minimal_plan(text, tmp_path):
    minimal, file = ROOT / "examples/minimal.yaml", tmp_path / "example.yaml"
    file.write_text(yaml.safe_dump(yaml.safe_load(minimal.read_text()) | yaml.safe_load(text)))
    problem = read_problem(file)
    assert {row.code for row in solver.validate(problem).warnings} <= {"NOT_ON_OFFER", "SYSTEM_FITS_NOWHERE"}
    plan, plain = (best(each, relative_gap=0.01) for each in (problem, read_problem(minimal)))
    assert plan.summary.npv_cost != plain.summary.npv_cost


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, *found)
        for page in PAGES
        for found in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text())
    ]
    assert links
    for page, file, anchor in links:
        target = page.parent / file if file else page
        assert target.is_file(), (page, file)
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings], (
                page,
                anchor,
            )


def test_the_worked_examples_cost_what_their_page_says(tmp_path):
    sections = (ROOT / "docs/guide/examples.md").read_text().split("\n## ")[1:]
    for section in sections:
        problem = (ROOT / re.search(r"fleetplan plan (\S+)", section)[1]).read_text()
        courses = re.findall(r"\| `(\[.*\])` \| \$([\d.]+)M \|", section)
        assert len(courses) >= 3
        for pins, millions in courses:
            (tmp_path / "pinned.yaml").write_text(f"{problem}pins: {pins}\n")
            plan = best(read_problem(tmp_path / "pinned.yaml"))
            assert f"{plan.summary.npv_cost / 1e6:.2f}" == millions


def _paper_problem(tmp_path, additions=None):
    problem = yaml.safe_load(blocks("docs/guide/residual-value.md", "yaml")[0]) | (additions or {})
    (tmp_path / "paper.yaml").write_text(yaml.safe_dump(problem))
    return read_problem(tmp_path / "paper.yaml")


def _table_rows(page, first_cell):
    """The first cell of each row that matches, and the numbers in its other cells."""
    rows = re.findall(rf"^\| ({first_cell}) \| (.*) \|$", (ROOT / page).read_text(), re.MULTILINE)
    return [(name, [int(re.sub(r"\D", "", cell)) for cell in rest.split("|")]) for name, rest in rows]


def test_the_tail_on_paper_costs_what_its_page_says(tmp_path):
    (_, nothing), (_, left) = _table_rows("docs/guide/residual-value.md", "With (?:nothing|the plan)[^|]*")
    tail = best(_paper_problem(tmp_path)).tail
    assert tail.steps == ["2029", "2030", "2031", "2032"]
    assert tail.cost_with_nothing_left == pytest.approx(nothing[-1]) == sum(nothing[:-1])
    assert tail.cost == pytest.approx(left[-1]) == sum(left[:-1])


def test_later_demand_changes_the_advice_as_its_page_says(tmp_path):
    rows = _table_rows("docs/guide/residual-value.md", r"`[^`]*=[^|]*")
    assert len(rows) == 4
    for name, figures in rows:
        plan = best(overlaid(_paper_problem(tmp_path), Overlay(set=[name.split("`")[1]]), resolved))
        bought = sum(order.units for order in plan.orders)
        assert [bought, plan.summary.terminal_value, plan.summary.npv_cost] == pytest.approx(figures), name


def test_the_example_of_later_growth_is_planned_as_stated(tmp_path):
    additions = yaml.safe_load(blocks("docs/guide/residual-value.md", "yaml")[1])
    assumption = best(_paper_problem(tmp_path, additions)).tail.assumption
    assert "the trend or forecast that you gave" in assumption
    assert "fall 15% a year" in assumption
