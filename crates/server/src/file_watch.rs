//! Notices when files change.

use std::{
    collections::{BTreeSet, HashSet},
    path::{self, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::{sync::Notify, time::sleep};

/// A file is read once it has been left alone for this long, since half of one can be valid.
const QUIET: Duration = Duration::from_millis(150);
/// How far a file's time may lag the clock.
const CLOCK_GRAIN: Duration = Duration::from_millis(10);

pub struct FileWatch {
    files: BTreeSet<PathBuf>,
    /// The files, and those that they are links to.
    places: HashSet<PathBuf>,
    touched: Arc<Notify>,
    is_touched: bool,
    watcher: Option<RecommendedWatcher>,
    /// Files that are watched from now on were read after this, and may have changed in between.
    last_told: SystemTime,
}

impl Default for FileWatch {
    fn default() -> Self {
        let (files, places, touched) = Default::default();
        Self { files, places, touched, is_touched: false, watcher: None, last_told: SystemTime::now() }
    }
}

impl FileWatch {
    /// In place of those before.
    pub fn watch(&mut self, files: BTreeSet<PathBuf>) {
        let places: HashSet<_> =
            files.iter().flat_map(|file| [path::absolute(file), file.canonicalize()]).flatten().collect();
        if places != self.places {
            let cannot =
                |error: &notify::Error| tracing::warn!(%error, "cannot watch files for changes; SIGHUP reloads them");
            self.watcher = self.watcher_of(&places).inspect_err(cannot).ok().flatten();
            let mut times = places.iter().flat_map(|place| place.metadata()?.modified());
            self.is_touched |= times.any(|modified| modified + CLOCK_GRAIN >= self.last_told);
        }
        (self.files, self.places, self.last_told) = (files, places, SystemTime::now());
    }

    /// Dropping the future loses no change.
    pub async fn changed(&mut self) {
        loop {
            tokio::select! {
                () = self.touched.notified() => self.is_touched = true,
                () = sleep(QUIET), if self.is_touched => break,
            }
        }
        self.is_touched = false;
        // A link may lead elsewhere now.
        self.watch(self.files.clone());
    }

    /// Watches folders, because editors replace a file rather than write to it.
    fn watcher_of(&self, places: &HashSet<PathBuf>) -> notify::Result<Option<RecommendedWatcher>> {
        let folders: HashSet<_> =
            places.iter().filter_map(|place| place.parent()).filter(|folder| folder.is_dir()).collect();
        if folders.is_empty() {
            return Ok(None);
        }
        let names: HashSet<_> = places.iter().filter_map(|place| Some(place.file_name()?.to_owned())).collect();
        let touched = self.touched.clone();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Kubernetes swaps a link to a folder, and no event names the file.
            let matters =
                |path: &PathBuf| path.file_name().is_some_and(|name| names.contains(name)) || path.is_symlink();
            if event.map_or(true, |event| !event.kind.is_access() && event.paths.iter().any(matters)) {
                touched.notify_one();
            }
        })?;
        folders.into_iter().try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive))?;
        Ok(Some(watcher))
    }
}
