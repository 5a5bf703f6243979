"""What files a client's SQL can reach."""

import os
import threading

import psycopg
import pytest

from server import Server


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """`served` is the server's folder, and holds its database and password file too."""
    top = tmp_path_factory.mktemp("files")
    served, outside = top / "served", top / "outside"
    for folder, value in (served / "sub", "inside"), (outside, "secret"):
        folder.mkdir(parents=True)
        (folder / "a.csv").write_text(f"v\n{value}\n")
    (served / "near.csv").symlink_to("sub/a.csv")
    (served / "far.csv").symlink_to("../outside/a.csv")
    (served / "dangling.csv").symlink_to("../outside/new.csv")
    (served / "door").symlink_to(outside)
    (served / "alias.csv").symlink_to("test.db.password")
    (served / "test.db.password").write_text("v\nsecret\n")
    os.link(served / "test.db.password", served / "hard.csv")
    os.mkfifo(served / "pipe.csv")
    return served


@pytest.fixture(scope="module")
def db(home):
    with Server(home, "--dir", home) as server, server.connect() as connection:
        connection.execute("CREATE TABLE t (v text)")
        yield connection


def test_files_beneath_can_be_read_and_written(db, home):
    db.execute("COPY (SELECT * FROM 'sub/a.csv') TO 'sub/b.parquet'")
    db.execute("COPY (SELECT v, 1 AS k FROM 'sub/a.csv') TO 'parts' (FORMAT csv, PARTITION_BY (k))")
    for path in "sub/b.parquet", "near.csv", "sub/../sub/*.csv", f"{home}/sub/a.csv", "parts":
        assert db.execute(f"SELECT v FROM '{path}'").fetchall() == [("inside",)]


REPLACE_FOLDER = "COPY (SELECT 1 AS k, 2 AS v) TO '{}' (FORMAT csv, PARTITION_BY (k), OVERWRITE)"
FORBIDDEN = [
    "../outside/a.csv",
    "../outside/absent.csv",
    "{outside}/a.csv",
    "{home}/../outside/a.csv",
    "far.csv",
    "dangling.csv",
    "door/a.csv",
    "test.db",
    "test.db.password",
    "sub/../test.db",
    "alias.csv",
    "hard.csv",
    "pipe.csv",
]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM '{}'",
        "SELECT * FROM read_parquet('{}')",
        "COPY t FROM '{}'",
        "COPY (SELECT 'changed' AS v) TO '{}' (FORMAT csv)",
        REPLACE_FOLDER,
    ],
)
def test_no_other_file_can_be_reached(db, home, sql):
    outside = home.parent / "outside"
    for path in FORBIDDEN:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            db.execute(sql.format(path.format(home=home, outside=outside)))
    assert [path.read_text() for path in outside.iterdir()] == ["v\nsecret\n"]
    assert (home / "test.db.password").read_text() == "v\nsecret\n"


@pytest.mark.parametrize("pattern", ["../*/a.csv", "door/*", "d*r/*.csv", "door", "test.db.p*"])
def test_patterns_cannot_lead_out(db, pattern):
    with pytest.raises((psycopg.errors.InsufficientPrivilege, psycopg.errors.UndefinedFile)):
        db.execute(f"SELECT * FROM read_csv('{pattern}')")


def test_the_folder_itself_cannot_be_replaced(db, home):
    for path in ".", "sub/..":
        with pytest.raises(psycopg.Error):
            db.execute(REPLACE_FOLDER.format(path))
    assert (home / "test.db").exists()


def test_a_link_that_keeps_changing_cannot_lead_out(db, home):
    done = threading.Event()

    def swap():
        while not done.is_set():
            for target in "sub", "../outside":
                (home / "next").symlink_to(target)
                (home / "next").rename(home / "shifty")

    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        for _ in range(100):
            try:
                assert db.execute("SELECT v FROM 'shifty/a.csv'").fetchall() == [("inside",)]
                db.execute("COPY (SELECT 1) TO 'shifty/out.tsv'")
            except psycopg.Error:
                pass
    finally:
        done.set()
        swapper.join()
    assert os.listdir(home.parent / "outside") == ["a.csv"]


def test_without_a_folder_there_are_no_files(tmp_path):
    (tmp_path / "a.csv").write_text("v\n1\n")
    with Server(tmp_path) as server:
        for sql in "SELECT * FROM '{}/a.csv'", "SELECT * FROM '{}/*'", "COPY (SELECT 1) TO '{}/b'":
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                server.query(sql.format(tmp_path))
