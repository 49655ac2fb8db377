"""A frozen detector."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from edge import Frame
from edge.pipeline.recipe import parse_recipe
from edge.station.recipes import load_recipes
from edge.station.records.reinspect import Reinspector
from edge.station.records.rejudge import Rejudge
from edge.station.station import Station
from tests.station.parts import BAD, GOOD, exposure
from tests.station.test_hot_folder import encoded

LENIENT = parse_recipe("format = 1\n[limits]\nvoid_ratio_pct = 60.0\n", "part")
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
LATER = NOON + timedelta(seconds=1)


@pytest.fixture
def unrecorded(rules):
    with closing(Station(rules, load_recipes(), 4)) as station:
        yield station


def verdicts(station, *frames):
    return [station.submit(frame).result().verdict for frame in frames]


def notices(station):
    return [reason.message for reason in station.status().degraded if reason.code == "detector_frozen"]


def test_picture_under_new_serials_is_held_and_named_in_the_status_until_the_camera_recovers(recording):
    frames = [Frame(GOOD, id="1", camera="top", serial=f"S{n}") for n in range(3)]
    assert verdicts(recording, *frames, *frames) == ["PASS", "REVIEW", "REVIEW"] * 2
    held = recording.records.open_reviews(9)
    assert [(record.result.serial, record.has_image) for record in held] == [("S1", True), ("S2", True)]
    assert held[0].result.reasons[0].code == "repeated_picture" and "'S0'" in held[0].result.reasons[0].message
    assert verdicts(recording, Frame(exposure(GOOD, 1), camera="side", serial="S3")) == ["PASS"]
    [notice] = notices(recording)
    assert "'top'" in notice
    assert verdicts(recording, Frame(exposure(GOOD, 2), camera="top", serial="S4")) == ["PASS"]
    assert not notices(recording)


def test_stale_buffers_in_turn_neither_pass_nor_fail_a_part(unrecorded):
    buffers = [GOOD, BAD, exposure(GOOD, 1)]
    frames = [Frame(buffers[n % 3], serial=f"S{n}") for n in range(9)]
    assert verdicts(unrecorded, *frames) == ["PASS", "FAIL", "PASS", *["REVIEW"] * 6]


@pytest.mark.parametrize(
    ("labels", "last"),
    [
        ([{}, {}], "PASS"),
        ([{"camera": "top", "id": "1"}, {"camera": "top", "id": "2"}], "PASS"),
        ([{"serial": "S1", "id": "1"}, {"serial": "S1", "id": "2", "recipe": "any-void"}], "PASS"),
        ([{}, {"serial": "S1"}], "PASS"),
        ([{}, {"serial": "S1"}, {}, {"serial": "S2"}], "REVIEW"),
        ([{"serial": "S1", "camera": "top"}, {"serial": "S2", "camera": "side"}], "REVIEW"),
        ([{"serial": "S1", "recipe": "unknown"}, {"serial": "S2"}], "REVIEW"),
        ([{"camera": "top", "id": "1", "captured_at": time} for time in (NOON, LATER)], "PASS"),
        ([{"camera": "top", "id": str(time), "captured_at": time} for time in (NOON, LATER)], "REVIEW"),
    ],
)
def test_only_a_claim_to_another_part_or_exposure_is_held(unrecorded, labels, last):
    assert verdicts(unrecorded, *(Frame(GOOD, **some) for some in labels))[-1] == last


def test_picture_belongs_to_the_frame_that_came_first_though_a_later_is_quicker(unrecorded):
    large = np.kron(GOOD, np.ones((6, 6), np.uint8))
    for n in range(3):
        image = exposure(large, n)
        frames = Frame(encoded(image, "PNG"), serial="first"), Frame(image, serial="second")
        results = [future.result() for future in [unrecorded.submit(frame) for frame in frames]]
        assert ["repeated_picture" in [reason.code for reason in one.reasons] for one in results] == [False, True]


@pytest.mark.parametrize("place", ["sqlite", "postgres"], indirect=True)
def test_restart_or_replica_with_another_recipe_still_knows_whose_picture_it_is(open_station):
    first, second, third = (Frame(BAD, id="1", serial=f"S{n}") for n in range(3))
    assert verdicts(open_station(), first, second) == ["FAIL", "REVIEW"]
    assert verdicts(open_station(recipes={"part": LENIENT}), second, first, third) == ["REVIEW", "PASS", "REVIEW"]


def test_no_replay_passes_a_held_frame(recording):
    verdicts(recording, *(Frame(GOOD, serial=serial) for serial in "AB"))
    records = recording.records
    [held] = records.open_reviews(9)
    again = Rejudge(records, LENIENT)(held), Reinspector(records).inspect(held.result, records.image(held), LENIENT)
    assert [(result.verdict, result.reasons) for result in again] == [("REVIEW", held.result.reasons)] * 2
