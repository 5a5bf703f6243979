"""Compares tenon with PostgreSQL on random queries: `cd tests && python -m differential`."""

import argparse
import math
import pathlib
import sys
import tempfile

from differential.compare import QUERIES_PER_ROUND, Comparison
from differential.postgres import running_postgres
from harness import Tenon


def main() -> int:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("--queries", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0, help="of the first round of 100 queries")
    parser.add_argument("--scripts", type=int, default=10, help="most disagreements to print")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, running_postgres() as postgres:
        comparison = Comparison(Tenon(pathlib.Path(folder)), postgres)
        for offset in range(max(1, math.ceil(args.queries / QUERIES_PER_ROUND))):
            comparison.run_round(args.seed + offset)
        print(comparison.report(args.scripts))
        return 0 if comparison.tally.meets_the_bar() else 1


if __name__ == "__main__":
    sys.exit(main())
