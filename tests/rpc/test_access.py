"""TLS, mutual TLS and tokens, on the gRPC port and on the web port."""

import asyncio
import ssl
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import grpc
import pytest
import trustme
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from prometheus_client.parser import text_string_to_metric_families

from edge import Client, Frame, ServiceError, SetupError, Tls, Verdict
from edge.cli.serve import open_web
from edge.cli.serve_network import Guarding
from edge.rpc.guard import ROLES, Guard
from edge.rpc.load import Line
from edge.rpc.route import Route
from edge.rpc.server import Server
from edge.rpc.v1 import inspection_pb2 as pb
from edge.station.access import Access
from edge.station.metrics import MAX_CAMERAS, OTHER_CAMERAS
from edge.station.recipes import load_recipes
from edge.station.records.recorder import Recorder
from edge.station.records.store import Place, Records
from edge.station.station import Station
from edge.station.tokens import Holder, Role
from tests.station.parts import BAD, DOUBTFUL, GOOD

TOKEN, OTHER, WRONG = "a-good-token-0123456789", "another-token-0123456789", "a-wrong-token-012345678"


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder, ours, theirs = tmp_path_factory.mktemp("pem"), trustme.CA(), trustme.CA()
    ours.cert_pem.write_to_path(folder / "ca")
    theirs.cert_pem.write_to_path(folder / "other-ca")
    for name, issued in {
        "station": ours.issue_cert("127.0.0.1", "xray.test"),
        "camera": ours.issue_cert("camera"),
        "stranger": theirs.issue_cert("camera"),
    }.items():
        issued.cert_chain_pems[0].write_to_path(folder / name)
        issued.private_key_pem.write_to_path(folder / f"{name}.key")
    return folder


@pytest.fixture
def serve(gate, tmp_path):
    gate.warm_up = lambda: None

    @contextmanager
    def serve(**settings):
        access = Access(**settings)
        with Records(Place(tmp_path), create=True) as records:
            station = Station(gate, load_recipes(), 2, recorder=Recorder(records))
            with (
                Server(station, "127.0.0.1:0", access=access) as server,
                open_web(station, "127.0.0.1:0", access) as web,
            ):
                server.warm_up()
                yield server.address, web.url

    return serve


def get(url, context=None, token=None):
    request = Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    with build_opener(ProxyHandler({}), HTTPSHandler(context=context)).open(request, timeout=60) as response:
        return response.read().decode()


def test_wrong_or_missing_token_gets_nothing_but_health(serve, gate):
    with (
        serve(tokens={TOKEN: Holder("desk 1", Role.REVIEWER)}) as (address, url),
        Client(address, token=TOKEN) as admitted,
    ):
        admitted.inspect(Frame(DOUBTFUL, id="admitted"))
        [record] = admitted.open_reviews()
        calls = [
            Client.status,
            Client.advisories,
            lambda client: client.inspect(GOOD),
            lambda client: list(client.stream([GOOD])),
            lambda client: list(client.records()),
            lambda client: list(client.open_reviews()),
            lambda client: client.image(record),
            lambda client: client.decide(record, "accept", reviewer="x", reason="x"),
        ]
        for token, message in ((None, "needs a token"), (WRONG, "token is wrong")):
            for call in calls:
                with Client(address, token=token) as client, pytest.raises(ServiceError, match=message):
                    call(client)
            with pytest.raises(HTTPError, match="401"):
                get(f"{url}/metrics", token=token)
        assert gate.entered == ["admitted"] and list(admitted.records()) == [record]
        assert admitted.decide(record, "accept", reviewer="x", reason="x").decisions[0].login == "desk 1"
        assert "voidgauge_ready 1.0" in get(f"{url}/metrics", token=TOKEN) and get(f"{url}/ready") == "ready\n"
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            assert HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING


def test_tls_serves_only_clients_that_trust_it_under_its_name(serve, pem):
    with serve(certificate=pem / "station", key=pem / "station.key", tokens={TOKEN: Holder()}) as (address, url):
        for target in (address, f"{address},{address}", f"dns:///{address}"):
            with Client(target, tls=Tls(pem / "ca"), token=TOKEN) as client:
                assert [result.verdict for result in client.stream([GOOD])] == [Verdict.PASS]
        route = Route(address, tls=Tls(pem / "ca", server_name="xray.test"), token=TOKEN)
        assert Line(route, [Frame(GOOD)], 1).run(20, 0.1).answered == 2
        for tls in (None, Tls(pem / "other-ca"), Tls(pem / "ca", server_name="other.test")):
            with Client(address, tls=tls, token=TOKEN) as client, pytest.raises(ServiceError, match="unavailable"):
                client.status()
        assert url.startswith("https://") and get(f"{url}/ready", ssl.create_default_context(cafile=pem / "ca"))


def test_mutual_tls_serves_only_certificates_of_its_authority(serve, pem):
    with serve(certificate=pem / "station", key=pem / "station.key", client_ca=pem / "ca") as (address, url):

        def attempts(name):
            context, own = ssl.create_default_context(cafile=pem / "ca"), {}
            if name:
                own = {"certificate": pem / name, "key": pem / f"{name}.key"}
                context.load_cert_chain(*own.values())
            with Client(address, tls=Tls(pem / "ca", **own)) as client:
                yield client.status
                yield lambda: get(f"{url}/metrics", context)

        assert all(attempt() for attempt in attempts("camera"))
        for name in (None, "stranger"):
            for attempt in attempts(name):
                with pytest.raises(OSError):
                    attempt()


def test_client_s_certificate_alone_is_a_camera_s(serve, pem):
    own, context = (
        {"certificate": pem / "camera", "key": pem / "camera.key"},
        ssl.create_default_context(cafile=pem / "ca"),
    )
    context.load_cert_chain(*own.values())
    with serve(certificate=pem / "station", key=pem / "station.key", client_ca=pem / "ca") as (address, url):
        with Client(address, tls=Tls(pem / "ca", **own)) as client:
            assert client.inspect(BAD).verdict is Verdict.FAIL
            with pytest.raises(ServiceError, match="takes the role reviewer"):
                list(client.records())
        with pytest.raises(HTTPError, match="403"):
            get(f"{url}/records/1", context)


def test_unusable_files_are_named(pem):
    for settings, message in [
        ({"certificate": pem / "station"}, "needs both"),
        ({"client_ca": pem / "ca"}, "needs both"),
        ({"certificate": pem / "station", "key": pem / "camera.key"}, "its own key"),
        ({"certificate": pem / "station", "key": pem / "gone"}, "gone: no such file"),
        ({"certificate": pem / "station", "key": pem / "station.key", "client_ca": pem / "camera.key"}, "not a PEM"),
    ]:
        with pytest.raises(SetupError, match=message):
            Access(**settings)


def test_beyond_loopback_takes_both_encryption_and_a_login(pem, tmp_path):
    (tokens := tmp_path / "tokens").write_text(TOKEN)
    tls = {"tls_cert": pem / "station", "tls_key": pem / "station.key"}

    def addresses(listen, web, **flags):
        return (guarding := Guarding(**flags)).addresses(guarding.access(), listen, web)

    for where in (["0.0.0.0:0", "127.0.0.1:0"], ["127.0.0.1:0", "0.0.0.0:0"]):
        for flags, lacking in (
            ({}, "encryption .* and a login"),
            (tls, "a login"),
            ({"token_file": tokens}, "encryption"),
        ):
            with pytest.raises(SetupError, match=f"so it needs {lacking} \\([^)]*\\); or add --insecure"):
                addresses(*where, **flags)
            assert addresses(*where, **flags, insecure=True) == where
        assert (
            addresses(*where, **tls, token_file=tokens) == addresses(*where, **tls, tls_client_ca=pem / "ca") == where
        )


def test_camera_s_token_sends_frames_and_can_neither_read_nor_release_a_part(serve):
    with (
        serve(tokens={TOKEN: Holder("camera-1"), OTHER: Holder("QE 1", Role.REVIEWER)}) as (address, url),
        Client(address, token=TOKEN) as camera,
        Client(address, token=OTHER) as reviewer,
    ):
        assert [camera.inspect(BAD).verdict, *(result.verdict for result in camera.stream([GOOD]))] == ["FAIL", "PASS"]
        assert camera.status().ready and "voidgauge_ready 1.0" in get(f"{url}/metrics", token=TOKEN)
        [failed] = reviewer.records(verdicts=["FAIL"])
        for call in (
            camera.advisories,
            lambda: list(camera.records()),
            lambda: list(camera.open_reviews()),
            lambda: camera.image(failed),
            lambda: camera.decide(failed, "accept", reviewer="x", reason="x"),
        ):
            with pytest.raises(ServiceError, match="takes the role reviewer, and this login has the role camera"):
                call()
        assert [made.login for made in reviewer.decide(failed, "accept", reviewer="x", reason="x").decisions] == [
            "QE 1"
        ]


def test_token_in_the_variable_is_a_camera_s(monkeypatch):
    monkeypatch.setenv("VOIDGAUGE_TOKEN", TOKEN)
    assert Guarding().access().tokens == {TOKEN: Holder("", Role.CAMERA)}


def test_every_method_of_the_contract_has_a_role():
    services = pb.DESCRIPTOR.services_by_name.values()
    assert {f"/{service.full_name}/{method.name}" for service in services for method in service.methods} <= set(ROLES)


def test_method_without_a_role_is_refused_to_everyone():
    async def call():
        server = grpc.aio.server(interceptors=[Guard(Access())])
        later = {"Later": grpc.unary_unary_rpc_method_handler(lambda request, _: request)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("voidgauge.v1.RecordService", later)])
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        async with Route(f"127.0.0.1:{port}").channel(grpc.aio) as channel:
            code = await channel.unary_unary("/voidgauge.v1.RecordService/Later")(b"").code()
        await server.stop(None)
        return code

    assert asyncio.run(call()) is grpc.StatusCode.PERMISSION_DENIED


def test_metrics_count_verdicts_and_steps_in_a_bounded_number_of_series(serve):
    with serve() as (address, url), Client(address) as client:
        odd = 'a"} 1\nforged 7'
        list(client.stream([Frame(BAD, camera=odd), Frame(DOUBTFUL, camera=odd)]))
        list(client.stream(Frame(b"", camera=f"c{n}", recipe=f"r{n}") for n in range(MAX_CAMERAS + 9)))
        families = text_string_to_metric_families(get(f"{url}/metrics"))
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["voidgauge_frames_total", odd, "part", "FAIL"] == values["voidgauge_open_reviews",] == 1
    assert values["voidgauge_frames_total", OTHER_CAMERAS, "", "ERROR"] == 10
    assert values["voidgauge_errors_total", "unreadable"] == MAX_CAMERAS + 9
    assert (values["voidgauge_step_seconds_count", "detect"], values["voidgauge_queue_frames",]) == (2, 0)
