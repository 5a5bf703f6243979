"""SQL as a tree that prints in either dialect, and that can be made smaller step by step."""

import dataclasses
from collections.abc import Iterator

from differential.schema import KINDS


@dataclasses.dataclass(frozen=True)
class Sql:
    # A kind of value, or "query", "from" or "clause": SQL of one sort may stand for another.
    # With no sort, the node is never replaced.
    sort: str
    template: str  # {0} is the first part
    parts: tuple["Sql", ...] = ()
    postgres_template: str | None = None  # where PostgreSQL lacks the syntax

    def text(self, postgres: bool = False) -> str:
        template = (postgres and self.postgres_template) or self.template
        return template.format(*(part.text(postgres) for part in self.parts))

    def descendants(self) -> Iterator["Sql"]:
        for part in self.parts:
            yield part
            yield from part.descendants()

    def simplifications(self) -> Iterator["Sql"]:
        """Trees that differ in one place, boldest first. Many are not valid SQL."""
        if self.sort == "clause" and self.template:
            yield NO_CLAUSE
        elif self.sort in KINDS and self.template not in KINDS[self.sort].values:
            yield from (Sql(self.sort, value) for value in KINDS[self.sort].values[:2])
        if self.sort not in ("", "clause"):
            yield from (below for below in self.descendants() if below.sort == self.sort)
        for i, part in enumerate(self.parts):
            for simpler in part.simplifications():
                parts = (*self.parts[:i], simpler, *self.parts[i + 1 :])
                yield dataclasses.replace(self, parts=parts)


NO_CLAUSE = Sql("clause", "")


def sql(sort: str, template: str, *parts: Sql, postgres: str | None = None) -> Sql:
    return Sql(sort, template, parts, postgres)


def listed(parts: list[Sql]) -> Sql:
    return sql("", ", ".join("{}" for _ in parts), *parts)
