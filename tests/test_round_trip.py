"""Random tables go out in every supported form and must come back equal.

pyarrow writes the original as Parquet, and reads the final result, so a fault that a writer and
its reader share is caught by the forms that pyarrow or Python write and read themselves.
"""

import csv
import datetime
import decimal
import gzip
import json
import os
import pathlib
import random
from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import Tenon

SEEDS = range(int(os.environ.get("TENON_ROUND_TRIP_SEEDS", "6")))
PIECES = [*"ab ,;|\t\"'\\\n\r{}[]:=%/", "\r\n", "é", "😀", "NA", "007", "x" * 40]
EPOCH = datetime.datetime(1970, 1, 1)

Maker = Callable[[random.Random], object]
KINDS: dict[str, tuple[pa.DataType, Maker]] = {
    "flag": (pa.bool_(), lambda r: r.random() < 0.5),
    "big": (pa.int64(), lambda r: r.randrange(-(2**63), 2**63) >> r.randrange(64)),
    "price": (pa.decimal128(12, 2), lambda r: decimal.Decimal(r.randrange(-(10**9), 10**9)) / 100),
    "wide": (pa.decimal128(28, 0), lambda r: decimal.Decimal(r.randrange(10**20, 10**27))),
    "real": (pa.float64(), lambda r: r.uniform(-1, 1) * 10.0 ** r.choice([-200, -30, 30, 200])),
    "day": (pa.date32(), lambda r: (EPOCH + datetime.timedelta(r.randint(-99999, 99999))).date()),
    "at": (pa.timestamp("us"), lambda r: EPOCH + datetime.timedelta(0, 0, r.getrandbits(52))),
    "text": (pa.string(), lambda r: "t" + "".join(r.choices(PIECES, k=r.randrange(6))) + "."),
}

FORMS = [
    ("out.csv", ""),
    ("out.tsv", ""),
    ("semicolons.csv", "(separator ';')"),
    ("out.csv.gz", ""),
    ("out.csv.zst", ""),
    ("out.csv.lz4", ""),
    ("out.jsonl", ""),
    ("out.jsonl.gz", ""),
    ("out.parquet", ""),
    ("small.parquet", "(compression zstd, row_group_size 7)"),
    ("out.arrow", ""),
    ("lz4.arrow", "(compression lz4)"),
    ("zstd.arrows", "(compression zstd)"),
    ("out.arrows.zst", ""),
    ("csv_tree", "(partition_by part, compression gzip)"),
    ("json_tree", "(format json, partition_by part)"),
    ("parquet_tree", "(format parquet, partition_by part)"),
    ("arrow_tree", "(format arrow, partition_by part)"),
]


def random_table(seed: int, row_count: int) -> pa.Table:
    r = random.Random(seed)
    parts = [KINDS["text"][1](r) for _ in range(4)] + [None]
    columns = {"id": pa.array(range(row_count)), "part": pa.array(r.choices(parts, k=row_count))}
    for name in r.sample(sorted(KINDS), r.randint(3, len(KINDS))):
        kind, make = KINDS[name]
        null_share = r.choice([0, 0.1, 0.9])
        values = [None if row and r.random() < null_share else make(r) for row in range(row_count)]
        columns[name] = pa.array(values, kind)
    return pa.table(columns)


def assert_reads_as(tenon: Tenon, relations: list[str], table: pa.Table, *options: str) -> None:
    names = ", ".join(f'"{name}"' for name in table.column_names)
    script = "".join(
        f"COPY (SELECT {names} FROM {relation} {'ORDER BY id' * ('tree' in relation)}) "
        f"TO 'back{i}.parquet';"
        for i, relation in enumerate(relations)
    )
    tenon(script, *options)
    for i, relation in enumerate(relations):
        back = pq.ParquetFile(tenon.folder / f"back{i}.parquet").read()
        assert back.to_pydict() == table.to_pydict(), relation


@pytest.mark.parametrize("seed", SEEDS)
def test_every_form_that_we_write(tenon: Tenon, seed: int) -> None:
    table = random_table(seed, [30, 1025, 2500][seed % 3])
    pq.write_table(table, tenon.folder / "in.parquet", row_group_size=700)
    options = ["--threads", str(1 + seed % 4), "--set", f"batch_rows={[1024, 13][seed % 2]}"]
    tenon("".join(f"COPY (SELECT * FROM 'in.parquet') TO '{p}' {o};" for p, o in FORMS), *options)
    assert_reads_as(tenon, [f"'{path}'" for path, _ in FORMS], table, *options)
    for path in "out.arrow", "lz4.arrow":
        back = pa.ipc.open_file(tenon.folder / path).read_all()
        back.validate(full=True)
        assert back.equals(table)
    assert pa.ipc.open_stream(tenon.folder / "zstd.arrows").read_all().equals(table)
    lines = gzip.decompress((tenon.folder / "out.jsonl.gz").read_bytes()).splitlines()
    assert [json.loads(line)["part"] for line in lines] == table["part"].to_pylist()


def as_json(row: dict[str, object], r: random.Random, indent: str) -> str:
    def spell(value: object) -> str:
        bare = isinstance(value, decimal.Decimal)
        return str(value) if bare else json.dumps(value, default=str, ensure_ascii=r.random() < 0.5)

    members = [item for item in row.items() if item[1] is not None or r.random() < 0.5]
    if r.random() < 0.3:
        r.shuffle(members)
    return (
        "{"
        + ",".join(f'{indent}"{key}":{" " * r.randrange(2)}{spell(v)}' for key, v in members)
        + "}"
    )


def write_text_forms(folder: pathlib.Path, table: pa.Table, r: random.Random) -> None:
    rows = table.to_pylist()
    with open(folder / "in.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, table.column_names)
        writer.writeheader()
        writer.writerows(rows)
    texts = {
        "lines.json": r.choice(["\n", "\r\n", "\n\n"]).join(as_json(row, r, "") for row in rows),
        "array.json": "[" + ",".join(as_json(row, r, r.choice(["", "\n "])) for row in rows) + "]",
        "spread.json": "\n".join(as_json(row, r, "\n ") for row in rows),
    }
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode())


@pytest.mark.parametrize("seed", SEEDS)
def test_every_chunk_border(tenon: Tenon, seed: int) -> None:
    """With chunks of one byte, a border falls at every place in the file."""
    r = random.Random(seed)
    table = random_table(seed, 40)
    write_text_forms(tenon.folder, table, r)
    relations = [
        f"read_{name.split('.')[1]}('{name}', chunk_bytes => {size})"
        for name in ("in.csv", "lines.json", "array.json", "spread.json")
        for size in (1, r.randint(2, 63), 64, r.randint(65, 999))
    ]
    assert_reads_as(tenon, relations, table, "--threads", "3")
