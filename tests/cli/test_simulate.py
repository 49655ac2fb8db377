import numpy as np
from typer.testing import CliRunner

from edge.cli.main import app
from edge.files.labelled import find_labelled


def run(out, *options):
    return CliRunner().invoke(app, ["simulate", str(out), "--count", "3", "--size", "96", *options])


def images(folder):
    return [files.read().image.tobytes() for files in find_labelled(folder)]


def test_writes_a_labelled_set(tmp_path):
    assert run(tmp_path, "--kind", "pad").exit_code == 0
    labelled = [files.read() for files in find_labelled(tmp_path)]
    assert len(labelled) == len(list((tmp_path / "cracks").iterdir())) == 3
    assert all(0 < np.count_nonzero(one.voids) < np.count_nonzero(one.parts) for one in labelled)


def test_seed_fixes_the_set_and_other_seeds_share_no_frame(tmp_path):
    for name, seed in (("first", "0"), ("again", "0"), ("other", "1")):
        run(tmp_path / name, "--seed", seed, "--varied")
    assert images(tmp_path / "first") == images(tmp_path / "again")
    assert not set(images(tmp_path / "first")) & set(images(tmp_path / "other"))


def test_folder_with_files_in_it_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    result = run(tmp_path)
    assert result.exit_code == 2 and "is not empty" in result.stderr
    assert len(list(tmp_path.iterdir())) == 1
