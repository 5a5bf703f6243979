"""What the tests of `tenon diagnose` share."""

import json
import os
from typing import Any

from harness import Tenon

Json = dict[str, Any]


def diagnose(
    tenon: Tenon, sql: str, *options: str, cwd: str | os.PathLike[str] | None = None
) -> Json:
    report: Json = json.loads(tenon(sql, "diagnose", "--json", *options, cwd=cwd).stdout)
    return report


def kinds(report: Json) -> list[str]:
    return [finding["kind"] for finding in report["findings"]]


def finding(report: Json, kind: str) -> Json:
    assert kind in kinds(report), [found["summary"] for found in report["findings"]]
    found: Json = report["findings"][kinds(report).index(kind)]
    return found


def effect(found: Json) -> tuple[float, float]:
    return found["fix"]["before"], found["fix"]["after"]
