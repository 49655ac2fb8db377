import shutil

import pytest

from tests.llm_bridge.scripted import ScriptedLlm
from tests.released import surface
from tests.released.samples import RELEASED
from tests.released.station import serving


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    with ScriptedLlm() as llm:
        return surface.reports(tmp_path_factory.mktemp("reports"), llm.url)


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with ScriptedLlm() as llm, serving(tmp_path_factory.mktemp("station"), llm.url) as station:
        yield station


@pytest.fixture
def stored(tmp_path):
    """A copy, since opening records migrates them."""
    return shutil.copytree(RELEASED, tmp_path / "stored")
