"""Reads what EXPLAIN (FORMAT JSON) gives."""

import json
from typing import Any

from harness import Tenon, parse_csv, run_until_failure

Json = dict[str, Any]
ANALYZE = "EXPLAIN (ANALYZE, FORMAT JSON) "
EXPLAIN = "EXPLAIN (FORMAT JSON) "


def read_report(output: str) -> Json:
    report: Json = json.loads(parse_csv(output)[1][0])
    return report


def report_of(tenon: Tenon, setup: str, statement: str, *options: str) -> Json:
    (outcome,) = run_until_failure(tenon, [setup], [statement], options)
    assert outcome.error is None, outcome.error
    return read_report(outcome.output)


def joins(report: Json) -> list[Json]:
    """The lines of the joins, from the top, each with its `join` merged in."""
    return [{**line, **line["join"]} for line in report["plan"] if "join" in line]


def only_join(report: Json) -> Json:
    (join,) = joins(report)
    return join


def shape(report: Json) -> list[tuple[Any, ...]]:
    return [(line["parent"], line["operation"], line.get("alias")) for line in report["plan"]]


def with_hints(query: str, hints: str) -> str:
    return query.replace("SELECT", f"SELECT /*+ {hints} */", 1)
