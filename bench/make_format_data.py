#!/usr/bin/env python3
"""Writes one table of events in every format, and again as 1,000 small files."""

import argparse
import pathlib

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

PART_COUNT = 1000
PART_ROWS = 200

EVENTS = """
CREATE TABLE events AS
SELECT i AS id,
       CASE WHEN i % 17 > 0 THEN (hash(i, 1) % 1000)::BIGINT END AS quantity,
       (hash(i, 2) % 1000000)::DOUBLE / 100 AS price,
       DATE '2020-01-01' + (hash(i, 3) % 1500)::INTEGER AS day,
       'country ' || hash(i, 4) % 200 AS country,
       'note ' || hex(hash(i, 5)) AS note
FROM range(?) AS r (i)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--rows", type=float, default=4e6)
    args = parser.parse_args()
    connection = duckdb.connect()
    connection.execute(EVENTS, [int(args.rows)])
    for extension in "csv", "csv.gz", "csv.zst", "jsonl", "parquet":
        connection.execute(f"COPY events TO '{args.folder}/events.{extension}'")
    table = pq.read_table(args.folder / "events.parquet")
    with pa.ipc.new_file(args.folder / "events.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=65536)
    for kind, write in ("csv", pyarrow.csv.write_csv), ("parquet", pq.write_table):
        folder = args.folder / f"{kind}_parts"
        folder.mkdir()
        for part in range(PART_COUNT):
            write(table.slice(part * PART_ROWS, PART_ROWS), folder / f"part{part:04}.{kind}")


if __name__ == "__main__":
    main()
