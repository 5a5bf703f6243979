"""Mistakes that people make on public data sets, whose true counts other engines gave.

The data is not part of the project. PUBLIC_DATA names its folder; without it, these are skipped."""

import json
import os

import pytest

from diagnosis import Json, diagnose, effect, finding
from harness import Tenon

FOLDER = os.environ.get("PUBLIC_DATA")
pytestmark = pytest.mark.skipif(not FOLDER, reason="PUBLIC_DATA is not set")

FLIGHTS = "'nycflights13/flights_2013_01.csv' f"
PLANES = "'nycflights13/planes.csv' p"
FLOWN = f"FROM {FLIGHTS} JOIN {PLANES} ON f.tailnum = p.tailnum"
RUNWAYS = "SELECT * FROM 'ourairports/runways.csv' WHERE airport_ident"
NAVAIDS = "FROM 'ourairports/navaids.csv'"


@pytest.mark.parametrize(
    ("sql", "kind", "rows", "says"),
    [
        (
            f"SELECT * FROM {FLIGHTS} JOIN 'nycflights13/weather.csv' w USING (origin, month, day)",
            "missing_key",
            (646_428, 26_443),
            '"columns": ["hour"]',
        ),
        (
            "SELECT * FROM 'gtfs_seq/stops.csv' a JOIN "
            "'gtfs_seq/stops.csv' b ON a.stop_code = b.stop_id",
            "key_spelling",
            (6535, 12_676),
            "leading zeros 6,141",
        ),
        (
            f"{RUNWAYS} NOT IN (SELECT associated_airport {NAVAIDS})",
            "not_in_null",
            (0, 41_488),
            "3,634 NULLs",
        ),
        (
            f"SELECT * {FLOWN.replace('JOIN', 'LEFT JOIN')} WHERE p.seats > 100",
            "where_undoes_outer_join",
            (14_466, 27_004),
            "12,538",
        ),
        (
            f"SELECT * FROM {FLIGHTS} JOIN {PLANES} ON f.tailnum = f.tailnum",
            "cross_product",
            (27_004 * 3322, 22_525),
            "does not mention p",
        ),
        (
            f"{RUNWAYS} IN (SELECT airport_ident {NAVAIDS})",
            "outer_column",
            (48_184, 6696),
            "associated_airport",
        ),
        (f"SELECT sum(p.seats) {FLOWN}", "inflated_sum", (3_075_040, 389_193), "8.6 times"),
        (
            "SELECT * FROM 'worldbank/population.csv' NATURAL JOIN 'worldbank/gdp.csv'",
            "extra_condition",
            (0, 13_979),
            "Value",
        ),
        (
            "SELECT * FROM 'gtfs_seq/calendar.csv' WHERE "
            "2016-10-03 BETWEEN start_date AND end_date",
            "empty_filter",
            (0, 88),
            "it is 2003",
        ),
        (
            "TABLE 'ourairports/countries.csv' UNION ALL TABLE "
            "'ourairports/countries_2021_reordered.csv'",
            "union_column_order",
            (247, 0),
            "column 2",
        ),
    ],
)
def test_finding(tenon: Tenon, sql: str, kind: str, rows: tuple[int, int], says: str) -> None:
    found = finding(diagnose(tenon, sql, cwd=FOLDER), kind)
    assert (found["rank"], effect(found)) == (1, rows)
    assert says in json.dumps(found)


def only_join(tenon: Tenon, sql: str) -> Json:
    (join,) = diagnose(tenon, sql, cwd=FOLDER)["joins"]
    return dict(join)


def test_ledger(tenon: Tenon) -> None:
    join = only_join(tenon, f"SELECT * {FLOWN}")
    assert join["left"] == {"name": "f", "rows": 27_004, "matched": 22_525, "unmatched_keys": 540}
    assert (join["right"]["rows"], join["right"]["matched"], join["relationship"]) == (
        3322,
        2609,
        "N:1",
    )
    join = only_join(tenon, f"SELECT * {FLOWN} WHERE seats > 300")
    assert (join["right"]["rows"], join["left"]["rows"], join["rows"]) == (197, 27_004, 376)


def test_branches_of_an_or(tenon: Tenon) -> None:
    on = "airport_ident = faa OR airport_ident = 'K' || faa OR airport_ident = 'P' || faa"
    join = only_join(
        tenon,
        "SELECT * FROM 'nycflights13/airports.csv' LEFT JOIN "
        f"'ourairports/frequencies.csv' ON {on}",
    )
    assert [branch["pairs"] for branch in join["branches"]] == [2, 6073, 151]
    assert join["pairs_in_several_branches"] == 0
