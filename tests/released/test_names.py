"""Every public name of 0.1.0 is still there, and means the same. Names may be added."""

from http.client import HTTPConnection

import cv2
import pytest

import edge
from tests.lab.investigate.scripts import cell, needs_bubblewrap
from tests.released import surface
from tests.released.samples import NAMES, bracket, printed
from tests.released.station import PATIENCE_S


def lost(released, today):
    return [name for name in released if name not in set(today)]


def get(station, path):
    connection = HTTPConnection("127.0.0.1", station.port, timeout=PATIENCE_S)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


@pytest.mark.parametrize("command", NAMES["flags"])
def test_command_keeps_its_flags_variables_and_choices(command):
    assert not lost(NAMES["flags"][command], list(surface.flags(command)))


def test_proto_keeps_its_calls_and_the_number_and_type_of_each_field():
    today = surface.proto()
    assert not {name: gone for name, own in NAMES["proto"].items() if (gone := lost(own, today.get(name, ())))}


def test_package_keeps_its_exports():
    assert not lost(NAMES["exports"], [name for name in edge.__all__ if getattr(edge, name)])


@pytest.mark.parametrize("name", NAMES["python"])
def test_call_keeps_its_parameters_and_their_places(name):
    assert not lost(NAMES["python"][name], surface.parameters(name))


@pytest.mark.parametrize("command", NAMES["json"])
def test_json_keeps_its_keys(reports, command):
    assert not lost(NAMES["json"][command], surface.keys(reports[command]))


@needs_bubblewrap
def test_second_opinion_keeps_its_keys(tmp_path, llm):
    cv2.imwrite(tmp_path / "part.png", bracket()[0])
    llm.prose = [cell("submit(0)")]
    opinion = printed("investigate", tmp_path / "part.png", "--setup", "text", "--llm-url", llm.url)
    assert not lost(NAMES["investigate"], surface.keys(opinion))


def test_trace_keeps_its_steps(reports):
    assert not lost(NAMES["steps"], [line["step"] for result in reports["inspect"] for line in result["trace"]])


def test_station_keeps_its_status_routes_and_metrics(station):
    with edge.Client(station.address) as client:
        client.inspect(bracket()[0])
        assert not lost(NAMES["status"], dir(client.status()))
    pages = {path: get(station, path) for path in ("/ready", "/metrics", "/try", "/teach", "/review", "/shift")}
    assert {path: status for path, (status, _) in pages.items()} == dict.fromkeys(pages, 200)
    assert not lost(NAMES["metrics"], pages["/metrics"][1].split())
    assert 'voidgauge_frames_total{camera="",recipe="part",verdict="PASS"} 1' in pages["/metrics"][1]
