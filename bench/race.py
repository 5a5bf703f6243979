#!/usr/bin/env python3
"""Times a folder of queries in tenon and in its peers, and compares their answers.

    race.py DATA_DIR [NAME ...] [--tenon build/tenon] [--set isa=avx2] [--need 3]

tenon is timed as a whole process.  A peer is timed inside its own process, start-up left out,
on a fresh connection each run.  The ratio is the fastest right peer's median over tenon's.
DuckDB's answer is the reference.  Parquet is written with Snappy, and tenon's file may be at
most 1.15 times the size of DuckDB's.

With --views, a bare table name stands for NAME.parquet.  With --in-memory it is that file loaded
beforehand, and every engine is timed storing the query's result as a table.

In a query file, a first line `-- memory: 192MB` is a cap: a peer that has none, or fails under
it, is left out, and tenon's peak may pass it by a tenth plus 16 MB.  A second statement is the
same question rewritten by hand: the peers get that one.

Exits 1 if tenon fails, the ratios' geometric mean is under --need, or one is under --need-each.
"""

import argparse
import dataclasses
import importlib.util
import os
import pathlib
import re
import statistics
import sys

from answers import same_rows
from job import Failure, Job, Run
from measure import time_peer, time_tenon, with_written_file
from peers import PEERS

LARGEST_FILE_RATIO = 1.15


def read_jobs(path: pathlib.Path, args: argparse.Namespace) -> tuple[Job, Job]:
    """tenon's job, and the peers'."""
    source = path.read_text()
    cap = re.match(r"-- memory: (\d+)MB", source)
    sql = re.sub(r"(?m)^--.*\n", "", source)
    for old, new in args.replace:
        sql = sql.replace(old, new)
    files = sorted(pathlib.Path().glob("*.parquet")) if args.views or args.in_memory else []
    tables = [file.stem for file in files if re.search(rf"\b{file.stem}\b", sql)]
    jobs = [
        Job(statement.strip(), args.runs, int(cap[1]) if cap else 0, tables, args.in_memory)
        for statement in sql.split(";")
        if statement.strip()
    ]
    return jobs[0], jobs[-1]


def measure(engine: str, job: Job, args: argparse.Namespace) -> Run:
    if engine != "tenon":
        return with_written_file(time_peer(engine, job), job)
    command = [args.tenon, *(f"--set={setting}" for setting in args.set)]
    return with_written_file(time_tenon(command, job), job)


def check(engine: str, run: Run, reference: Run) -> None:
    if not same_rows(reference.rows, run.rows, rounded=engine != "tenon"):
        raise Failure(f"another answer, in {run.seconds:.3f} s")
    if engine == "tenon" and run.written_bytes > LARGEST_FILE_RATIO * reference.written_bytes:
        raise Failure(f"wrote {run.written_bytes} bytes, DuckDB {reference.written_bytes}")


def race(path: pathlib.Path, args: argparse.Namespace) -> float | None:
    """Prints one line; returns tenon's ratio, or None where it has none."""
    ours, theirs = read_jobs(path, args)
    try:
        reference = measure("duckdb", dataclasses.replace(theirs, memory_mb=0), args)
    except Failure as failure:
        sys.exit(f"{path.stem}: no reference answer: {failure}")
    seconds, cells = {}, []
    for engine in args.peers + ["tenon"] * bool(args.tenon):
        try:
            job = ours if engine == "tenon" else theirs
            is_reference = engine == "duckdb" and not job.memory_mb
            run = reference if is_reference else measure(engine, job, args)
            check(engine, run, reference)
            seconds[engine] = run.seconds
            cells.append(f"{engine} {run.seconds:.3f} s {run.peak_mb:.0f} MB")
        except Failure as failure:
            cells.append(f"{engine}: {failure}")
    tenon_seconds = seconds.pop("tenon", None)
    ratio = min(seconds.values()) / tenon_seconds if tenon_seconds and seconds else None
    print(f"{path.stem:16} {f'{ratio:.2f}x' if ratio else '-':>6}  {' | '.join(cells)}", flush=True)
    return ratio


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("data")
    add("names", nargs="*")
    add("--tenon", type=os.path.abspath)
    add("--set", action="append", default=[], metavar="SETTING=VALUE", help="for tenon")
    add("--queries", type=pathlib.Path, default=pathlib.Path(__file__).parent / "queries")
    add("--peers", type=lambda names: names.split(","), default=list(PEERS))
    add("--views", action="store_true")
    add("--in-memory", action="store_true")
    add("--replace", action="append", default=[], nargs=2, metavar=("OLD", "NEW"), help="in SQL")
    add("--runs", type=int, default=3)
    add("--need", type=float, default=2.0)
    add("--need-each", type=float, default=1.0)
    args = parser.parse_intermixed_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    return args


def is_installed(peer: str) -> bool:
    return peer in PEERS and importlib.util.find_spec(PEERS[peer].module) is not None


def main() -> int:
    args = parse_arguments()
    queries = {path.stem: path for path in sorted(args.queries.resolve().glob("*.sql"))}
    missing = [name for name in args.names if name not in queries]
    missing += [peer for peer in args.peers if not is_installed(peer)]
    if missing or not queries:
        sys.exit(f"not found: {', '.join(missing) or 'any query'}")
    os.chdir(args.data)
    results = [race(queries[name], args) for name in args.names or queries]
    if not args.tenon:
        return 0
    ratios = [ratio for ratio in results if ratio]
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"geometric mean {mean:.2f}x the fastest peer, worst {min(ratios):.2f}x", flush=True)
    if failed := len(results) - len(ratios):
        sys.exit(f"tenon failed, or no peer finished, on {failed} of {len(results)} queries")
    return int(mean < args.need or min(ratios) < args.need_each)


if __name__ == "__main__":
    sys.exit(main())
