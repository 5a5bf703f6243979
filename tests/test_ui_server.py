"""The server behind `tenon ui`, without a browser. tests/page drives the page."""

import concurrent.futures
import http.client
import json
import time
import urllib.parse

import pytest

from board_examples import make_files
from ui_server import serve

ENDLESS = "SELECT count(*) FROM generate_series(1, 1e15::bigint) s (n) WHERE n % 7 = 9"


class Client:
    def __init__(self, address, folder):
        self.address = urllib.parse.urlsplit(address)
        self.folder = folder

    def send(self, name, body=None, headers=None, prefix=None):
        connection = http.client.HTTPConnection(self.address.netloc, timeout=20)
        path = (prefix or self.address.path) + name
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        with connection.getresponse() as response:
            return response.status, response.read()

    def __call__(self, action, **fields):
        if "path" in fields:
            fields["path"] = json.dumps({"version": 1, **fields["path"]})
        return json.loads(self.send(f"api/{action}", json.dumps(fields))[1])


@pytest.fixture
def ui(tmp_path):
    make_files(tmp_path / "served")
    with serve(tmp_path / "served") as address:
        yield Client(address, tmp_path / "served")


def test_needs_its_token_host_and_origin(ui):
    own = f"http://{ui.address.netloc}"
    assert ui.address.hostname == "127.0.0.1"
    assert ui.send("")[0] == ui.send("api/files", "{}", {"Origin": own})[0] == 200
    for name, body in [("", None), ("main.js", None), ("api/files", "{}")]:
        for prefix in ["/", f"/{'0' * 32}/"]:
            assert ui.send(name, body, prefix=prefix)[0] == 403
        for header in [{"Host": "example.test"}, {"Origin": "null"}, {"Origin": f"{own}0"}]:
            assert ui.send(name, body, header)[0] == 403
    assert ui.send("api/files")[0] == 405
    assert ui.send("people.csv")[0] == 404


@pytest.mark.parametrize("way", ["../", "link/", "absolute"])
def test_reaches_only_its_folder(ui, tmp_path, way):
    (tmp_path / "outside.csv").write_text("a\nhidden\n")
    (tmp_path / "outside.json").write_text('{"version": 1, "start": {"query": "SELECT 1"}}')
    (ui.folder / "link").symlink_to(tmp_path)
    up = f"{tmp_path}/" if way == "absolute" else way
    people = {"start": "people.csv"}
    replies = [
        ui("view", path={"start": f"{up}outside.csv"}, view="rows"),
        ui("view", path={"start": f"{up}outside.json"}, view="rows"),
        ui("open", file=f"{up}outside.json"),
        ui("sql", sql=f"SELECT * FROM '{up}outside.csv'"),
        ui("sql", sql=f"COPY (SELECT 1) TO '{up}new.csv'"),
        ui("sql", sql=f"SET temp_dir = '{tmp_path}'"),
        ui("save-path", path=people, file=f"{up}new.json"),
        ui("save-dataset", path=people, file=f"{up}new.parquet"),
        json.loads(ui.send(f"api/upload?name={up}new.csv", "a\n")[1]),
    ]
    assert all("error" in reply for reply in replies), replies
    assert not list(tmp_path.glob("new*"))
    assert not any("outside" in file["name"] for file in ui("files")["files"])


def test_upload_never_replaces_a_file(ui):
    before = (ui.folder / "people.csv").read_text()
    assert json.loads(ui.send("api/upload?name=people.csv", "a\n1\n")[1]) == {
        "name": "people-2.csv"
    }
    assert (ui.folder / "people.csv").read_text() == before
    assert (ui.folder / "people-2.csv").read_text() == "a\n1\n"


def test_saved_names_count_from_their_own_folder(ui):
    (ui.folder / "out").mkdir()
    assert ui("save-dataset", path={"start": "people.csv"}, file="out/d.parquet") == {"count": 4}
    assert ui("rebuild", file="out/d.parquet") == {"count": 4}
    assert json.loads(ui("open", file="out/d.parquet")["json"])["start"] == {"file": "people.csv"}
    kinds = {file["name"]: file["kind"] for file in ui("files")["files"]}
    assert [kinds["out/d.parquet"], kinds["version_1.json"]] == ["dataset", "path"]


@pytest.mark.parametrize(
    ("match", "ledger", "worst"),
    [
        ("all", "5 3 4 3 5 true 2 2", [["a = 1, b = 1", "2", "2", "4"]]),
        ("any", "5 4 4 3 12 false 3 2", [["b = 1", "3", "2", "6"], ["a = 1", "2", "2", "4"]]),
    ],
)
def test_ledger_is_counted_from_keys(ui, match, ledger, worst):
    (ui.folder / "l.csv").write_text("a,b\n1,1\n1,1\n2,2\n3,1\n,8\n")
    (ui.folder / "r.csv").write_text("a,b\n1,1\n1,1\n2,2\n,9\n")
    join = {"board": "join", "with": "r.csv", "on": ["a", "b"], "match": match}

    def view(name):
        return ui("view", path={"start": "l.csv", "boards": [join]}, view=name)["rows"]

    assert view("ledger") == [ledger.split()]
    assert view("worst_keys") == worst
    assert view("unmatched_right") == [[None, "9"]]


def test_cancel_reaches_a_job_before_and_after_it_begins(ui):
    ui("cancel", job=1)
    assert ui("sql", sql=ENDLESS, job=1)["error"]["state"] == "57014"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        endless = pool.submit(ui, "view", path={"start": {"query": ENDLESS}}, view="rows", job=2)
        while ui("progress", job=2)["progress"] < 0 and not endless.done():
            time.sleep(0.01)
        ui("cancel", job=2)
        assert endless.result()["error"]["state"] == "57014"
    assert ui("sql", sql="SET threads = 1; SELECT 1")["rows"] == [["1"]]


def test_bad_requests_get_errors(ui):
    for body in ["", "[", "[]", "{}", '{"path": 7}', '{"path": "{\\"version\\": 1}"}']:
        assert "error" in json.loads(ui.send("api/view", body)[1])
    assert "no view" in ui("view", path={"start": "people.csv"}, view="x")["error"]["message"]
    assert "no such action" in ui("nothing")["error"]["message"]
