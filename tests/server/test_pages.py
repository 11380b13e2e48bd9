"""What guards the pages, as plain HTTP sees it. tests/browser has what a person does with them."""

import re
import ssl
from random import Random
from urllib.parse import quote, urlencode

import pytest

from fleetplan.client import Client, Tls
from fleetplan.server.calls import Role
from fleetplan.server.web.app import ROUTES
from tests.support.problems import hall, paper, work
from tests.support.projects import Member
from tests.support.thorough import first
from tests.support.web import Web

MARKUP = '<img src=x onerror="alert(1)">'
FORM = "application/x-www-form-urlencoded"


class Browser:
    """It keeps the cookie that it gets."""

    def __init__(self, server, token):
        self.web = Web(server.http_address, "", ssl.create_default_context(cafile=server.ca))
        self.cookie = ""
        self.signing_in = self.post("/sign-in", {"token": token})
        self.cookie = self.signing_in.headers.get("set-cookie", "").partition(";")[0]

    def get(self, path, **headers):
        return self.web.call(path, cookie=self.cookie, **headers)

    def post(self, path, fields=(), **headers):
        return self.web.call(
            path, urlencode(fields).encode(), content_type=FORM, cookie=self.cookie, **headers
        )


@pytest.fixture
def project(server, token):
    """A planner's token, and the address of their project, in which every name is markup."""
    secret = token("ann", "infra")
    with Client(server.address, token=secret, tls=Tls(ca=server.ca)) as client:
        ann = Member(client, MARKUP)
        project_id = ann.create().id
        problem = paper([10, 20], sites=hall(id=MARKUP), workloads=work([10, 20], id=MARKUP))
        job_id = ann.save(problem, case=MARKUP, note=MARKUP).version.job.id
        ann.what_if(f"{MARKUP}?", "workloads[*].demand*=2")
        ann.review(1, "propose", MARKUP)
    return secret, {
        "project": project_id,
        "version": 1,
        "job": job_id,
        "name": "problem.yaml",
        "tab": "halls",
    }


def _addresses(method, parts):
    return [path.format(**parts) + "?v=1&v=2" for own, path, _ in ROUTES if own == method]


def test_a_session_is_a_cookie_that_no_script_reads_and_that_the_api_does_not_take(server, token):
    secret = token("ann")
    assert Browser(server, "wrong").signing_in.status == 401
    browser = Browser(server, secret)
    flags = browser.signing_in.headers["set-cookie"].lower()
    assert all(flag in flags for flag in ("httponly", "secure", "samesite=lax"))
    assert secret not in browser.cookie
    assert (browser.get("/").status, browser.get("/metrics").status) == (200, 401)
    browser.post("/sign-out")
    assert browser.get("/").headers["location"] == "/sign-in?next=/"
    assert "set-cookie" not in browser.get(f"/sign-in?token={secret}").headers  # Only `ui` allows that.


def test_revoking_a_token_ends_its_sessions(server, token):
    browser = Browser(server, token("ann"))
    *others, _ = server.tokens.read_text().splitlines(keepends=True)
    server.tokens.write_text("".join(others))
    assert browser.get("/").status == 303


@pytest.mark.parametrize(
    "wanted", ["//other.example", "/\\other.example", "https://other.example", "/projects/\r\nx: y"]
)
def test_signing_in_leads_to_no_other_site(server, token, wanted):
    secret = token("ann")
    assert (
        Browser(server, secret).post("/sign-in", {"token": secret, "next": wanted}).headers["location"] == "/"
    )


def test_every_page_keeps_users_text_as_text_under_a_strict_policy(server, project):
    secret, parts = project
    browser = Browser(server, secret)
    tabs = ("decision", "timeline", "demand", "cash", "why", "risk", "changes", "assumptions")
    addresses = _addresses("GET", parts) + [_addresses("GET", parts | {"tab": tab})[-1] for tab in tabs]
    shown = 0
    for address in addresses:
        answer = browser.get(address)
        text = answer.body.decode()
        assert answer.status < 400, address
        assert "unsafe" not in answer.headers["content-security-policy"]
        if answer.headers.get_content_type() == "text/html":
            assert not re.search(r"<img src=x|<style|<script>| style=|(src|href)=\"(https?:)?//", text), (
                address
            )
            shown += "&lt;img src=x" in text
    assert shown > 15


def test_another_origin_can_link_to_a_page_and_can_neither_post_nor_read(server, project):
    secret, parts = project
    browser = Browser(server, secret)
    for headers in (
        {"sec_fetch_site": "cross-site", "sec_fetch_dest": "document"},
        {"sec_fetch_site": "same-site"},
        {"origin": "https://other.example"},
        {"origin": "null"},
    ):
        for address in ("/sign-in", "/sign-out", *_addresses("POST", parts)):
            assert browser.post(address, **headers).status == 403, address
    for kind, status in (("document", 200), ("iframe", 403), ("script", 403), ("empty", 403)):
        assert browser.get("/", sec_fetch_site="cross-site", sec_fetch_dest=kind).status == status


def test_a_stranger_a_viewer_and_another_team_get_nothing_done_on_any_route(server, token, project):
    secret, parts = project
    own, log = Browser(server, secret), f"/projects/{parts['project']}/log"
    before = own.get(log).body
    stranger, outsider = Browser(server, "wrong"), Browser(server, token("eve", "sales", Role.APPROVER))
    viewer = Browser(server, token("vic", "infra", Role.VIEWER))
    fields = {"example": "quotes", "action": "comment", "comment": "Hello", "demand_change": 5, "expected": 1}
    for method in ("GET", "POST"):
        for address in _addresses(method, parts):
            call = (
                (lambda who, at=address: who.get(at))
                if method == "GET"
                else (lambda who, at=address: who.post(at, fields))
            )
            assert call(stranger).status == (303 if method == "GET" else 401), address
            if parts["project"] in address:
                assert call(outsider).status == 404, address
            assert (call(viewer).status < 400) == (method == "GET"), address
    assert own.get(log).body == before


_FIELDS = (
    *(
        "expected",
        "onto",
        "instead_of",
        "remedy",
        "base",
        "against",
        "futures",
        "growth_spread",
        "to",
        "note",
    ),
    *(
        "action",
        "comment",
        "name",
        "save_as",
        "demand_change",
        "price_change",
        "delay",
        "workload",
        "settings",
    ),
    *(
        "with",
        "v",
        "before",
        "case",
        "back",
        "example",
        "mapping",
        "file_name",
        "file_content",
        "kind",
        "line",
    ),
)
_ODD_VALUES = (
    "0",
    "2",
    "-1",
    "999999999",
    "9" * 30,
    "1e999",
    "-100",
    "²",
    "٣",
    "\0",
    "]",
    " ",
    "x" * 5000,
    MARKUP,
)


@pytest.mark.parametrize("seed", first(1, range(12)))
@pytest.mark.thorough
def test_no_odd_value_in_a_form_or_an_address_makes_a_page_fail(server, project, seed):
    secret, parts = project
    browser, random = Browser(server, secret), Random(seed)
    for method, path, _ in ROUTES * 3:
        fields = {name: random.choice(_ODD_VALUES) for name in random.sample(_FIELDS, 6)}
        odd = {random.choice([*parts, "none"]): quote(random.choice(_ODD_VALUES), safe="")}
        address = path.format(**parts | odd)
        if not address.endswith("delete"):
            answer = (
                browser.post(address, fields)
                if method == "POST"
                else browser.get(f"{address}?{urlencode(fields)}")
            )
            assert answer.status < 500, (
                method,
                address[:200],
                {name: text[:40] for name, text in fields.items()},
            )
