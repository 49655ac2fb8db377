"""A real `voidgauge serve` with records, a console port and an LLM, as the docs' examples expect."""

import subprocess
import sys
from contextlib import contextmanager
from threading import Timer
from types import SimpleNamespace

from tests.station.servers import free_port

# Covers compiling every kernel on a busy machine.
PATIENCE_S = 600


@contextmanager
def serving(folder, llm_url):
    port = free_port()
    command = [sys.executable, "-c", "from edge.cli.main import app; app()", "serve", "--listen", "127.0.0.1:0"]
    command += ["--data", folder / "data", "--web", str(port), "--llm-url", llm_url]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        watchdog = Timer(PATIENCE_S, process.kill)
        watchdog.start()
        try:
            ready = next((line for line in process.stdout if line.startswith("Ready on ")), None)
            assert ready, (folder / "log").read_text()
            yield SimpleNamespace(address=ready.split()[2], port=port)
        finally:
            watchdog.cancel()
            process.kill()
