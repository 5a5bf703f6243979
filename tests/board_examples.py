"""The standard examples of the Join and Union boards, for the command line and for the page."""

import dataclasses
import pathlib
import shutil

import pyarrow as pa
import pyarrow.parquet as pq

FIXTURES = pathlib.Path(__file__).parent / "boards"


def make_files(folder: pathlib.Path) -> None:
    shutil.copytree(FIXTURES, folder, dirs_exist_ok=True)
    for name, kind, ids, names in [
        ("dataset1", pa.int32(), [555, 666], ["Alice", "Bob"]),
        ("dataset2", pa.int64(), [555, 999], ["Alice", "Chloe"]),
    ]:
        table = pa.table({"ID": pa.array(ids, kind), "Name": names})
        pq.write_table(table, folder / f"{name}.parquet")


@dataclasses.dataclass(frozen=True)
class Example:
    kind: str
    left: str
    right: str
    options: str  # as the command takes them
    lines: list[str]  # the header, then the rows

    def __str__(self) -> str:
        return f"{self.kind} {self.left} {self.right} {self.options}"


BOUGHT = [
    "customer_id,item_id,purchase_date,price,inv_item,inv_weight_kg",
    "101,999,2000-01-01,50,Toaster oven,1",
    "121,997,2000-01-01,35,Frying pan,0.5",
]
NAMES = "first_name,last_name"
PEOPLE = [NAMES, "Casey,Linden", "Jess,Sage", "Lee,Rose", "Taylor,Oak"]
ADDED = [*PEOPLE, "Jess,Sage", "Lee,Rose", "Jamie,Wood"]
SWAPPED = [*PEOPLE, "Sage,Jess", "Rose,Lee", "Wood,Jamie"]
KEPT = [NAMES, "Jess,Sage", "Lee,Rose"]
LEFT_OVER = [NAMES, "Casey,Linden", "Taylor,Oak"]


def join(how: str) -> Example:
    options = f"--on item_id --how {how} --columns item,weight_kg --prefix inv"
    return Example("join", "transactions.csv", "inventory.csv", options, BOUGHT)


def people(right: str, options: str, lines: list[str]) -> Example:
    return Example("union", "people.csv", f"{right}.csv", options, lines)


def datasets(action: str, *rows: str) -> Example:
    options = f"--{action} --by position"
    return Example("union", "dataset1.parquet", "dataset2.parquet", options, ["ID,Name", *rows])


EXAMPLES = [
    *map(join, ["left", "inner", "right", "full"]),
    people("candidates_backward", "--add --by name", ADDED),
    people("candidates", "--add --by position", ADDED),
    people("candidates_backward", "--add --by position", SWAPPED),
    people("candidates", "--keep --by position", KEPT),
    people("candidates_backward", "--keep --by name", KEPT),
    people("candidates", "--remove --by position", LEFT_OVER),
    people("candidates_backward", "--remove --by name", LEFT_OVER),
    people("candidates_backward", "--remove --by position", PEOPLE),
    people("candidates", "--keep --on first_name", KEPT),
    people("candidates", "--remove --on first_name", LEFT_OVER),
    datasets("add", "555,Alice", "666,Bob", "555,Alice", "999,Chloe"),
    datasets("keep", "555,Alice"),
    datasets("remove", "666,Bob"),
]
