//! Builds the editor, and tells the crate where it is through `MILLRACE_EDITOR_FOLDER`.
//!
//! The build runs on a copy under `OUT_DIR`, because `cargo install` must not write to the source tree.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

const PREBUILT: &str = "MILLRACE_EDITOR_DIST";
const OLDEST_NODE: (u32, u32) = (20, 19);
/// What tools leave in `web-ui/`, and no build reads.
const NOT_SOURCES: [&str; 5] = ["node_modules", "dist", "coverage", "test-results", "playwright-report"];

fn main() -> ExitCode {
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    match path_in(PREBUILT).map_or_else(build, prebuilt) {
        Ok(folder) => {
            println!("cargo::rustc-env=MILLRACE_EDITOR_FOLDER={}", folder.display());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: cannot build Millrace's editor: {error}");
            ExitCode::FAILURE
        }
    }
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn repository() -> PathBuf {
    path_in("CARGO_MANIFEST_DIR").expect("Cargo sets it").join("../..")
}

fn prebuilt(folder: PathBuf) -> io::Result<PathBuf> {
    let folder = repository().join(folder);
    if !folder.join("index.html").is_file() {
        return Err(io::Error::other(format!("{PREBUILT} names {}, which has no index.html", folder.display())));
    }
    // Only a build without debug assertions embeds the files.
    if env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none() {
        watch(&folder);
    }
    folder.canonicalize()
}

fn build() -> io::Result<PathBuf> {
    check_tools()?;
    let out = path_in("OUT_DIR").expect("Cargo sets it");
    let (project, dist) = (out.join("web-ui"), out.join("dist"));
    fs::create_dir_all(&project)?;
    for stale in sources(&project)?.into_iter().chain(dist.exists().then(|| dist.clone())) {
        if stale.is_dir() { fs::remove_dir_all(stale) } else { fs::remove_file(stale) }?;
    }
    for source in sources(&repository().join("web-ui"))?.into_iter().chain([repository().join("docs/openapi.json")]) {
        watch(&source);
        copy(&source, &out.join(source.strip_prefix(repository()).expect("it was joined to the repository")))?;
    }
    // It is written last, so an install that was cut short is done again.
    let installed = project.join("node_modules/.installed-lock");
    let lock = fs::read(project.join("package-lock.json"))?;
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        run(Command::new("npm").args(["ci", "--include=dev", "--no-audit", "--no-fund"]).current_dir(&project))?;
        fs::write(installed, lock)?;
    }
    run(Command::new("npm").args(["run", "build", "--", "--outDir"]).arg(&dist).current_dir(&project))?;
    Ok(dist)
}

fn check_tools() -> io::Result<()> {
    let version_of = |program| run(Command::new(program).arg("--version")).ok();
    let problem = match version_of("node") {
        None => "Node is missing".to_owned(),
        Some(version) if major_and_minor(&version) < Some(OLDEST_NODE) => format!("Node {} is too old", version.trim()),
        Some(_) if version_of("npm").is_none() => "npm is missing".to_owned(),
        Some(_) => return Ok(()),
    };
    let (major, minor) = OLDEST_NODE;
    Err(io::Error::other(format!(
        "{problem}. Install Node {major}.{minor} or later with npm, and build again. \
         Or set {PREBUILT} to the folder of an editor that was built elsewhere."
    )))
}

fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.trim_start_matches('v').split('.').map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

fn sources(project: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(project)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !NOT_SOURCES.iter().any(|name| path.ends_with(name)));
    Ok(paths)
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))
        });
    }
    fs::create_dir_all(to.parent().expect("it is under OUT_DIR"))?;
    fs::copy(from, to).map(drop).map_err(|error| io::Error::other(format!("cannot copy {}: {error}", from.display())))
}

/// Gives the standard output, which Cargo would otherwise read as instructions.
fn run(command: &mut Command) -> io::Result<String> {
    let output = command.output()?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if !output.status.success() {
        return Err(io::Error::other(format!("{command:?} failed:\n{stdout}{stderr}")));
    }
    Ok(stdout.into_owned())
}
