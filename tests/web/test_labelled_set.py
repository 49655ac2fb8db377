import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from edge.lab.training.own_set import read_examples
from edge.pipeline.errors import SetupError
from edge.pipeline.recipe import load_recipe
from edge.web.labelled_set import masks_of
from tests.station.parts import BAD


def two_voids():
    pixels = BAD.astype(np.uint16) * 200
    pixels[85:100, 25:40] += 10_000
    return pixels


def test_export_is_a_set_that_train_reads_with_the_reviewer_s_word_on_each_void(site, tmp_path):
    dismissed, confirmed, unmarked, damaged = (site.send(two_voids()) for _ in range(4))
    large, small = (finding.id for finding in sorted(dismissed.result.findings, key=lambda f: -f.area_px))
    site.decide(dismissed, "accept", dismissed=large)
    site.decide(confirmed, "reject", confirmed=small)
    site.decide(unmarked, "reject")
    site.decide(damaged, "reject", confirmed=small)
    max(tmp_path.glob("data/images/*/*.tif"), key=lambda file: file.stat().st_mtime_ns).write_bytes(b"")

    zipfile.ZipFile(io.BytesIO(site.http.get("/review/labels.zip?recipe=part").content)).extractall(tmp_path / "set")
    examples, _, left_out = read_examples(tmp_path / "set", load_recipe("part"))
    assert ([np.count_nonzero(example.voids) for example in examples], left_out) == ([225, 625], [])
    assert all(np.array_equal(e.image, two_voids()) and np.count_nonzero(e.parts) == 10_000 for e in examples)
    lines = [json.loads(line) for line in (tmp_path / "set/decisions.jsonl").read_text().splitlines()]
    assert [(line["record"], "left_out" in line) for line in lines] == [(4, True), (2, False), (1, False)]


def test_confirming_a_dropped_finding_adds_it_and_another_outline_is_never_passed_off_as_seen(site, rules):
    rule = "format = 1\nrules.min_box_area_px = 300\nlimits.void_ratio_pct = 1"
    (site.folder / "own.toml").write_text(rule)
    site.station.recipes.reload()
    record = site.send(two_voids(), recipe="own")
    site.decide(record, "reject", confirmed=[finding.id for finding in record.result.findings if finding.dropped_by])
    record, fresh = site.records.get(record.id), rules.inspect(two_voids())
    assert np.count_nonzero(masks_of(record, fresh, BAD.shape)["voids"]) == 625
    changed = replace(fresh, findings=tuple(replace(found, area_px=found.area_px + 1) for found in fresh.findings))
    with pytest.raises(SetupError, match="outlines that the reviewer saw"):
        masks_of(record, changed, BAD.shape)
