"""Random tables: few distinct values, so that joins find partners, with NULLs and extremes."""

import dataclasses
import random


@dataclasses.dataclass(frozen=True)
class Kind:
    """Values that the generator may use in the same places."""

    types: list[str]  # the last holds all the others' values
    values: list[str]  # literals, the commoner first
    comparable: list[str]


def casts(type_name: str, *texts: str) -> list[str]:
    return [f"'{text}'::{type_name}" for text in texts]


# Only `int` is safe in arithmetic. Fractions are multiples of 1/4, so that sums of floats do not
# depend on their order. PostgreSQL rounds a bigint to compare it with a float, and tenon does not,
# so `big` never meets `float`.
KINDS = {
    "int": Kind(
        ["smallint", "integer", "integer", "bigint"],
        ["1", "2", "0", "3", "4", "(-1)", "7"],
        ["int"] * 12 + ["big", "num", "float"],
    ),
    "big": Kind(
        ["bigint"],
        ["1", "2", "9223372036854775807", "(-9223372036854775808)", "4294967297", "2147483648"],
        ["big", "big", "int", "num"],
    ),
    "num": Kind(
        ["numeric(6,2)", "numeric(12,3)", "numeric(24,4)"],
        ["1.0", "2.00", "0.5", "0.0", "(-1.25)", "3.75"],
        ["num", "num", "int", "float", "big"],
    ),
    "float": Kind(
        ["real", "double precision"],
        casts("float8", "1", "2", "0.5", "0", "-0", "NaN", "Infinity", "-Infinity"),
        ["float", "float", "int", "num"],
    ),
    "text": Kind(
        ["varchar(40)", "text"],
        casts("text", "a", "b", "", "ab", "A", "longer than twelve a", "longer than twelve b", "é"),
        ["text"],
    ),
    "date": Kind(
        ["date"],
        casts("date", "2020-02-28", "2020-02-29", "2020-03-01", "1969-12-31", "2400-01-01"),
        ["date"],
    ),
    "bool": Kind(["boolean"], ["true", "false"], ["bool"]),
}

# A name has one kind in every table, so that USING and NATURAL apply.
KEY_COLUMNS = {"a": "int", "b": "int"}
OTHER_COLUMNS = {"g": "big", "n": "num", "f": "float", "s": "text", "d": "date", "z": "bool"}

# Enough for the choices that the planner and the join make by size.
LARGE_ROWS = 120


def random_value(rng: random.Random, kind: str) -> str:
    values = KINDS[kind].values
    return values[min(rng.randrange(len(values)), rng.randrange(len(values) + 2))]


@dataclasses.dataclass(frozen=True)
class Table:
    name: str
    kinds: dict[str, str]
    definition: str
    rows: list[str]
    storage: str  # how tenon holds it: "stored", "columnar" or "parquet"

    def statements(self, postgres: bool = False) -> list[str]:
        direct = postgres or self.storage == "stored"
        name = self.name if direct else f"{self.name}_rows"
        statements = [f"CREATE TABLE {name} ({self.definition})"]
        if self.rows:
            statements.append(f"INSERT INTO {name} VALUES {', '.join(self.rows)}")
        if direct:
            return statements
        if self.storage == "columnar":
            return [*statements, f"CREATE TABLE {self.name} AS TABLE {name}"]
        file = f"'{self.name}.parquet'"
        view = f"CREATE VIEW {self.name} AS SELECT * FROM {file}"
        return [*statements, f"COPY {name} TO {file}", view]


def random_table(rng: random.Random, name: str, count: int) -> Table:
    kinds = KEY_COLUMNS | dict(rng.sample(list(OTHER_COLUMNS.items()), rng.randint(1, 4)))
    has_key = rng.random() < 0.3
    definitions, columns = [], []
    for column, kind in kinds.items():
        constraint = rng.choice(["", "", "", "", " NOT NULL"])
        null_share = 0 if constraint else rng.choices([0, 0.2, 1], [8, 20, 1])[0]
        cells = [
            "NULL" if rng.random() < null_share else random_value(rng, kind) for _ in range(count)
        ]
        if kind == "int" and count == LARGE_ROWS and rng.random() < 0.7:
            cells = [str(rng.randrange(60)) if rng.random() < 0.8 else cell for cell in cells]
        if has_key and column == "a":
            constraint, cells = " PRIMARY KEY", list(map(str, rng.sample(range(count + 1), count)))
        definitions.append(f"{column} {rng.choice(KINDS[kind].types)}{constraint}")
        columns.append(cells)
    rows = [f"({', '.join(row)})" for row in zip(*columns, strict=True)]
    storage = "stored" if has_key else rng.choice(["stored", "columnar", "parquet"])
    return Table(name, kinds, ", ".join(definitions), rows, storage)


def random_tables(rng: random.Random) -> list[Table]:
    counts = rng.choices([0, 1, 3, 6, 10], [1, 1, 4, 10, 5], k=rng.randint(3, 6))
    if rng.random() < 0.25:
        counts[0] = LARGE_ROWS
    return [random_table(rng, f"t{n}", count) for n, count in enumerate(counts)]
