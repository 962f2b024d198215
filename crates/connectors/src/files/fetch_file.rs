use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use millrace_sdk::prelude::*;

use super::{paths, read_content};

/// Replaces a FlowFile's content with that of a file, of any size. The file stays where it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FetchFile {
    /// The file, such as `stations/${code}.json`. Values cannot lead out of the folder that comes before them.
    /// A path that is one whole expression is used as given.
    path: Expr,
}

routes! {
    /// The input, with the file's content.
    Success = "success",
    /// The input, when there is no such file.
    NotFound = "not_found",
}

struct Fetcher {
    base: PathBuf,
    path: Expr,
}

impl Definition for FetchFile {
    const INFO: Info =
        Info::new("FetchFile", ROUTES).listed(Category::Files, "read load open disk path").examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        Ok(Processor::transform(Fetcher { base: build.path(""), path: self.path }))
    }
}

impl Transform for Fetcher {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let path = self.base.join(paths::evaluate(&self.path, file)?);
        match read_regular(&path, out.spool()) {
            Ok(content) => Ok(out.send(Route::Success, file.with_content(content))),
            // The spool, too, can be missing or refuse us, and that is not this FlowFile's fault.
            Err(error) if error.kind() == ErrorKind::NotFound && !path.exists() => {
                Ok(out.forward(Route::NotFound, file))
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied && fs::File::open(&path).is_err() => {
                Err(Fault::bad(paths::fault("read", &path, &error)))
            }
            Err(error) => Err(paths::fault("read", &path, &error)),
        }
    }

    fn blocks(&self) -> bool {
        true
    }
}

/// A pipe or a device might never end.
fn read_regular(path: &Path, spool: &Spool) -> io::Result<Content> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    read_content(path, spool)
}

const EXAMPLES: &[Example] = &[
    example("no such file", "path: 'stations/${code}.json'", "(code=NOWHERE) x", "not_found: x"),
    example(
        "a value cannot leave the folder",
        "path: 'stations/${code}.json'",
        "(code=../secrets) x",
        "failure: leads out of the directory",
    ),
    example("a folder", "path: /", "x", "failure: it is not a regular file"),
];
