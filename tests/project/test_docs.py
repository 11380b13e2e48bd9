"""The docs' examples run, and their links lead somewhere."""

import inspect
import re
import shlex
import textwrap
from itertools import pairwise

import pytest
import yaml
from typer.main import get_command

from fleetplan import solver
from fleetplan.cli.main import app
from fleetplan.files import read_catalog, read_problem
from fleetplan.schema.overlays import overlaid
from fleetplan.solver.model.rules.purchases import limit_installs
from fleetplan.v1 import LedgerCategory, Overlay
from tests.support.docs import blocks, blocks_in, sections
from tests.support.paths import EXAMPLES, ROOT
from tests.support.problems import best, resolved, rows
from tests.support.processes import run, written

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_readme_shows_the_minimal_example_and_a_workload_to_add_to_it(tmp_path):
    shown, workload = blocks("README.md", "yaml")
    assert shown == (ROOT / "examples/minimal.yaml").read_text()
    (tmp_path / "both.yaml").write_text(shown + workload)
    assert solver.validate(read_problem(tmp_path / "both.yaml")).resolved_problem.workloads[1].replica_sizes


@pytest.mark.thorough
def test_the_readme_quotes_what_the_minimal_example_prints():
    (quoted,) = blocks("README.md", "text")
    assert run("plan", EXAMPLES / "minimal.yaml").stdout.startswith(quoted.strip())


def test_the_catalog_example_lays_over_the_built_in_one(tmp_path):
    (text,) = blocks("docs/reference/catalog.md", "yaml")
    (tmp_path / "catalog.yaml").write_text(text)
    prices = {
        row.id: row.unit_price for row in solver.get_catalog(read_catalog(tmp_path / "catalog.yaml")).systems
    }
    assert (prices["gb300"], prices["own-server"]) == ([4_800_000], [300_000])


def _units(plan, **wanted):
    """The units in all orders that have the wanted values."""
    return sum(
        order.units
        for order in plan.orders
        if all(getattr(order, field) == value for field, value in wanted.items())
    )


def _memos(plan):
    return {line.memo for line in plan.ledger}


def _categories(plan):
    return {line.category for line in plan.ledger}


def _keeps_the_vendors_share(plan):
    return 0 < _units(plan, vendor="north") <= 0.7 * _units(plan)


def _uses_the_cloud_deals(plan):
    return "prepayment" in _memos(plan) and "discounted" in {rental.offer for rental in plan.rentals}


def _keeps_both_budgets(plan):
    return len(plan.budgets) == 2 and all(0 < budget.spent <= budget.amount for budget in plan.budgets)


def _can_lose_its_site(plan):
    """The cloud alone can carry the peak of 600,000 tokens a second in every period."""
    return len(plan.rentals) == 6 and all(rental.gpus * 3900 >= 600_000 for rental in plan.rentals)


def _installs_four_racks_at_most(plan):
    racks = [0, *(period.racks for period in plan.periods)]
    return max(after - before for before, after in pairwise(racks)) == 4


# By the heading of each example, what its rule must do to the plan.
EFFECTS = {
    "Quotes": _keeps_the_vendors_share,
    "Volume discounts": lambda plan: "discount" in _memos(plan),
    "Staged deliveries": lambda plan: any(row.staged_months and row.discount for row in plan.orders),
    "Leases": lambda plan: LedgerCategory.LEDGER_CATEGORY_LEASE in _categories(plan),
    "Late deliveries": lambda plan: _units(
        plan, system="b200", order_period="2027-Q1", delivery_period="2027-Q3"
    ),
    "Signed orders": lambda plan: ("gb300", 4) in rows(plan.placements, "system", "units"),
    "Cloud contracts": _uses_the_cloud_deals,
    "Network, storage and cooling": lambda plan: rows(plan.equipment_orders, "pods") == [1],
    "Other costs and currencies": lambda plan: {"freight", "duty"} <= _memos(plan),
    "Budgets": _keeps_both_budgets,
    "Labels": lambda plan: any(line.labels.get("cost_centre") == "ml-infra" for line in plan.ledger),
    "Pins": lambda plan: _units(plan, system="gb300", order_period="2027-Q1") == 4,
    "Retiring hardware": lambda plan: plan.retirements and "removal" in _memos(plan),
    "Building a site": lambda plan: rows(plan.builds, "site") == ["phase-1", "phase-2"],
    "Retrofitting a site": lambda plan: _units(plan, site="hall-liquid", system="gb200"),
    "Colocation": lambda plan: rows(plan.exits, "site") == ["colo"] and "exit" in _memos(plan),
    "Campuses": lambda plan: rows(plan.power_purchases, "power_option") == ["turbine"],
    "Carbon": lambda plan: LedgerCategory.LEDGER_CATEGORY_CARBON in _categories(plan),
    "Surviving an outage": _can_lose_its_site,
    "Limiting the pace of installation": _installs_four_racks_at_most,
}
RULE_SECTIONS = sections("docs/guide/deals.md") | sections("docs/guide/sites.md")


@pytest.fixture(scope="module")
def minimal_plan():
    return best(read_problem(EXAMPLES / "minimal.yaml"), relative_gap=0.01)


@pytest.mark.thorough
@pytest.mark.parametrize("heading", RULE_SECTIONS)
def test_each_rules_example_has_an_effect_that_the_minimal_plan_lacks(heading, minimal_plan, tmp_path):
    (example,) = blocks_in(RULE_SECTIONS[heading], "yaml")
    minimal = yaml.safe_load((EXAMPLES / "minimal.yaml").read_text())
    problem = read_problem(written(tmp_path, minimal | yaml.safe_load(example)))
    assert {row.code for row in solver.validate(problem).warnings} <= {"NOT_ON_OFFER", "SYSTEM_FITS_NOWHERE"}

    has_effect = EFFECTS[heading]
    assert has_effect(best(problem, relative_gap=0.01))
    assert not has_effect(minimal_plan)


def _anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def _links(page):
    """The file and the anchor of each link that stays inside the project."""
    found = re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text())
    return {((page.parent / file).resolve() if file else page, anchor) for file, anchor in found}


def test_every_link_leads_to_a_file_and_a_heading():
    anchors = {page: _anchors(page) for page in PAGES}
    for page in PAGES:
        for target, anchor in _links(page):
            assert target.is_file(), (page, target)
            assert not anchor or anchor in anchors[target], (page, target, anchor)


def test_the_index_links_to_every_page():
    index = ROOT / "docs/README.md"
    assert {target for target, _ in _links(index)} == set(index.parent.rglob("*.md")) - {index}


def test_every_command_line_names_a_real_command_and_its_real_options():
    commands = get_command(app).commands
    scripts = "".join(script for page in PAGES for script in blocks(page, "sh")).replace("\\\n", "")
    lines = re.findall("^fleetplan (.*)", scripts, re.MULTILINE)
    assert lines
    for line in lines:
        name, *words = shlex.split(line, comments=True)
        known = {option for parameter in commands[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known, line


def test_the_worked_examples_cost_what_their_page_says(tmp_path):
    examples = sections("docs/guide/examples.md")
    del examples["The demo"]
    assert len(examples) == 2
    for section in examples.values():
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


def test_the_recipe_for_a_rule_quotes_the_rule_as_it_is():
    page = (ROOT / "docs/internals/extending.md").read_text()
    assert textwrap.indent(inspect.getsource(limit_installs), "   ") in page
