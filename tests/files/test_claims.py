import os
import subprocess
import sys

import pytest

from edge import SetupError
from edge.files.claims import claim_file, claim_folder, claim_whole_file

HOLDER = """
import pathlib, sys
from edge.files.claims import claim_whole_file
with claim_whole_file(pathlib.Path(sys.argv[1]), overwrite=False):
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("claim", [claim_file, claim_whole_file, claim_folder])
def test_two_runs_never_share_a_place_under_any_name_and_leave_no_lock(tmp_path, claim):
    (tmp_path / "link").symlink_to(tmp_path / "out")
    with claim(tmp_path / "out", overwrite=True):
        with pytest.raises(SetupError, match="another run"), claim(tmp_path / "link", overwrite=True):
            pass
        with claim(tmp_path / "other", overwrite=False):
            pass
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_run_that_was_killed_does_not_block_the_next(tmp_path):
    command = [sys.executable, "-c", HOLDER, model := tmp_path / "model.onnx"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        with pytest.raises(SetupError, match="another run"), claim_whole_file(model, overwrite=False):
            pass
        holder.kill()
    with claim_whole_file(model, overwrite=False) as save:
        save(b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"model.onnx": b"new"}


def test_file_that_appears_during_the_work_is_kept_and_so_is_the_work(tmp_path):
    with claim_whole_file(tmp_path / "model.onnx", overwrite=False) as save:
        (tmp_path / "model.onnx").write_bytes(b"theirs")
        with pytest.raises(SetupError) as raised:
            save(b"ours")
    [ours] = tmp_path.glob("*.partial")
    assert ((tmp_path / "model.onnx").read_bytes(), ours.read_bytes()) == (b"theirs", b"ours")
    assert ours.name in str(raised.value)


def test_empty_file_and_pipe_have_nothing_to_lose(tmp_path):
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    with claim_file(tmp_path / "empty", overwrite=False), claim_file(tmp_path / "pipe", overwrite=False):
        assert (tmp_path / "pipe").is_fifo()
