"""GTFS Realtime according to Google's bindings.

`gtfs.py read FILE` prints a feed as JSON. `gtfs.py make FILE` first writes one that uses every field and enum value.
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

import numpy
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message
from google.transit.gtfs_realtime_pb2 import FeedMessage

rng = random.Random(1)
# Field 1000, where extensions start, with three bytes.
EXTENSION = b"\xc2\x3e\x03abc"


def scalar(field: Field, turn: int) -> Any:
    if field.enum_type:
        return field.enum_type.values[turn % len(field.enum_type.values)].number
    return {
        Field.TYPE_BOOL: turn % 2 == 0,
        Field.TYPE_DOUBLE: rng.uniform(0, 1e6),
        Field.TYPE_FLOAT: rng.uniform(-90, 90),
        Field.TYPE_INT32: rng.randrange(-(2**31), 2**31),
        Field.TYPE_INT64: rng.randrange(-(2**63), 2**63),
        Field.TYPE_STRING: f'00{rng.randrange(1000)} "Dún"\n',
        Field.TYPE_UINT32: rng.randrange(2**32),
        Field.TYPE_UINT64: rng.randrange(2**64),
    }[field.type]


def fill(message: Message, turn: int) -> None:
    for field in message.DESCRIPTOR.fields:
        if field.is_repeated:
            for _ in range(2):
                values = getattr(message, field.name)
                fill(values.add(), turn) if field.message_type else values.append(scalar(field, turn))
        elif field.message_type:
            fill(getattr(message, field.name), turn)
        else:
            setattr(message, field.name, scalar(field, turn))
    message.MergeFromString(EXTENSION)


def plain(message: Message) -> dict[str, Any]:
    """Unlike protobuf's own JSON, this has 64-bit integers as numbers."""

    def one(field: Field, value: Any) -> Any:
        if field.message_type:
            return plain(value)
        if field.enum_type:
            return field.enum_type.values_by_number[value].name
        return float(str(numpy.float32(value))) if field.type == Field.TYPE_FLOAT else value

    return {
        field.name: [one(field, each) for each in value] if field.is_repeated else one(field, value)
        for field, value in message.ListFields()
    }


path = Path(sys.argv[2])
if sys.argv[1] == "make":
    made = FeedMessage()
    fill(made, 0)
    for turn in range(1, 20):
        fill(made.entity.add(), turn)
    path.write_bytes(made.SerializeToString())
print(json.dumps(plain(FeedMessage.FromString(path.read_bytes()))))
