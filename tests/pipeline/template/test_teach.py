import copy

import numpy as np
import pytest
from typer.testing import CliRunner

from edge import Inspector, SetupError
from edge.cli.main import app
from edge.pipeline.recipe import load_recipe, parse_recipe, recipe_from
from edge.pipeline.recipe.text import recipe_keys, recipe_text
from edge.pipeline.regions.template.propose import propose
from edge.pipeline.result import outlines_of, region_mask
from edge.pipeline.teach import teach
from tests.pipeline.drawing import part, shot
from tests.pipeline.template import line
from tests.pipeline.template.line import ball_grid, circle, frame, rectangle

TWO_VOIDS = shot(part((50, 60, 20, 20), (140, 60, 20, 20)), 0.7, 1.5)
HALVES = [rectangle("left", 32, 32, 112, 192), rectangle('right "R"', 112, 32, 192, 192)]


@pytest.fixture(scope="module")
def recipe():
    limits = {"limits": {"void_ratio_pct": 5, "void_count": None}, "region_limits": {"left": {"void_ratio_pct": 2}}}
    speck = {"shape": "polygon", "points": [[40 + step, 170 + step % 2 * 3] for step in range(14)]}
    return teach(load_recipe("part"), TWO_VOIDS, HALVES, [speck], name="halves", mm_per_px=0.02, **limits)


def test_each_region_is_judged_by_its_own_limits(recipe):
    result = Inspector(recipe, rules_only=True).inspect(TWO_VOIDS)
    assert [(region.name, region.verdict) for region in result.regions] == [("left", "FAIL"), ('right "R"', "PASS")]
    assert [region.void_ratio_pct for region in result.regions] == pytest.approx([3.125, 3.125], abs=0.2)
    assert "2.00 % limit" in result.reasons[0].message


def test_ball_takes_its_own_limits_then_its_grids_then_the_recipes(recipe):
    keys = recipe_keys(recipe)
    keys["regions"]["taught"] = [ball_grid(2, name="U1", skip=["B1"])]
    keys["region_limits"] = {"U1-A2": {"void_count": 1}, "U1": {"void_count": 3, "guard_band_pp": 1}}
    own, shared = (recipe_from(keys).limits_for(name) for name in ("U1-A2", "U1-B2"))
    assert (own.void_count, own.guard_band_pp, own.void_ratio_pct, shared.void_count) == (1, 1, 5, 3)
    reordered = keys | {"region_limits": dict(reversed(keys["region_limits"].items()))}
    assert recipe_from(reordered).identity == recipe_from(keys).identity


def test_written_recipe_reads_back_to_the_same_hash_whatever_its_line_ends(recipe):
    text = recipe_text(recipe)
    assert parse_recipe(text, "other").identity == parse_recipe(text.replace("\n", "\r\n"), "other").identity
    assert parse_recipe(text, "other").identity == recipe.identity
    assert '[[regions.taught]]\nshape = "rectangle"\nname = "left"\nbox = [32.0, 32.0, 112.0, 192.0]\n' in text


def test_hash_covers_the_reference(recipe):
    assert teach(recipe, TWO_VOIDS[::-1], HALVES).identity != teach(recipe, TWO_VOIDS, HALVES).identity


def test_hash_of_a_recipe_without_taught_regions_stays_as_stations_stored_it():
    plain = parse_recipe('format = 1\nregions.find = "pads"\nlimits.void_ratio_pct = 2', "qfn")
    assert plain.identity.sha256 == "e2436551442ea4e1a326a5e339454f38535253051b26041f3bcf28f835c4c0f2"


def test_recipe_command_lists_the_regions_and_their_limits(recipe, tmp_path):
    (tmp_path / "halves.toml").write_text(recipe_text(recipe), encoding="utf-8")
    lines = CliRunner().invoke(app, ["recipe", str(tmp_path / "halves.toml")]).stdout.splitlines()
    assert 'taught regions (2): left, right "R"' in lines
    assert "region_limits.left.void_ratio_pct = 2" in lines


ZIGZAG = {"shape": "polygon", "name": "z", "points": [[50, 50], [60, 50], [60, 60]] * 4000}


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("regions.taught", [circle("a", 50, 50, 1)], "regions.taught.0.radius: "),
        ("regions.taught", [circle("a", 50, 50, 9) | {"center": [1, 1]}], "regions.taught.0.center: unknown key"),
        ("regions.taught", [circle("a", "50", 50, 9)], "regions.taught.0.centre.0: "),
        ("regions.taught", [{"shape": "oval"}], "regions.taught.0: .*'rectangle', 'circle'"),
        ("regions.taught", [circle("", 50, 50, 9)], "regions.taught.0.name: a region needs a name"),
        ("regions.taught", [circle("a\nb", 50, 50, 9)], "regions.taught.0.name: .*control characters"),
        ("regions.taught", [ball_grid(2), circle("A1", 50, 50, 9)], "regions.taught.1.name: two regions"),
        ("regions.taught", [circle("a", 220, 50, 9)], "regions.taught.0: 'a' reaches outside"),
        ("regions.taught", [rectangle("a", 90, 50, 40, 80)], "regions.taught.0.box: "),
        ("regions.taught", [ball_grid(2, skip=["C1"])], "regions.taught.0: skip: 'C1' .* A1 to B2"),
        ("regions.taught", [ball_grid(101, 7)], "regions.taught: 10,202 regions and areas is over the limit"),
        ("regions.taught", [ZIGZAG, ZIGZAG], "regions.taught: 24,014 points is over the limit"),
        ("regions.leave_out", [circle("", 99, 99, 999)] * 20, "cover the picture more than 20 times"),
        ("regions.leave_out", [ZIGZAG | {"points": [[0, 0], [1, 9e4], [2, 0]] * 30}], "outlines together are over"),
        ("regions.taught", [], "regions.leave_out needs regions.taught"),
        ("regions.count", 2, "regions.count "),
        ("regions.reference", None, "regions.taught needs regions.reference"),
        ("regions.reference.png", "iVBORw0KGgo=", "regions.reference: png is damaged"),
        ("regions.reference.halvings", 1, "regions.reference: png must be .* 112 × 112 px"),
        ("region_limits.Left", {"void_count": 1}, "region_limits.Left: no taught region"),
        ("region_limits.left.void_ratio", 1, "region_limits.left.void_ratio: unknown key"),
    ],
)
def test_errors_name_the_key(recipe, key, value, message):
    keys = table = copy.deepcopy(recipe_keys(recipe))
    *path, last = key.split(".")
    for step in path:
        table = table[step]
    table[last] = value
    with pytest.raises(SetupError, match=message):
        recipe_from(keys)


@pytest.mark.parametrize(
    ("pixels", "shapes", "leave_out", "message"),
    [
        (np.zeros((224, 224), np.uint8), HALVES, [], "cannot be the reference: the frame is blank"),
        (TWO_VOIDS, [rectangle("all", 0, 0, 224, 224)], [], "too few edges"),
        (TWO_VOIDS, HALVES, [rectangle("", 31, 31, 112, 193)], "nothing is left to measure of left"),
        (TWO_VOIDS, [circle("air", 14, 14, 9)], [], "air: it shows only air"),
    ],
)
def test_recipe_that_could_never_pass_is_not_taught(pixels, shapes, leave_out, message):
    with pytest.raises(SetupError, match=message):
        teach(load_recipe("part"), pixels, shapes, leave_out)


@pytest.mark.parametrize(
    ("product", "base", "shape"),
    [(line.bracket, "part", "polygon"), (line.grid(without=[(0, 0), (2, 2)]), "ball-grid", "ball-grid")],
)
def test_accepted_regions_are_those_that_were_found(product, base, shape):
    pixels, finder = frame(product, turn_deg=6)[0], Inspector(base, rules_only=True)
    found = finder.inspect(pixels)
    shapes = propose(found)
    again = finder.with_recipe(teach(finder.recipe, pixels, shapes)).inspect(pixels)
    assert [table["shape"] for table in shapes] == [shape]
    assert [region.name for region in again.regions] == [region.name for region in found.regions]
    before, after = (region_mask(outlines_of(result)) > 0 for result in (found, again))
    assert (before & after).sum() / (before | after).sum() > 0.97
    assert again.void_ratio_pct == pytest.approx(found.void_ratio_pct, abs=0.1)
