"""Projected coordinates according to PROJ, both ways, over the area that each system is meant for."""

import json
import random

import pyproj
import shapely

from cases import case, converted, features, row, transformer

rng = random.Random(1)
CENTIMETRE_IN_DEGREES = 0.01 / 111_700 / 2**0.5

UTM = [32610, 32629, 32756, 32601, 32660, 26910, 25832, 7855]
OTHERS = [3857, 3395, 2157, 2263, 2227, 2236, 2193, 2154, 3005, 3035, 3413, 3031, 5070]
SHIFTED = [29902, 29903, 2056, 28992, 2100]


def points_in(code, count=60):
    west, south, east, north = pyproj.CRS(code).area_of_use.bounds
    east += 360 * (east < west)
    return [((rng.uniform(west, east) + 180) % 360 - 180, rng.uniform(south, north)) for _ in range(count)]


def compare(source, target, points):
    crs = pyproj.CRS(target)
    axes = ["geo.longitude", "geo.latitude"] if crs.is_geographic else ["geo.easting", "geo.northing"]
    tolerance = CENTIMETRE_IN_DEGREES if crs.is_geographic else 0.007 / crs.axis_info[0].unit_conversion_factor
    convert = transformer(source, target)
    rows = [
        row(
            point, "success", near={axis: [value, tolerance] for axis, value in zip(axes, convert(*point), strict=True)}
        )
        for point in points
    ]
    case("Reproject", {"from": f"EPSG:{source}", "to": f"EPSG:{target}", "x": "${x}", "y": "${y}"}, rows)


def zone_as_geojson(zone):
    expected = converted(zone, 4326, 2263)
    near = {f"/bbox/{index}": [value, 0.02] for index, value in enumerate(expected.bounds)}
    for index, value in enumerate(shapely.get_coordinates(expected)[1]):
        near[f"/geometry/coordinates/0/0/1/{index}"] = [value, 0.02]
    geometry = shapely.geometry.mapping(shapely.MultiPolygon(list(shapely.get_parts(zone))))
    feature = {"type": "Feature", "bbox": zone.bounds, "geometry": geometry, "properties": {}}
    return row((0, 0), "success", near=near, content=json.dumps(feature))


for code in UTM + OTHERS + SHIFTED:
    points = points_in(code)
    compare(4326, code, points)
    compare(code, 4326, [transformer(4326, code)(*point) for point in points])

# From one projection to another, and within a datum that cannot be shifted.
for source, target in [(2263, 32618), (2157, 3857), (27700, 4277)]:
    compare(source, target, [transformer(4326, source)(*point) for point in points_in(source)])

zones = features("polygons/nyc-taxi-zones.geojson", "taxi_zone")[:20]
case("Reproject", {"from": 4326, "to": 2263}, [zone_as_geojson(zone) for _, zone in zones])
