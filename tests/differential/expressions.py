"""Random expressions of a given kind. Each has one right value, whatever the plan."""

import abc
import dataclasses
import random

from differential.schema import KINDS, random_value
from differential.tree import NO_CLAUSE, Sql, listed, sql

COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">="]

# A template, then the kinds of its arguments.
OPERATIONS: dict[str, list[tuple[str, ...]]] = {
    "int": [
        ("({} + {})", "int", "int"),
        ("({} - {})", "int", "int"),
        ("({} * {})", "int", "int"),
        ("({} / nullif({}, 0))", "int", "int"),
        ("({} % 2)", "int"),
        ("(- {})", "int"),
        ("abs({})", "int"),
        ("length({})", "text"),
        ("extract(month FROM {})::integer", "date"),
    ],
    "big": [("{}", "int"), ("({} / 2)", "big")],
    "num": [("{}", "int"), ("({} + {})", "num", "num"), ("({} * {})", "num", "int")],
    "float": [("{}::float8", "num"), ("({} + {})", "float", "int"), ("(- {})", "float")],
    "text": [
        ("({} || {})", "text", "text"),
        ("substr({}, 1, 1)", "text"),
        ("replace({}, 'a', 'b')", "text"),
        ("{}::text", "int"),
    ],
    "date": [("({} + {}::integer)", "date", "int")],
}

AGGREGATES = {
    "int": [
        ("count(*)@", "int"),
        ("count({0})@", "text"),
        ("count({0})@", "int"),
        ("sum({0})@::bigint", "int"),
    ],
    "num": [("sum({0})@", "num"), ("sum({0})@", "big"), ("round(avg({0})@, 2)", "int")],
    "float": [("sum({0})@", "float")],
    "bool": [("bool_and({0})@", "bool"), ("bool_or({0})@", "bool")],
}

# Those that a window cannot compute.
GROUP_AGGREGATES = {
    "int": [("count(DISTINCT {0})@", "int"), ("sum(DISTINCT {0})@::bigint", "int")],
    "float": [("percentile_cont(0.5) WITHIN GROUP (ORDER BY {0})@", "int")],
    "date": [("percentile_disc(0.25) WITHIN GROUP (ORDER BY {0} DESC)@", "date")],
    "text": [("string_agg({0}, '-' ORDER BY {0})@", "text")],
}


@dataclasses.dataclass(frozen=True)
class Scope:
    """What an expression may read."""

    columns: tuple[Sql, ...] = ()
    outer: tuple[Sql, ...] = ()  # columns of the enclosing queries
    terms: tuple[Sql, ...] = ()  # such as aggregates, which would mean something else in a subquery

    @property
    def local(self) -> tuple[Sql, ...]:
        return self.columns + self.terms

    @property
    def seen_from_inside(self) -> tuple[Sql, ...]:
        return self.columns + self.outer


class Expressions(abc.ABC):
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.tables_left = 0

    @abc.abstractmethod
    def query(self, kinds: list[str], outer: tuple[Sql, ...]) -> Sql: ...

    @abc.abstractmethod
    def scalar_query(self, kind: str, outer: tuple[Sql, ...]) -> Sql: ...

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def literal(self, kind: str) -> Sql:
        if self.chance(0.05):
            return sql(kind, f"NULL::{KINDS[kind].types[-1]}")
        return sql(kind, random_value(self.rng, kind))

    def leaf(self, kind: str, scope: Scope) -> Sql:
        pool = scope.outer if scope.outer and self.chance(0.15) else scope.local
        fitting = [column for column in pool if column.sort == kind]
        return self.rng.choice(fitting) if fitting and self.chance(0.9) else self.literal(kind)

    def some_kind(self, scope: Scope) -> str:
        return self.rng.choice(scope.local).sort if scope.local else "int"

    def value(self, kind: str, scope: Scope, depth: int = 2) -> Sql:
        if depth == 0 or self.chance(0.65):
            return self.leaf(kind, scope)
        if kind == "bool":
            return self.condition(scope, depth - 1)
        if self.tables_left > 0 and self.chance(0.25):
            return sql(kind, "({})", self.scalar_query(kind, scope.seen_from_inside))
        template, *kinds = self.rng.choice(
            OPERATIONS[kind]
            + [
                ("coalesce({}, {})", kind, kind),
                (self.rng.choice(["nullif", "greatest", "least"]) + "({}, {})", kind, kind),
                ("CASE WHEN {} THEN {} END", "bool", kind),
                ("CASE WHEN {} THEN {} ELSE {} END", "bool", kind, kind),
            ]
        )
        return sql(kind, template, *(self.value(each, scope, depth - 1) for each in kinds))

    def condition(self, scope: Scope, depth: int = 2) -> Sql:
        if self.tables_left > 0 and self.chance(0.3):
            return self.subquery_test(scope)
        if depth > 0 and self.chance(0.35):
            template = self.rng.choice(
                ["({} AND {})", "({} OR {})", "({} OR {})", "(NOT {})", "({} IS NOT TRUE)"]
            )
            parts = (self.condition(scope, depth - 1) for _ in range(template.count("{}")))
            return sql("bool", template, *parts)
        kind = self.some_kind(scope)
        other = self.rng.choice(KINDS[kind].comparable)
        tests = [
            (f"({{}} {self.rng.choice(COMPARISONS)} {{}})", kind, other),
            (f"({{}} {self.rng.choice(COMPARISONS)} {{}})", kind, other),
            ("({} IS @NULL)", kind),
            ("({} IS @DISTINCT FROM {})", kind, other),
            ("({} @BETWEEN {} AND {})", kind, other, other),
            ("({} @IN ({}, {}, {}))", kind, kind, kind, kind),
        ]
        if kind == "text":
            tests.append((f"({{}} @LIKE '{self.rng.choice(['a%', '%b', '_', '%e%'])}')", kind))
        template, first, *rest = self.rng.choice(tests)
        parts = (
            self.literal(each) if self.chance(0.5) else self.value(each, scope, 1) for each in rest
        )
        template = template.replace("@", self.rng.choice(["", "NOT "]))
        return sql("bool", template, self.value(first, scope, 1), *parts)

    def subquery_test(self, scope: Scope) -> Sql:
        outer = scope.seen_from_inside
        negation = self.rng.choice(["", "NOT "])
        if self.chance(0.35):
            return sql("bool", f"({negation}EXISTS ({{}}))", self.query(["int"], outer))
        kinds = [self.some_kind(scope) for _ in range(self.rng.choice([1, 1, 1, 2]))]
        comparison = self.rng.choice(COMPARISONS)
        test = f"{negation}IN"
        if len(kinds) == 1 and self.chance(0.5):
            test = self.rng.choice([f"{comparison} ANY", f"{comparison} ALL", comparison])
        query = (
            self.scalar_query(kinds[0], outer) if test == comparison else self.query(kinds, outer)
        )
        values = listed([self.value(kind, scope, 1) for kind in kinds])
        return sql("bool", f"(({{}}) {test} ({{}}))", values, query)

    def link(self, left: tuple[Sql, ...], right: tuple[Sql, ...], operator: str) -> Sql:
        """Compares something of each side."""
        pairs = [(a, b) for a in left for b in right if b.sort in KINDS[a.sort].comparable]
        if not pairs:
            return sql("bool", "true")
        weights = [5 if a.sort == b.sort else 1 for a, b in pairs]
        sides = [
            sql("int", self.rng.choice(["({} + 1)", "coalesce({}, 1)"]), side)
            if side.sort == "int" and self.chance(0.1)
            else side
            for side in self.rng.choices(pairs, weights)[0]
        ]
        return sql("bool", f"({{}} {operator} {{}})", *self.rng.sample(sides, 2))

    def join_condition(self, left: tuple[Sql, ...], right: tuple[Sql, ...], scope: Scope) -> Sql:
        def part(shape: str) -> Sql:
            if shape == "other":
                return self.condition(scope, 1)
            operator = self.rng.choice(COMPARISONS[2:]) if shape == "range" else shape
            return self.link(left, right, operator)

        template, *shapes = self.rng.choice(
            [("{}", "=")] * 8
            + [
                ("{}", "IS NOT DISTINCT FROM"),
                ("{}", "range"),
                ("{}", "other"),
                ("({} AND {})", "=", "="),
                ("({} AND {})", "=", "range"),
                ("({} AND {})", "=", "other"),
                ("({} AND {})", "range", "range"),
                ("({} OR {})", "=", "="),
                ("({} OR {})", "=", "other"),
                ("(({} AND {}) OR {} OR {})", "=", "other", "=", "IS NOT DISTINCT FROM"),
            ]
        )
        return sql("bool", template, *map(part, shapes))

    def aggregate(self, kind: str, scope: Scope, over: str = "") -> Sql:
        """Its arguments read no outer column, which could make it the outer query's aggregate."""
        scope = dataclasses.replace(scope, outer=())
        choices = AGGREGATES.get(kind, []) + ([] if over else GROUP_AGGREGATES.get(kind, []))
        if kind != "bool":
            choices += [("min({0})@", kind), ("max({0})@", kind)]
        template, argument = self.rng.choice(choices)
        only = NO_CLAUSE
        if self.chance(0.15):
            only = sql("clause", " FILTER (WHERE {})", self.condition(scope, 0))
        return sql(kind, template.replace("@", "{1}" + over), self.value(argument, scope, 1), only)
