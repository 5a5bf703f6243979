"""Joins under a memory limit: answers, peak memory, temporary files and cancelling."""

import os
import resource
import signal
import subprocess
import time

import pytest

from harness import BINARY

ROWS = 1_500_000
LEFT = f"""(SELECT i::bigint * 1000003 AS k, i AS v, lpad(i::text, 24, '0') AS s
            FROM generate_series(1, {ROWS}) g (i)) a"""
RIGHT = f"""(SELECT (i::bigint + 500000) * 1000003 AS k, i AS v, lpad(i::text, 24, '0') AS s
             FROM generate_series(1, {ROWS}) g (i)) b"""
JOIN = f"SELECT count(*), count(*) FILTER (WHERE a.s > b.s) FROM {LEFT} FULL JOIN {RIGHT} USING (k)"
JOIN_ANSWER = [["2000000", "1000000"]]
ONE_KEY = f"""SELECT count(*) FROM {LEFT} WHERE EXISTS
    (SELECT 1 FROM {RIGHT} WHERE b.k / 9000000000000 = a.k / 9000000000000 AND b.s > a.s)"""
RUNAWAY = f"SELECT count(*) FROM {LEFT} JOIN {RIGHT} ON a.v % 2 = b.v % 2 AND (a.v + b.v) % 7 <> 0"


def start(sql, *options, **arguments):
    command = [BINARY, "--csv", *options, "-c", sql]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **arguments
    )


def wait_for_temporary_file(process, folder):
    descriptors = f"/proc/{process.pid}/fd"
    while process.poll() is None:
        for name in os.listdir(descriptors):
            try:
                if os.readlink(f"{descriptors}/{name}").startswith(str(folder)):
                    return
            except FileNotFoundError:
                pass
        time.sleep(0.002)
    pytest.fail("it made no temporary file")


@pytest.mark.parametrize("method", ["auto", "broadcast", "shuffle_hash", "merge"])
def test_a_join_stays_within_the_limit(method):
    # A child's own count would start from the size of this process.
    command = ["time", "-f%M", BINARY, "--csv", "--memory=32MB", f"--set=join_method={method}"]
    done = subprocess.run([*command, "-c", JOIN], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[1].split(",") == JOIN_ANSWER[0]
    assert int(done.stderr.split()[-1]) * 1024 < 32e6 * 1.1 + 16e6


def test_one_key_larger_than_memory_on_both_sides(tenon):
    assert tenon(ONE_KEY, "--memory", "32MB").rows == [[str(ROWS - 1)]]


def test_temp_limit_is_an_error_that_names_it(tenon, tmp_path):
    options = ["--memory", "32MB", "--temp-dir", str(tmp_path), "--set", "temp_limit=5MB"]
    done = tenon(JOIN, *options, check=False)
    assert done.returncode == 1
    assert "temp_limit" in done.stderr and str(tmp_path) in done.stderr


def test_a_failed_write_names_the_folder_and_the_option(tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    process = start(JOIN, "--memory", "32MB", "--temp-dir", tmp_path, preexec_fn=limit_files)
    _, message = process.communicate()
    assert process.returncode == 1
    assert str(tmp_path) in message and "--temp-dir" in message


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_a_runaway_join_can_be_stopped_and_leaves_no_file(tmp_path, sent):
    process = start(RUNAWAY, "--set", "work_area_limit=2MB", "--temp-dir", tmp_path)
    wait_for_temporary_file(process, tmp_path)
    assert list(tmp_path.iterdir()) == []
    process.send_signal(sent)
    process.communicate(timeout=60)
    assert process.returncode == -sent
    assert list(tmp_path.iterdir()) == []
