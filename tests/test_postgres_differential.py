"""A quick slice of the comparison with PostgreSQL."""

import pytest

from harness import Tenon

pytest.importorskip("psycopg")

from differential.compare import Comparison  # noqa: E402
from differential.postgres import find_programs, running_postgres  # noqa: E402

ROUNDS = 20


@pytest.mark.skipif(find_programs() is None, reason="PostgreSQL's server is not installed")
def test_random_queries_agree_with_postgres(tenon: Tenon) -> None:
    with running_postgres() as postgres:
        comparison = Comparison(tenon, postgres)
        for seed in range(ROUNDS):
            comparison.run_round(seed)
        if not comparison.tally.meets_the_bar():
            pytest.fail(comparison.report(most_scripts=3), pytrace=False)
