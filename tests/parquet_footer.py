"""Reads and rewrites a Parquet footer, for files that pyarrow does not write.

A Thrift struct is a dict from field ids to (type, value); a list is (item type, items).
"""

import io
import pathlib
from typing import Any

TRUE, FALSE, I8, I32, I64, BINARY, LIST, STRUCT = 1, 2, 3, 5, 6, 8, 9, 12
Struct = dict[int, tuple[int, Any]]


def read_varint(stream: io.BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 0x80 else byte & 0x7F | read_varint(stream) << 7


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def decode(stream: io.BytesIO, kind: int = STRUCT) -> Any:
    if kind <= I8:
        return stream.read(1)[0]
    if kind <= I64:
        coded = read_varint(stream)
        return coded >> 1 ^ -(coded & 1)
    if kind == BINARY:
        return stream.read(read_varint(stream))
    if kind == LIST:
        count, item = divmod(stream.read(1)[0], 16)
        return item, [
            decode(stream, item) for _ in range(count if count < 15 else read_varint(stream))
        ]
    fields: Struct = {}
    number = 0
    while header := stream.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else decode(stream, I32)
        fields[number] = kind, None if kind <= FALSE else decode(stream, kind)
    return fields


def encode(value: Any, kind: int = STRUCT) -> bytes:
    if kind <= I8:
        return b"" if value is None else bytes([value])
    if kind <= I64:
        return varint(value << 1 ^ value >> 63)
    if kind == BINARY:
        return varint(len(value)) + bytes(value)
    if kind == LIST:
        item, items = value
        return bytes([0xF0 | item]) + varint(len(items)) + b"".join(encode(i, item) for i in items)
    fields = (bytes([k]) + encode(n, I32) + encode(v, k) for n, (k, v) in sorted(value.items()))
    return b"".join(fields) + b"\0"


def footer_start(data: bytes) -> int:
    return len(data) - 8 - int.from_bytes(data[-8:-4], "little")


def read_struct(path: pathlib.Path, offset: int) -> Any:
    return decode(io.BytesIO(path.read_bytes()[offset:]))


def read_footer(path: pathlib.Path) -> Any:
    return read_struct(path, footer_start(path.read_bytes()))


def write_footer(path: pathlib.Path, footer: Struct) -> None:
    data, encoded = path.read_bytes(), encode(footer)
    tail = len(encoded).to_bytes(4, "little") + b"PAR1"
    path.write_bytes(data[: footer_start(data)] + encoded + tail)


def items(struct: Struct, number: int) -> Any:
    """The items of a field that is a list."""
    return struct[number][1][1]


def chunk(footer: Struct, group: int, leaf: int) -> Any:
    return items(items(footer, 4)[group], 1)[leaf]


def replace_schema(path: pathlib.Path, *lines: str) -> None:
    """Each line is `REPETITION TYPE NAME [ANNOTATION]`, depth first; a group's type is its number
    of children. The file has one column."""
    elements: list[Struct] = [{4: (BINARY, b"schema"), 5: (I32, 1)}]
    for line in lines:
        repetition, kind, name, *annotation = line.split()
        element = {
            3: (I32, ["required", "optional", "repeated"].index(repetition)),
            4: (BINARY, name.encode()),
        }
        element |= (
            {5: (I32, int(kind))} if kind.isdigit() else {1: (I32, {"int32": 1, "binary": 6}[kind])}
        )
        if annotation:
            element[6] = I32, ["UTF8", "MAP", "MAP_KEY_VALUE", "LIST", "ENUM"].index(annotation[0])
        elements.append(element)
    write_footer(path, read_footer(path) | {2: (LIST, (STRUCT, elements))})
