"""Programs that end with a call still open."""

import subprocess
import sys

import pytest

from edge import Client, Frame, Inspector
from edge.rpc.server import Server
from edge.station.recipes import load_recipes
from edge.station.records.recorder import Recorder
from edge.station.records.store import Place, Records
from edge.station.station import Station
from tests.llm_bridge.scripted import ScriptedLlm
from tests.station.gate import PATIENCE_S, Gate

# Waiting for a lock after the daemon threads were stopped hangs only when one of them held it, which is a matter of
# chance. This makes every such wait a failure. A channel is freed only once its threads have ended, so it may wait.
PRELUDE = """
import os, sys, threading, edge

def watch(frame, event, _, is_finalizing=sys.is_finalizing, write=os.write, leave=os._exit):
    if event == "call" and is_finalizing() and frame.f_code.co_qualname == "Condition.__enter__":
        if (caller := frame.f_back.f_code.co_qualname) != "_ChannelCallState.__del__":
            write(2, f"{caller} waits for a lock at exit".encode())
            leave(9)

def stalled_camera():
    yield edge.Frame(b"x")
    threading.Event().wait()

def inspected(frames):
    with edge.Client(sys.argv[1]) as client:
        yield from client.stream(frames)

client, frames = edge.Client(sys.argv[1]), [edge.Frame(b"x")] * 999
"""
PROGRAMS = {
    "stream": "results = client.stream(frames); next(results)",
    "stream of a dropped client": "results = edge.Client(sys.argv[1]).stream(frames); next(results)",
    "stream in a generator": "results = inspected(frames); next(results)",
    "stalled camera": "results = client.stream(stalled_camera()); next(results)",
    "consumer that raises": "results = client.stream(frames); next(results); raise KeyError('unread')",
    "advisories": "advice = client.advisories()",
    "advisories until a signal": """
import signal
advice = client.advisories()
signal.signal(signal.SIGALRM, lambda *_: {}["unread"]); signal.setitimer(signal.ITIMER_REAL, 0.2); next(advice)
""",
    "records": "found = client.records(); next(found)",
    "error that is kept": """
results = client.stream(stalled_camera()); next(results); client.close()
try: next(results)
except edge.ServiceError as error: kept = error
""",
}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with ScriptedLlm() as llm, Records(Place(tmp_path_factory.mktemp("data")), create=True) as records:
        gate = Gate(Inspector(llm_url=llm.url, device="cpu"))
        gate.warm_up = lambda: None
        with Server(Station(gate, load_recipes(), 1, recorder=Recorder(records)), "127.0.0.1:0") as server:
            server.warm_up()
            with Client(server.address) as client:
                list(client.stream([Frame(b"x")] * 2))
            yield server.address


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_that_leaves_a_call_unfinished_exits(address, name):
    # The watch is set last, and kept apart from the program's globals, which it would otherwise keep alive.
    watched = (
        "import atexit; atexit.register(sys.setprofile, type(watch)(watch.__code__, {}, None, watch.__defaults__))"
    )
    program = f"{PRELUDE}\n{watched}\n{PROGRAMS[name]}"
    ended = subprocess.run([sys.executable, "-c", program, address], capture_output=True, text=True, timeout=PATIENCE_S)
    last_line = ended.stderr.strip().rpartition("\n")[2]
    assert (ended.returncode, last_line) == ((1, "KeyError: 'unread'") if "unread" in program else (0, ""))
