"""PostgreSQL gives what tests/interleavings.txt expects of tenon."""

import pathlib
import time

import pytest

psycopg = pytest.importorskip("psycopg")

from differential.postgres import find_programs, running_postgres  # noqa: E402

CASES = pathlib.Path(__file__).with_name("interleavings.txt").read_text().split("\n== ")[1:]
SETUP = """
    DROP TABLE IF EXISTS t, u;
    CREATE TABLE t (id integer PRIMARY KEY, v integer, state text);
    INSERT INTO t SELECT n, 10 * n, 'new' FROM generate_series(1, 6) AS g (n)"""
# PostgreSQL looks for a deadlock once, when a wait has lasted this long. A step that waits is left
# for longer, so that the one which closes the cycle finds it.
DEADLOCK_MS = 10
BOOLEAN = 16


def spell(result) -> str:
    if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
        return "!" + result.error_field(psycopg.pq.DiagnosticField.SQLSTATE).decode()
    if not result.nfields:
        return result.command_status.decode()

    def cell(row: int, column: int) -> str:
        text = (result.get_value(row, column) or b"").decode()
        return {"t": "true", "f": "false"}[text] if result.ftype(column) == BOOLEAN else text

    rows = (",".join(cell(r, c) for c in range(result.nfields)) for r in range(result.ntuples))
    return ";".join(rows) or "none"


def run_step(observer, session, line: str) -> None:
    sql, _, wanted = line[2:].partition(" => ")
    if sql:
        session.pgconn.send_query(sql.encode())
    if wanted == "waits":
        question = f"SELECT 1 WHERE pg_blocking_pids({session.info.backend_pid}) <> '{{}}'"
        while not observer.execute(question).fetchall():
            session.pgconn.consume_input()
            assert session.pgconn.is_busy(), line
        time.sleep(5 * DEADLOCK_MS / 1000)
        return
    answer = spell(session.pgconn.get_result())
    assert session.pgconn.get_result() is None
    assert answer == wanted if wanted else not answer.startswith("!"), line


@pytest.mark.skipif(find_programs() is None, reason="PostgreSQL's server is not installed")
def test_postgres_gives_the_expected_results():
    with running_postgres() as postgres:
        observer = postgres.connection
        observer.execute("RESET statement_timeout")
        info, options = observer.info, f"-c deadlock_timeout={DEADLOCK_MS}"
        sessions = {
            name: psycopg.connect(
                info.dsn, password=info.password, options=options, autocommit=True
            )
            for name in "ABC"
        }
        for case in CASES:
            title, *steps = case.strip().splitlines()
            if "(tenon)" in title:
                continue
            observer.execute(SETUP)
            for line in steps:
                run_step(observer, sessions[line[0]], line)
            for session in sessions.values():
                session.execute("ROLLBACK; RESET ALL")
        for session in sessions.values():
            session.close()
