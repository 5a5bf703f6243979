"""Runs every tests/sql/*.test under each configuration. docs/testing.md describes the format."""

import dataclasses
import difflib
import itertools
import pathlib
import re
from collections.abc import Iterator

import pytest

from harness import Outcome, Tenon, as_bytes, as_text, instruction_sets, run_until_failure

FILES = sorted((pathlib.Path(__file__).parent / "sql").glob("*.test"))

CONFIGURATIONS = {
    "default": [],
    "one-thread": ["--threads", "1"],
    "tiny-batches": ["--threads", "16", "--set", "batch_rows=3"],
    "baseline": ["--set", "isa=baseline"],
    "avx2": ["--set", "isa=avx2"],
    "avx512": ["--set", "isa=avx512"],
    "no-rewrites": ["--set", "rewrites=off"],
    "spilling": ["--set", "work_area_limit=64kB"],
    "shuffle-hash": ["--set", "join_method=shuffle_hash"],
    "merge": ["--set", "join_method=merge"],
    "build-left": ["--set", "build_side=left"],
    "build-right": ["--set", "build_side=right"],
}

HEAD = re.compile(r"statement|query( unordered| header)*|(error|file) .+")
WRITES_ONLY_A_FILE = re.compile(r"\s*COPY\b[^;]*\bTO\s+'[^;]*;?\s*", re.IGNORECASE)
CHANGES_STATE = re.compile(r"\b(RETURNING|nextval|setval)\b", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Record:
    place: str
    kind: str
    argument: str
    body: list[str]

    @property
    def sql(self) -> str:
        lines = itertools.takewhile(lambda line: line != "----", self.body)
        return "\n".join(line for line in lines if not line.startswith("#"))

    @property
    def expected(self) -> list[str]:
        return self.body[self.body.index("----") + 1 :]


def read_records(path: pathlib.Path) -> Iterator[Record]:
    numbered = enumerate(as_text(path.read_bytes()).split("\n"), start=1)
    for _, block in itertools.groupby(numbered, key=lambda line: line[1] == ""):
        lines = list(itertools.dropwhile(lambda line: line[1][:1] in ("", "#"), block))
        if not lines:
            continue
        (number, head), body = lines[0], [text for _, text in lines[1:]]
        kind, _, argument = head.partition(" ")
        assert HEAD.fullmatch(head), f"{path}:{number}: not the start of a record: {head}"
        assert (kind == "query") == ("----" in body), f"{path}:{number}: only queries have ----"
        yield Record(f"{path}:{number}", kind, argument, body)


def compare_rows(record: Record, output: str) -> str | None:
    got = [line or "NULL" for line in output.split("\n")[:-1]]
    kept = 1 if "header" in record.argument else 0
    got, want = got[1 - kept :], record.expected
    if "unordered" in record.argument:
        got[kept:], want[kept:] = sorted(got[kept:]), sorted(want[kept:])
    difference = difflib.unified_diff(want, got, "expected", "got", lineterm="")
    return "\n".join(itertools.islice(difference, 40)) or None


def find_fault(record: Record, outcome: Outcome) -> str | None:
    if outcome.error is None:
        if record.kind == "error":
            return f"succeeded, but should fail with: {record.argument}"
        return compare_rows(record, outcome.output) if record.kind == "query" else None
    # The line of SQL that an error shows must not count as its message.
    said = re.sub(r"(?m)^line \d+: .*", "", outcome.error)
    if record.kind != "error" or outcome.crashed:
        return outcome.error
    return None if record.argument in said else f"should say: {record.argument}\n{outcome.error}"


def take_stretch(records: list[Record], folder: pathlib.Path) -> list[Record]:
    """Removes and returns the SQL records that one process can run, and writes their files."""
    stretch: list[Record] = []
    while records and not (stretch and stretch[-1].kind == "error"):
        record = records[0]
        if record.kind == "file":
            if any(record.argument in earlier.sql for earlier in stretch):
                break
            path = folder / record.argument
            if stretch and path.exists():
                break
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(as_bytes("".join(f"{line}\n" for line in record.body)))
        else:
            stretch.append(record)
        del records[0]
    return stretch


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_sql(tenon: Tenon, path: pathlib.Path, configuration: str) -> None:
    if configuration.startswith("avx") and configuration not in instruction_sets():
        pytest.skip(f"this processor has no {configuration}")
    records = list(read_records(path))
    # An error ends the process, so the next one first repeats what made the session's state.
    history: list[str] = []
    faults = []
    while stretch := take_stretch(records, tenon.folder):
        statements = [record.sql for record in stretch]
        outcomes = run_until_failure(tenon, history, statements, CONFIGURATIONS[configuration])
        records[:0] = stretch[len(outcomes) :]
        for record, outcome in zip(stretch, outcomes, strict=False):
            if fault := find_fault(record, outcome):
                faults.append(f"{record.place}\n{record.sql}\n{fault}")
            elif (
                record.kind == "statement"
                and not WRITES_ONLY_A_FILE.fullmatch(record.sql)
                or record.kind == "query"
                and CHANGES_STATE.search(record.sql)
            ):
                history.append(record.sql)
    if faults:
        pytest.fail("\n\n".join(faults), pytrace=False)
