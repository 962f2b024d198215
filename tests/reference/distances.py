"""Circles, corridors and nearest features according to pyproj's geodesics."""

import json
import random
from pathlib import Path

import numpy
import shapely

from cases import GEOD, POSITION, austin_buses, case, data, features, placed, row, vancouver_buses

rng = random.Random(1)
AWKWARD = [(-6.25, 53.35), (0, 0), (179.999, -17), (-179.99, 65), (15.6, 78.2), (40, 89.995), (166.7, -77.8)]


def geodesics(point, places):
    xs, ys = (numpy.full(len(places), float(number)) for number in point)
    return GEOD.inv(xs, ys, places[:, 0].copy(), places[:, 1].copy())[2]


def metres(point, geometry):
    """By sampling each edge that could be the nearest, ever more finely."""
    if geometry.intersects(shapely.Point(point)):
        return 0.0
    least = numpy.inf
    for part in shapely.get_parts(geometry.boundary if geometry.area else geometry):
        corners = shapely.get_coordinates(part)
        to_corners = geodesics(point, corners)
        least = min(least, to_corners.min())
        lengths = numpy.hypot(*numpy.diff(corners, axis=0).T) * 112_000
        for index in numpy.flatnonzero(to_corners[:-1] - lengths < least):
            start, end = corners[index : index + 2]
            for _ in range(6):
                places = numpy.linspace(start, end, 41)
                found = geodesics(point, places)
                best = found.argmin()
                start, end, least = places[max(best - 1, 0)], places[min(best + 1, 40)], min(least, found[best])
    return float(least)


def away_from(point, distance):
    return GEOD.fwd(*point, rng.uniform(0, 360), distance)[:2]


def write(path, named, **properties):
    listed = [
        {"type": "Feature", "properties": {"name": name, **properties}, "geometry": shapely.geometry.mapping(geometry)}
        for name, geometry in named
    ]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": listed}))
    return path


def circles():
    for radius in [30, 2000, 300_000]:
        lines = [f"{number};{y};{x};{radius}".replace(".", ",") for number, (x, y) in enumerate(AWKWARD)]
        Path(f"circles{radius}.csv").write_text("\n".join(["Name;Lat;Lon;Radius (m)", *lines]))
        points = [away_from(centre, radius + step) for centre in AWKWARD for step in [-5, -0.001, 0.001, 5] * 10]
        holders = [numpy.flatnonzero(geodesics(point, numpy.array(AWKWARD)) <= radius) for point in points]
        rows = [placed(point, [str(n) for n in found]) for point, found in zip(points, holders, strict=True)]
        case("GeofenceRoute", {**POSITION, "fences": f"circles{radius}.csv"}, rows)


def corridors():
    trace = max(austin_buses(), key=lambda trace: len(set(trace[:40])))[:40]
    for number, corners in enumerate([trace, [(179.9, 70), (179.9995, 70.01), (179.9995, 70.02)]]):
        route = shapely.LineString(corners)
        on_route = [route.interpolate(rng.random(), normalized=True).coords[0] for _ in range(200)]
        points = [away_from(point, rng.uniform(45, 90)) for point in on_route]
        rows = [placed(point, ["route"] * (metres(point, route) <= 50)) for point in points]
        path = write(f"route{number}.geojson", [("route", route)])
        case("GeofenceRoute", {**POSITION, "fences": path, "distance": 50}, rows)


def nearest(path, named, points, **settings):
    rows = []
    for point in points:
        (least, name), (second, _), *_ = sorted((metres(point, geometry), name) for name, geometry in named)
        tolerance = 0.01 + least * (1e-6 if least < 1e6 else 1e-4)
        equal = {"nearest.name": name} if second - least > 2 * tolerance else {}
        rows.append(row(point, "matched", equal, {"nearest.distance": [least, tolerance]}))
    case("NearestFeature", {**POSITION, "fences": path, **settings}, rows)


def nearest_features():
    path = "vancouver/local-area-boundary.geojson"
    nearest(str(data(path)), features(path, "name"), vancouver_buses()[::25])

    around = [away_from(centre, 10 ** rng.uniform(1, 6.5)) for centre in AWKWARD * 12]
    stops = [(f"stop {number}", shapely.Point(point)) for number, point in enumerate(around)]
    points = [away_from(centre, 10 ** rng.uniform(1, 6.5)) for centre in AWKWARD * 8]
    nearest(write("stops.geojson", stops), stops, points)

    lines = [[(-170, 80), (0, 85), (170, 80)], [(-179.9, -30), (-179, 66)], [(-20, 40), (30, 60)]]
    cables = [(f"cable {number}", shapely.LineString(line)) for number, line in enumerate(lines)]
    nearest(write("cables.geojson", cables), cables, points)


circles()
corridors()
nearest_features()
