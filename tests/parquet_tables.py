"""Seeded Arrow tables for the Parquet tests, and ways to pass them through tenon."""

import decimal
import pathlib
import random
import struct
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from harness import EXIT_FAILED, Tenon

WORDS = ["", "a", "twelve bytes", "thirteen byte", "naïve café", "日本語のテキスト", "x" * 200]
Draw = Callable[[random.Random], Any]


def integers(low: int, high: int) -> Draw:
    return lambda r: r.choice([low, high, r.randint(low, high), r.randint(low, high)])


def decimals(digits: int, scale: int) -> Draw:
    held = integers(1 - 10**digits, 10**digits - 1)
    return lambda r: decimal.Decimal(f"{held(r)}e-{scale}")


def floats(code: str) -> Draw:
    """Any bits but NaN's, which would not compare equal."""

    def draw(r: random.Random) -> float:
        value: float = struct.unpack(code, r.randbytes(struct.calcsize(code)))[0]
        return value if value == value else float("inf")

    return draw


# The types that come back as they went in.
EXACT_TYPES: dict[str, tuple[pa.DataType, Draw]] = {
    "flag": (pa.bool_(), lambda r: r.random() < 0.5),
    "small": (pa.int16(), integers(-(2**15), 2**15 - 1)),
    "int": (pa.int32(), integers(-(2**31), 2**31 - 1)),
    "big": (pa.int64(), integers(-(2**63), 2**63 - 1)),
    "few": (pa.int64(), lambda r: r.randrange(9)),
    "narrow": (pa.int64(), lambda r: r.randrange(10**6)),
    "real": (pa.float32(), floats("f")),
    "double": (pa.float64(), floats("d")),
    "price": (pa.decimal128(7, 2), decimals(7, 2)),
    "long": (pa.decimal128(18, 4), decimals(18, 4)),
    "wide": (pa.decimal128(25, 0), decimals(25, 0)),
    "widest": (pa.decimal128(38, 10), decimals(38, 10)),
    "word": (pa.string(), lambda r: r.choice(WORDS)),
    "text": (pa.string(), lambda r: r.choice(WORDS) + str(r.randrange(10**6))),
    "bytes": (pa.binary(), lambda r: r.randbytes(r.randrange(20))),
    "day": (pa.date32(), integers(-20_000, 40_000)),
    "clock": (pa.time64("us"), integers(0, 86_400 * 10**6 - 1)),
    "millis": (pa.timestamp("ms"), integers(-(10**12), 10**12)),
    "micros": (pa.timestamp("us", "UTC"), integers(-(10**15), 10**15)),
    "nanos": (pa.timestamp("ns"), integers(-(10**18), 10**18)),
}

# Those that do only while a query computes nothing from them, and others that few readers know.
NARROW_TYPES: dict[str, tuple[pa.DataType, Draw]] = {
    "i8": (pa.int8(), integers(-128, 127)),
    "u8": (pa.uint8(), integers(0, 255)),
    "u16": (pa.uint16(), integers(0, 2**16 - 1)),
    "u32": (pa.uint32(), integers(0, 2**32 - 1)),
    "u64": (pa.uint64(), integers(0, 2**64 - 1)),
    "half": (pa.float16(), floats("e")),
    "clock_ms": (pa.time32("ms"), integers(0, 86_400 * 10**3 - 1)),
    "clock_ns": (pa.time64("ns"), integers(0, 86_400 * 10**9 - 1)),
    "code": (pa.binary(3), lambda r: r.randbytes(3)),
    "digest": (pa.binary(80), lambda r: r.randbytes(80)),
    "uuid": (pa.uuid(), lambda r: r.randbytes(16)),
}

NULL_PATTERNS: dict[str, Callable[[random.Random, int], bool]] = {
    "none": lambda r, row: False,
    "scattered": lambda r, row: r.random() < 0.3,
    "stretches": lambda r, row: row // 700 % 2 == 0,
    "rare": lambda r, row: row % 1500 == 1499,
    "all": lambda r, row: True,
}


def make_table(rows: int, nulls: str) -> pa.Table:
    """A column of each exact type, the row's number as `id`, and `lot`, from 0 to 999."""
    r = random.Random(rows)
    is_null = NULL_PATTERNS[nulls]
    columns = {"id": pa.array(range(rows), pa.int64())}
    columns["lot"] = pa.array([r.randrange(1000) for _ in range(rows)], pa.int32())
    for name, (kind, draw) in EXACT_TYPES.items():
        columns[name] = pa.array([None if is_null(r, n) else draw(r) for n in range(rows)], kind)
    return pa.table(columns)


def assert_same(got: pa.Table, expected: pa.Table) -> None:
    assert got.column_names == expected.column_names
    for name in expected.column_names:
        assert got[name].type == expected[name].type, name
        assert got[name].equals(expected[name]), name


def write(tenon: Tenon, table: pa.Table, **options: Any) -> pathlib.Path:
    pq.write_table(table, tenon.folder / "in.parquet", **options)
    return tenon.folder / "in.parquet"


def read(tenon: Tenon, where: str = "true", *options: str) -> pa.Table:
    tenon(f"COPY (SELECT * FROM 'in.parquet' WHERE {where}) TO 'out.parquet'", *options)
    return pq.ParquetFile(tenon.folder / "out.parquet").read()


def count(tenon: Tenon, where: str) -> int:
    return int(tenon(f"SELECT count(*) FROM 'in.parquet' WHERE {where}").rows[0][0])


def failure(tenon: Tenon, sql: str = "SELECT * FROM 'in.parquet'") -> str:
    result = tenon(sql, check=False)
    assert result.returncode == EXIT_FAILED
    assert "in.parquet" in result.stderr
    return result.stderr
