"""Inside and outside according to Shapely, for real boundaries that GDAL writes in every format."""

import random
import zipfile
from pathlib import Path

import numpy
import pyogrio.raw
import shapely

from cases import POSITION, austin_buses, case, converted, data, features, placed, transformer, vancouver_buses

rng = random.Random(1)


def near_edges(fences, count, offsets):
    """Corners and places along edges, each moved by up to one of `offsets`."""
    for _ in range(count):
        corners = shapely.get_coordinates(rng.choice(fences)[1])
        start = rng.randrange(len(corners) - 1)
        on_edge = corners[start] + rng.choice([0, 0.5, rng.random()]) * (corners[start + 1] - corners[start])
        offset = rng.choice(offsets)
        yield tuple(number + rng.uniform(-offset, offset) for number in on_edge)


def compare(settings, fences, points, crs=4326, blur=0.0):
    """`fences` are in `crs`. Points within `blur` of an edge are left out, for files that round or project."""
    tree = shapely.STRtree([geometry for _, geometry in fences])
    edges = shapely.STRtree([geometry.boundary for _, geometry in fences])
    project, rows = transformer(4326, crs), []
    for point in points:
        place = shapely.Point(project(*point))
        blurred = blur and edges.query(place, "dwithin", blur).size
        if abs(point[0]) < 180 and abs(point[1]) < 90 and not blurred:
            rows.append(placed(point, [fences[index][0] for index in sorted(tree.query(place, "intersects"))]))
    assert {row["relationship"] for row in rows} == {"inside", "outside"}
    case("GeofenceRoute", {**POSITION, **settings}, rows)


def write(path, fences, crs=4326, **options):
    names = numpy.array([name for name, _ in fences], dtype=object)
    shapes = shapely.to_wkb([geometry for _, geometry in fences])
    kind = "MultiPolygon Z" if fences[0][1].has_z else "MultiPolygon"
    pyogrio.raw.write(path, shapes, [names], ["name"], crs=f"EPSG:{crs}", geometry_type=kind, **options)
    return path


def published_files():
    for path, name_field, elsewhere in [
        ("vancouver/local-area-boundary.geojson", "name", vancouver_buses()),
        ("vancouver/parks-polygon-representation.geojson", "park_id", vancouver_buses()),
        ("polygons/nyc-taxi-zones.geojson", "taxi_zone", []),
        ("polygons/ne_110m_admin_0_countries.geojson", "ADMIN", [(0, -89.9), (179.9, -16.5), (-179.9, 67), (0, 89)]),
    ]:
        fences = features(path, name_field)
        points = [*elsewhere, *near_edges(fences, 600, [0, 1e-13, 1e-7, 1e-2])]
        compare({"fences": str(data(path)), "name_field": name_field}, fences, points)

    path = "vancouver/city-boundary.geojson"
    [(name, lines)] = features(path, "name")
    city = [(name, shapely.build_area(lines))]
    compare({"fences": str(data(path))}, city, [*vancouver_buses(), *near_edges(city, 600, [0, 1e-13, 1e-7])])

    path = data("vancouver/local-areas-utm10n/local_area_boundary.shp")
    about, _, shapes, columns = pyogrio.raw.read(path)
    areas = list(zip(columns[list(about["fields"]).index("NAME")], shapely.from_wkb(shapes), strict=True))
    to_degrees = transformer(26910, 4326)
    points = [*vancouver_buses(), *(to_degrees(*point) for point in near_edges(areas, 600, [0.1, 1]))]
    compare({"fences": str(path)}, areas, points, 26910, blur=0.02)


def every_format():
    areas = features("vancouver/local-area-boundary.geojson", "name")
    holed = [(f"{name} é", area - area.centroid.buffer(0.003)) for name, area in areas]
    points = [*vancouver_buses()[::3], *near_edges(holed, 300, [1e-6, 1e-3])]
    raised = [(name, shapely.force_3d(area, 12.5)) for name, area in holed]
    files = [
        write("areas.geojson", raised),
        write("areas.shp", holed),
        write("raised.shp", raised, encoding="cp1252"),
        write("areas.gpkg", raised),
        write("areas.kml", holed, driver="KML"),
        write("areas.csv", holed, layer_options={"GEOMETRY": "AS_WKT", "SEPARATOR": "SEMICOLON"}),
        "areas.zip",
        "areas.kmz",
    ]
    with zipfile.ZipFile("areas.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for extension in ["shp", "shx", "dbf", "prj", "cpg"]:
            archive.writestr(f"__MACOSX/export/._Areas.{extension}", "litter")
            archive.write(f"raised.{extension}", f"export/Areas.{extension.upper()}")
    with zipfile.ZipFile("areas.kmz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("areas.kml", "doc.kml")
    for path in files:
        compare({"fences": path}, holed, points, blur=1e-9)

    write("layers.gpkg", holed[:1], layer="first")
    write("layers.gpkg", areas, layer="second")
    compare({"fences": "layers.gpkg", "layer": "second"}, areas, points)

    numbered = [(str(number), area) for number, (_, area) in enumerate(raised, 1)]
    Path("areas.wkt").write_text("\n".join(area.wkt for _, area in numbered))
    compare({"fences": "areas.wkt"}, numbered, points, blur=1e-9)


def projected_files():
    zones = features("polygons/nyc-taxi-zones.geojson", "taxi_zone")[:40]
    points = list(near_edges(zones, 300, [1e-6, 1e-3]))
    for crs, blur in [(2263, 0.07), (3857, 0.03), (32618, 0.02)]:
        projected = [(name, converted(zone, 4326, crs)) for name, zone in zones]
        for extension in ["shp", "gpkg", "geojson"]:
            compare({"fences": write(f"zones{crs}.{extension}", projected, crs)}, projected, points, crs, blur)
    numbered = [(str(number), zone) for number, (_, zone) in enumerate(projected, 1)]
    Path("zones.ewkt").write_text("\n".join(f"SRID={crs};{zone.wkt}" for _, zone in numbered))
    compare({"fences": "zones.ewkt"}, numbered, points, crs, blur)

    # Edges of 60 km are straight in the projection, and bend by tens of metres in degrees.
    for crs, centre, blur in [(2157, (-8, 53), 0.02), (29903, (-8, 53), 0.04), (2100, (23, 38), 0.04)]:
        box = [("box", shapely.Point(transformer(4326, crs)(*centre)).buffer(30_000, cap_style="square"))]
        points = [transformer(crs, 4326)(*point) for point in near_edges(box, 200, [0.2, 50])]
        compare({"fences": write(f"box{crs}.shp", box, crs)}, box, points, crs, blur)


def a_day_of_buses():
    traces = austin_buses()
    around = [(f"bus {number}", shapely.MultiPoint(trace[:30]).convex_hull) for number, trace in enumerate(traces)]
    hulls = [(name, hull) for name, hull in around if hull.area > 0][:12]
    compare({"fences": write("hulls.gpkg", hulls)}, hulls, [fix for trace in traces for fix in trace[::5]])


published_files()
every_format()
projected_files()
a_day_of_buses()
