import pytest

from edge import SetupError
from edge.rpc.address import listen_address, split_address
from edge.station.access import Access


@pytest.mark.parametrize(
    ("given", "bound"),
    [("localhost:1", "127.0.0.1:1"), ("127.0.0.2:0", "127.0.0.2:0"), ("[::1]:50051", "[::1]:50051")],
)
def test_loopback_needs_no_flag(given, bound):
    assert listen_address(given, Access()) == bound


@pytest.mark.parametrize("address", ["0.0.0.0:50051", "[::]:50051"])
def test_beyond_loopback_takes_the_flag(address):
    with pytest.raises(SetupError, match="--insecure"):
        listen_address(address, Access())
    assert listen_address(address, Access(), insecure=True) == address


@pytest.mark.parametrize(
    "address",
    [
        "",
        "50051",
        ":50051",
        "localhost",
        "localhost:65536",
        "::1:5",
        "http://a:1",
        "a:1/b",
        "a:1#",
        "a:-1",
        "a:\u0665",
        "[a]:1",
        "u:hunter2@a:1",
    ],
)
def test_malformed_address_is_refused_with_an_example(address):
    with pytest.raises(SetupError, match="is not HOST:PORT") as refused:
        split_address(address)
    assert "hunter2" not in str(refused.value)
