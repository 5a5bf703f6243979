"""Times a job in tenon or in a peer, and takes its peak memory. Needs GNU time."""

import csv
import dataclasses
import io
import pathlib
import pickle
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence

from job import STORED_CHECK, Failure, Job, Rows, Run

RUN_LIMIT_S = 60
PEERS_SCRIPT = pathlib.Path(__file__).resolve().with_name("peers.py")


@dataclasses.dataclass(frozen=True)
class Process:
    output: bytes
    messages: str
    seconds: float
    peak_mb: float

    def csv_rows(self) -> Rows:
        return [row or [""] for row in csv.reader(io.StringIO(self.output.decode(), newline=""))][
            1:
        ]


def spawn(command: Sequence[str], runs: int = 1, stdin: bytes = b"") -> Process:
    watched = ["/usr/bin/time", "-qf\\n%M", "timeout", str(RUN_LIMIT_S * runs), *command]
    start = time.perf_counter()
    done = subprocess.run(watched, input=stdin, capture_output=True)
    seconds = time.perf_counter() - start
    *lines, peak_kib = done.stderr.decode(errors="replace").strip().splitlines()
    if done.returncode:
        causes = [line for line in lines if line.startswith("error: ")] or list(filter(None, lines))
        raise Failure(causes[-1][:100] if causes else "timed out or was killed")
    return Process(done.stdout, "\n".join(lines), seconds, int(peak_kib) * 1024 / 1e6)


def time_peer(peer: str, job: Job) -> Run:
    process = spawn([sys.executable, str(PEERS_SCRIPT)], job.runs + 1, pickle.dumps((peer, job)))
    seconds, rows = pickle.loads(process.output)
    return Run(seconds, process.peak_mb, rows)


def time_tenon_in_memory(command: Sequence[str], job: Job) -> Run:
    store = f"DROP TABLE IF EXISTS stored; CREATE TEMP TABLE stored AS {job.sql};"
    script = job.definitions() + store * (job.runs + 1) + STORED_CHECK
    process = spawn([*command, "--set", "timing=on", "-c", script], job.runs + 1)
    statement_ms = [float(ms) for ms in re.findall(r"Time: ([\d.]+) ms", process.messages)]
    store_ms = statement_ms[len(job.tables) + 1 :: 2]
    return Run(statistics.median(store_ms[1:]) / 1000, process.peak_mb, process.csv_rows())


def time_tenon(command: Sequence[str], job: Job) -> Run:
    command = [*command, "--csv", *(["--memory", f"{job.memory_mb}MB"] if job.memory_mb else [])]
    if job.in_memory:
        return time_tenon_in_memory(command, job)
    processes = []
    for _ in range(job.runs + 1):
        job.remove_output()
        processes.append(spawn([*command, "-c", job.definitions() + job.sql]))
    peak_mb = max(process.peak_mb for process in processes)
    if job.memory_mb and peak_mb > job.memory_mb * 1.1 + 16:
        raise Failure(f"{peak_mb:.0f} MB at the peak, over the cap")
    seconds = statistics.median(process.seconds for process in processes[1:])
    return Run(seconds, peak_mb, processes[-1].csv_rows())


def with_written_file(run: Run, job: Job) -> Run:
    """A job that writes a file is judged by a digest of the file's rows."""
    if job.output:
        digest = f"SELECT count(*), sum(hash(t::VARCHAR)) FROM '{job.output}' t"
        run.rows = time_peer("duckdb", Job(digest, runs=0)).rows
        run.written_bytes = job.output.stat().st_size
        job.remove_output()
    return run
