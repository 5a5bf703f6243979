"""Random queries. Each has one right answer, as a multiset: whatever depends on the order of rows
comes with an order under which only equal rows tie. Columns are named c0, c1 and so on."""

import dataclasses
import itertools
import random

from differential.expressions import Expressions, Scope
from differential.schema import KINDS, Table
from differential.tree import NO_CLAUSE, Sql, listed, sql

MOST_TABLES = 6

JOINS = ["JOIN"] * 5 + ["LEFT JOIN"] * 4 + ["RIGHT JOIN", "FULL JOIN"] * 2
JOINS += ["CROSS JOIN", "SEMI JOIN", "ANTI JOIN", "LATERAL", "LATERAL", "ASOF"]

POSTGRES_JOINS = {
    "SEMI JOIN": "{0} JOIN LATERAL (SELECT WHERE EXISTS (SELECT FROM {1} WHERE {2})) @ ON true",
    "ANTI JOIN": "{0} JOIN LATERAL (SELECT WHERE NOT EXISTS (SELECT FROM {1} WHERE {2})) @ ON true",
}

EDGES = ["UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW", "1 FOLLOWING"]
EDGES += ["3 FOLLOWING", "UNBOUNDED FOLLOWING"]

Columns = tuple[Sql, ...]


@dataclasses.dataclass(frozen=True)
class Source:
    """Something in FROM."""

    sql: Sql
    columns: Columns
    merged: Columns = ()  # by USING


def numbered(kinds: list[str]) -> dict[str, str]:
    return {f"c{i}": kind for i, kind in enumerate(kinds)}


def qualified(alias: str, kinds: dict[str, str]) -> Columns:
    return tuple(sql(kind, f"{alias}.{name}") for name, kind in kinds.items())


def select_list(values: list[Sql]) -> Sql:
    return listed([sql("", f"{{}} AS c{i}", value) for i, value in enumerate(values)])


def is_ordered(query: Sql) -> bool:
    return query.template == "{}{}" and query.parts[1] != NO_CLAUSE


class Queries(Expressions):
    def __init__(self, rng: random.Random, tables: list[Table]) -> None:
        super().__init__(rng)
        self.tables = {table.name: table.kinds for table in tables}
        self.ctes: dict[str, dict[str, str]] = {}
        self.numbers = itertools.count()

    def next(self) -> Sql:
        self.tables_left = self.rng.randint(2, MOST_TABLES)
        self.numbers = itertools.count()
        return self.query(self.some_kinds(), ())

    def new_name(self, prefix: str = "r") -> str:
        return f"{prefix}{next(self.numbers)}"

    def some_kinds(self) -> list[str]:
        return ["int", *self.rng.choices(["int"] * 5 + list(KINDS), k=self.rng.randint(0, 3))]

    def direction(self) -> str:
        return self.rng.choice(["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"])

    # FROM

    def table(self) -> Source:
        self.tables_left -= 1
        known = self.ctes if self.ctes and self.chance(0.6) else self.tables
        name, alias = self.rng.choice(list(known)), self.new_name()
        return Source(sql("from", f"{name} {alias}"), qualified(alias, known[name]))

    def derived_table(self, outer: Columns, prefix: str = "") -> Source:
        kinds, alias = self.some_kinds(), self.new_name()
        text = sql("from", f"{prefix}({{}}) {alias}", self.query(kinds, outer))
        return Source(text, qualified(alias, numbered(kinds)))

    def values(self) -> Source:
        kinds, alias = numbered(self.some_kinds()), self.new_name()
        rows = [
            sql("", "({})", listed([self.literal(kind) for kind in kinds.values()]))
            for _ in range(self.rng.randint(1, 4))
        ]
        text = sql("from", f"(VALUES {{}}) {alias} ({', '.join(kinds)})", listed(rows))
        return Source(text, qualified(alias, kinds))

    def source(self, outer: Columns) -> Source:
        if self.tables_left <= 0 or self.chance(0.03):
            return self.values()
        return self.derived_table(outer) if self.chance(0.2) else self.table()

    def lateral_join(self, left: Source, outer: Columns) -> Source:
        right = self.derived_table(left.columns + outer, "LATERAL ")
        columns = left.columns + right.columns
        on = self.condition(Scope(columns, outer), 0) if self.chance(0.3) else sql("bool", "true")
        template = self.rng.choice(["{} JOIN {} ON {}", "{} LEFT JOIN {} ON {}"])
        return Source(sql("from", template, left.sql, right.sql, on), columns)

    def asof_join(self, left: Source) -> Source:
        """The right side is distinct, so that no two rows are equally near."""
        self.tables_left -= 1
        alias, table = self.new_name(), self.rng.choice(list(self.tables))
        key, time = (self.rng.choice([c for c in left.columns if c.sort == "int"]) for _ in "kt")
        operator = self.rng.choice([">=", ">", "<=", "<"])
        right = f"(SELECT DISTINCT a AS c0, b AS c1 FROM {table}) {alias}"
        on = f"{key.template} = {alias}.c0 AND {time.template} {operator} {alias}.c1"
        order = "c1 DESC" if operator[0] == ">" else "c1"
        nearest = f"(SELECT * FROM {right} WHERE {on} ORDER BY {order} LIMIT 1) {alias}"
        join = self.rng.choice(["JOIN", "LEFT JOIN"])
        postgres = f"{{}} {join} LATERAL {nearest} ON true"
        text = sql("from", f"{{}} ASOF {join} {right} ON {on}", left.sql, postgres=postgres)
        return Source(text, left.columns + qualified(alias, numbered(["int", "int"])))

    def join(self, left: Source, outer: Columns) -> Source:
        join = self.rng.choice(JOINS)
        if join == "LATERAL":
            return self.lateral_join(left, outer)
        if join == "ASOF":
            return self.asof_join(left)
        right = self.source(outer)
        if self.tables_left > 0 and self.chance(0.2):
            right = self.join(right, outer)
            right = Source(sql("from", "({})", right.sql), right.columns)
        columns = left.columns + right.columns
        if join == "CROSS JOIN":
            return Source(sql("from", "{} CROSS JOIN {}", left.sql, right.sql), columns)
        if join == "FULL JOIN":  # PostgreSQL needs an equality
            on = self.link(left.columns, right.columns, "=")
            if self.chance(0.3):
                on = sql("bool", "({} AND {})", on, self.condition(Scope(columns, outer), 1))
        else:
            on = self.join_condition(left.columns, right.columns, Scope(columns, outer))
        postgres = POSTGRES_JOINS.get(join, "").replace("@", self.new_name())
        text = sql("from", f"{{}} {join} {{}} ON {{}}", left.sql, right.sql, on, postgres=postgres)
        return Source(text, left.columns if postgres else columns)

    def join_using(self) -> Source:
        self.tables_left -= 2
        names = self.rng.choices(list(self.tables), k=2)
        aliases = [self.new_name(), self.new_name()]
        left, right = (self.tables[name] for name in names)
        shared = [name for name in left if name in right]
        keys = self.rng.sample(shared, self.rng.choice([1, 1, 2]))
        join, using = self.rng.choice(JOINS[:13]), f" USING ({', '.join(keys)})"
        if self.chance(0.2):
            join, using, keys = f"NATURAL {join}", "", shared
        return Source(
            sql("from", f"{names[0]} {aliases[0]} {join} {names[1]} {aliases[1]}{using}"),
            qualified(aliases[0], left) + qualified(aliases[1], right),
            tuple(sql(left[key], key) for key in keys),
        )

    def from_where(self, outer: Columns) -> tuple[Sql, Scope]:
        conditions = []
        if self.tables_left >= 2 and self.chance(0.06):
            source = self.join_using()
        else:
            source = self.source(outer)
            while self.tables_left > 0 and self.chance(0.3 if outer else 0.6):
                source = self.join(source, outer)
            while self.tables_left > 0 and self.chance(0.12):
                right = self.source(outer)
                scope = Scope(source.columns + right.columns, outer)
                conditions.append(self.join_condition(source.columns, right.columns, scope))
                source = Source(sql("from", "{}, {}", source.sql, right.sql), scope.columns)
        scope = Scope(source.columns, outer, source.merged)
        if outer and self.chance(0.7):
            conditions.append(self.join_condition(outer, source.columns, scope))
        while self.chance(0.35) and len(conditions) < 3:
            conditions.append(self.condition(scope))
        where = NO_CLAUSE
        if conditions:
            all_hold = sql("bool", " AND ".join("{}" for _ in conditions), *conditions)
            where = sql("clause", " WHERE {}", all_hold)
        return sql("", "FROM {}{}", source.sql, where), scope

    # SELECT

    def plain_select(self, kinds: list[str], outer: Columns) -> Sql:
        rest, scope = self.from_where(outer)
        distinct = sql("clause", " DISTINCT") if self.chance(0.15) else NO_CLAUSE
        items = select_list([self.value(kind, scope) for kind in kinds])
        return sql("query", "SELECT{} {} {}", distinct, items, rest)

    def grouped_select(self, kinds: list[str], outer: Columns, key_count: int) -> Sql:
        rest, scope = self.from_where(outer)
        keys = tuple(self.rng.choices(scope.columns, k=key_count))
        terms = [self.aggregate(kind, scope) for kind in kinds]
        grouped = Scope(keys, outer, tuple(terms))
        if keys and self.chance(0.15):
            computed = self.rng.choice(scope.columns)
            template = "({} % 2)" if computed.sort == "int" else "coalesce({0}, {0})"
            keys += (sql(computed.sort, template.format(computed.template)),)
            grouped = dataclasses.replace(grouped, terms=(*terms, keys[-1]))
        values = [self.value(kind, grouped, 1) for kind in kinds]
        group_by = having = NO_CLAUSE
        if keys:
            group_by = sql("clause", f" GROUP BY {', '.join(key.template for key in keys)}")
        else:
            values[0] = terms[0]
        if self.chance(0.25):
            having = sql("clause", " HAVING {}", self.condition(grouped, 1))
        return sql("query", "SELECT {} {}{}{}", select_list(values), rest, group_by, having)

    def frame(self, unit: str) -> str:
        start = self.rng.randrange(len(EDGES) - 1)
        end = self.rng.randrange(max(start, 1), len(EDGES))
        return f" {unit} BETWEEN {EDGES[start]} AND {EDGES[end]}"

    def window_of_peers(self, kind: str, scope: Scope, partition: str) -> Sql:
        """A function that treats tied rows alike."""
        key = self.rng.choice(scope.columns)
        window = f"{partition}ORDER BY {key.template}{self.direction()}"
        if kind == "int" and self.chance(0.4):
            return sql(kind, f"{self.rng.choice(['rank', 'dense_rank'])}() OVER ({window})")
        units = ["GROUPS", "RANGE"] if key.sort == "int" else ["GROUPS"]
        framed = window + self.frame(self.rng.choice(units))
        return self.aggregate(
            kind, scope, f" OVER ({self.rng.choice([partition, window, framed])})"
        )

    def window_of_rows(self, kind: str, scope: Scope, partition: str) -> Sql:
        """A function that tells tied rows apart, so ordered by all that the query can show."""
        order = ", ".join(column.template + self.direction() for column in scope.columns)
        window = f"{partition}ORDER BY {order}"
        framed = f" OVER ({window}{self.frame('ROWS')})"
        calls = ["lag({0})", "lead({0}, 2)", "lag({0}, 1, {0})"]
        calls += ["row_number()", "ntile(3)"] * (kind == "int")
        templates = [f"{call} OVER ({window})" for call in calls]
        templates += [call + framed for call in ("first_value({})", "last_value({})")]
        templates += ["nth_value({}, 2)" + framed]
        if self.chance(0.3):
            return self.aggregate(kind, scope, framed)
        return sql(kind, self.rng.choice(templates), self.leaf(kind, scope))

    def window_select(self, kinds: list[str], outer: Columns) -> Sql:
        rest, scope = self.from_where(outer)
        partition = f"PARTITION BY {self.rng.choice(scope.columns).template} " * self.chance(0.6)
        if self.chance(0.5):
            values = [
                self.window_of_peers(kind, scope, partition)
                if self.chance(0.6)
                else self.value(kind, scope, 1)
                for kind in kinds
            ]
        else:
            scope = Scope(tuple(self.rng.choices(scope.columns, k=3)))
            values = [self.window_of_rows(kinds[0], scope, partition)]
            values += [self.leaf(kind, scope) for kind in kinds[1:]]
        return sql("query", "SELECT {} {}", select_list(values), rest)

    # Whole queries

    def set_operation(self, kinds: list[str], outer: Columns) -> Sql:
        operator = self.rng.choice(["UNION", "UNION", "INTERSECT", "EXCEPT"])
        operator += self.rng.choice(["", " ALL"])
        kept = self.tables_left // 2
        self.tables_left -= kept
        left = self.query(kinds, outer)
        self.tables_left += kept
        return sql("query", f"({{}}) {operator} ({{}})", left, self.query(kinds, outer))

    def recursive_walk(self, name: str) -> Sql:
        self.tables_left -= 1
        start, edges = self.rng.choices(list(self.tables), k=2)
        union, steps = self.rng.choice([("UNION", "1"), ("UNION ALL", "w.c1 + 1")])
        step = f"SELECT e.b::bigint, {steps} FROM {name} w JOIN {edges} e ON e.a = w.c0"
        first = f"SELECT a::bigint AS c0, 0 AS c1 FROM {start}"
        return sql("", f"{first} {union} {step} WHERE w.c1 < 2")

    def with_query(self, kinds: list[str], outer: Columns) -> Sql:
        name = self.new_name("w")
        self.tables_left -= 1  # kept for the body
        if self.chance(0.2):
            head, shared_kinds = f"RECURSIVE {name} AS", ["int", "int"]
            shared = self.recursive_walk(name)
        else:
            head = f"{name} AS{self.rng.choice(['', '', ' MATERIALIZED', ' NOT MATERIALIZED'])}"
            shared_kinds = self.some_kinds()
            shared = self.query(shared_kinds, outer)
        self.tables_left += 1
        self.ctes[name] = numbered(shared_kinds)
        body = self.query(kinds, outer, may_have_with=False)
        del self.ctes[name]
        return sql("query", f"WITH {head} ({{}}) {{}}", shared, body)

    def order_by(self, column_count: int, limit: str) -> Sql:
        positions = self.rng.sample(range(1, column_count + 1), column_count)
        keys = ", ".join(f"{position}{self.direction()}" for position in positions)
        return sql("clause", f" ORDER BY {keys}{limit}")

    def query(self, kinds: list[str], outer: Columns, may_have_with: bool = True) -> Sql:
        if may_have_with and self.tables_left >= 2 and self.chance(0.08):
            return self.with_query(kinds, outer)
        if self.tables_left >= 2 and self.chance(0.12):
            body = self.set_operation(kinds, outer)
        elif self.chance(0.25):
            body = self.grouped_select(kinds, outer, self.rng.choice([0, 1, 1, 2]))
        elif self.chance(0.15):
            body = self.window_select(kinds, outer)
        else:
            body = self.plain_select(kinds, outer)
        if self.chance(0.8):
            return body
        limit = self.rng.choice(["", " LIMIT 1", " LIMIT 4", " LIMIT 3 OFFSET 1", " OFFSET 2"])
        return sql("query", "{}{}", body, self.order_by(len(kinds), limit))

    def scalar_query(self, kind: str, outer: Columns) -> Sql:
        if self.chance(0.65):
            return self.grouped_select([kind], outer, key_count=0)
        body = self.plain_select([kind], outer)
        # Without the limit, a second row is an error.
        return (
            body if self.chance(0.05) else sql("query", "{}{}", body, self.order_by(1, " LIMIT 1"))
        )
