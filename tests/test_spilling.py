"""Groupings, sorts and windows give the same answers on disk as in memory."""

import functools
import pathlib

import pytest

from harness import Tenon

ROWS = 24_000
# Row `i` has a scattered `u`, keys of several sizes and skews, and NULLs here and there.
TABLE = f"""
    WITH s AS (SELECT i, i * 7919 % {ROWS + 1} AS u FROM generate_series(1, {ROWS}) AS g (i)),
    t AS (
        SELECT i, u, u % 3 AS few, nullif(u % 700, 5) AS mid, u / 2 AS many,
            CASE WHEN u % 10 < 8 THEN 0 ELSE u END AS hot, nullif(u % 1000, 7) - 300 AS x,
            (u % 64)::double precision / 4 AS f, (u % 5000)::numeric(30, 2) AS n,
            CASE WHEN u % 11 > 0 THEN 'a text that is long ' || u % 9000 END AS s,
            repeat('p', 250 + (u % 12)::integer) || u % 2000 AS wide
        FROM s)
"""
AGGREGATES = """count(*), count(x), sum(x), avg(x), sum(f), sum(n), min(x), max(f), min(s), max(s),
    max(n), bool_and(x > 0), round(var_pop(f)::numeric(20, 8), 3), sum(x) FILTER (WHERE few = 1)"""
ORDERED = """median(x), percentile_disc(0.3) WITHIN GROUP (ORDER BY s),
    percentile_cont(0.9) WITHIN GROUP (ORDER BY x DESC), string_agg(s, ','),
    string_agg(s, '' ORDER BY x DESC), string_agg(DISTINCT s, ',')"""
POSITIONS = """row_number() OVER w, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w,
    cume_dist() OVER w, ntile(7) OVER w, lag(s) OVER w, lead(x, 5000, -1) OVER w,
    lag(s, few * 900) OVER w"""
FRAMED = """count(*) OVER w, sum(x) OVER w, min(s) OVER w, first_value(s) OVER w,
    last_value(i) OVER w, nth_value(i, 700) OVER w"""
UNMERGEABLE = "median(x) OVER w, length(string_agg(s, ',') OVER w)"

UNORDERED_QUERIES = [
    *(f"SELECT {k}, {AGGREGATES} FROM t GROUP BY {k}" for k in ["many", "hot", "s, few", "wide"]),
    *(f"SELECT {k}, {ORDERED} FROM t GROUP BY {k}" for k in ["few", "hot", "s"]),
    f"SELECT {ORDERED} FROM t",
    "SELECT i / 3, sum(x), max(s) FROM t GROUP BY 1",
    "SELECT DISTINCT s, f FROM t",
    "SELECT count(DISTINCT s), sum(DISTINCT u), max(wide) FROM t",
    "SELECT hot, count(DISTINCT s), sum(DISTINCT x), median(DISTINCT x), sum(i) FROM t GROUP BY 1",
    *(
        f"SELECT s, few FROM t {operation} SELECT s, few FROM t WHERE x < 100"
        for operation in ["UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"]
    ),
]
SORTS = [
    "u",
    "few",
    "i",
    "i DESC",
    "i / 5000",
    "s DESC NULLS LAST, f",
    "n, x NULLS FIRST",
    "wide",
    "wide DESC, mid LIMIT 9000",
    "few LIMIT 15000 OFFSET 10",
    "hot DESC LIMIT 300",
    "i DESC LIMIT 5",
]
WINDOWS = ["", "ORDER BY few", "PARTITION BY few ORDER BY mid", "PARTITION BY hot ORDER BY s DESC"]
FRAMES = [
    "",
    "ROWS UNBOUNDED PRECEDING",
    "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    "ROWS BETWEEN 900 PRECEDING AND 2 FOLLOWING",
    "ROWS BETWEEN UNBOUNDED PRECEDING AND 300 PRECEDING",
    "ROWS BETWEEN 300 FOLLOWING AND UNBOUNDED FOLLOWING",
    "RANGE BETWEEN 20 PRECEDING AND CURRENT ROW",
    "RANGE BETWEEN 30 FOLLOWING AND 10 FOLLOWING",
    "GROUPS BETWEEN 30 PRECEDING AND 20 PRECEDING",
    "GROUPS CURRENT ROW",
]


def window(functions: str, definition: str) -> str:
    return f"SELECT i, {functions} FROM t WINDOW w AS ({definition})"


ORDERED_QUERIES = [
    *(f"SELECT i, s FROM t ORDER BY {keys}" for keys in SORTS),
    *(window(f"{POSITIONS}, {FRAMED}", definition) for definition in WINDOWS),
    *(window(FRAMED, f"PARTITION BY few ORDER BY mid {frame}") for frame in FRAMES),
    window(FRAMED, "ORDER BY few GROUPS CURRENT ROW"),
    window(f"{UNMERGEABLE}, count(DISTINCT s) OVER w", "PARTITION BY mid % 20 ORDER BY x"),
    window(UNMERGEABLE, "ORDER BY u ROWS BETWEEN 200 PRECEDING AND 100 FOLLOWING"),
]
LIMITS = [("1B", "1"), ("600kB", "3")]


@functools.cache
def in_memory(query: str) -> list[str]:
    return Tenon(pathlib.Path())(TABLE + query).stdout.splitlines()


def on_disk(tenon: Tenon, query: str, limit: str, threads: str) -> list[str]:
    options = ["--set", f"work_area_limit={limit}", "--threads", threads]
    return tenon(TABLE + query, *options).stdout.splitlines()


def assert_same(found: list[str], expected: list[str]) -> None:
    assert len(found) == len(expected) > 1
    assert [pair for pair in zip(found, expected, strict=True) if pair[0] != pair[1]][:1] == []


@pytest.mark.parametrize(("limit", "threads"), LIMITS)
@pytest.mark.parametrize("query", UNORDERED_QUERIES)
def test_groupings(tenon: Tenon, query: str, limit: str, threads: str) -> None:
    assert_same(sorted(on_disk(tenon, query, limit, threads)), sorted(in_memory(query)))


@pytest.mark.parametrize(("limit", "threads"), LIMITS)
@pytest.mark.parametrize("query", ORDERED_QUERIES)
def test_sorts_and_windows(tenon: Tenon, query: str, limit: str, threads: str) -> None:
    assert_same(on_disk(tenon, query, limit, threads), in_memory(query))


@pytest.mark.parametrize("query", [UNORDERED_QUERIES[0], ORDERED_QUERIES[0], ORDERED_QUERIES[-1]])
def test_temp_limit_stops_it(tenon: Tenon, query: str) -> None:
    options = ["--set", "work_area_limit=1B", "--set", "temp_limit=100kB"]
    assert "would pass temp_limit" in tenon(TABLE + query, *options, check=False).stderr


MILLION = (
    "(SELECT i, i::bigint * 7919 % 1000003 AS u FROM generate_series(1, 1000000) AS g (i)) AS t"
)
MEGABYTES = (
    "(SELECT i, repeat('x', 1000000) || i * 7 % 61 AS s FROM generate_series(1, 40) AS g (i)) AS t"
)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            f"SELECT count(*), max(c) FROM (SELECT count(*) c FROM {MILLION} GROUP BY u::text) r",
            "1000000,1",
        ),
        (f"SELECT count(DISTINCT u), median(i) FROM {MILLION}", "1000000,500000.5"),
        (
            f"SELECT max(r), max(s) FROM (SELECT rank() OVER w AS r, sum(i) OVER w AS s"
            f" FROM {MILLION} WINDOW w AS (ORDER BY u)) AS r",
            "1000000,500000500000",
        ),
    ],
)
def test_inside_a_small_budget(tenon: Tenon, query: str, expected: str) -> None:
    assert tenon(query, "--memory", "16MB").rows == [expected.split(",")]


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT i, length(s) FROM {MEGABYTES} ORDER BY s",
        f"SELECT i, length(lag(s) OVER (ORDER BY s)) FROM {MEGABYTES}",
        f"SELECT min(i), length(s) FROM {MEGABYTES} GROUP BY s ORDER BY 1",
        f"SELECT right(max(s), 2) FROM {MEGABYTES}",
    ],
)
def test_rows_of_a_megabyte(tenon: Tenon, query: str) -> None:
    assert tenon(query, "--memory", "32MB", "--set", "batch_rows=1").rows == tenon(query).rows


@pytest.mark.parametrize("order", ["u % 3", "i / 100000", "'key ' || u % 1000 DESC"])
def test_ties_keep_their_order_over_many_morsels(tenon: Tenon, order: str) -> None:
    ranked = f"SELECT i, row_number() OVER (ORDER BY {order}) AS r FROM {MILLION}"
    query = f"SELECT sum(i * r % 1009) FROM ({ranked}) AS ranked"
    assert tenon(query, "--set", "work_area_limit=2MB", "--threads", "4").rows == tenon(query).rows


def test_a_frame_that_cannot_fit_names_its_need(tenon: Tenon) -> None:
    result = tenon(f"SELECT median(u) OVER () FROM {MILLION}", "--memory", "16MB", check=False)
    assert "must have 1000000 rows in memory at once, which takes about" in result.stderr
