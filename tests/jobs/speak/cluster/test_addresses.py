"""The check alone. Nothing here connects."""

import dask.config
import pytest

from zbook.errors import UsageError, ZbookError
from zbook.jobs.speak.cluster import check_address
from zbook.jobs.speak.cluster.address import full_address


@pytest.mark.parametrize(
    ("given", "full"),
    [
        ("localhost", "tcp://localhost:8786"),
        (" 127.0.0.1:9000 ", "tcp://127.0.0.1:9000"),
        ("tcp://[::1]:9000/", "tcp://[::1]:9000"),
        ("TLS://Studio.local", "tls://studio.local:8786"),
    ],
)
def test_an_address_is_completed(given, full):
    assert full_address(given) == full


@pytest.mark.parametrize(
    "given",
    ["studio.local", "tcp://192.0.2.1:8786", "0.0.0.0", "[::]:1", "localhost.example", "127.1.a"],
)
def test_an_address_beyond_loopback_needs_tls(given):
    with pytest.raises(UsageError, match="needs TLS"):
        full_address(given)


@pytest.mark.parametrize(
    "given",
    ["", ":8786", "ws://localhost", "localhost:port", "localhost:99999", "a@localhost", "[::1"],
)
def test_what_is_no_address_is_refused(given):
    with pytest.raises(UsageError, match="takes an address like"):
        full_address(given)


def test_tls_needs_certificates_that_load(tmp_path):
    with pytest.raises(UsageError, match="needs certificates"):
        check_address("tls://127.0.0.1")
    missing = str(tmp_path / "gone.pem")
    settings = {f"distributed.comm.tls.{key}": missing for key in ("ca-file", "client.cert")}
    with dask.config.set(settings), pytest.raises(ZbookError, match=r"Cannot load .*gone\.pem"):
        check_address("tls://127.0.0.1")
