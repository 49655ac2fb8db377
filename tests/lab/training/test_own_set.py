import json

import cv2
import numpy as np
import pytest

from edge.lab.training.own_set import hold_out, read_examples
from edge.lab.training.polygons import class_roles
from edge.pipeline.errors import SetupError
from edge.pipeline.recipe import load_recipe, parse_recipe

pytest.importorskip("supervision", reason="polygon exports need the train extra")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

PAD, VOID = [10, 10, 90, 10, 90, 70, 10, 70], [30, 20, 50, 20, 50, 40, 30, 40]
PART = load_recipe("part")


def write_images(folder):
    folder.mkdir(parents=True, exist_ok=True)
    image = np.full((80, 100), 220.0)
    image[10:70, 10:90], image[20:40, 30:50] = 60, 110
    for name in ("a", "b"):
        cv2.imwrite(str(folder / f"{name}.png"), np.random.default_rng(0).normal(image, 2).astype(np.uint8))


def write_coco(root, file="train/_annotations.coco.json", images="train", shapes=(PAD, VOID)):
    write_images(root / images)
    export = {
        "categories": [{"id": 1, "name": "chip"}, {"id": 2, "name": "Void"}],
        "images": [{"id": n, "file_name": f"{name}.png", "width": 100, "height": 80} for n, name in enumerate("ab")],
        "annotations": [
            {"id": 2 * n + k, "image_id": n, "category_id": k + 1, "bbox": [1, 1, 9, 9], "segmentation": [shape]}
            for n in range(2)
            for k, shape in enumerate(shapes)
            if shape
        ],
    }
    (root / file).parent.mkdir(exist_ok=True)
    (root / file).write_text(json.dumps(export))


def write_yolo(root, images="train/images", labels="train/labels", lines=None):
    write_images(root / images)
    (root / labels).mkdir(parents=True)
    (root / "data.yaml").write_text("names: [chip, void]\n")
    points = [" ".join(map(str, (np.reshape(shape, (-1, 2)) / (100, 80)).ravel())) for shape in (PAD, VOID)]
    for name in "ab":
        (root / labels / f"{name}.txt").write_text(lines or f"0 {points[0]}\n1 {points[1]}\n")


@pytest.mark.parametrize(
    ("write", "layout"),
    [
        (write_coco, ()),
        (write_coco, ("annotations/instances_default.json", "images/default")),
        (write_coco, ("result.json", "images")),
        (write_yolo, ()),
        (write_yolo, ("images/train", "labels/train")),
        (write_yolo, ("images", "labels")),
    ],
)
def test_polygon_exports_become_masks_of_the_drawn_area(tmp_path, write, layout):
    write(tmp_path, *layout)
    examples, _, left_out = read_examples(tmp_path, PART)
    assert len(examples) == 2 and not left_out
    assert examples[0].voids[20:40, 30:50].all()
    assert np.count_nonzero(examples[0].voids) == 400
    assert np.count_nonzero(examples[0].parts) == 4800
    assert examples[0].cracks is None


def test_recipe_finds_the_regions_that_were_not_labelled(tmp_path):
    write_coco(tmp_path, shapes=(None, VOID))
    assert np.count_nonzero(read_examples(tmp_path, PART)[0][0].parts) == pytest.approx(4800, rel=0.03)


def test_dark_voids_are_inverted_for_the_model(tmp_path):
    write_coco(tmp_path)
    recipe = parse_recipe('format = 1\nregions.material = "bright"\nlimits.void_count = 0', "inverted")
    assert np.array_equal(read_examples(tmp_path, recipe)[0][0].image, ~read_examples(tmp_path, PART)[0][0].image)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("1 0.5 0.5 0.2 0.2", "with boxes"),
        ("0 0.1 0.1 0.9 0.1 0.9 0.9\n1 0.5 0.5 0.2 0.2", "with boxes"),
        ("x y", "cannot be read"),
    ],
)
def test_boxes_and_damaged_labels_are_refused(tmp_path, lines, reason):
    write_yolo(tmp_path, lines=lines)
    with pytest.raises(SetupError, match=reason):
        read_examples(tmp_path, PART)


def test_folder_of_no_known_layout_is_told_the_layouts(tmp_path):
    with pytest.raises(SetupError, match=r"voids/.*COCO.*YOLO"):
        read_examples(tmp_path, PART)


def test_classes_are_known_by_their_names():
    assert class_roles({"Voids", "hairline crack", "pad"}) == {
        "Voids": "voids",
        "hairline crack": "cracks",
        "pad": "parts",
    }
    assert class_roles({"bubble"}) == {"bubble": "voids"}
    with pytest.raises(SetupError, match="no class has 'void'"):
        class_roles({"bubble", "pad"})


@pytest.mark.parametrize(("count", "held_count"), [(2, 1), (50, 10)])
def test_held_out_examples_are_never_taught(count, held_count):
    taught, held = hold_out(np.random.default_rng(0), list(range(count)), list(map(str, range(count))))
    assert len(held) == held_count
    assert sorted(taught + held) == list(range(count))


def test_copies_of_a_picture_are_all_taught_or_all_held_out(tmp_path):
    one, two, three = np.random.default_rng(0).integers(0, 255, (3, 40, 40), np.uint8)
    images = {"a": one, "b": np.rot90(one), "c": one[::-1], "d_jpg.rf.0a1b": two, "d_jpg.rf.2c3d": three}
    for name, image in images.items():
        for folder, picture in (("images", image), ("parts", image | 255), ("voids", 0 * image)):
            (tmp_path / folder).mkdir(exist_ok=True)
            cv2.imwrite(tmp_path / folder / f"{name}.png", picture)
    examples, pictures, _ = read_examples(tmp_path, PART)
    for seed in range(8):
        held = hold_out(np.random.default_rng(seed), examples, pictures)[1]
        assert held in (examples[:3], examples[3:])
    with pytest.raises(SetupError, match="copies of one picture"):
        hold_out(np.random.default_rng(0), examples[:3], pictures[:3])


def test_pinhole_that_inspection_would_fill_is_learnt_as_no_void(tmp_path):
    image, parts = np.full((80, 100), 220.0), np.zeros((80, 100), np.uint8)
    parts[10:70, 10:90] = 255
    parts[20:23, 20:23] = parts[40:60, 50:70] = 0
    image[parts > 0] = 60
    for folder, picture in (
        ("images", np.random.default_rng(0).normal(image, 2)),
        ("parts", parts),
        ("voids", 0 * parts),
    ):
        (tmp_path / folder).mkdir()
        for name in "ab":
            cv2.imwrite(str(tmp_path / folder / f"{name}.png"), picture.astype(np.uint8))
    example = read_examples(tmp_path, PART)[0][0]
    assert (example.parts[21, 21], example.parts[50, 60], example.voids.any()) == (255, 0, False)
