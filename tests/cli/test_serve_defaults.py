"""`serve` with no flag for its records, as real processes."""

import json

from typer.testing import CliRunner

from edge import Client, Frame
from edge.cli.main import app
from tests.cli.test_serve import address_of, run, started
from tests.station.parts import BAD, GOOD
from tests.station.servers import free_port


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_two_plain_services_at_once_record_where_export_and_replay_look(default_data):
    with started() as one, started() as other, Client(address_of(one)) as a, Client(address_of(other)) as b:
        streams = [
            client.stream([Frame(BAD, id=f"{name}{n}") for n in range(20)]) for name, client in (("a", a), ("b", b))
        ]
        answered = {result.id for pair in zip(*streams, strict=True) for result in pair if result.verdict == "FAIL"}
    exported = [json.loads(line) for line in invoke("export", "--json").stdout.splitlines()]
    assert len(exported) == 40 and {record["id"] for record in exported} == answered
    assert (default_data / "records.sqlite").is_file() and invoke("replay", "--verdict", "FAIL").exit_code == 0


def test_no_records_writes_nothing(default_data, tmp_path):
    (tmp_path / "own.toml").write_text("format = 1\n[limits]\nvoid_ratio_pct = 60.0\n")
    arguments = "--no-records", "--recipes", tmp_path, "--default-recipe", "own"
    with started(*arguments) as process, Client(address_of(process)) as client:
        assert client.inspect(GOOD).recipe.name == "own" and not client.status().recording
    assert not default_data.parent.exists()


def test_data_folder_that_cannot_be_made_names_the_ways_out(default_data):
    default_data.parent.parent.mkdir(exist_ok=True)
    default_data.parent.touch()
    refused = run("serve", "--listen", "127.0.0.1:0", "--rules-only")
    assert refused.returncode == 2 and "--data DIR, or add --no-records" in refused.stderr


def test_second_service_does_not_take_the_messages_of_the_first():
    broker = "--mqtt", f"mqtt://127.0.0.1:{free_port()}"
    with started(*broker) as first:
        address_of(first)
        second = run("serve", "--listen", "127.0.0.1:0", "--rules-only", *broker)
    assert second.returncode == 2 and "its own --data DIR" in second.stderr
