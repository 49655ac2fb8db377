import hashlib
import itertools
import json
from datetime import UTC, datetime, timedelta, timezone
from importlib.metadata import version

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import Frame, Inspector, Verdict
from edge.lab.simulator import simulate
from edge.pipeline.models import SHIPPED_MODEL
from edge.pipeline.recipe import load_recipe, parse_recipe
from edge.pipeline.regions.template.propose import propose
from edge.pipeline.result import outlines_of
from edge.pipeline.teach import teach
from edge.station.records.budget import Budget, evict
from edge.station.records.record import Query, RecordsError
from edge.station.records.reinspect import Reinspector
from edge.station.records.store import Place
from tests.station.parts import BAD, DOUBTFUL, GOOD, exposure

on_both = pytest.mark.parametrize("place", ["sqlite", "postgres"], indirect=True)
LENIENT = parse_recipe("format = 1\n[limits]\nvoid_ratio_pct = 60.0\n", "part")


def answers(station, *frames):
    return [station.submit(frame).result() for frame in frames]


def ids(station, **query):
    return [record.result.id for record in station.records.find(Query(**query))]


@on_both
def test_result_is_stored_whole_by_the_time_that_it_is_answered(open_station):
    station, before = open_station(station="line 3"), datetime.now(UTC)
    [result] = answers(station, Frame(BAD, camera="top", serial="S1", lot="L1", captured_at=before))
    [record] = station.records.find()
    assert (record.result, record.station, record.version) == (result, "line 3", version("voidgauge"))
    assert before.isoformat() <= record.received_at <= record.recorded_at <= datetime.now(UTC).isoformat()
    assert record.image_sha256 == hashlib.sha256(BAD.tobytes()).hexdigest()
    assert station.records.recipe(result.recipe.sha256).model_dump() == load_recipe("part").model_dump()
    assert json.loads(json.dumps(record.to_dict()))["record"]["id"] == record.id


@pytest.mark.parametrize(("keep_all", "kept"), [(False, [False, True, True, False]), (True, [True, True, True, False])])
def test_images_of_fail_and_review_are_kept_losslessly(open_station, keep_all, kept):
    station, images = open_station(keep_all_images=keep_all), [GOOD, BAD.astype(np.uint16) * 257, DOUBTFUL, b"junk"]
    assert [result.verdict for result in answers(station, *map(Frame, images))] == list(Verdict)
    records = list(station.records.find())
    assert [record.has_image for record in records] == kept
    for record, image in zip(records, images, strict=True):
        stored = station.records.image(record)
        assert (stored.dtype == image.dtype and np.array_equal(stored, image)) if record.has_image else stored is None


def test_images_can_be_at_any_fsspec_url(open_station, tmp_path):
    station = open_station(place=Place(tmp_path / "other", images=f"memory://{tmp_path.name}"))
    answers(station, Frame(BAD))
    [record] = station.records.find()
    assert np.array_equal(station.records.image(record), BAD)
    assert not list(tmp_path.rglob("*.tif"))
    evict(station.records, Budget(0))
    assert station.records.image(record) is None


def test_changed_image_is_refused(recording, place):
    answers(recording, Frame(BAD))
    [file] = place.data.rglob("*.tif")
    tifffile.imwrite(file, GOOD)
    with pytest.raises(RecordsError, match="does not have the recorded hash"):
        recording.records.image(next(recording.records.find()))


@on_both
def test_frame_sent_again_gets_its_stored_result_also_after_a_restart(open_station):
    frame = Frame(BAD, id="7", camera="top", serial="S1", lot="L1", captured_at=datetime.now(UTC))
    [first] = answers(open_station(), frame)
    station = open_station()
    [again] = answers(station, frame)
    assert again == first and outlines_of(again) and ids(station) == ["7"]
    assert [tally.frames for tally in station.records.tallies()] == [1]


def test_frame_sent_again_is_judged_by_the_recipe_and_the_model_of_today(open_station):
    frame, stations = Frame(BAD, id="7", serial="S1"), [{"recipes": {"part": LENIENT}}, {}, {"recipes": {"b": LENIENT}}]
    stations.append({"inspector": Inspector(device="cpu")})
    results = [answers(station := open_station(**settings), frame)[0] for settings in stations]
    assert [result.verdict for result in results[:3]] == ["PASS", "FAIL", "ERROR"] and results[3].model
    assert [record.result for record in station.records.find()] == results


@on_both
def test_same_frames_at_once_on_two_stations_get_one_record_each(open_station):
    stations, frames = [open_station(), open_station()], [Frame(BAD, id=str(n % 20)) for n in range(40)]
    futures = [station.submit(frame) for frame in frames for station in stations]
    answered = {future.result() for future in futures}
    records = list(stations[0].records.find())
    assert len(records) == 20 and answered == {record.result for record in records}
    assert all(np.array_equal(stations[1].records.image(record), BAD) for record in records)


def test_any_other_label_image_or_recipe_is_another_frame(recording):
    changes = [{}, {"camera": "b"}, {"id": "2"}, {"image": GOOD}, {"image": BAD.reshape(64, -1)}, {"recipe": "pad"}]
    changes += [{"serial": "S2"}, {"lot": "L2"}, {"source": "b.png"}, {"page": 1}, {"captured_at": datetime.now(UTC)}]
    answers(recording, *(Frame(**{"image": BAD, "camera": "a", "id": "1"} | change) for change in changes))
    assert len(ids(recording)) == len(changes)


def test_error_is_stored_once_and_does_not_stand_in_for_the_cured_frame(open_station):
    frame = Frame(BAD, id="7", recipe="new")
    answers(open_station(), frame, frame)
    station = open_station(recipes={"new": LENIENT})
    answers(station, frame)
    assert [record.result.verdict for record in station.records.find()] == [Verdict.ERROR, Verdict.PASS]


@on_both
def test_look_ups_match_labels_verdicts_and_times(recording, monkeypatch):
    monkeypatch.setattr("edge.station.records.store.PAGE", 2)
    answers(recording, Frame(GOOD, id="a", serial="S1", lot="L1"), Frame(BAD, id="b", serial="S1", camera="top"))
    middle = datetime.now(timezone(timedelta(hours=-7)))
    answers(
        recording, Frame(exposure(BAD, 1), id="c", serial="s1", lot="L1"), Frame(DOUBTFUL, id="d"), Frame(b"", id="e")
    )
    for expected, query in [
        ("abcde", {}),
        ("ab", {"serial": "S1"}),
        ("", {"serial": "S%"}),
        ("de", {"serial": ""}),
        ("c", {"lot": "L1", "verdicts": (Verdict.FAIL,)}),
        ("b", {"camera": "top", "recipe": "part"}),
        ("ade", {"verdicts": (Verdict.PASS, Verdict.REVIEW, Verdict.ERROR)}),
        ("cde", {"since": middle}),
        ("a", {"until": middle, "lot": "L1"}),
    ]:
        assert ids(recording, **query) == list(expected)
    assert [record.result.id for record in recording.records.find(newest_first=True)] == list("edcba")
    assert [point.verdict for point in recording.records.points(Query(lot="L1"), 5)] == [Verdict.FAIL, Verdict.PASS]
    [lot] = recording.records.tallies(Query(lot="L1", since=middle - timedelta(hours=1)))
    assert (lot.frames, lot.passed, lot.failed, lot.regions, lot.regions_failed) == (2, 1, 1, 2, 1)


@on_both
def test_any_text_is_stored_and_found(recording):
    long = "".join(map(chr, np.random.default_rng(0).integers(0x20000, 0x2A000, 4095)))

    numbers = itertools.count()

    @settings(max_examples=20)
    @given(st.sampled_from(["a\0b", "a?b", "\udce9", "'; --", long + "a", long + "b"]) | st.text(min_size=1))
    def check(text):
        [result] = answers(recording, Frame(exposure(GOOD, next(numbers)), id=text, camera=text, serial=text, lot=text))
        assert result.verdict is Verdict.PASS
        found = [record.result for record in recording.records.find(Query(serial=text, lot=text))]
        assert found[-1] == result and {one.serial for one in found} == {text}

    check()


@on_both
def test_budget_takes_the_oldest_images_and_never_an_open_review(recording, place):
    answers(recording, Frame(DOUBTFUL), *(Frame(BAD) for _ in range(3)))
    records, size = recording.records, next(place.data.rglob("*.tif")).stat().st_size

    def kept(budget):
        evict(records, budget)
        has_image = [record.has_image for record in records.find()]
        assert len(list(place.data.rglob("*.tif"))) == sum(has_image)
        return has_image

    assert kept(Budget(4 * size)) == [True] * 4
    assert kept(Budget(3 * size)) == [True, False, True, True]
    assert kept(Budget(0)) == kept(Budget(max_days=0)) == [True, False, False, False]
    records.decide(records.open_reviews(1)[0].id, "reject", reviewer="QE", reason="void")
    assert kept(Budget(max_days=0)) == [False] * 4


def test_taught_recipe_is_stored_whole(open_station, rules):
    image = simulate("pad", 1).image
    shapes = propose(rules.with_recipe("pad").inspect(image))
    taught = teach(load_recipe("pad"), image, shapes, region_limits={shapes[0]["name"]: {"void_count": 0}})
    station = open_station(recipes={"part": taught}, keep_all_images=True)
    [result] = answers(station, Frame(image))
    assert station.records.recipe(result.recipe.sha256).identity == taught.identity
    assert Reinspector(station.records).inspect(result, image).regions == result.regions != ()


@on_both
def test_stored_recipe_and_model_reproduce_the_result_when_their_files_are_gone(open_station, tmp_path):
    (folder := tmp_path / "recipes").mkdir()
    (folder / "own.onnx").write_bytes(SHIPPED_MODEL.read_bytes())
    (folder / "own.toml").write_text('format = 1\nmodel = "own.onnx"\nmm_per_px = 0.01\n[limits]\nvoid_count = 0\n')
    station = open_station(Inspector(device="cpu"), folder=folder)
    [result] = answers(station, Frame(BAD, recipe="own", serial="S1"))
    for file in folder.iterdir():
        file.unlink()
    [record] = station.records.find()
    again = Reinspector(station.records).inspect(record.result, station.records.image(record))
    assert result.model and result.findings and outlines_of(again)
    assert again.to_dict() | {"trace": None} == result.to_dict() | {"trace": None}
