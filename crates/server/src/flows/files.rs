//! Flows that are served from files: saving to them, and following what others write there.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use millrace_engine::Change;
use millrace_flow::{Component, Document, Problem, Problems, Severity};
use notify::{RecursiveMode, Watcher};
use tempfile::NamedTempFile;
use tokio::{sync::Notify, time::timeout};

use super::{
    Flows, Live,
    commit::{Manner, Proposal},
};
use crate::{
    error::{Code, Error, Result},
    model::Leftovers,
};

pub const AUTHOR: &str = "file";
/// A file is read once it has been left alone for this long, since half of one can be a valid flow.
const QUIET: Duration = Duration::from_millis(150);

/// A file's new text, on disk beside it.
pub struct Saving {
    target: PathBuf,
    temporary: NamedTempFile,
}

impl Saving {
    pub fn begin(path: &Path, text: &str) -> Result<Self> {
        let begin = || {
            // A link stays a link. The file may have been deleted, and is then put back.
            let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let mut temporary = NamedTempFile::with_prefix_in(".millrace-", target.with_file_name(""))?;
            if let Ok(permissions) = fs::metadata(&target).map(|file| file.permissions()) {
                if permissions.readonly() {
                    return Err(io::Error::other("it is read-only"));
                }
                temporary.as_file().set_permissions(permissions)?;
            }
            temporary.write_all(text.as_bytes())?;
            temporary.as_file().sync_all()?;
            Ok(Self { target, temporary })
        };
        begin().map_err(|error| cannot_save(path, &error))
    }

    pub fn finish(self) -> Result<()> {
        let renamed = self.temporary.persist(&self.target).map_err(|failed| failed.error);
        let synced = renamed.and_then(|_| fs::File::open(self.target.with_file_name(""))?.sync_all());
        synced.map_err(|error| cannot_save(&self.target, &error))
    }
}

fn cannot_save(path: &Path, error: &io::Error) -> Error {
    Code::Conflict.because(format!("cannot save {}: {error}", path.display()))
}

/// Starts watching at once. The future applies the changes.
pub fn watch_files(flows: Arc<Flows>, files: &[PathBuf]) -> impl Future<Output = ()> + use<> {
    let touched = Arc::new(Notify::new());
    let watch = |path: &PathBuf| {
        let cannot = |error: &notify::Error| tracing::warn!(file = %path.display(), %error, "cannot watch it; SIGHUP reloads it");
        watcher(path, touched.clone()).inspect_err(cannot).ok()
    };
    let watchers: Vec<_> = files.iter().filter(|path| path.exists()).filter_map(watch).collect();
    async move {
        let _watchers = watchers;
        loop {
            touched.notified().await;
            while timeout(QUIET, touched.notified()).await.is_ok() {}
            _ = flows.in_turn(|flows| Ok(flows.all().iter().for_each(|live| flows.follow_file(&live.name)))).await;
        }
    }
}

/// Watches folders, because editors replace a file rather than write to it.
fn watcher(path: &Path, touched: Arc<Notify>) -> notify::Result<impl Watcher + Send + use<>> {
    let places = [std::path::absolute(path)?, path.canonicalize()?];
    let names = places.clone().map(|place| place.file_name().unwrap_or_default().to_owned());
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        // Kubernetes swaps a link to a folder, and no event names the file.
        let matters = |path: &PathBuf| names.iter().any(|name| path.ends_with(name)) || path.is_symlink();
        if event.map_or(true, |event| !event.kind.is_access() && event.paths.iter().any(matters)) {
            touched.notify_one();
        }
    })?;
    places.iter().try_for_each(|place| watcher.watch(&place.with_file_name(""), RecursiveMode::NonRecursive))?;
    Ok(watcher)
}

impl Flows {
    pub async fn reload_all(self: &Arc<Self>) {
        let reload = |flows: &Self| {
            for live in flows.all() {
                let rebuilt = flows.rebuilt(Live::clone(&live))?;
                match Problems(rebuilt.errors_since(Some(&live)).cloned().collect()) {
                    errors if errors.0.is_empty() => drop(flows.run(rebuilt, &Change::default())?),
                    errors => {
                        tracing::error!(flow = %live.name, "it runs on as it was, because it cannot be reloaded:\n{errors}")
                    }
                }
                flows.follow_file(&live.name);
                tracing::info!(flow = %live.name, "reloaded");
            }
            Ok(())
        };
        _ = self.in_turn(reload).await.inspect_err(|error| tracing::error!(%error, "cannot reload the flows"));
    }

    /// Makes the text in the flow's file live, or reports why it cannot be.
    pub(super) fn follow_file(&self, name: &str) {
        let Ok(live) = self.get(name) else { return };
        let Some(path) = &live.kept.file else { return };
        let problems = match Document::read(path) {
            Ok(read) if read.text == live.document.text => Vec::new(),
            Ok(read) => match self.commit(name, AUTHOR, from_file(read.text)) {
                Ok(live) => {
                    return tracing::info!(flow = %name, revision = live.revision(), "its file changed, and is live");
                }
                Err(error) => problems_of(error, path),
            },
            Err(problems) => problems.0,
        };
        if problems != live.file_problems {
            if !problems.is_empty() {
                let problems = Problems(problems.clone());
                tracing::error!(flow = %name, "its file has mistakes, so the last good flow runs on:\n{problems}");
            }
            self.publish(Live { file_problems: problems, ..Live::clone(&live) });
        }
    }
}

pub(super) fn from_file(text: String) -> Proposal {
    Proposal { leftovers: Some(Leftovers::Onward), ..Proposal::new(text, Manner::FromFile) }
}

fn problems_of(error: Error, path: &Path) -> Vec<Problem> {
    let whole_file = |message| Problem {
        file: path.display().to_string(),
        position: None,
        severity: Severity::Error,
        component: Component::Flow,
        field: String::new(),
        message,
    };
    error.mistakes.map_or_else(|| vec![whole_file(error.message)], |mistakes| mistakes.0)
}
