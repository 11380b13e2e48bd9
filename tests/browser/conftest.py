"""Chromium, and a team on a real server that the tests can restart."""

from contextlib import ExitStack

import pytest

from fleetplan.server.access import add_token
from fleetplan.server.calls import Role
from tests.support.processes import PATIENCE, serving
from tools.chromium import browser

LAPTOP = {"width": 1366, "height": 768}


class Team:
    """Ann plans, Bob approves, and Vic views."""

    def __init__(self, folder):
        self._flags = ("--data-dir", folder / "data", "--tokens", folder / "tokens", "--workers", 2)
        roles = {"ann": Role.PLANNER, "bob": Role.APPROVER, "vic": Role.VIEWER}
        self.tokens = {
            name: add_token(folder / "tokens", name, "infra", role) for name, role in roles.items()
        }
        self.address = "127.0.0.1:0"
        self.running = ExitStack()
        self.restart()

    def kill(self):
        self._process.kill()
        self.running.close()

    def restart(self):
        """Starts it at the address that it had."""
        server = serving(*self._flags, "--http-listen", self.address)
        self._process, self.grpc_address = self.running.enter_context(server)
        self.address = self._process.stdout.readline().split()[-1]


@pytest.fixture(scope="session")
def team(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("team"))
    with team.running:
        yield team


@pytest.fixture(scope="session")
def chromium():
    with browser() as launched:
        yield launched


@pytest.fixture
def new_page(chromium):
    """Gives a page in a browser of its own. No page may break the content policy, or have a script fail."""
    pages, faults = [], []

    def opened(**options):
        page = chromium.new_page(**{"viewport": LAPTOP} | options)
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.context.close()
    assert not faults


@pytest.fixture
def signed_in(team, new_page):
    """Gives the page of somebody who followed a link, and had to sign in on the way."""

    def page_of(name, link=None, **options):
        page = new_page(**options)
        page.goto(link or f"http://{team.address}/")
        page.get_by_label("Token").fill(team.tokens[name])
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Sign out").wait_for()
        return page

    return page_of
