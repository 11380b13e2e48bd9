"""What a team does in the workspace, in Chromium against a real server."""

import re
import stat
import subprocess

import openpyxl
import pytest
import yaml
from playwright.sync_api import expect

from fleetplan.client import Client
from tests.support.generate import hard
from tests.support.problems import paper
from tests.support.processes import PATIENCE, started
from tests.support.projects import Member, refused
from tests.support.studies import UNSURE
from tests.support.web import Web
from tests.support.workbooks import team_workbook

pytestmark = pytest.mark.viewers
expect.set_options(timeout=1000 * PATIENCE)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def figure(page, name):
    """One of the tiles at the top of a page."""
    return page.locator(".figures div", has_text=name).locator("dd")


def upload(page, problem, name):
    file = {"name": f"{name}.yaml", "mimeType": "text/yaml", "buffer": yaml.safe_dump(problem).encode()}
    page.get_by_label("Drop a workbook").set_input_files(file)
    press(page, "Confirm and plan")


@pytest.fixture
def ann(signed_in, request):
    """Her page on version 1 of a new project, which buys three racks at 1,000 each."""
    page = signed_in("ann")
    upload(page, paper([10, 20, 30]), request.node.name[:80])
    expect(figure(page, "Capex")).to_have_text("$3,000")
    return page


def approve(ann, signed_in):
    follow(ann, "Review and propose")
    ann.get_by_label("Your comment").fill("Ready to sign")
    press(ann, "Propose for approval")
    expect(ann.get_by_text("An approver decides")).to_be_visible()
    bob = signed_in("bob", ann.url)
    expect(bob.get_by_text("Ready to sign")).to_be_visible()
    press(bob, "Approve")
    expect(bob.get_by_text("approved and locked")).to_be_visible()
    return bob


def test_a_workbook_becomes_a_plan_once_its_cell_and_its_mapping_are_mended(signed_in, tmp_path):
    page = signed_in("ann")
    page.get_by_label("Drop a workbook").set_input_files(team_workbook(tmp_path, power="lots"))
    expect(page.locator(".excerpt .wrong")).to_have_text("lots")
    expect(page.locator(".excerpt .fault")).to_contain_text("B3: 'lots'")
    page.get_by_label("Mended a file").set_input_files(team_workbook(tmp_path).rename(tmp_path / "new.xlsx"))
    page.get_by_label("Critical IT (MW)", exact=True).fill("facility_power_kw (MW)")
    press(page, "Read it again")
    expect(figure(page, "Halls")).to_have_text("2")
    expect(page.get_by_role("row", name="Chat 100,000 250,000")).to_be_visible()
    press(page, "Confirm and plan")
    expect(page.locator(".headline")).to_contain_text("HGX B200 servers from Acme now")
    follow(page, "Halls")
    page.locator("rect.tip").first.hover()
    expect(page.locator(".tooltip")).to_have_text(
        re.compile(r"2027-Q1, in kW of facility power\s+HGX B200: \d+")
    )


def test_a_what_if_comes_beside_its_base_and_three_cases_can_be_compared(ann):
    follow(ann, "What if")
    ann.get_by_label("Demand").fill("100")
    press(ann, "Plan it")
    expect(ann.get_by_text("Demand +100% (v2) costs $3,000 more than Base (v1).")).to_be_visible()
    follow(ann, "Inputs")
    ann.get_by_label("Unit price (USD) of rack").fill("$0.5k")
    ann.get_by_label("Or as a what-if named").fill("Half price")
    ann.keyboard.press("Enter")
    expect(ann.get_by_text("Half price (v3) costs $1,500 less")).to_be_visible()
    follow(ann, "Compare")
    for box in ann.get_by_role("checkbox").all():
        box.check()
    press(ann, "Compare the ticked ones")
    expect(ann.get_by_role("row", name="Capex, whole plan")).to_have_text(
        re.compile(r"\$3,000\s+\$6,000\s+\$1,500")
    )


def test_a_bad_cell_is_marked_and_an_infeasible_case_is_mended_in_one_click(ann):
    follow(ann, "Inputs")
    power = ann.get_by_label("IT power kW of hall")
    power.fill("-5")
    press(ann, "Save and plan")
    expect(power).to_have_attribute("aria-invalid", "true")
    power.fill("0.2 MW")
    press(ann, "Save and plan")
    ann.get_by_role("listitem").filter(has_text="needs 100 kW more").get_by_role("button").click()
    expect(figure(ann, "Capex")).to_have_text("$3,000")
    expect(ann.get_by_role("link", name="Version 3")).to_be_visible()


def test_one_proposes_and_another_approves_and_the_plan_is_downloaded_and_rolled(ann, signed_in, tmp_path):
    press(ann, "Complete the board paper")
    expect(ann.locator("#comparison")).to_be_visible()
    bob = approve(ann, signed_in)
    follow(bob, "Overview")
    for link, name in (("Download the board paper", "paper.html"), ("Download the workbook", "plan.xlsx")):
        with bob.expect_download() as download:
            follow(bob, link)
        download.value.save_as(tmp_path / name)
    assert "Base, version 1 (approved)" in (tmp_path / "paper.html").read_text()
    assert "Statements" in openpyxl.load_workbook(tmp_path / "plan.xlsx").sheetnames

    follow(bob, "Roll to the next period")
    press(bob, "Roll and plan")
    expect(bob.locator("main")).to_contain_text("2027-Q2 to 2027-Q4")
    follow(bob, "Inputs")
    forecast = b"workload,2027-Q2,2027-Q3,2027-Q4\nwork,20,50,50\n"
    bob.get_by_label("A new forecast").set_input_files(
        {"name": "new.csv", "mimeType": "text/csv", "buffer": forecast}
    )
    press(bob, "Confirm and plan")
    expect(figure(bob, "Capex")).to_have_text("$2,000")  # Three racks are signed, and five are needed.
    follow(bob, "Changes")
    press(bob, "Show the changes")
    expect(bob.get_by_text("changes since version 1")).to_be_visible()
    expect(bob.locator("#changes")).to_contain_text("demand")


def test_why_and_a_stress_test_are_added_to_their_tabs(ann):
    follow(ann, "Why")
    press(ann, "Ask why")
    expect(ann.locator("#why")).to_be_visible()
    follow(ann, "Risk")
    ann.get_by_label("Futures").fill("10")
    press(ann, "Stress-test it")
    expect(ann.locator("#stress .chart").first).to_be_visible()


def test_a_plan_over_scenarios_shows_its_triggers_and_its_fan_and_can_be_asked_why(signed_in):
    page = signed_in("ann")
    upload(page, UNSURE, "unsure")
    expect(page.get_by_text("If work passes").first).to_be_visible()
    follow(page, "Risk")
    expect(page.get_by_role("cell", name="Work passes").first).to_be_visible()
    expect(page.locator("#risk .chart").first).to_be_visible()
    follow(page, "Why")
    press(page, "Ask why")
    expect(page.locator("#why")).to_be_visible()


def test_a_viewer_reads_and_is_refused_even_with_a_planners_form(ann, signed_in):
    follow(ann, "Approval")
    vic = signed_in("vic", ann.url)
    expect(figure(vic, "Capex")).to_have_text("$3,000")
    expect(vic.locator("main").get_by_role("button")).to_have_count(0)
    ann.context.add_cookies(vic.context.cookies())
    press(ann, "Propose for approval")
    expect(ann.get_by_role("alert")).to_contain_text("A viewer can only read")
    expect(ann.locator("h1 .badge")).to_have_text("Draft")


def test_two_who_edit_at_once_get_a_conflict_and_both_edits_are_kept(ann, signed_in):
    follow(ann, "Inputs")
    bob = signed_in("bob", ann.url)
    bob.get_by_label("2027-Q2 of work").fill("25")
    ann.get_by_label("2027-Q3 of work").fill("50")
    press(bob, "Save and plan")
    expect(bob.get_by_role("link", name="Version 2")).to_be_visible()
    press(ann, "Save and plan")
    expect(ann.get_by_text("there is now a version 2, by bob")).to_be_visible()
    expect(ann.get_by_label("2027-Q3 of work")).to_have_value("50")
    press(ann, "Put my changes on top of version 2")
    expect(figure(ann, "Capex")).to_have_text("$5,000")
    follow(ann, "Inputs")
    expect(ann.get_by_label("2027-Q2 of work")).to_have_value("25")

    ann.goto(ann.url.replace("/versions/3/", "/versions/1/"))
    ann.get_by_label("2027-Q3 of work").fill("40")
    press(ann, "Save and plan")
    press(ann, "Undo theirs, and save mine")
    expect(figure(ann, "Capex")).to_have_text("$4,000")
    follow(ann, "Inputs")
    expect(ann.get_by_label("2027-Q2 of work")).to_have_value("20")


def test_a_page_that_was_opened_as_the_latest_acts_on_the_version_that_it_shows(ann, team):
    project = ann.url.split("/")[4]
    ann.goto(f"http://{team.address}/projects/{project}/versions/latest/review")
    with Client(team.grpc_address, token=team.tokens["bob"]) as client:
        Member(client, project).save(paper(90), after=1)
        press(ann, "Propose for approval")
        assert Member(client, project).overview().proposed == [1]


def test_a_killed_server_loses_no_approval_no_session_and_no_plan_in_the_making(ann, signed_in, team):
    bob = approve(ann, signed_in)
    with Client(team.grpc_address, token=team.tokens["ann"]) as client:
        slow = Member(client, "Slow")
        project = slow.create()
        slow.save(hard(), wait=False, options={"time_limit": {"seconds": 3600}})
    ann.goto(f"http://{team.address}/projects/{project.id}/versions/1")
    expect(ann.get_by_role("status")).to_contain_text("The best plan so far")
    team.kill()
    expect(ann.get_by_role("status")).to_contain_text("does not answer")
    team.restart()
    expect(ann.get_by_role("status")).to_contain_text("The best plan so far")
    press(ann, "Stop, and keep what it has")
    expect(figure(ann, "Capex")).to_be_visible()
    bob.reload()
    expect(bob.get_by_text("approved and locked")).to_be_visible()
    expect(bob.get_by_text("Ready to sign")).to_be_visible()


def test_it_works_by_keyboard_and_fits_a_tablet(ann):
    ann.set_viewport_size({"width": 768, "height": 1024})

    def tab_to(text):
        for _ in range(80):
            ann.keyboard.press("Tab")
            if ann.evaluate("document.activeElement.ariaLabel || document.activeElement.innerText") == text:
                return
        pytest.fail(f"Tab never reaches {text}")

    tab_to("Inputs")
    with ann.expect_navigation():
        ann.keyboard.press("Enter")
    tab_to("2027-Q3 of work")
    ann.keyboard.type("40")
    tab_to("Save and plan")
    ann.keyboard.press("Enter")
    expect(figure(ann, "Capex")).to_have_text("$4,000")
    for link in (
        "Timeline",
        "Demand",
        "Halls",
        "Cash",
        "Assumptions",
        "Inputs",
        "What if",
        "Approval",
        "Overview",
    ):
        follow(ann, link)
        assert ann.evaluate("document.documentElement.scrollWidth <= innerWidth"), link


def test_on_ones_own_machine_an_example_is_approved_and_others_stay_out(new_page, tmp_path):
    flags = ("--no-browser", "--port", 0, "--data-dir", tmp_path / "data")
    with started("ui", *flags, stdout=subprocess.PIPE, text=True) as process:
        greeting = "".join(process.stdout.readline() for _ in range(4))
        first_address, host = re.search(r"http://([^/]+)\S+", greeting).group(0, 1)
        page, asked = new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(first_address)
        assert page.url == f"http://{host}/"
        page.get_by_role("button", name="Three quotes").click()
        follow(page, "Review and propose")
        press(page, "Propose for approval")
        press(page, "Approve")
        expect(page.get_by_text("It is the baseline")).to_be_visible()
        assert page.evaluate("document.cookie") == ""
        assert all(address.startswith(f"http://{host}/") for address in asked)

        table = "/v1/projects/Three%20quotes/approved/tables/orders.csv"
        assert [Web(host).call(path).status for path in ("/", table)] == [303, 401]
        with Client(re.search(r"--server (\S+)", greeting)[1]) as client, refused("UNAUTHENTICATED"):
            Member(client, "Three quotes").overview()
        token = tmp_path / "data" / "token"
        assert stat.S_IMODE(token.stat().st_mode) == 0o600
        assert Web(host, token.read_text()).call(table).status == 200
