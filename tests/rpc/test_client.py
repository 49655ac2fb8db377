import io
import socket
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from itertools import islice
from queue import SimpleQueue

import numpy as np
import pytest
from PIL import Image

from edge import Client, Frame, RawPixels, ServiceError, Verdict
from edge.lab.simulator import KINDS, simulate
from edge.pipeline.recipe import BUILT_IN, load_recipe
from edge.pipeline.result import outlines_of, region_mask, void_mask
from edge.rpc.stream import WINDOW
from edge.station.frame import MAX_FRAME_BYTES
from tests.station.gate import PATIENCE_S, settled
from tests.station.packing import DEPTHS, pack

PART = simulate("part", 0, 128).image


def without_times(result):
    return result.to_dict() | {"trace": [line.step for line in result.trace]}


@pytest.mark.parametrize("kind", KINDS)
def test_both_calls_give_the_result_of_the_inspector(client, inspector, kind):
    image = simulate(kind, 1).image
    expected = inspector.with_recipe(kind).inspect(image, id="a", source="lot/a.png", page=3)
    frame = Frame(image, recipe=kind, id="a", source="lot/a.png", page=3)
    assert expected.regions
    for result in (client.inspect(frame), *client.stream([frame])):
        assert without_times(result) == without_times(expected)


@pytest.mark.parametrize("padding", [None, 3])
@pytest.mark.parametrize("format", DEPTHS)
def test_every_raw_format_measures_as_its_pixels(client, inspector, format, padding):
    pixels = np.rint(PART[:, :127] / PART.max() * (2 ** DEPTHS[format] - 1))
    pixels = pixels.astype(np.uint8 if format == "Mono8" else np.uint16)
    data, stride = pack(pixels, format, padding)
    result = client.inspect(Frame(RawPixels(data, 127, 128, format, stride), id="a"))
    assert result.regions
    assert without_times(result) == without_times(inspector.inspect(pixels, id="a"))


def test_encoded_file_measures_as_its_pixels(client, inspector):
    file = io.BytesIO()
    Image.fromarray(PART).save(file, "PNG")
    assert without_times(client.inspect(Frame(file.getvalue(), id="a"))) == without_times(
        inspector.inspect(PART, id="a")
    )


def test_16_bit_frame_of_4096_square_is_measured(client):
    image = np.random.default_rng(0).integers(50_000, 50_400, (4096, 4096), np.uint16)
    image[1000:1400, 1000:1500] -= 30_000
    assert [region.area_px for region in client.inspect(image).regions] == [400 * 500]


@pytest.mark.parametrize("image", [PART, b"not an image", np.zeros(3)], ids=["good", "refused there", "refused here"])
def test_labels_come_back_whatever_becomes_of_the_frame(client, image):
    taken = datetime(2026, 3, 1, 12, 0, 0, 250, timezone(timedelta(hours=2)))
    result = client.inspect(Frame(image, id="7", camera="top", serial="Nº 1", lot="L9", captured_at=taken))
    assert (result.id, result.source, result.camera, result.serial, result.lot) == ("7", "7", "top", "Nº 1", "L9")
    assert result.captured_at == "2026-03-01T10:00:00.000250+00:00"


def test_frames_without_an_id_get_different_ones(client):
    results = list(client.stream([PART, PART, Frame(b""), Frame(b"")]))
    assert len({result.id for result in results if result.id == result.source}) == 4


def test_outlines_travel_only_when_asked_for(client, inspector):
    image = simulate("ball-grid", 1).image
    assert outlines_of(client.inspect(image)) is None
    remote = client.inspect(Frame(image, recipe="ball-grid", _with_outlines=True))
    local = inspector.with_recipe("ball-grid").inspect(image)
    assert void_mask(local, outlines_of(local)).any()
    assert np.array_equal(void_mask(remote, outlines_of(remote)), void_mask(local, outlines_of(local)))
    assert np.array_equal(region_mask(outlines_of(remote)), region_mask(outlines_of(local)))


def test_bad_frames_keep_their_place_and_the_stream_lives_on(client):
    bad = [
        ("unsupported", {"image": b"not an image"}),
        ("unknown_recipe", {"image": PART, "recipe": "../part"}),
        ("bad_pixels", {"image": RawPixels(bytes(5), 4, 4, "Mono8")}),
        ("bad_pixels", {"image": np.full((8, 8), np.nan)}),
        ("bad_frame", {"image": [[1, 2], [3]]}),
        ("bad_frame", {"image": PART, "serial": 17}),
        ("too_large", {"image": bytes(MAX_FRAME_BYTES + 2**21)}),
    ]
    frames = [frame for _, keys in bad for frame in (Frame(**keys, id="bad"), Frame(PART, id="good"))]
    results = list(client.stream(frames))
    assert [result.id for result in results] == ["bad", "good"] * len(bad)
    assert [result.reasons[0].code for result in results[::2]] == [code for code, _ in bad]
    assert [result.verdict is Verdict.ERROR for result in results] == [True, False] * len(bad)


def test_each_result_arrives_before_the_next_frame_is_taken(client):
    camera = SimpleQueue()
    results = client.stream(iter(lambda: camera.get(timeout=PATIENCE_S), None))
    for frame in (Frame(PART, id="a"), Frame(np.zeros(3), id="b"), Frame(PART, id="c")):
        camera.put(frame)
        assert next(results).id == frame.id
    camera.put(None)
    assert list(results) == []


def test_empty_stream_has_no_results(client):
    assert list(client.stream([])) == []


def test_camera_fault_is_raised_after_the_results_before_it(client):
    def camera():
        yield Frame(PART, id="a")
        raise OSError("the cable came out")

    results = client.stream(camera())
    assert next(results).id == "a"
    with pytest.raises(OSError, match="cable"):
        next(results)


def test_caller_that_stops_reading_stops_the_camera(client):
    taken = []
    results = client.stream(taken.append(index) or PART for index in range(1000))
    assert len(list(islice(results, 2))) == 2
    assert settled(lambda: len(taken)) <= WINDOW + 2
    results.close()
    assert client.inspect(PART).verdict is not Verdict.ERROR


def test_status_names_the_engine_and_the_recipes(client):
    status = client.status()
    assert (status.ready, status.device, status.model, status.degraded) == (True, "cpu", None, ())
    assert status.recipes == tuple(load_recipe(name).identity for name in BUILT_IN)


CALLS = [Client.status, lambda client: client.inspect(PART), lambda client: list(client.stream([PART] * 100))]


@pytest.mark.parametrize("call", CALLS)
def test_dead_service_raises_with_its_address(call):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with Client(address) as client, pytest.raises(ServiceError, match=f"{address} is unavailable"):
            call(client)


@pytest.mark.parametrize("call", CALLS[1:])
def test_stalled_service_raises_after_the_timeout(server, gate, call):
    gate.open.clear()
    with Client(server.address, timeout_s=0.2) as client, pytest.raises(ServiceError, match="did not answer in time"):
        call(client)


@pytest.mark.parametrize(
    "program",
    [
        "import edge; assert edge.Client(sys.argv[1]).inspect(edge.Frame(b'x')).verdict == 'ERROR'",
        "from edge.cli.main import app; app(['--help'], standalone_mode=False)",
    ],
    ids=["client", "help"],
)
def test_heavy_libraries_stay_unloaded(server, program):
    check = f"import sys; {program}; sys.exit(sorted({{'numba', 'onnxruntime', 'openai'}} & set(sys.modules)) or 0)"
    subprocess.run([sys.executable, "-c", check, server.address], check=True, timeout=PATIENCE_S)
