"""A private PostgreSQL server, and its answers as text."""

import contextlib
import dataclasses
import os
import pathlib
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator

import psycopg

from differential.schema import Table

SETTINGS = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c jit=off"
MOST_ROWS = 20_000

Row = tuple[str | None, ...]


@dataclasses.dataclass(frozen=True)
class Answer:
    rows: list[Row]
    type_oids: list[int]


def find_programs() -> pathlib.Path | None:
    """The folder of the server's programs, which Debian keeps off the PATH."""
    on_path = shutil.which("pg_ctl")
    found = sorted(pathlib.Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    return (
        pathlib.Path(on_path).resolve().parent if on_path else found[-1].parent if found else None
    )


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Postgres:
    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self.connection = connection
        connection.execute("SET statement_timeout = '250ms'")

    def load(self, tables: list[Table]) -> None:
        statements = ["SET LOCAL statement_timeout = 0", "DROP SCHEMA public CASCADE"]
        statements.append("CREATE SCHEMA public")
        for table in tables:
            statements += [*table.statements(postgres=True), f"ANALYZE {table.name}"]
        self.connection.execute(";".join(statements).encode())

    def ask(self, query: str) -> Answer | str:
        """The answer, or the error's message."""
        result = self.connection.pgconn.exec_(query.encode())
        if result.status != psycopg.pq.ExecStatus.TUPLES_OK:
            message = result.error_message.decode()
            assert not self.connection.closed, f"PostgreSQL was lost: {message}\n{query}"
            return message.splitlines()[0]
        if result.ntuples > MOST_ROWS:
            return "too many rows to compare"
        columns = range(result.nfields)
        cells = ((result.get_value(row, i) for i in columns) for row in range(result.ntuples))
        rows = [tuple(None if cell is None else cell.decode() for cell in row) for row in cells]
        return Answer(rows, [result.ftype(i) for i in columns])


@contextlib.contextmanager
def running_postgres() -> Iterator[Postgres]:
    programs = find_programs()
    if programs is None:
        raise FileNotFoundError("PostgreSQL's server is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    port, password = free_port(), secrets.token_hex()
    with tempfile.TemporaryDirectory() as folder:

        def run(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", "data", *arguments]
            done = subprocess.run(command, cwd=folder, user=user, capture_output=True, text=True)
            assert done.returncode == 0, f"{program} failed: {done.stderr}"

        pathlib.Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(pathlib.Path(folder, "password"), user)
        access = ["--username=tester", "--auth=scram-sha-256", "--pwfile=password"]
        run("initdb", "--no-sync", "--locale=C", "--encoding=UTF8", *access)
        run("pg_ctl", "start", "--wait", "--log=log", "-o", f"-p {port} {SETTINGS}")
        try:
            address = f"host=127.0.0.1 port={port} dbname=postgres user=tester password={password}"
            with psycopg.connect(address, autocommit=True, client_encoding="UTF8") as connection:
                yield Postgres(connection)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
