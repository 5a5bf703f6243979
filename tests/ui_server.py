"""Starts `tenon ui` for a test."""

import contextlib
import pathlib
import subprocess
from collections.abc import Iterator

from harness import BINARY


@contextlib.contextmanager
def serve(folder: pathlib.Path) -> Iterator[str]:
    """Gives the printed address. It starts elsewhere, so that nothing leans on its own folder."""
    with subprocess.Popen([BINARY, "ui", folder], stdout=subprocess.PIPE, text=True, cwd="/") as ui:
        try:
            assert ui.stdout
            yield ui.stdout.readline().strip()
        finally:
            ui.terminate()
            assert ui.wait(10) == 0
