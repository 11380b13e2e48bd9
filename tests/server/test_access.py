"""The parts of a server that need no worker: certificates, the token file, the queue and the log."""

import asyncio
import json
import logging
from random import Random

import pytest
import trustme

from fleetplan import v1
from fleetplan.client import AsyncClient, Client, ServiceError, Tls
from fleetplan.server import Settings, SetupError
from fleetplan.server.access import Access, add_token, certified_by, digest_of
from fleetplan.server.api import Api, IncomingCall, request_id_of
from fleetplan.server.calls import Caller, CallError, Code, Role
from fleetplan.server.fair_queue import FairQueue
from fleetplan.server.logs import JsonFormatter
from fleetplan.server.metrics import Metrics
from fleetplan.server.transport.grpc import GrpcServer
from fleetplan.v1 import planner_service_pb2


class Mirror:
    """Answers every call with who made it."""

    def __getattr__(self, _):
        async def answer(request, call):
            return v1.GetCatalogResponse(catalog={"version": f"{call.caller.name}|{call.caller.team}"})

        return answer


def pem(folder, name, blob):
    blob.write_to_path(folder / name)
    return folder / name


def test_mutual_tls_names_the_caller_and_the_team_and_keeps_out_the_rest(tmp_path):
    authority = trustme.CA()
    ca = pem(tmp_path, "ca", authority.cert_pem)
    key = pem(tmp_path, "key", authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem)
    settings = Settings(listen="127.0.0.1:0", tls_cert=key, tls_key=key, client_ca=ca)
    service = planner_service_pb2.DESCRIPTOR.services_by_name["PlannerService"]

    async def ask(address, issuer, **names):
        issued = issuer and issuer.issue_cert("bi.example.test", **names).private_key_and_cert_chain_pem
        own = issued and pem(tmp_path, "own", issued)
        async with AsyncClient(address, tls=Tls(ca=ca, cert=own, key=own)) as client:
            return (await client.get_catalog()).version

    async def use():
        server = GrpcServer(Api({service: Mirror()}, settings, Metrics()), settings)
        async with server.serving():
            tricky = {"common_name": "Zoë,OU=sales", "organization_unit_name": "a+b"}
            assert await ask(server.address, authority, **tricky) == "Zoë,OU=sales|a+b"
            assert await ask(server.address, authority, organization_unit_name="bi") == "bi.example.test|bi"
            for issuer in (None, trustme.CA()):
                with pytest.raises(ServiceError, match="client certificate"):
                    await ask(server.address, issuer)

    asyncio.run(use())
    beyond = {"listen": "0.0.0.0:0", "tls_cert": key, "tls_key": key}
    Settings(**beyond, client_ca=ca).check()
    for half_guarded in (beyond, {"listen": "0.0.0.0:0", "tokens": tmp_path}):
        with pytest.raises(SetupError, match="--insecure"):
            Settings(**half_guarded).check()


def test_the_token_file_is_private_and_while_it_is_broken_nobody_gets_in(tmp_path):
    file = tmp_path / "tokens"
    first = add_token(file, "ann", "finance")
    file.write_text(file.read_text() + "# A note, with no end of line")
    second, access = add_token(file, "bob"), Access(Settings(tokens=file))
    callers = [access.identify(digest_of(token), None) for token in (first, second)]
    assert (callers, file.stat().st_mode & 0o077) == ([Caller("ann", "finance"), Caller("bob")], 0)
    with pytest.raises(SetupError, match="letters"):
        add_token(file, "eve finance")
    file.write_text(file.read_text() + first)
    with pytest.raises(CallError, match="unknown or revoked"):
        access.identify(digest_of(second), None)
    with pytest.raises(SetupError, match="tokens:4") as caught:
        Access(Settings(tokens=file))
    assert first not in str(caught.value)


def test_a_role_comes_from_a_tokens_line_or_a_certificates_title_and_is_a_planners_by_default(tmp_path):
    lines = {"a": "ann", "b": "bob role=viewer", "c": "cy infra role=approver", "d": "di approver"}
    file = tmp_path / "tokens"
    file.write_text("".join(f"sha256:{digest_of(token)} {rest}\n" for token, rest in lines.items()))
    assert [Access(Settings(tokens=file)).identify(digest_of(token), None) for token in lines] == [
        Caller("ann", "", Role.PLANNER),
        Caller("bob", "", Role.VIEWER),
        Caller("cy", "infra", Role.APPROVER),
        Caller("di", "approver", Role.PLANNER),
    ]
    file.write_text(f"sha256:{digest_of('e')} eve role=owner")
    with pytest.raises(SetupError, match="viewer, planner or approver"):
        Access(Settings(tokens=file))

    def role_of(title):
        return certified_by({"subject": [[("commonName", "ann")], [("title", title)]]}).role

    assert list(map(role_of, ["viewer", "approver", "Engineer"])) == [
        Role.VIEWER,
        Role.APPROVER,
        Role.PLANNER,
    ]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"address": "0.0.0.0:1", "token": "secret"}, "unencrypted"),
        ({"token": "two\nlines"}, "one word"),
        ({"tls": Tls(ca=__file__)}, "must hold PEM"),
        ({"tls": Tls(cert=__file__)}, "needs its key"),
    ],
)
def test_a_client_refuses_bad_credentials_before_it_connects(settings, words):
    with pytest.raises(ValueError, match=words):
        Client(**settings)


def test_an_unexpected_error_is_logged_without_its_text_and_a_caller_cannot_forge_a_line(caplog):
    api = Api({}, Settings(), Metrics())
    incoming = IncomingCall(transport="grpc", request_id=request_id_of('x"}\n{"event": "forged'))

    async def fail():
        with pytest.raises(CallError) as caught, api.calling("PlanFleet", incoming):
            float("$987654")
        logging.getLogger("library").warning("Cannot use %s", 987654)
        return caught.value.code, [JsonFormatter().format(record) for record in caplog.records]

    with caplog.at_level(logging.INFO):
        code, lines = asyncio.run(fail())
    assert (code, json.loads(lines[0])["trace"][-1], len(lines)) == (Code.INTERNAL, "ValueError", 3)
    assert [text for text in ("987654", "forged") if text in "".join(lines)] == []
    labels = {"method": "PlanFleet", "transport": "grpc", "code": "INTERNAL"}
    assert api.metrics.registry.get_sample_value("fleetplan_calls_total", labels) == 1


def test_callers_take_turns_however_many_places_each_has():
    queue = FairQueue("test", 1, 99, Metrics())
    turns, served = [queue.join(caller) for caller in "aaaabbc"], ""
    while turns:
        (turn,) = (turn for turn in turns if turn.granted.is_set())
        with turn:
            served += turn.caller
        turns.remove(turn)
    assert served == "abcabaa"


def test_a_caller_who_holds_every_slot_keeps_out_no_newcomer():
    queue = FairQueue("test", 2, 99, Metrics(), for_newcomers=1)
    turns = [queue.join(caller) for caller in "aaabbc"]
    assert [turn.granted.is_set() for turn in turns] == [True, True, False, True, False, False]
    with turns[3]:
        pass
    assert [turn.granted.is_set() for turn in turns] == [True, True, False, True, False, True]


def test_a_job_that_has_had_its_wait_does_not_wait_again_behind_plain_calls():
    queue = FairQueue("test", 1, 99, Metrics())
    running, *calls = (queue.join(caller) for caller in "abc")
    cancelled, job = queue.join("d", ahead=True), queue.join("e", ahead=True)
    with running, cancelled:
        pass
    with job:
        assert [turn.granted.is_set() for turn in (job, *calls)] == [True, False, False]
    assert calls[0].granted.is_set()


def test_a_queue_keeps_its_bounds_wastes_no_slot_and_serves_whoever_holds_least():
    random, queue, turns, refused = Random(1), FairQueue("test", 3, 6, Metrics()), [], 0
    for _ in range(2000):
        waited = [turn for turn in turns if not turn.granted.is_set()]
        if turns and random.random() < 0.4:
            turns.pop(random.randrange(len(turns))).__exit__()
        else:
            try:
                queue.admit(caller := random.choice("aaaabc"))
                turns.append(queue.join(caller))
            except CallError:
                refused += 1
        holders = [turn.caller for turn in turns if turn.granted.is_set()]
        waiters = [turn.caller for turn in turns if not turn.granted.is_set()]
        assert len(holders) == min(3, len(turns))
        assert len(waiters) <= 6
        assert all(waiters.count(caller) <= 3 for caller in waiters)
        for served in (turn.caller for turn in waited if turn.granted.is_set()):
            assert all(holders.count(served) - 1 <= holders.count(caller) for caller in waiters)
    assert refused > 100
