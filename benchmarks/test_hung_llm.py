"""The service's latency with a hung LLM, beside its latency with none: pytest benchmarks/test_hung_llm.py -s

Three services take the same frames in turn, so that they share the machine's noise. Two have no LLM, and the gap
between those shows how much of any difference is chance.
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

from edge import Client
from edge.lab.simulator import simulate
from tests.llm_bridge.scripted import ScriptedLlm

ROUNDS = int(os.environ.get("ROUNDS", "3000"))
FRAME_PX = 256
ALLOWED_RATIO = 1.1
# Every frame fails, so every frame has a question for the LLM.
RECIPE = "format = 1\n[limits]\nvoid_ratio_pct = 0\n"


@contextmanager
def service(recipes, *options):
    command = [Path(sys.executable).with_name("voidgauge"), "serve", "--listen", "127.0.0.1:0", "--recipes", recipes]
    with subprocess.Popen(
        [*command, "--no-records", *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            with Client(process.stdout.readline().split()[-1]) as client:
                yield client
        finally:
            process.kill()


def latencies_ms(clients, frames):
    """(clients, rounds). A pause lets what one service does after its answer end before the next is timed."""
    times, order = np.empty((len(clients), ROUNDS)), np.random.default_rng(0)
    for round in range(ROUNDS):
        for index in order.permutation(len(clients)):
            started = time.perf_counter()
            clients[index].inspect(frames[round % len(frames)])
            times[index, round] = 1000 * (time.perf_counter() - started)
            time.sleep(0.001)
    return times


# With the first, calls hang and the queue stays full. With the second, they time out and the probes hang.
@pytest.mark.parametrize("timeout_s", ["3600", "1"])
def test_hung_llm_leaves_the_p99_alone(tmp_path, timeout_s):
    (tmp_path / "part.toml").write_text(RECIPE)
    with ScriptedLlm() as llm, ExitStack() as stack:
        llm.always(lambda _: llm.released.wait(3600))
        conditions = ([], [], ["--llm-url", llm.url, "--llm-timeout", timeout_s])
        clients = [stack.enter_context(service(tmp_path, *options)) for options in conditions]
        images = (simulate("part", seed, FRAME_PX).image for seed in range(40))
        frames = [image for image in images if {client.inspect(image).verdict for client in clients[:2]} == {"FAIL"}]
        times = latencies_ms(clients, frames)
        assert llm.requests
    medians, p99s = np.percentile(times, [50, 99], axis=1)
    print(f"\n--llm-timeout {timeout_s}: {ROUNDS} rounds over {len(frames)} failing frames of {FRAME_PX} px")
    for name, median, p99 in zip(("no LLM", "no LLM again", "hung LLM"), medians, p99s, strict=True):
        print(f"{name:<14}median {median:6.2f} ms   p99 {p99:6.2f} ms   {p99 / p99s[:2].mean():.3f} of no LLM")
    assert p99s[2] <= ALLOWED_RATIO * p99s[:2].mean()
