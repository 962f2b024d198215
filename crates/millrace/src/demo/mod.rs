//! What `millrace demo` runs on: the showcase flows, and stand-ins for all that they talk to.

pub mod fleet;
pub mod irish_rail;
pub mod mail;
mod network;
pub mod slack;
mod timetable;

use std::{
    fs, io,
    net::Ipv4Addr,
    path::{Path, PathBuf},
};

use axum::Router;
use tokio::net::TcpListener;

macro_rules! from_flows {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("../../../../flows/", $path)))),*]
    };
}

/// The flows, and the files that they read.
const FILES: &[(&str, &str)] = from_flows![
    "fleet.yaml",
    "fleet/city.geojson",
    "irish-rail.yaml",
    "irish-rail/index.html",
    "irish-rail/style.css",
    "irish-rail/app.js",
    "irish-rail/map.js",
    "irish-rail/page.js",
    "irish-rail/table.js",
    "irish-rail/vendor/ireland.json",
    "irish-rail/vendor/leaflet.css",
    "irish-rail/vendor/leaflet.js",
    "irish-rail/vendor/leaflet.LICENSE",
    "irish-rail/vendor/world-atlas.LICENSE",
];

/// Gives the paths of the flows. Files that are there already stay, with any edits.
pub fn unpack(folder: &Path) -> io::Result<Vec<PathBuf>> {
    for (name, text) in FILES {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        if !path.exists() {
            fs::write(path, text)?;
        }
    }
    Ok(["irish-rail.yaml", "fleet.yaml"].map(|flow| folder.join(flow)).into())
}

/// Serves on a free loopback port for as long as the runtime lasts, and gives the URL.
pub async fn serve(routes: Router) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(url)
}
