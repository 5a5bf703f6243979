"""tenon compare."""

import json

import pytest

from harness import Result, Tenon

SETUP = """
CREATE TABLE f AS SELECT i AS id, i % 100 AS k FROM generate_series(1, 20000) g(i);
CREATE TABLE d AS SELECT i AS k, i AS p FROM generate_series(0, 99) g(i);
"""
JOIN = "SELECT id FROM f JOIN d USING (k) WHERE p < :most"


def compare(tenon: Tenon, a: str, b: str, *options: str) -> Result:
    (tenon.folder / "a.sql").write_text(a)
    (tenon.folder / "b.sql").write_text(b)
    return tenon(None, "compare", "a.sql", "b.sql", *options, check=False)


def test_sets_of_binds_and_concurrent_runs(tenon: Tenon) -> None:
    other = SETUP + "SET build_side = left;" + JOIN + " AND id > :least ORDER BY id DESC"
    binds = ["--bind", "most=10", "--bind", "least=0", "--bind", "most=50"]
    result = compare(tenon, SETUP + JOIN, other, "--json", "--concurrent", "3", *binds)
    assert result.returncode == 0, result.stderr
    sets = [json.loads(line) for line in result.stdout.splitlines()]
    assert [s["binds"] for s in sets] == [
        {"most": "10", "least": "0"},
        {"most": "50", "least": "0"},
    ]
    assert [(s["same_rows"], s["a"]["rows"], s["b"]["rows"]) for s in sets] == [
        (True, 2000, 2000),
        (True, 10_000, 10_000),
    ]
    a, b = sets[0]["a"], sets[0]["b"]
    assert (a["build_sides"], b["build_sides"]) == ("d", "f")
    assert a["build_bytes"] < b["build_bytes"]
    assert (a["filter_tested"], a["filter_removed"]) == (20_000, 18_000)
    assert 0 < a["concurrent_mean_ms"] <= a["concurrent_worst_ms"]


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("VALUES (1), (2)", "VALUES (2), (1)", True),
        ("SELECT 1.50, 10, 0.1::float8 + 0.2", "SELECT 1.5, 10.0, 0.3::float8", True),
        ("VALUES (1), (1), (2)", "VALUES (1), (2), (2)", False),
        ("VALUES (1, 2), (3, 4)", "VALUES (1, 4), (3, 2)", False),
        ("SELECT 'ab', ''", "SELECT 'a', 'b'", False),
        ("SELECT ''", "SELECT NULL", False),
        ("SELECT 1 WHERE false", "SELECT 1, 2 WHERE false", False),
    ],
)
def test_same_rows(tenon: Tenon, a: str, b: str, same: bool) -> None:
    result = compare(tenon, a, b)
    verdict = (0, "The rows are the same.") if same else (1, "The rows DIFFER.")
    assert (result.returncode, result.stdout.splitlines()[-1]) == verdict


def test_changes_are_not_made(tenon: Tenon) -> None:
    tenon(SETUP, "--db", "t.db")
    result = compare(
        tenon,
        "DELETE FROM f WHERE k = 1",
        "UPDATE f SET k = 0 WHERE k = 1",
        "--db",
        "t.db",
        "--concurrent",
        "2",
    )
    assert result.returncode == 0, result.stderr
    assert tenon("SELECT count(*) FROM f WHERE k = 1", "--db", "t.db").rows == [["200"]]


def test_errors_name_their_script(tenon: Tenon) -> None:
    result = compare(tenon, "SELECT 1", "\nSELECT nothing")
    assert result.returncode == 1
    assert "b.sql line 2" in result.stderr
    assert compare(tenon, "SELECT 1", "SELECT 1", "--concurrent", "0").returncode == 2
    assert compare(tenon, "SELECT 1", "-- nothing").returncode == 2
