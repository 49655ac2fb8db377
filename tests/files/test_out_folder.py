import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.files.labelled import folded
from edge.files.out_folder import OutFolder, claim_out_folder
from edge.pipeline.errors import SetupError


def names(*images):
    paths = [Path(image) for image in images]
    out = OutFolder(Path("never-written"), paths)
    return [out.claim_name(path, 0) for path in paths]


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def test_pictures_are_named_by_stem():
    assert names("lot/a.b.tif", "IM1") == ["a.b.png", "IM1.png"]


def test_namesakes_are_named_by_what_differs():
    assert names("in/lot1/a.tif", "in/lot2/a.tif") == ["lot1_a.tif.png", "lot2_a.tif.png"]
    assert names("b.tif", "B.dcm") == ["b.tif.png", "B.dcm.png"]


def test_longest_input_name_still_fits():
    assert all(len(os.fsencode(name)) <= 240 for name in names(f"x/{'é' * 125}.tif", f"y/{'é' * 125}.tif"))


pieces = st.sampled_from(["a", "A", "é", "e\u0301", ".tif", ".page1", "~2", "x/", "x_"])


@given(st.sets(st.lists(pieces, max_size=4).map(lambda parts: Path("".join(parts) + ".tif")), max_size=12))
def test_no_two_pages_share_a_name_even_where_case_is_ignored(images):
    out = OutFolder(Path("never-written"), sorted(images))
    claimed = [folded(out.claim_name(image, page)) for image in sorted(images) for page in range(3)]
    assert len(set(claimed)) == len(claimed)


def refusal(folder, images, other_inputs=(), *, overwrite):
    with pytest.raises(SetupError) as raised, claim_out_folder(folder, images, other_inputs, overwrite=overwrite):
        pass
    return str(raised.value)


def test_masks_without_results_are_protected(tmp_path):
    touch(tmp_path / "voids/a.png")
    assert "voids is not empty" in refusal(tmp_path, [Path("a.png")], overwrite=False)


def test_output_that_became_a_labelled_set_is_never_overwritten(tmp_path):
    touch(tmp_path / "results.jsonl")
    touch(tmp_path / "voids/a.png")
    assert "the labelled set" in refusal(tmp_path, [touch(tmp_path / "images/a.png")], overwrite=True)


def test_earlier_output_is_never_overwritten_while_it_is_an_input(tmp_path):
    touch(tmp_path / "results.jsonl")
    mask = touch(tmp_path / "parts/a.png")
    assert "the input" in refusal(tmp_path, [mask], overwrite=True)
    assert "the input" in refusal(tmp_path, [Path("a.png")], [mask.parent], overwrite=True)
