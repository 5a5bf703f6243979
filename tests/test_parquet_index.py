"""Page indexes and Bloom filters. A page is shown to be skipped by damaging it."""

import decimal
import pathlib
import random
import uuid
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from harness import Tenon
from parquet_footer import I64, chunk, items, read_footer, read_struct, write_footer
from parquet_tables import assert_same, count, failure, read, write

ROWS = 100_000


def pages(path: pathlib.Path, leaf: int, group: int = 0) -> list[tuple[int, int, int]]:
    """The offset, bytes and first row of each."""
    index = read_struct(path, chunk(read_footer(path), group, leaf)[4][1])
    return [(page[1][1], page[2][1], page[3][1]) for page in items(index, 1)]


def destroy_page(path: pathlib.Path, leaf: int, row: int, group: int = 0) -> None:
    offset, length, _ = [page for page in pages(path, leaf, group) if page[2] <= row][-1]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * length)


def sorted_table() -> pa.Table:
    ids = pa.arange(0, ROWS)
    return pa.table({"id": ids, "s": pc.utf8_lpad(ids.cast(pa.string()), 6, "0")})


@pytest.mark.parametrize("ours", [False, True])
def test_pages_are_skipped(tenon: Tenon, ours: bool) -> None:
    path = write(tenon, sorted_table(), write_page_index=True, max_rows_per_page=5000)
    if ours:
        read(tenon, "true", "--threads", "1")
        (tenon.folder / "out.parquet").replace(path)
    for leaf in 0, 1:
        destroy_page(path, leaf, 52_000)
    assert "damaged" in failure(tenon)
    (tenon.folder / "keys.csv").write_text("k\n7\n99000\n")
    for rest in (
        "WHERE id IN (7, 99000)",
        "WHERE s = '000007' OR id BETWEEN 99000 AND 99000",
        "JOIN 'keys.csv' ON id = k",
    ):
        rows = tenon(f"SELECT s FROM 'in.parquet' {rest} ORDER BY 1", "--threads", "1").rows
        assert rows == [["000007"], ["099000"]], rest
    (tenon.folder / "in2.parquet").write_bytes(path.read_bytes())
    both = tenon("SELECT count(*) FROM 'in*.parquet' WHERE id IN (7, 99000)", "--threads", "1")
    assert both.rows == [["4"]]


@pytest.mark.parametrize("page_rows", [30, 700, 40_000])
def test_skipping_loses_no_row(tenon: Tenon, page_rows: int) -> None:
    r, table = random.Random(page_rows), sorted_table()
    gaps = pc.if_else(pc.less(pc.bit_wise_and(table["id"], 8191), 3000), None, table["id"])
    table = table.append_column("gaps", gaps).append_column("l", pc.split_pattern(table["s"], "5"))
    write(tenon, table, write_page_index=True, max_rows_per_page=page_rows, data_page_size=50_000)
    for threads in "1", "3", "16":
        low, high = sorted(r.sample(range(ROWS), 2))
        for where, mask in (
            (f"id < {low} OR s >= '{high:06}'", (pc.field("id") < low) | (pc.field("id") >= high)),
            ("gaps IS NULL", pc.field("gaps").is_null()),
            (f"gaps > {low}", pc.field("gaps") > low),
        ):
            assert_same(read(tenon, where, "--threads", threads), table.filter(mask))


def test_a_page_of_nans_is_not_skipped(tenon: Tenon) -> None:
    table = pa.table({"f": [1.0, 2.0, 3.0, float("nan"), None, None]})
    path = write(tenon, table, write_page_index=True, max_rows_per_page=2)
    for _ in range(2):
        assert [count(tenon, where) for where in ("f > 9", "f < 2", "f IS NULL")] == [1, 1, 2]
        read(tenon)
        (tenon.folder / "out.parquet").replace(path)


def test_written_index(tenon: Tenon) -> None:
    columns = "CASE WHEN n >= 20000 THEN n END AS n, 'k' || n / 10000 AS k"
    tenon(
        f"COPY (SELECT {columns} FROM generate_series(0, 39999) t(n)) TO 'o.parquet'",
        "--threads",
        "1",
    )
    path = tenon.folder / "o.parquet"
    assert [page[2] for page in pages(path, 0)] == [0, 16384, 32768]
    numbers, words = (read_struct(path, chunk(read_footer(path), 0, n)[6][1]) for n in (0, 1))
    assert items(numbers, 1) == [1, 2, 2] and items(numbers, 5) == [16384, 3616, 0]
    assert [int.from_bytes(bound, "little") for bound in items(numbers, 2)] == [0, 20000, 32768]
    assert items(words, 2) == [b"k0", b"k1", b"k3"] and items(words, 3) == [b"k1", b"k3", b"k3"]


@pytest.mark.parametrize("field", [4, 6])
def test_misplaced_index(tenon: Tenon, field: int) -> None:
    for offset in -1, 4, 2**50:
        path = write(tenon, sorted_table().slice(0, 100), write_page_index=True)
        footer = read_footer(path)
        chunk(footer, 0, 0)[field] = I64, offset
        write_footer(path, footer)
        assert "page index" in failure(tenon, "SELECT * FROM 'in.parquet' WHERE id > 5")


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        (pa.int32(), lambda n: n - 500),
        (pa.int64(), lambda n: n * 10**12),
        (pa.uint32(), lambda n: 2**31 + n),
        (pa.uint64(), lambda n: 2**63 + n),
        (pa.decimal128(12, 2), lambda n: decimal.Decimal(n - 500) / 4),
        (pa.string(), lambda n: f"key {n:04}" * (n % 3 + 1)),
        (pa.uuid(), lambda n: uuid.UUID(int=n << 118)),
    ],
)
def test_bloom_filters(tenon: Tenon, kind: pa.DataType, make: Any) -> None:
    """Even numbers lie in the first row group and odd ones in the second, so bounds do not help."""
    keys = [make(n) for n in [*range(0, 1000, 2), *range(1, 1000, 2)]]
    table = pa.table({"k": pa.array([getattr(key, "bytes", key) for key in keys], kind)})
    blooms = {"k": {"ndv": 500, "fpp": 1e-4}}
    path = write(
        tenon, table, row_group_size=500, bloom_filter_options=blooms, write_page_index=True
    )
    assert count(tenon, f"k = '{make(501)}'") == 1
    destroy_page(path, 0, 0, group=1)
    assert "damaged" in failure(tenon)
    wanted = [f"'{make(n)}'" for n in (100, 400, 402, 998)]
    assert count(tenon, f"k = {wanted[0]}") == 1
    assert count(tenon, f"k IN ({', '.join(wanted)})") == 4
    if kind in (pa.int32(), pa.int64()):
        (tenon.folder / "keys.csv").write_text(f"n\n{make(100)}\n{make(998)}\n")
        assert count(tenon, "k IN (SELECT n FROM 'keys.csv')") == 2
