#!/usr/bin/env python3
"""Writes the four tables of H2O's db-benchmark join task, as Parquet.  Needs numpy and pyarrow.

    make_h2o_data.py DIR [--rows 1e7] [--seed 108]

The shapes and distributions are the benchmark's; the rows differ, as its generator is R's.
Keys are 32-bit integers or text, and values are doubles, whichever engine loads them.
"""

import argparse
import pathlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from make_data import Columns, Integers, text


def key_sides(rng: np.random.Generator, count: int) -> tuple[Integers, Integers]:
    """`count` keys for x and as many for the other tables, nine in ten of them shared."""
    unshared = count // 10
    keys = rng.permutation(count + unshared) + 1
    return keys[:count], keys[unshared:]


def table(rng: np.random.Generator, domains: list[Integers], value: str) -> pa.Table:
    """Each key of each domain occurs at least once, and those of the last exactly once."""
    rows = len(domains[-1])
    ids = [rng.permutation(np.append(keys, rng.choice(keys, rows - len(keys)))) for keys in domains]
    columns: Columns = {f"id{i + 1}": keys.astype(np.int32) for i, keys in enumerate(ids)}
    columns |= {f"id{i + 4}": text("id", keys) for i, keys in enumerate(ids)}
    columns[value] = np.round(rng.uniform(0, 100, rows), 6)
    return pa.table(columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=pathlib.Path)
    parser.add_argument("--rows", type=lambda rows: int(float(rows)), default=10**7)
    parser.add_argument("--seed", type=int, default=108)
    args = parser.parse_args()
    args.dir.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(args.seed)
    sides = [key_sides(rng, max(args.rows // step, 10)) for step in (10**6, 10**3, 1)]
    left, right = [side[0] for side in sides], [side[1] for side in sides]
    for name, domains, value in [
        ("x", left, "v1"),
        ("small", right[:1], "v2"),
        ("medium", right[:2], "v2"),
        ("big", right, "v2"),
    ]:
        pyarrow.parquet.write_table(table(rng, domains, value), args.dir / f"{name}.parquet")


if __name__ == "__main__":
    main()
