"""The queue's promises under load, through the server.

TENON_JOBS and TENON_KILLS set the sizes; the full ones are 1000000 and 200.
"""

import concurrent.futures
import contextlib
import itertools
import os
import random
import threading
import time

import psycopg

from server import Server, wait_for

JOBS = int(os.environ.get("TENON_JOBS", "10000"))
KILLS = int(os.environ.get("TENON_KILLS", "3"))
WORKERS, PRODUCERS = 32, 4

SCHEMA = """
CREATE TABLE jobs (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, lot bigint NOT NULL,
                   state text NOT NULL DEFAULT 'READY', claim bigint);
CREATE INDEX jobs_state ON jobs (state, id);
CREATE TABLE claims (claim bigint PRIMARY KEY, job_count integer NOT NULL)"""
PRODUCE = "INSERT INTO jobs (lot) SELECT %s FROM generate_series(1, %s)"
NEXT = "SELECT id FROM jobs WHERE state = 'READY' ORDER BY id LIMIT %s FOR UPDATE SKIP LOCKED"
MARK = "UPDATE jobs SET state = 'DONE', claim = %s"


def claim(db, number, chance):
    """The jobs that a committed transaction has taken. Some transactions give theirs back."""
    limit = chance.choice([1, 10, 100])
    with db.transaction():
        if chance.random() < 0.5:
            sql = f"WITH c AS ({NEXT}) {MARK} FROM c WHERE jobs.id = c.id RETURNING jobs.id"
            ids = [row[0] for row in db.execute(sql, [limit, number])]
        else:
            ids = [row[0] for row in db.execute(NEXT, [limit])]
            assert db.execute(f"{MARK} WHERE id = ANY(%s)", [number, ids]).rowcount == len(ids)
        if not ids or chance.random() < 0.1:
            raise psycopg.Rollback
        db.execute("INSERT INTO claims VALUES (%s, %s)", [number, len(ids)])
        return ids
    return []


def check_tables(db):
    """Claims are whole, and each index gives what a scan of the table does."""
    by_claim = "SELECT claim, count(*) FROM jobs WHERE claim IS NOT NULL GROUP BY claim"
    claims = "SELECT * FROM claims"
    assert not db.execute(
        f"({by_claim} EXCEPT {claims}) UNION ({claims} EXCEPT {by_claim})"
    ).rowcount
    totals = "SELECT count(*), sum(id) FROM"
    for state in "READY", "DONE":
        indexed = f"SELECT id FROM jobs WHERE state = '{state}' ORDER BY id LIMIT 1000000000"
        assert "INDEX" in str(db.execute(f"EXPLAIN {indexed}").fetchall())
        scanned = db.execute(f"{totals} jobs WHERE state || '' = '{state}'").fetchone()
        assert db.execute(f"{totals} ({indexed}) i").fetchone() == scanned


def test_each_job_is_claimed_exactly_once(tmp_path):
    numbers, taken, failed = itertools.count(), [], threading.Event()

    def produce(_):
        with server.connect() as db:
            for _ in range(JOBS // PRODUCERS // 100):
                db.execute(PRODUCE, [0, 100])

    def work(seed):
        chance = random.Random(seed)
        with server.connect() as db:
            while len(taken) < JOBS and not failed.is_set():
                ids = claim(db, number := next(numbers), chance)
                taken.extend((job, number) for job in ids)
                if not ids:
                    time.sleep(0.01)

    with Server(tmp_path) as server, concurrent.futures.ThreadPoolExecutor(64) as pool:
        server.query(SCHEMA)
        tasks = [pool.submit(work, seed) for seed in range(WORKERS)]
        tasks += [pool.submit(produce, seed) for seed in range(PRODUCERS)]
        concurrent.futures.wait(tasks, 60 + JOBS / 1000, concurrent.futures.FIRST_EXCEPTION)
        failed.set()
        for task in tasks:
            task.result()
        assert len(taken) == JOBS
        assert sorted(taken) == server.query("SELECT id, claim FROM jobs ORDER BY id")
        with server.connect() as db:
            check_tables(db)


def test_a_killed_server_loses_no_acknowledged_commit(tmp_path):
    lot_size, numbers, lots, claims = 50, itertools.count(), set(), {}

    def load(server, seed):
        chance = random.Random(seed)
        # A Rollback gets out if the server dies during it.
        with (
            contextlib.suppress(psycopg.OperationalError, psycopg.Rollback),
            server.connect() as db,
        ):
            while True:
                number = next(numbers)
                if chance.random() < 0.4:
                    db.execute(PRODUCE, [number, lot_size])
                    lots.add(number)
                elif ids := claim(db, number, chance):
                    claims[number] = len(ids)

    def check(db):
        stored = dict(db.execute("SELECT lot, count(*) FROM jobs GROUP BY lot").fetchall())
        assert lots <= stored.keys() and set(stored.values()) <= {lot_size}
        assert claims.items() <= dict(db.execute("SELECT * FROM claims").fetchall()).items()
        check_tables(db)

    with Server(tmp_path) as server:
        server.query(SCHEMA)
    for kill in range(KILLS + 1):
        with concurrent.futures.ThreadPoolExecutor(6) as pool, Server(tmp_path) as server:
            with server.connect() as db:
                check(db)
            if kill == KILLS:
                break
            goal = len(claims) + random.Random(kill).randint(1, 30)
            tasks = [pool.submit(load, server, kill * 6 + seed) for seed in range(6)]
            wait_for(lambda goal=goal, tasks=tasks: len(claims) >= goal or tasks[0].done())
            server.kill()
            for task in tasks:
                task.result()
    assert len(claims) >= KILLS
