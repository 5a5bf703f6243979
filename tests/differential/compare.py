"""Runs rounds of random queries on both sides, and reduces each disagreement."""

import collections
import dataclasses
import decimal
import random
import re
from collections.abc import Iterator

from differential.postgres import Answer, Postgres, Row
from differential.queries import Queries, is_ordered
from differential.schema import Table, random_tables
from differential.tree import Sql
from harness import Outcome, Tenon, instruction_sets, run_queries

QUERIES_PER_ROUND = 100
MOST_REDUCTION_TRIALS = 3000

BOOLEAN_OID = 16
NUMBER_OIDS = {20, 21, 23, 700, 701, 1700}
EXACT = decimal.Context(prec=100, traps=[])

# Whether a query meets one of these depends on the order of evaluation, which SQL leaves open.
DATA_ERROR = re.compile("out of range|overflow|more than one row")
# The one construct that is generated, now and then, although tenon refuses it.
KNOWN_REFUSAL = "a subquery in the condition of a FULL join of correlated queries"


def canonical(cell: str | None, type_oid: int) -> str | None:
    """Numbers compare by value: tenon's numeric has one scale per column."""
    if cell is not None and type_oid in NUMBER_OIDS:
        return str(EXACT.normalize(EXACT.add(decimal.Decimal(cell, EXACT), 0)))
    return cell[0] if cell and type_oid == BOOLEAN_OID else cell


def read_rows(output: str) -> list[Row]:
    """No generated text holds a comma, a quote or a line break."""
    return [
        tuple(cell.strip('"') if cell else None for cell in line.split(","))
        for line in output.split("\n")[1:-1]
    ]


def find_difference(query: Sql, answer: Answer, outcome: Outcome) -> tuple[str, str] | None:
    """The kind of disagreement, which a reduction must keep, and its details."""
    if outcome.error is not None:
        excused = DATA_ERROR.search(outcome.error) or KNOWN_REFUSAL in outcome.error
        if excused and not outcome.crashed:
            return None
        return re.sub(r'"[^"]*"|\d+', "_", outcome.error.partition("\n")[0]), outcome.error
    want, got = (
        [tuple(map(canonical, row, answer.type_oids)) for row in rows]
        for rows in (answer.rows, read_rows(outcome.output))
    )
    wanted, gotten = collections.Counter(want), collections.Counter(got)
    if wanted != gotten:
        missing, extra = list((wanted - gotten).elements()), list((gotten - wanted).elements())
        return "other rows", f"missing {missing[:5]}, extra {extra[:5]}"
    if is_ordered(query) and want != got:
        return "another order", f"expected {want[:8]}, got {got[:8]}"
    return None


def setup_statements(tables: list[Table]) -> list[str]:
    return [statement for table in tables for statement in table.statements()]


@dataclasses.dataclass(frozen=True)
class Disagreement:
    seed: int
    tables: list[Table]
    query: Sql
    options: list[str]
    kind: str
    details: str

    def script(self) -> str:
        text = self.query.text()
        tables = [table for table in self.tables if re.search(rf"\b{table.name}\b", text)]
        notes = [
            f"seed {self.seed}: tenon {' '.join(self.options)}",
            *self.details.splitlines()[:6],
        ]
        lines = [f"-- {note}" for note in notes]
        return "\n".join(lines + [f"{sql};" for sql in [*setup_statements(tables), text]])

    def simplifications(self) -> Iterator["Disagreement"]:
        for query in self.query.simplifications():
            yield dataclasses.replace(self, query=query)
        for i in range(len(self.options)):
            yield dataclasses.replace(self, options=self.options[:i] + self.options[i + 1 :])
        text = self.query.text()
        for i, table in enumerate(self.tables):
            before, after = self.tables[:i], self.tables[i + 1 :]
            if not re.search(rf"\b{table.name}\b", text):
                yield dataclasses.replace(self, tables=before + after)
            for row in range(len(table.rows)):
                smaller = dataclasses.replace(table, rows=table.rows[:row] + table.rows[row + 1 :])
                yield dataclasses.replace(self, tables=[*before, smaller, *after])


@dataclasses.dataclass
class Tally:
    queries: int = 0
    with_rows: int = 0
    failed: int = 0  # on either side
    errors: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    disagreements: list[Disagreement] = dataclasses.field(default_factory=list)

    def meets_the_bar(self) -> bool:
        telling = self.with_rows >= 0.5 * self.queries and self.failed < 0.05 * self.queries
        return telling and not self.disagreements

    def summary(self) -> str:
        lines = [
            f"{self.queries} queries: {self.with_rows / self.queries:.1%} return rows, "
            f"{self.failed / self.queries:.2%} fail on either side, "
            f"{len(self.disagreements)} disagree"
        ]
        kinds = collections.Counter(f"disagree: {found.kind}" for found in self.disagreements)
        counts = kinds.most_common(20) + self.errors.most_common(5)
        return "\n".join(lines + [f"{count:7} {what}" for what, count in counts])


def random_options(rng: random.Random, rewrites: str) -> list[str]:
    settings = {
        "rewrites": rewrites,
        "build_side": rng.choice(["auto", "auto", "left", "right"]),
        "batch_rows": rng.choice([3, 1024, 1024]),
        "threads": rng.choice([1, 4, 16]),
        "join_method": rng.choice(["auto", "auto", "broadcast", "shuffle_hash", "merge"]),
        "work_area_limit": rng.choice(["0", "0", "1B", "4kB"]),
        "isa": rng.choice(instruction_sets()),
    }
    return [f"--set={name}={value}" for name, value in settings.items()]


class Comparison:
    def __init__(self, tenon: Tenon, postgres: Postgres) -> None:
        self.tenon, self.postgres = tenon, postgres
        self.loaded: list[Table] = []
        self.tally = Tally()

    def ask_postgres(self, tables: list[Table], query: Sql) -> Answer | str:
        if tables != self.loaded:
            self.postgres.load(tables)
            self.loaded = tables
        return self.postgres.ask(query.text(postgres=True))

    def run_round(self, seed: int) -> None:
        """One schema, and its queries with rewrites on and off."""
        rng = random.Random(seed)
        tables = random_tables(rng)
        generator = Queries(rng, tables)
        answered: list[tuple[Sql, Answer]] = []
        for query in [generator.next() for _ in range(QUERIES_PER_ROUND)]:
            answer = self.ask_postgres(tables, query)
            if isinstance(answer, str):
                self.tally.errors[f"PostgreSQL: {answer}"] += 1
            else:
                answered.append((query, answer))

        texts = [query.text() for query, _ in answered]
        failed, found = set(), {}
        for rewrites in ("off", "on"):
            options = random_options(rng, rewrites)
            outcomes = run_queries(self.tenon, setup_statements(tables), texts, options)
            for i, ((query, answer), outcome) in enumerate(zip(answered, outcomes, strict=True)):
                if difference := find_difference(query, answer, outcome):
                    found[i] = Disagreement(seed, tables, query, options, *difference)
                elif outcome.error:
                    self.tally.errors[f"tenon: {outcome.error.splitlines()[0]}"] += 1
                if outcome.error:
                    failed.add(i)
        self.tally.queries += QUERIES_PER_ROUND
        self.tally.with_rows += sum(bool(answer.rows) for _, answer in answered)
        self.tally.failed += QUERIES_PER_ROUND - len(answered) + len(failed)
        self.tally.disagreements += found.values()

    def confirm(self, case: Disagreement) -> Disagreement | None:
        """The case with fresh details, if it still disagrees in the same way."""
        answer = self.ask_postgres(case.tables, case.query)
        if isinstance(answer, str):
            return None
        setup = setup_statements(case.tables)
        [outcome] = run_queries(self.tenon, setup, [case.query.text()], case.options)
        kind, details = find_difference(case.query, answer, outcome) or (None, "")
        return dataclasses.replace(case, details=details) if kind == case.kind else None

    def reduce(self, case: Disagreement) -> Disagreement:
        """Goes round the simplifications, keeping each that still disagrees, until none does."""
        candidates, position, misses = list(case.simplifications()), 0, 0
        for _ in range(MOST_REDUCTION_TRIALS):
            if misses >= len(candidates):
                break
            if simpler := self.confirm(candidates[position % len(candidates)]):
                case, candidates, misses = simpler, list(simpler.simplifications()), 0
            else:
                position, misses = position + 1, misses + 1
        return case

    def report(self, most_scripts: int) -> str:
        """The summary, then the shortest disagreements, each kind in turn, reduced."""
        seen: collections.Counter[str] = collections.Counter()

        def turn(case: Disagreement) -> int:
            seen[case.kind] += 1
            return seen[case.kind]

        by_length = sorted(self.tally.disagreements, key=lambda case: len(case.query.text()))
        chosen = sorted(by_length, key=turn)[:most_scripts]
        return "\n\n".join([self.tally.summary(), *(self.reduce(case).script() for case in chosen)])
