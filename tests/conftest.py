import pathlib

import pytest

from harness import BINARY, Tenon


@pytest.fixture
def tenon(tmp_path: pathlib.Path) -> Tenon:
    """`tenon(sql, *options, cwd=None, stdin=None, check=True)`, run in the test's own folder."""
    return Tenon(tmp_path)


@pytest.fixture(scope="session")
def tenon_binary() -> pathlib.Path:
    """For tests that start the process themselves."""
    return BINARY
