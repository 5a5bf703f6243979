"""Counts against independent queries, and hints against no hints, on random schemas and queries."""

import os
import random
import re

import pytest

from differential.expressions import Scope
from differential.queries import Queries
from differential.schema import random_tables
from harness import Outcome, Tenon, parse_csv, run_queries
from reports import ANALYZE, EXPLAIN, Json, joins, read_report, shape, with_hints

SEEDS = range(int(os.environ.get("TENON_REPORT_SEEDS", "4")))
HINTS = """USE_HASH({}) USE_MERGE({}) USE_NL({}) SWAP_JOIN_INPUTS({}) NO_SWAP_JOIN_INPUTS({})
    PX_JOIN_FILTER({}) NO_PX_JOIN_FILTER({}) BROADCAST({}) SHUFFLE_HASH({}) INDEX({}) ORDERED
    PQ_DISTRIBUTE({},HASH,HASH) LEADING({},{}) LEADING({},{},{}) LEADING({},({},{})) PARALLEL(2)"""
# Whether a query meets one of these depends on the order of evaluation, which SQL leaves open.
DATA_ERROR = re.compile("out of range|overflow|more than one row")


class Round:
    def __init__(self, tenon: Tenon, seed: int) -> None:
        self.tenon, self.rng = tenon, random.Random(seed)
        tables = random_tables(self.rng)
        self.setup = [statement for table in tables for statement in table.statements()]
        self.generator = Queries(self.rng, tables)
        self.options = ["--quiet", "--threads=3", f"--set=batch_rows={self.rng.choice([3, 1024])}"]

    def run(self, statements: list[str]) -> list[Outcome]:
        outcomes = run_queries(self.tenon, self.setup, statements, self.options)
        for statement, outcome in zip(statements, outcomes, strict=True):
            assert not outcome.crashed, f"{statement}\n{outcome.error}"
        return outcomes

    def answered_queries(self, count: int) -> dict[str, list[str]]:
        queries = [self.generator.next().text() for _ in range(count)]
        pairs = zip(queries, self.run(queries), strict=True)
        return {query: rows_of(outcome) for query, outcome in pairs if outcome.error is None}

    def hinted(self, query: str) -> str:
        aliases = re.findall(r"\br\d+\b", query) or ["r0"]
        hints = " ".join(self.rng.choices(HINTS.split(), k=self.rng.randint(1, 5)))
        return with_hints(query, re.sub("{}", lambda _: self.rng.choice(aliases), hints))


def rows_of(outcome: Outcome) -> list[str]:
    """Minus zero equals zero, so either may stand for a group."""
    return sorted(re.sub(r"-0\b(?!\.)", "0", outcome.output).splitlines()[1:])


@pytest.mark.parametrize("seed", SEEDS)
def test_hints_never_change_an_answer(tenon: Tenon, seed: int) -> None:
    round_ = Round(tenon, seed)
    answers = round_.answered_queries(80)
    hinted = [round_.hinted(query) for query in answers]
    for query, rows, outcome in zip(hinted, answers.values(), round_.run(hinted), strict=True):
        if not DATA_ERROR.search(outcome.error or ""):
            assert (outcome.error, rows_of(outcome)) == (None, rows), query


@pytest.mark.parametrize("seed", SEEDS)
def test_an_outline_gives_its_plan(tenon: Tenon, seed: int) -> None:
    round_ = Round(tenon, seed)
    queries = list(round_.answered_queries(60))
    first = [round_.hinted(query) if i % 2 else query for i, query in enumerate(queries)]
    reports = [read_report(each.output) for each in round_.run([EXPLAIN + q for q in first])]
    pasted = [
        EXPLAIN + with_hints(query, " ".join(report["outline"]))
        for query, report in zip(queries, reports, strict=True)
    ]
    for query, report, outcome in zip(pasted, reports, round_.run(pasted), strict=True):
        assert shape(read_report(outcome.output)) == shape(report), query


@pytest.mark.parametrize("seed", SEEDS)
def test_counted_rows_add_up(tenon: Tenon, seed: int) -> None:
    round_ = Round(tenon, seed)
    queries = list(round_.answered_queries(60))
    reports = round_.run([ANALYZE + query for query in queries])
    counts = round_.run([f"SELECT count(*) FROM ({query}) q" for query in queries])
    for query, outcome, count in zip(queries, reports, counts, strict=True):
        if outcome.error or count.error:
            continue
        report = read_report(outcome.output)
        assert report["plan"][0]["rows"] == int(parse_csv(count.output)[1][0]), query
        for join in joins(report):
            for side in join.get("ledger", []):
                assert 0 <= (side["matched"] or 0) <= side["rows"], query


def check_join(report: Json, counts: dict[str, int], query: str) -> int:
    """Gives the number of sides whose matched rows were checked."""
    assert report["plan"][0]["rows"] == counts["rows"], query
    checked = 0
    for join in joins(report):
        assert join["pairs"] in (None, counts["pairs"]), query
        for side in join["ledger"]:
            if side["matched"] is not None and side["name"] in counts:
                assert side["matched"] == counts[side["name"]], query
                checked += 1
    return checked


@pytest.mark.parametrize("seed", SEEDS)
def test_the_ledger_agrees_with_count_queries(tenon: Tenon, seed: int) -> None:
    round_ = Round(tenon, seed)
    generator, cases = round_.generator, []
    generator.next()
    for _ in range(60):
        left, right = generator.table(), generator.table()
        scope = Scope(left.columns + right.columns, ())
        on = generator.join_condition(left.columns, right.columns, scope).text()
        kind = round_.rng.choice(["", "", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        a, b = left.sql.text(), right.sql.text()
        if "SELECT" in on:
            continue
        source = f"{a} {kind} JOIN {b} ON {on}"
        counting = f"""SELECT (SELECT count(*) FROM {source}) AS rows,
            (SELECT count(*) FROM {a}, {b} WHERE {on}) AS pairs,
            (SELECT count(*) FROM {a} WHERE EXISTS (SELECT 1 FROM {b} WHERE {on})) {a.split()[1]},
            (SELECT count(*) FROM {b} WHERE EXISTS (SELECT 1 FROM {a} WHERE {on})) {b.split()[1]}"""
        cases += [ANALYZE + round_.hinted(f"SELECT * FROM {source}"), counting]
    outcomes, checked = round_.run(cases), 0
    for query, outcome, counted in zip(cases[::2], outcomes[::2], outcomes[1::2], strict=True):
        if outcome.error is None and counted.error is None:
            names, values = parse_csv(counted.output)
            counts = dict(zip(names, map(int, values), strict=True))
            checked += check_join(read_report(outcome.output), counts, query)
    assert checked >= 10
