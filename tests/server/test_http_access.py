"""Who gets in by HTTP: holders of a certificate or a token, and no web page."""

import base64
import http.client
import ssl

import pytest
import trustme

from fleetplan.server import Settings
from fleetplan.server.access import add_token
from fleetplan.server.api import Api
from fleetplan.server.metrics import Metrics
from fleetplan.server.settings import SetupError
from fleetplan.server.transport.http import serving_http
from tests.support.web import Web, in_a_thread


def without_services(**settings):
    """It needs no workers, and still has paths that take credentials."""
    settings = Settings(**{"http_listen": "127.0.0.1:0"} | settings)
    return in_a_thread(serving_http(Api({}, settings, Metrics()), None, settings))


@pytest.fixture(scope="module")
def local():
    with without_services(http_hosts=("planner",)) as address:
        yield Web(address)


def test_under_mutual_tls_the_certificate_names_the_caller_and_others_get_no_answer(tmp_path, caplog):
    authority, own, trusted = trustme.CA(), tmp_path / "own.pem", tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(trusted)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own)
    caplog.set_level("INFO", "fleetplan")

    def call(issuer, name):
        tls = ssl.create_default_context(cafile=trusted)
        if issuer:
            issuer.issue_cert(name, common_name=name).configure_cert(tls)
        return Web(address, tls=tls).call("/metrics")

    with without_services(tls_cert=own, tls_key=own, client_ca=trusted) as address:
        assert [call(authority, name).status for name in ("buyer", "analyst")] == [200, 200]
        for issuer in (None, trustme.CA()):
            with pytest.raises((ssl.SSLError, ConnectionError)):
                call(issuer, "buyer")
    assert [record.caller for record in caplog.records if record.msg == "call"] == ["buyer", "analyst"]


def test_a_token_goes_as_a_bearer_or_as_a_password_and_only_health_needs_none(tmp_path):
    token = add_token(tmp_path / "tokens", "buyer")
    password = base64.b64encode(f"anyone:{token}".encode()).decode()
    expected = {f"Bearer {token}": 200, f"Basic {password}": 200, "Bearer x": 401, "Basic \xff": 401, "": 401}
    with without_services(tokens=tmp_path / "tokens") as address:
        web = Web(address)
        assert {header: web.call("/metrics", authorization=header).status for header in expected} == expected
        for path in ("/openapi.json", "/v1/jobs/any/tables/orders.csv"):
            assert "Bearer" in web.call(path).headers["www-authenticate"]
        assert web.call("/healthz", host="planner.example").status == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://page.example"}, 403),
        ({"origin": "null"}, 403),
        ({"sec_fetch_site": "cross-site"}, 403),
        ({"sec_fetch_site": "same-site"}, 403),  # As another port of localhost is.
        ({"host": "page.example:8080"}, 403),
        ({"host": "127.0.0.1.page.example"}, 403),
        ({"sec_fetch_site": "none"}, 200),
        ({"host": "LOCALHOST:8080"}, 200),
        ({"host": "planner"}, 200),
        ({"host": "[::1]:8080"}, 200),
    ],
    ids=str,
)
def test_a_web_page_can_neither_drive_nor_read_a_local_server(local, headers, status):
    assert local.call("/metrics", **headers).status == status
    assert "access-control-allow-origin" not in local.call("/metrics", method="OPTIONS", **headers).headers


def test_a_port_that_is_taken_is_refused(local):
    with pytest.raises(SetupError, match="another server"), without_services(http_listen=local.address):
        pass


def test_an_idle_connection_under_tls_does_not_hold_up_a_stop(tmp_path, caplog):
    authority, key, context = trustme.CA(), tmp_path / "key.pem", ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    authority.configure_trust(context)
    with without_services(tls_cert=key, tls_key=key) as address:
        connection = http.client.HTTPSConnection(address, context=context)
        connection.request("GET", "/healthz")
        assert connection.getresponse().read()
    connection.close()
    assert not [row.msg for row in caplog.records if row.levelname == "ERROR"]
