import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.files.discovery import find_images, source_name

PNG = cv2.imencode(".png", np.zeros((2, 2), np.uint8))[1].tobytes()


def make(root, *names, content=PNG):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def found(root, **options):
    return [path.relative_to(root).as_posix() for path in find_images([root], **options)]


def test_folders_are_searched_to_any_depth_in_counting_order(tmp_path):
    make(tmp_path, "f10.png", "F2.TIF", "lot/deep/a.Jpeg")
    assert found(tmp_path) == ["F2.TIF", "f10.png", "lot/deep/a.Jpeg"]


def test_images_under_odd_names_are_found_by_content(tmp_path):
    make(tmp_path, "scan.001")
    make(tmp_path, "IM0001", content=bytes(128) + b"DICM")
    assert found(tmp_path) == ["IM0001", "scan.001"]


def test_sidecars_and_hidden_files_are_passed_over(tmp_path):
    make(tmp_path, "Thumbs.db", "notes.txt", "lot.csv", content=b"BMW;P1 2\n")
    make(tmp_path, "._a.png", ".cache/a.png", "a.png")
    make(tmp_path, "DICOMDIR", content=bytes(128) + b"DICM")
    assert found(tmp_path) == ["a.png"]


@pytest.mark.parametrize("name", ["a.tga", "a.IMG", "a.dat", "IM0001", "1.2.840.10008.7", "lot.zip"])
@pytest.mark.parametrize(("dtype", "mean"), [("u1", 12), ("u1", 80), ("u1", 200), ("<u2", 3000), (">u2", 20000)])
def test_pixels_without_a_signature_are_listed_under_any_name_and_at_any_grey(tmp_path, name, dtype, mean):
    make(tmp_path, name, content=np.random.default_rng(0).normal(mean, 2, (96, 96)).astype(dtype).tobytes())
    assert found(tmp_path) == [name]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_no_image_under_any_name(tmp_path, encoding):
    make(tmp_path, "README", "scan.xtekct", "a.hdr", content="[Röhre]\r\nkV=\t90\r\n".encode(encoding) * 9000)
    assert found(tmp_path) == []


def test_all_that_is_passed_over_is_reported_with_its_cause(tmp_path):
    make(tmp_path, "Thumbs.db", "report.PDF", "lot.xlsx", content=bytes(range(256)))
    make(tmp_path, "lot.done", content=b"")
    make(tmp_path, ".b.png", ".cache/a.png", "images/a.png", "voids/a.png", "parts/a.png")
    causes = {}
    find_images([tmp_path / "parts", tmp_path], passed_over=lambda path, cause: causes.update({path.name: cause}))
    assert causes == {
        **dict.fromkeys(("Thumbs.db", "report.PDF", "lot.xlsx", "lot.done"), "no image"),
        **dict.fromkeys((".b.png", ".cache"), "hidden"),
        "voids": "masks or overlays",
    }


def test_whatever_is_named_as_an_image_is_listed_so_that_it_gets_its_error(tmp_path):
    make(tmp_path, "empty.png", "other.webp", content=b"")
    (tmp_path / "gone.tif").symlink_to("nowhere")
    assert found(tmp_path) == ["empty.png", "gone.tif", "other.webp"]


def test_paths_named_by_the_user_are_always_listed_and_only_once(tmp_path):
    make(tmp_path, "a.png", ".b.txt")
    named = [tmp_path / "missing", tmp_path / ".b.txt", tmp_path / "a.png"]
    assert find_images([*named, tmp_path]) == named


def test_pipes_and_link_loops_do_not_hang_the_search(tmp_path):
    make(tmp_path, "lot/a.png")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "lot/up").symlink_to(tmp_path)
    assert found(tmp_path) == ["lot/a.png"]


def test_broken_link_may_have_led_to_images(tmp_path):
    for name, target in {"self": "self", "lot8": "unmounted/lot8", "notes.txt": "gone"}.items():
        (tmp_path / name).symlink_to(target)
    assert found(tmp_path) == ["lot8", "self"]


def test_masks_and_earlier_output_are_not_taken_for_images(tmp_path):
    make(tmp_path, "set/images/a.png", "set/voids/a.png", "set/parts/a.png", "masks/a.png")
    make(tmp_path, "out/overlays/a.png", "out/voids/a.png", "out/parts/a.png")
    make(tmp_path, "out/results.jsonl", content=b"{}")
    assert found(tmp_path, exclude=[tmp_path / "masks"]) == ["set/images/a.png"]


def test_an_ordinary_folder_called_parts_is_searched(tmp_path):
    make(tmp_path, "parts/a.png", "voids/b.png")
    assert found(tmp_path) == ["parts/a.png", "voids/b.png"]


def test_name_that_is_not_utf8_becomes_valid_text():
    assert source_name(Path(os.fsdecode(b"caf\xe9.png"))) == "caf\\xe9.png"
    assert source_name(Path("café.png")) == "café.png"
