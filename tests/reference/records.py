"""Checks Millrace's Avro against fastavro and its Parquet against pyarrow, in both directions.

Usage: records.py MILLRACE avro|parquet, in a scratch folder.
"""

import base64
import datetime as dt
import io
import json
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

MOMENT = dt.datetime(2025, 10, 14, 7, 0, 2, 250001, dt.UTC)
ID = uuid.UUID(int=7)
CSV = b"zip,price,big,lat,late\n00420,12345678.10,18446744073709551617,53.349805123,true\n10115,-0.50,1,-6,\n"
CSV_ROWS = [
    {"zip": "00420", "price": Decimal("12345678.10"), "big": 18446744073709551617, "lat": 53.349805123, "late": True},
    {"zip": "10115", "price": Decimal("-0.50"), "big": 1, "lat": -6.0, "late": None},
]


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


def record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


# Each field: its type in Avro, its type in Arrow, its value in Python, and its JSON from Millrace.
FIELDS = {
    "int": ("int", pa.int32(), -7, "-7"),
    "long": ("long", pa.int64(), -(2**63), "-9223372036854775808"),
    "float": ("float", pa.float32(), 0.25, "0.25"),
    "double": ("double", pa.float64(), 53.349805123, "53.349805123"),
    "text": ("string", pa.string(), "Zürich", '"Zürich"'),
    "bytes": ("bytes", pa.binary(), b"\xff\x00", '"/wA="'),
    "price": (logical("bytes", "decimal", precision=9, scale=2), pa.decimal128(9, 2), Decimal("-19.90"), "-19.90"),
    "day": (logical("int", "date"), pa.date32(), dt.date(1969, 12, 31), '"1969-12-31"'),
    "time": (logical("long", "time-micros"), pa.time64("us"), MOMENT.time(), '"07:00:02.250001"'),
    "at": (logical("long", "timestamp-micros"), pa.timestamp("us", "UTC"), MOMENT, '"2025-10-14T07:00:02.250001Z"'),
    "local": (
        logical("long", "local-timestamp-millis"),
        pa.timestamp("ms"),
        dt.datetime(2025, 10, 14),
        '"2025-10-14T00:00:00"',
    ),
    "grid": (
        {"type": "array", "items": ["null", {"type": "array", "items": ["null", "int"]}]},
        pa.list_(pa.list_(pa.int32())),
        [[1, None], [], None, [2]],
        "[[1,null],[],null,[2]]",
    ),
    "stops": (
        {"type": "array", "items": ["null", record("stop", name=["null", "string"], on="boolean")]},
        pa.list_(pa.struct([("name", pa.string()), ("on", pa.bool_())])),
        [{"name": None, "on": True}, None],
        '[{"name":null,"on":true},null]',
    ),
    "map": ({"type": "map", "values": "long"}, pa.map_(pa.string(), pa.int64()), {"a": 1, "b": 2}, '{"a":1,"b":2}'),
    "enum": ({"type": "enum", "name": "size", "symbols": ["S", "L"]}, None, "L", '"L"'),
    "uuid": (logical("string", "uuid"), None, ID, f'"{ID}"'),
    "fixed": (logical("fixed", "decimal", name="sum", size=5, precision=9), None, Decimal(-3), "-3"),
    "unsigned": (None, pa.uint64(), 2**64 - 1, "18446744073709551615"),
}


def convert(content, reader=None, writer=None):
    settings = {key: value for key, value in {"reader": reader, "writer": writer}.items() if value}
    flow = {"version": 1, "name": "test", "processors": {"step": {"type": "ConvertRecord", **settings}}}
    Path("flow.yaml").write_text(json.dumps(flow))
    Path("input").write_bytes(content)
    sent = json.loads(subprocess.check_output([sys.argv[1], "try", "flow.yaml", "step", "input"]))
    assert sent["relationship"] == "success", sent["attributes"]
    return sent["content"].encode() if "content" in sent else base64.b64decode(sent["content_base64"])


def same(found, expected):
    assert found == expected, f"expected {expected!r:.2000}\nbut got {found!r:.2000}"


def sample(column):
    """The types that one format has, and rows of values and of nulls, in Python and as JSON lines."""
    fields = {name: field for name, field in FIELDS.items() if field[column] is not None}
    full = ",".join(f'"{name}":{field[3]}' for name, field in fields.items())
    empty = ",".join(f'"{name}":null' for name in fields)
    rows = [{name: field[2] for name, field in fields.items()}, dict.fromkeys(fields)] * 700
    return {name: field[column] for name, field in fields.items()}, rows, f"{{{full}}}\n{{{empty}}}\n".encode() * 700


def avro():
    types, rows, lines = sample(0)
    schema = record("row", **{name: [kind, "null"] for name, kind in types.items()})
    codecs = {"null": "none", "deflate": "gzip", "snappy": "snappy", "zstandard": "zstd", "bzip2": "bzip2", "xz": "xz"}
    for theirs, ours in codecs.items():
        file = io.BytesIO()
        fastavro.writer(file, schema, rows, codec=theirs)
        same(convert(file.getvalue(), writer="jsonl"), lines)
        written = convert(lines, writer={"format": "avro", "schema": json.dumps(schema), "compression": ours})
        reader = fastavro.reader(io.BytesIO(written))
        same((reader.codec, list(reader)), (theirs, rows))

    bare = io.BytesIO()
    for row in rows:
        fastavro.schemaless_writer(bare, schema, row)
    options = {"format": "avro", "framing": "bare", "schema": json.dumps(schema)}
    same(convert(bare.getvalue(), reader=options, writer="jsonl"), lines)
    same(convert(lines, writer=options), bare.getvalue())
    same(list(fastavro.reader(io.BytesIO(convert(CSV, writer="avro")))), CSV_ROWS)


def parquet():
    def written(table, **options):
        file = io.BytesIO()
        pq.write_table(table, file, row_group_size=500, data_page_size=256, **options)
        return file.getvalue()

    def read(content):
        return pq.ParquetFile(io.BytesIO(content)).read().to_pylist(maps_as_pydicts="strict")

    types, rows, lines = sample(1)
    table = pa.Table.from_pylist(rows, pa.schema(types))
    for compression in ["none", "snappy", "zstd", "gzip", "lz4", "brotli"]:
        theirs = written(table, compression=compression)
        same(convert(theirs, writer="jsonl"), lines)
        same(read(convert(theirs, writer={"compression": compression})), rows)
    for options in [{"data_page_version": "2.0", "use_dictionary": False}, {"store_decimal_as_integer": True}]:
        same(convert(written(table, **options), writer="jsonl"), lines)
    old = written(table.select(["at"]).slice(0, 1), use_deprecated_int96_timestamps=True)
    same(convert(old, writer="json"), b'[{"at":"2025-10-14T07:00:02.250001Z"}]')
    same(read(convert(CSV, writer="parquet")), CSV_ROWS)
    same(list(fastavro.reader(io.BytesIO(convert(written(table), writer="avro")))), rows)


{"avro": avro, "parquet": parquet}[sys.argv[2]]()
