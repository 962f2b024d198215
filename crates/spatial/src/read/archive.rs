//! Zip archives, KMZ among them.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use super::{Layer, MAX_BYTES, Source, choose, unreadable};
use crate::{Error, Options, refuse};

/// By extension. Only the first kind that an archive holds is offered, since the rest tend to be its notes.
const KINDS: &[&[&str]] = &[&["shp", "kml", "gpkg", "geojson"], &["json", "wkt", "csv"]];

struct Member {
    index: usize,
    path: String,
    /// The path without the extension.
    stem: String,
    extension: String,
}

pub(super) fn unpack(bytes: &[u8], options: &Options) -> Result<Layer, Error> {
    let layer = options.layer.as_deref();
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable("zip archive"))?;
    let members: Vec<_> =
        archive.file_names().enumerate().filter_map(|(index, path)| member(index, &path.ok()?)).collect();
    let of_kind =
        |kind: &&[&str]| members.iter().filter(|member| kind.contains(&&*member.extension)).collect::<Vec<_>>();
    let Some(candidates) = KINDS.iter().map(of_kind).find(|candidates| !candidates.is_empty()) else {
        refuse!("the archive holds no Shapefile, KML, GeoPackage, GeoJSON, WKT or CSV");
    };
    let (main, inner_layer) = match candidates[..] {
        [only] if only.extension == "gpkg" => (only, layer),
        _ => (candidates[choose(&layer_names(&candidates), layer)?], None),
    };
    let mut room = MAX_BYTES;
    let mut read = |member: &Member| {
        let (file, mut bytes) = (archive.by_index(member.index).map_err(unreadable("zip archive"))?, Vec::new());
        let claimed = file.size();
        if claimed > room {
            refuse!("the archive unpacks to more than {} MB", MAX_BYTES / 1_000_000);
        }
        room -= claimed;
        file.take(claimed + 1).read_to_end(&mut bytes).map_err(unreadable("zip archive"))?;
        if bytes.len() as u64 > claimed {
            refuse!("{} is larger than the archive says", member.path);
        }
        Ok(bytes)
    };
    let mut source = Source { extension: main.extension.clone(), bytes: read(main)?, sidecars: Vec::new() };
    for &extension in source.sidecar_extensions() {
        let belongs = |other: &&Member| other.extension == extension && other.stem.eq_ignore_ascii_case(&main.stem);
        if let Some(sidecar) = members.iter().find(belongs) {
            source.sidecars.push((extension, read(sidecar)?));
        }
    }
    source.unpacked_layer(inner_layer, options).map_err(|error| error.at(&main.path))
}

/// `None` for folders, and for what macOS adds.
fn member(index: usize, path: &str) -> Option<Member> {
    let path = path.replace('\\', "/");
    let (stem, extension) = path.rsplit_once('.')?;
    let is_litter = path.split('/').any(|part| part == "__MACOSX" || part.starts_with("._"));
    (!is_litter).then(|| Member { index, stem: stem.into(), extension: extension.to_lowercase(), path: path.clone() })
}

/// Bare names, unless two are alike.
fn layer_names<'a>(members: &[&'a Member]) -> Vec<&'a str> {
    let names: Vec<_> = members.iter().filter_map(|member| member.stem.rsplit('/').next()).collect();
    let are_distinct = names.iter().collect::<std::collections::HashSet<_>>().len() == names.len();
    if are_distinct { names } else { members.iter().map(|member| member.path.as_str()).collect() }
}
