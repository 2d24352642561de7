"""A replica never connects to its database with less protection than it was asked for."""

import shutil
import socket
import subprocess

import pytest
from harness import BIN, ENV
from postgres import OWNER, PASSWORD, Postgres, Replica, url


def start(address, **variables):
    command = [BIN / "engramd", "--listen", "127.0.0.1:0", "--postgres", address]
    done = subprocess.run(command, capture_output=True, text=True, env=ENV | variables, timeout=60)
    assert PASSWORD not in done.stdout + done.stderr
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    ("query", "variables", "cause"),
    [
        ("?sslrootcert=system", {}, "sslrootcert=system"),
        ("?sslmode=require&sslrootcert=%73ystem", {}, "sslrootcert=system"),
        ("?service=public", {}, "sslrootcert=system"),
        ("", {"PGSERVICE": "public"}, "sslrootcert=system"),
        ("", {"PGSSLROOTCERT": "system"}, "sslrootcert=system"),
        ("", {"PGREQUIREAUTH": "scram-sha-256"}, "PGREQUIREAUTH"),
        ("", {"PGSSLCERTMODE": "require"}, "PGSSLCERTMODE"),
        ("", {"PGSSLNEGOTIATION": "direct"}, "PGSSLNEGOTIATION"),
        ("?require_auth=scram-sha-256", {}, '"require_auth"'),
        ("?ssl=true&sslMode=require&password=x", {}, '"sslMode"'),
        ("?password=x&pgbouncer=true", {}, "parameter number 2"),
        ("?sslmode=%zz", {}, "percent-encode"),
    ],
)
def test_what_libpq_15_does_not_know_is_named_before_any_connection(
    tmp_path, query, variables, cause
):
    services = tmp_path / "services"
    services.write_text("[public]\nsslrootcert=system\n")
    with socket.create_server(("127.0.0.1", 0)) as database:
        address = url(database.getsockname()[1]) + query
        status, error = start(address, PGSERVICEFILE=str(services), **variables)
        assert status == 2 and cause in error
        database.setblocking(False)
        with pytest.raises(BlockingIOError):
            database.accept()


def test_a_file_of_authorities_verifies_the_database(tmp_path, monkeypatch):
    with Postgres(fsync="off") as database:
        words = "openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=db"
        words += " -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.crt"
        for folder, owner in (database.data, OWNER), (tmp_path, {}):
            subprocess.run(words.split(), cwd=folder, check=True, capture_output=True, **owner)
        trusted = shutil.copy(database.data / "server.crt", tmp_path / "trusted")
        database.crash()
        database.settings["ssl"] = "on"
        database.start()

        verified = f"{database.url}?sslmode=verify-full&sslrootcert="
        status, error = start(f"{verified}{tmp_path / 'server.crt'}")
        assert status == 1 and "certificate verify failed" in error
        # The URL overrides the variable, so that is no reason to refuse.
        monkeypatch.setitem(ENV, "PGSSLROOTCERT", "system")
        with Replica(tmp_path / "replica", f"{verified}{trusted}"):
            sessions = "pg_stat_ssl JOIN pg_stat_activity USING (pid)"
            mine = "application_name = 'engramd'"
            assert database.sql(f"SELECT bool_and(ssl) FROM {sessions} WHERE {mine}") == "t"
