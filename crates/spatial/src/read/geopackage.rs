use std::io::Read;

use geo::Coord;
use geozero::{GeomProcessor, error::GeozeroError, wkb::process_gpkg_geom};
use millrace_formats::{Map, Value};
use rusqlite::{Connection, MAIN_DB, types::ValueRef};

use super::{Layer, MAX_NESTING, Record, choose, unreadable};
use crate::{
    Error,
    geometry::{Corners, Geometry},
    refuse,
};

/// Views are left out: one could compute for ever.
const LAYERS: &str = "
    SELECT table_name, column_name,
        CASE WHEN upper(organization) = 'EPSG' THEN 'EPSG:' || organization_coordsys_id
             WHEN definition <> 'undefined' THEN definition END
    FROM gpkg_geometry_columns JOIN gpkg_spatial_ref_sys USING (srs_id)
    WHERE lower(table_name) NOT IN (SELECT lower(name) FROM sqlite_schema WHERE type = 'view')
    ORDER BY table_name";

pub(super) fn read(bytes: &[u8], layer: Option<&str>) -> Result<Layer, Error> {
    if !bytes.starts_with(b"SQLite format 3\0") || bytes.len() < 100 {
        refuse!("it is not a GeoPackage");
    }
    let unreadable = unreadable("GeoPackage");
    let database = open(bytes).map_err(&unreadable)?;
    let mut layers = layers(&database).map_err(&unreadable)?;
    let chosen = choose(&layers.iter().map(|(table, ..)| table.as_str()).collect::<Vec<_>>(), layer)?;
    let (table, column, crs) = layers.swap_remove(chosen);
    Ok(Layer { records: records(&database, &table, &column).map_err(&unreadable)?, crs })
}

fn open(bytes: &[u8]) -> rusqlite::Result<Connection> {
    let mut database = Connection::open_in_memory()?;
    // SQLite opens no database in memory whose header says that it has a write-ahead log, as QGIS leaves them.
    let without_log = bytes[..18].chain(&[1, 1][..]).chain(&bytes[20..]);
    database.deserialize_read_exact(MAIN_DB, without_log, bytes.len(), true)?;
    database.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    Ok(database)
}

/// Each one's table, geometry column and reference system.
fn layers(database: &Connection) -> rusqlite::Result<Vec<(String, String, Option<String>)>> {
    database.prepare(LAYERS)?.query_map([], |row| row.try_into())?.collect()
}

fn records(database: &Connection, table: &str, geometry_column: &str) -> rusqlite::Result<Vec<Record>> {
    let mut query = database.prepare(&format!("SELECT * FROM \"{}\"", table.replace('"', "\"\"")))?;
    let columns: Vec<String> = query.column_names().map(String::from).collect();
    let (mut rows, mut records) = (query.query([])?, Vec::new());
    while let Some(row) = rows.next()? {
        let (mut properties, mut geometry) = (Map::default(), Ok(Geometry::default()));
        for (index, column) in columns.iter().enumerate() {
            let is_geometry = column.eq_ignore_ascii_case(geometry_column);
            let value = match row.get_ref(index)? {
                ValueRef::Blob(blob) if is_geometry => {
                    geometry = Collector::read(blob);
                    continue;
                }
                ValueRef::Blob(_) => continue,
                ValueRef::Null if is_geometry => continue,
                ValueRef::Null => Value::Null,
                ValueRef::Integer(number) => number.into(),
                ValueRef::Real(number) => number.into(),
                text @ ValueRef::Text(_) => text.as_str()?.into(),
            };
            properties.insert(column.into(), value);
        }
        records.push(Record { place: ("feature", records.len() + 1), id: None, properties, geometry });
    }
    Ok(records)
}

#[derive(Default)]
struct Collector {
    geometry: Geometry,
    /// Of the line or ring that is being read.
    corners: Option<Corners>,
    /// Of the polygon that is being read.
    rings: Option<Vec<Corners>>,
    nesting: usize,
}

type Step = Result<(), GeozeroError>;

impl Collector {
    fn read(mut blob: &[u8]) -> Result<Geometry, Error> {
        let mut collector = Self::default();
        process_gpkg_geom(&mut blob, &mut collector).map_err(unreadable("geometry"))?;
        Ok(collector.geometry)
    }
}

impl GeomProcessor for Collector {
    fn xy(&mut self, x: f64, y: f64, _: usize) -> Step {
        self.corners.as_mut().unwrap_or(&mut self.geometry.points).push(Coord { x, y });
        Ok(())
    }

    fn empty_point(&mut self, _: usize) -> Step {
        Ok(())
    }

    fn linestring_begin(&mut self, _: bool, _: usize, _: usize) -> Step {
        self.corners = Some(Vec::new());
        Ok(())
    }

    fn linestring_end(&mut self, _: bool, _: usize) -> Step {
        self.rings.as_mut().unwrap_or(&mut self.geometry.lines).extend(self.corners.take());
        Ok(())
    }

    fn polygon_begin(&mut self, _: bool, _: usize, _: usize) -> Step {
        self.rings = Some(Vec::new());
        Ok(())
    }

    fn polygon_end(&mut self, _: bool, _: usize) -> Step {
        self.geometry.polygons.extend(self.rings.take());
        Ok(())
    }

    fn geometrycollection_begin(&mut self, _: usize, _: usize) -> Step {
        self.nesting += 1;
        if self.nesting > MAX_NESTING { Err(GeozeroError::Geometry("it is nested too deeply".into())) } else { Ok(()) }
    }

    fn geometrycollection_end(&mut self, _: usize) -> Step {
        self.nesting -= 1;
        Ok(())
    }

    fn circularstring_begin(&mut self, _: usize, _: usize) -> Step {
        curved()
    }

    fn compoundcurve_begin(&mut self, _: usize, _: usize) -> Step {
        curved()
    }

    fn curvepolygon_begin(&mut self, _: usize, _: usize) -> Step {
        curved()
    }

    fn triangle_begin(&mut self, tagged: bool, size: usize, index: usize) -> Step {
        self.polygon_begin(tagged, size, index)
    }

    fn triangle_end(&mut self, tagged: bool, index: usize) -> Step {
        self.polygon_end(tagged, index)
    }
}

fn curved() -> Step {
    Err(GeozeroError::Geometry("it is of a curved type; export it with straight segments".into()))
}
