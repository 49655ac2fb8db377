"""A service in a process of its own, for as long as a command needs one."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from edge.cli.engine import Engine
from edge.pipeline.errors import SetupError
from llm_bridge.address import KEY_VARIABLE


@contextmanager
def own_service(engine: Engine, workers: int | None = None, **more: object) -> Iterator[tuple[str, int]]:
    """Yield its address and process id once it is ready. `more` are further options of `serve`.

    It keeps records only in a `data` folder that is given.

    Options travel in variables, since one may hold a password. Those of a real station on this machine are left behind,
    or simulated frames would end up in its records.
    """
    kept = {name: value for name, value in os.environ.items() if name == KEY_VARIABLE or "VOIDGAUGE_" not in name}
    options = {**vars(engine), "workers": workers, "no_records": "data" not in more, **more}
    variables = {f"VOIDGAUGE_{name.upper()}": str(value) for name, value in options.items() if value is not None}
    command = [sys.executable, "-P", "-c", "from edge.cli.main import app; app()", "serve", "--listen", "127.0.0.1:0"]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=kept | variables, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            if not (ready := process.stdout.readline() if process.stdout else ""):
                process.wait()
                log.seek(0)
                cause = log.read().strip().rpartition("\n")[2].removeprefix("voidgauge: ")
                raise SetupError(f"the service did not start: {cause}")
            yield ready.split()[-1], process.pid
        finally:
            process.kill()
