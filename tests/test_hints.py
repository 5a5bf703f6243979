"""What each hint does to the plan, and what the Hint Report says of those that do nothing."""

import pytest

from harness import Tenon
from reports import ANALYZE, EXPLAIN, joins, only_join, report_of, shape, with_hints

TABLES = """
CREATE TABLE fact AS SELECT n % 100 AS a, n % 30 AS b, n FROM generate_series(1, 3000) g(n);
CREATE TABLE dim (id integer PRIMARY KEY, kind integer);
INSERT INTO dim SELECT n, n % 10 FROM generate_series(0, 199) g(n);
CREATE INDEX by_kind ON dim (kind);
SET threads = 2
"""
TWO = "SELECT * FROM fact f JOIN dim d ON f.a = d.id"
FOUR = """SELECT * FROM fact f JOIN dim d ON f.a = d.id JOIN dim e ON f.b = e.id
    JOIN (SELECT kind, count(*) FROM dim GROUP BY kind) k ON k.kind = e.kind"""


@pytest.mark.parametrize(
    ("hints", "operation", "build", "present", "absent"),
    [
        ("", "HASH JOIN", "d", "JOIN FILTER USE", "PX SEND HASH"),
        ("SWAP_JOIN_INPUTS(f)", "HASH JOIN", "f", "PX SEND BROADCAST", ""),
        ("NO_SWAP_JOIN_INPUTS(d)", "HASH JOIN", "f", "HASH JOIN", ""),
        ("LEADING(f d) USE_HASH(d)", "HASH JOIN", "f", "HASH JOIN", ""),
        ("ORDERED USE_HASH(d) SWAP_JOIN_INPUTS(d)", "HASH JOIN", "d", "HASH JOIN", ""),
        ("USE_MERGE(f d)", "MERGE JOIN", "d", "PX SEND RANGE", ""),
        ("merge(d)", "MERGE JOIN", "d", "MERGE JOIN", ""),
        ("BROADCAST(f)", "HASH JOIN", "f", "PX SEND BROADCAST", ""),
        ("SHUFFLE_HASH(f)", "HASH JOIN", "f", "PX SEND HASH", "PX SEND BROADCAST"),
        ("PQ_DISTRIBUTE(d, HASH, HASH)", "HASH JOIN", "d", "PX SEND HASH", ""),
        ("PQ_DISTRIBUTE(d BROADCAST NONE)", "HASH JOIN", "f", "PX SEND BROADCAST", ""),
        ("NO_PX_JOIN_FILTER(f)", "HASH JOIN", "d", "HASH JOIN", "JOIN FILTER USE"),
        ("PARALLEL(1)", "HASH JOIN", "d", "HASH JOIN", "PX SEND BROADCAST"),
        ("USE_NL(d)", "NESTED LOOPS", "f", "INDEX RANGE SCAN", ""),
        ("USE_NL(f) SWAP_JOIN_INPUTS(d)", "NESTED LOOPS", "d", "NESTED LOOPS", "INDEX RANGE SCAN"),
    ],
)
def test_a_hint_is_followed(
    tenon: Tenon, hints: str, operation: str, build: str, present: str, absent: str
) -> None:
    report = report_of(tenon, TABLES, ANALYZE + with_hints(TWO, hints))
    join, operations = only_join(report), [line["operation"] for line in report["plan"]]
    assert (join["operation"], join["build"], join["rows"]) == (operation, build, 3000)
    assert present in operations and absent not in operations
    assert all(hint["outcome"] == "used" for hint in report["hints"])
    pasted = report_of(tenon, TABLES, ANALYZE + with_hints(TWO, " ".join(report["outline"])))
    assert shape(pasted) == shape(report)


@pytest.mark.parametrize(
    ("order", "lowest"),
    [
        ("LEADING(k e f d)", [{"dim", "e"}]),
        ("LEADING(f d e k)", [{"f", "d"}]),
        ("LEADING(d e)", [{"d", "e"}]),
        ("LEADING((f d) (e k))", [{"f", "d"}, {"dim", "e"}]),
    ],
)
def test_the_order_is_followed(tenon: Tenon, order: str, lowest: list[set[str]]) -> None:
    report = report_of(tenon, TABLES, ANALYZE + with_hints(FOUR, order))
    pairs = [{join["build"], join["probe"]} for join in joins(report)]
    assert all(pair in pairs for pair in lowest) and report["plan"][0]["rows"] == 3000


def test_a_forced_filter_stays_on(tenon: Tenon) -> None:
    query = ANALYZE + with_hints(TWO, "PX_JOIN_FILTER(f)")
    (counts,) = report_of(tenon, TABLES, query, "--set", "batch_rows=10")["filters"]
    assert (counts["tested"], counts["removed"]) == (3000, 0)


def test_an_index_is_used_though_a_scan_is_cheaper(tenon: Tenon) -> None:
    query = "SELECT * FROM dim d WHERE kind > 0"
    for hints, name in [("", "dim"), ("INDEX(d)", "by_kind"), ("INDEX(d by_kind)", "by_kind")]:
        plan = report_of(tenon, TABLES, ANALYZE + with_hints(query, hints))["plan"]
        assert (plan[-1]["name"], plan[0]["rows"]) == (name, 180)


OUTER = "SELECT * FROM fact f LEFT JOIN dim d ON f.a = d.id FULL JOIN dim e ON f.b = e.id"


@pytest.mark.parametrize(
    ("query", "hints", "outcome", "reason"),
    [
        (TWO, "USE_HSAH(d)", "syntax error", "did you mean USE_HASH"),
        (TWO, "USE_HASH(d", "syntax error", "cannot be read"),
        (TWO, "'open USE_HASH(d)", "syntax error", "cannot be read"),
        (TWO, "LEADING" + "(" * 5000, "syntax error", "cannot be read"),
        (TWO, "; USE_HASH(d)", "syntax error", "cannot be read"),
        (TWO, "USE_HASH", "syntax error", "needs a table"),
        (TWO, "PQ_DISTRIBUTE(d HASH)", "syntax error", "HASH HASH"),
        (TWO, "USE_HASH(fact)", "unresolved", "no table has the alias fact"),
        (TWO, "USE_HASH(d@SEL$9)", "unresolved", "another query block"),
        (TWO, "BROADCAST(d) MERGE(d)", "unused", "conflicts"),
        (TWO, "SWAP_JOIN_INPUTS(d) SWAP_JOIN_INPUTS(f)", "unused", "conflicts"),
        (TWO, "PQ_DISTRIBUTE(d NONE NONE)", "unused", "stored in partitions"),
        (TWO, "INDEX(f)", "unused", "no such index"),
        (TWO.replace("=", "<"), "USE_HASH(d)", "unused", "no equality"),
        (TWO + " OR f.b = d.id", "USE_MERGE(d)", "unused", "several branches"),
        (OUTER, "LEADING(d e f)", "unused", "outer join"),
        (OUTER, "PX_JOIN_FILTER(e)", "unused", "drops the probe rows"),
        ("SELECT * FROM dim d", "USE_NL(d)", "unused", "not joined"),
        ("SELECT n FROM fact LEFT JOIN dim d ON a = id", "USE_NL(d)", "unused", "need to read"),
    ],
    ids=lambda value: value[:30],
)
def test_a_hint_that_does_nothing_is_reported(
    tenon: Tenon, query: str, hints: str, outcome: str, reason: str
) -> None:
    hint = report_of(tenon, TABLES, EXPLAIN + with_hints(query, hints))["hints"][-1]
    assert hint["outcome"] == outcome and reason in hint["reason"]


def test_the_hint_report(tenon: Tenon) -> None:
    text = tenon(f"{TABLES}; EXPLAIN " + with_hints(TWO, "USE_HASH(d) USE_NL(x) INDEX(f)")).stdout
    assert "Total hints for statement: 3 (U - Unused (1), N - Unresolved (1))" in text
    assert "N - USE_NL(x) / no table has the alias x" in text
