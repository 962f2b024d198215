"""What the references share. Each writes files to the current folder, and prints cases for tests/e2e/fences.rs."""

import csv
import json
import sys
from pathlib import Path

import pyproj
import shapely

pyproj.network.set_network_enabled(False)
GEOD = pyproj.Geod(ellps="WGS84")
POSITION = {"longitude": "${x}", "latitude": "${y}"}


def row(point, relationship, equal=None, near=None, content=""):
    """An input, and what must come of it. `near` gives an attribute or a JSON pointer its value and tolerance."""
    attributes = {"x": repr(float(point[0])), "y": repr(float(point[1]))}
    given = {"content": content, "attributes": attributes}
    return {"input": given, "relationship": relationship, "equal": equal or {}, "near": near or {}}


def placed(point, names):
    listed = json.dumps(list(dict.fromkeys(names)), separators=(",", ":"), ensure_ascii=False)
    return row(point, "inside" if names else "outside", {"geofence.names": listed})


def case(processor, settings, rows):
    print(json.dumps({"settings": {"type": processor, **settings}, "rows": rows}))


def data(path):
    return Path(sys.argv[1]) / path


def features(path, name_field):
    """The names and geometries in a GeoJSON file."""
    found = json.loads(data(path).read_text(encoding="utf-8"))["features"]
    named = [(feature["properties"].get(name_field), feature["geometry"]) for feature in found]
    return [
        (str(number if name is None else name), shapely.geometry.shape(geometry))
        for number, (name, geometry) in enumerate(named, 1)
        if geometry
    ]


def vancouver_buses():
    buses = json.loads(data("gps/vancouver-translink-buses-2017.json").read_text(encoding="utf-8"))
    return [(bus["Longitude"], bus["Latitude"]) for bus in buses]


def austin_buses():
    """Each bus's fixes, in the order of the file."""
    traces = {}
    with data("gps/austin-capmetro-2016-11-24.csv").open(encoding="utf-8") as file:
        for fix in csv.DictReader(file):
            traces.setdefault(fix["vehicle_id"], []).append((float(fix["longitude"]), float(fix["latitude"])))
    return list(traces.values())


def transformer(source, target):
    return pyproj.Transformer.from_crs(source, target, always_xy=True).transform


def converted(geometry, source, target):
    return shapely.transform(geometry, transformer(source, target), interleaved=False)
