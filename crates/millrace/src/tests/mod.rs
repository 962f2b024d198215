mod cases;
mod examples;
mod fuzz;
mod guide;
mod reference;
mod registry;
mod schema;
mod service_names;

use std::path::{Path, PathBuf};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}
