"""Joins of random CSV and Parquet files, checked against a nested loop.

Every case follows from its seed. TENON_JOIN_SEEDS=first:last runs others.
"""

import collections
import dataclasses
import datetime
import itertools
import operator
import os
import pathlib
import random
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet
import pytest

from harness import Tenon, instruction_sets, run_queries

SEEDS = range(*map(int, os.environ.get("TENON_JOIN_SEEDS", "0:120").split(":")))

WORK_AREAS = ["1B", "2kB", "30kB"]
SIZES = [(0, 9), (0, 0), (1, 1), (7, 12), (40, 60), (40, 60), (300, 200), (2500, 60), (1100, 1030)]
LOPSIDED_SIZE = (40_000, 12)
MOST_PAIRS = 20_000


class Row(NamedTuple):
    id: int
    a: Any
    b: Any
    v: int | None
    note: str | None


@dataclasses.dataclass(frozen=True)
class KeyKind:
    arrow_types: list[Any]  # each side takes one
    value: Callable[[int], Any]  # the nth distinct value


def extremes(bits: int) -> Callable[[int], int]:
    edge = 1 << (bits - 1)
    return lambda n: (-edge + n // 3, edge - 1 - n // 3, n // 3)[n % 3]


KEY_KINDS = [
    KeyKind([pa.int32(), pa.int64()], lambda n: n),
    KeyKind([pa.int32(), pa.int64()], lambda n: 3 * n - 50),
    KeyKind([pa.int64()], lambda n: n * 0x9E3779B97F4A7C15 % (1 << 64) - (1 << 63)),
    KeyKind([pa.int64()], lambda n: n << 32),
    KeyKind([pa.int32(), pa.int64()], extremes(32)),
    KeyKind([pa.int64()], extremes(64)),
    KeyKind([pa.string()], lambda n: f"k{n}"),
    KeyKind([pa.string()], lambda n: f"a long prefix that all keys share {n}"),
    KeyKind([pa.string()], lambda n: "é" * (n % 9) + f"x{n // 9}" if n else ""),
    KeyKind([pa.date32()], lambda n: datetime.date(1969, 12, 1) + datetime.timedelta(n)),
    KeyKind([pa.decimal128(12, 2), pa.decimal128(30, 2)], lambda n: Decimal(7 * n - 20).scaleb(-2)),
]


def make_keys(rng: random.Random, kind: KeyKind, rows: int, distinct: int) -> list[Any]:
    shape = rng.choice(["unique", "sorted", "uniform", "uniform", "hot"])
    if shape == "unique":
        numbers = rng.sample(range(max(rows, distinct)), rows)
    else:
        hot_share = 0.3 if shape == "hot" else 0
        numbers = [1 if rng.random() < hot_share else rng.randrange(distinct) for _ in range(rows)]
    if shape == "sorted":
        numbers.sort()
    null_share = rng.choices([0, 0.1, 1], [12, 8, 1])[0]
    return [None if rng.random() < null_share else kind.value(n) for n in numbers]


def make_rows(rng: random.Random, kinds: list[KeyKind], rows: int, distinct: int) -> list[Row]:
    keys = zip(
        make_keys(rng, kinds[0], rows, distinct), make_keys(rng, kinds[1], rows, 4), strict=True
    )
    values = [None, *range(12)]
    return [
        Row(n, a, b, rng.choice(values), rng.choice([None, "", f"n{n}", f"the note of row {n}"]))
        for n, (a, b) in enumerate(keys)
    ]


def spell(*values: object) -> str:
    """A line of CSV. No value here needs quotes, except the empty text."""
    return ",".join("" if value is None else str(value) or '""' for value in values)


def write(rng: random.Random, stem: pathlib.Path, kinds: list[KeyKind], rows: list[Row]) -> str:
    """Returns the file's name."""
    path = stem.with_suffix(rng.choice([".csv", ".parquet", ".parquet"]))
    if path.suffix == ".csv":
        path.write_text("".join(f"{spell(*row)}\n" for row in [Row._fields, *rows]), "utf-8")
        return path.name
    types = [pa.int64(), *(rng.choice(kind.arrow_types) for kind in kinds), pa.int32(), pa.string()]
    pyarrow.parquet.write_table(
        pa.table(
            [pa.array([row[i] for row in rows], kind) for i, kind in enumerate(types)], Row._fields
        ),
        path,
        row_group_size=len(rows) // rng.choice([1, 2, 7]) + 1,
        data_page_size=rng.choice([200, 1 << 20]),
        write_batch_size=100,
        use_dictionary=rng.random() < 0.5,
        compression=rng.choice(["none", "snappy", "zstd"]),
    )
    return path.name


def holds(compare: Callable[[Any, Any], bool], x: object, y: object) -> bool:
    return x is not None and y is not None and compare(x, y)


Condition = Callable[[Row, Row], bool]

CONDITIONS: dict[str, Condition] = {
    "x.a = y.a": lambda x, y: x.a == y.a and x.a is not None,
    "x.a = y.a AND y.b = x.b": lambda x, y: x.a == y.a and x.b == y.b and None not in (x.a, x.b),
    "x.a = y.a AND x.b = y.b AND x.v = y.v": lambda x, y: x[1:4] == y[1:4] and None not in x[1:4],
    "x.a IS NOT DISTINCT FROM y.a": lambda x, y: x.a == y.a,
    "x.a = y.a AND x.b IS NOT DISTINCT FROM y.b": (
        lambda x, y: x.a == y.a and x.a is not None and x.b == y.b
    ),
    "x.a = y.a AND x.v < y.v": (
        lambda x, y: x.a == y.a and x.a is not None and holds(operator.lt, x.v, y.v)
    ),
    "x.a = y.a AND (x.id + 1 + y.id) % 3 <> 0": (
        lambda x, y: x.a == y.a and x.a is not None and (x.id + 1 + y.id) % 3 != 0
    ),
    "x.a = y.a AND x.id % 2 = 0 AND y.v > 3": (
        lambda x, y: x.a == y.a and x.a is not None and x.id % 2 == 0 and (y.v or 0) > 3
    ),
    "x.a = y.a OR x.id = y.v": lambda x, y: (x.a == y.a and x.a is not None) or x.id == y.v,
    "x.id BETWEEN y.id - 1 AND y.id + 2": lambda x, y: -1 <= x.id - y.id <= 2,
    "x.a < y.a AND x.v >= y.v": (
        lambda x, y: holds(operator.lt, x.a, y.a) and holds(operator.ge, x.v, y.v)
    ),
}

# A query over the tables x and y, and the lines that it must give, in any order.
Case = tuple[str, list[str]]

PADDING = (None,) * len(Row._fields)


def join_cases(left: list[Row], right: list[Row], on: str) -> Iterator[Case]:
    condition = CONDITIONS[on]
    partners = [[y for y in right if condition(x, y)] for x in left]
    matched = [spell(*x) for x in left if partners[x.id]]
    unmatched = [x for x in left if not partners[x.id]]
    yield f"SELECT * FROM x SEMI JOIN y ON {on}", matched
    yield f"SELECT * FROM x ANTI JOIN y ON {on}", [spell(*x) for x in unmatched]
    marks = [spell(x.id, "true" if partners[x.id] else "false") for x in left]
    yield f"SELECT id, EXISTS (SELECT 1 FROM y WHERE {on}) FROM x", marks
    pair_count = sum(map(len, partners))
    yield f"SELECT count(*) FROM x JOIN y ON {on}", [spell(pair_count)]
    if pair_count > MOST_PAIRS:
        return
    found = {y.id for ys in partners for y in ys}
    pairs = [spell(*x, *y) for x in left for y in partners[x.id]]
    only_left = [spell(*x, *PADDING) for x in unmatched]
    only_right = [spell(*PADDING, *y) for y in right if y.id not in found]
    yield f"SELECT * FROM x JOIN y ON {on}", pairs
    yield f"SELECT * FROM x LEFT JOIN y ON {on}", pairs + only_left
    yield f"SELECT * FROM x RIGHT JOIN y ON {on}", pairs + only_right
    yield f"SELECT * FROM x FULL JOIN y ON {on}", pairs + only_left + only_right
    filtered = [spell(x.id, y.id) for x in left for y in partners[x.id] if y.v == 1]
    yield f"SELECT x.id, y.id FROM x JOIN y ON {on} WHERE y.v = 1", filtered


def membership_cases(left: list[Row], right: list[Row]) -> Iterator[Case]:
    keys = {y.a for y in right}

    def is_in(key: object) -> str | None:
        if key is not None and key in keys:
            return "true"
        return None if keys and (key is None or None in keys) else "false"

    yield "SELECT id, a IN (SELECT a FROM y) FROM x", [spell(x.id, is_in(x.a)) for x in left]
    absent = [spell(x.id) for x in left if is_in(x.a) == "false"]
    yield "SELECT id FROM x WHERE a NOT IN (SELECT a FROM y)", absent


def asof_case(left: list[Row], right: list[Row]) -> Case:
    def nearest(x: Row) -> int | None:
        earlier = (y.id for y in right if y.id <= x.id and x.a == y.a and x.a is not None)
        return max(earlier, default=None)

    sql = "SELECT x.id, y.id FROM x ASOF LEFT JOIN y ON x.a = y.a AND x.id >= y.id"
    return sql, [spell(x.id, nearest(x)) for x in left]


@pytest.mark.parametrize("seed", SEEDS)
def test_joins_agree_with_a_nested_loop(tenon: Tenon, seed: int) -> None:
    rng = random.Random(seed)
    sizes = rng.sample(LOPSIDED_SIZE if seed % 40 == 39 else rng.choice(SIZES), 2)
    kinds = [KEY_KINDS[seed % len(KEY_KINDS)], rng.choice(KEY_KINDS)]
    distinct = max(2, int(max(sizes) * rng.choice([0.05, 0.5, 2])))
    left, right = (make_rows(rng, kinds, rows, distinct) for rows in sizes)
    views = [
        f"CREATE VIEW {name} AS SELECT * FROM '{write(rng, tenon.folder / name, kinds, rows)}'"
        for name, rows in (("x", left), ("y", right))
    ]
    cases = [*membership_cases(left, right), asof_case(left, right)]
    for on in rng.sample(list(CONDITIONS), 2 if max(sizes) > 1000 else 6):
        cases += join_cases(left, right, on)

    for side, work_area in itertools.product(("left", "right"), ("0", rng.choice(WORK_AREAS))):
        settings = {
            "work_area_limit": work_area,
            "join_method": rng.choice(["auto", "auto", "shuffle_hash", "merge"]),
            "build_side": side,
            "isa": rng.choice(instruction_sets()),
            "threads": rng.choice([1, 2, 8]),
            "batch_rows": rng.choice([7, 100, 1024, 1024]),
        }
        options = [f"--set={name}={value}" for name, value in settings.items()]
        outcomes = run_queries(tenon, views, [sql for sql, _ in cases], options)
        for (sql, lines), outcome in zip(cases, outcomes, strict=True):
            call = f'cd {tenon.folder}; tenon {" ".join(options)} -c "{"; ".join([*views, sql])}"'
            want, got = map(collections.Counter, (lines, outcome.output.splitlines()[1:]))
            missing, extra = list(want - got)[:5], list(got - want)[:5]
            if outcome.error is not None or missing or extra:
                fault = outcome.error or f"missing {missing}\nextra {extra}"
                pytest.fail(f"{call}\n{fault}", pytrace=False)
