"""Ids after a restore, the image budget, a filling disk, and who may read."""

import logging
import math
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from edge import Frame
from edge.station.records import schema
from edge.station.records.budget import Budget, change_budget, evict, stored_budget
from edge.station.records.store import DATABASE_FILE, Records
from tests.station.gate import wait_until
from tests.station.parts import BAD, GOOD
from tests.station.records.test_formats import FIRST


def add(station, count, image=GOOD):
    for _ in range(count):
        assert station.submit(Frame(image)).result().verdict != "ERROR"
    return list(station.records.find())[-count:]


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


@pytest.mark.parametrize("restart", [True, False])
def test_restore_from_backup_repeats_no_id(open_station, place, tmp_path, restart):
    station, file, backup = open_station(), place.data / DATABASE_FILE, tmp_path / "backup"
    issued = add(station, 2)
    copy_database(file, backup)
    for _ in range(2):
        issued += add(station, 3)
        copy_database(backup, file)
        station = open_station() if restart else station
    assert list(station.records.find()) == issued[:2]
    issued += add(station, 3)
    ids = [record.to_dict()["record"]["id"] for record in issued]
    assert ids[:2] == [1, 2] and ids == sorted(set(ids)) and ids[-1] < 2**53
    assert len({record.uid for record in issued}) == len(issued)


@pytest.mark.parametrize("place", ["postgres"], indirect=True)
def test_postgres_whose_sequence_went_back_repeats_no_id(open_station):
    first = open_station()
    issued = add(first, 3)
    with first.records.database.writing() as connection:
        connection.exec_driver_sql("TRUNCATE records RESTART IDENTITY CASCADE")
    second = open_station()
    for station in (first, second, first, second):
        issued += add(station, 1)
    assert len({record.id for record in issued}) == 7


def test_no_image_goes_unless_a_budget_was_set(recording):
    add(recording, 1, BAD)
    with recording.records.database.writing() as connection:
        old = datetime.now(UTC) - timedelta(days=9000)
        connection.execute(update(schema.images).values(kept_since=old, bytes=10**12))
    evict(recording.records, recording.recorder.upkeep.budget)
    assert next(recording.records.find()).has_image


@pytest.mark.parametrize("place", ["sqlite", "postgres"], indirect=True)
def test_budget_outlasts_a_start_that_names_none_and_can_be_lifted(open_station):
    open_station(budget=Budget(max_days=3650))
    assert open_station().recorder.upkeep.budget == Budget(max_days=3650)
    records = open_station(budget=Budget(max_bytes=10**9)).records
    assert stored_budget(records) == Budget(10**9, 3650)
    assert change_budget(records, Budget(max_days=math.inf)) == stored_budget(records) == Budget(10**9)


def test_what_goes_is_logged(recording, caplog):
    add(recording, 2, BAD)
    with caplog.at_level(logging.INFO):
        evict(recording.records, Budget(max_days=0))
    assert "Removed the images of records 1, 2, under the budget of 0 days" in caplog.text


def test_status_warns_while_the_disk_has_room_for_few_images(open_station, place, monkeypatch, caplog):
    monkeypatch.setattr("edge.station.records.upkeep.EVICT_INTERVAL_S", 0.02)
    station = open_station()
    station.recorder.upkeep.trial_bytes = shutil.disk_usage(place.data).free // 10
    wait_until(lambda: "disk_nearly_full" in [reason.code for reason in station.status().degraded])
    assert station.ready and caplog.text.count("frames get ERROR once it is full") == 1


def modes(folder):
    return {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (folder, *folder.rglob("*"))}


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX's")
class TestRights:
    @pytest.fixture(autouse=True)
    def open_umask(self):
        before = os.umask(0)
        yield
        os.umask(before)

    def test_new_records_are_for_their_owner_alone(self, open_station, place):
        add(open_station(), 1, BAD)
        assert modes(place.data) == {0} and list(place.data.rglob("*.tif"))

    def test_folder_that_is_set_up_for_a_group_is_shared_with_it(self, open_station, place):
        place.data.mkdir()
        place.data.chmod(0o2770)
        add(open_station(), 1, BAD)
        assert modes(place.data) == {0o070, 0o060}

    def test_earlier_records_are_closed_but_not_a_folder_that_holds_other_things(self, place):
        shutil.copytree(FIRST, place.data)
        ours = [place.data / DATABASE_FILE, place.data / "images"]
        for expected in ([0, 0, 7], [0, 0, 0]):
            for path in (*ours, place.data):
                path.chmod(0o777)
            with Records(place, create=True):
                assert [path.stat().st_mode & 0o007 for path in (*ours, place.data)] == expected
            (place.data / "expected.jsonl").unlink(missing_ok=True)
