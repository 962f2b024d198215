//! One pass of GetFile or ListFile over its folder.
//!
//! A file is committed together with its stamp, under its path. So a file whose stamp is known is never read again:
//! not with `keep`, not when it cannot be removed, and not after a crash just before its removal.

use std::{
    collections::BinaryHeap,
    fs::{self, Metadata},
    io::{self, ErrorKind},
    ops::RangeInclusive,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use jiff::Timestamp;
use millrace_sdk::prelude::*;
use tokio::{task::spawn_blocking, time::sleep};

use super::{
    listing::{Filter, last_written, open_for_writing},
    read_content,
};

pub const WRITTEN: &[&str] = &[attr::FILENAME, "path", "absolute.path", "file.*"];

/// A larger folder is listed again for each page, so that memory stays flat.
const PAGE: usize = 50_000;
const BATCH_COUNT: usize = 500;
const BATCH_BYTES: u64 = 4 << 20;
const QUICK_COPY: Duration = Duration::from_millis(50);

pub struct Folder {
    pub directory: PathBuf,
    pub filter: Filter,
    pub keep: bool,
    pub only_lists: bool,
    pub reread: bool,
    pub folder_pattern: Option<Pattern>,
    pub sizes: RangeInclusive<u64>,
    pub min_age: Duration,
    pub max_age: Duration,
}

pub struct Pickup {
    folder: Arc<Folder>,
    intake: Arc<dyn Intake>,
    root: PathBuf,
}

/// Ordered oldest first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    written: SystemTime,
    path: PathBuf,
    size: u64,
    stamp: Bytes,
    is_committed: bool,
}

struct Page {
    files: Vec<Candidate>,
    /// Where the next page starts, if there is one.
    last: Option<Candidate>,
    wait: Option<Duration>,
}

impl Pickup {
    /// Gives the time until the files that were too young are old enough.
    pub async fn run(folder: Arc<Folder>, intake: Arc<dyn Intake>) -> Result<Option<Duration>, Fault> {
        let root = match tokio::fs::canonicalize(&folder.directory).await {
            Ok(root) => root,
            Err(error) => {
                intake.warn(&format!("cannot read {:?}: {error}", folder.directory));
                return Ok(None);
            }
        };
        let pickup = Arc::new(Self { folder, intake: intake.clone(), root });
        let mut after = None;
        loop {
            let Page { files, last, wait } = pickup.off_thread(move |pickup| pickup.list(after)).await??;
            after = last;
            let mut page = files.into_iter().peekable();
            while page.peek().is_some() {
                if intake.stopping().run_until_cancelled(intake.room()).await.is_none() {
                    return Ok(None);
                }
                let (mut batch, mut bytes) = (Vec::new(), 0);
                while let Some(next) = page.next_if(|_| batch.len() < BATCH_COUNT && bytes < BATCH_BYTES) {
                    bytes += if pickup.folder.only_lists { 0 } else { next.size };
                    batch.push(next);
                }
                pickup.take(batch).await?;
            }
            if after.is_none() {
                return Ok(wait);
            }
        }
    }

    async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, Fault> {
        let pickup = self.clone();
        spawn_blocking(move || work(&pickup)).await.map_err(Fault::unavailable)
    }

    fn list(&self, after: Option<Candidate>) -> Result<Page, Fault> {
        let (mut oldest, mut wait, mut fault, now) = (BinaryHeap::new(), None, None, SystemTime::now());
        let mut consider = |path: PathBuf, metadata: Metadata| {
            if !self.is_wanted(&path, &metadata, now) {
                return;
            }
            let (written, stamp) = (last_written(&metadata), self.stamp(&metadata));
            let known = self.intake.get(&key(&path)).map_err(|cause| fault = Some(cause));
            let is_committed = !self.folder.reread && known.is_ok_and(|known| known.as_ref() == Some(&stamp));
            let age = now.duration_since(written).unwrap_or_default();
            let candidate = Candidate { written, path, size: metadata.len(), stamp, is_committed };
            if age < self.folder.min_age {
                wait = wait.max(Some(self.folder.min_age - age));
            } else if !(is_committed && self.folder.keep) && after.as_ref().is_none_or(|after| candidate > *after) {
                oldest.push(candidate);
                if oldest.len() > PAGE {
                    oldest.pop();
                }
            }
        };
        self.folder.filter.walk(&self.root, &mut consider, &|path, error| self.report("read", path, &error));
        let mut files = oldest.into_sorted_vec();
        let last = files.get(PAGE - 1).cloned();
        if !files.is_empty() {
            let busy = open_for_writing(&self.root);
            files.retain(|file| !busy.contains(&file.path));
        }
        fault.map_or(Ok(Page { files, last, wait }), Err)
    }

    fn is_wanted(&self, path: &Path, metadata: &Metadata, now: SystemTime) -> bool {
        let Folder { folder_pattern, sizes, max_age, .. } = &*self.folder;
        let folder =
            path.parent().and_then(|folder| folder.strip_prefix(&self.root).ok()).filter(|folder| *folder != "");
        let matches =
            |(pattern, folder): (&Pattern, &Path)| pattern.matches(&folder.to_string_lossy()).unwrap_or(false);
        sizes.contains(&metadata.len())
            && now.duration_since(last_written(metadata)).unwrap_or_default() <= *max_age
            && folder_pattern.as_ref().zip(folder).is_none_or(matches)
    }

    async fn take(self: &Arc<Self>, batch: Vec<Candidate>) -> Result<(), Fault> {
        // A large file can take longer to copy than `--until-idle` waits. One that cannot be read fails sooner than this.
        let while_copying = async {
            sleep(QUICK_COPY).await;
            self.intake.stay_awake(Duration::MAX).await;
        };
        let (emission, taken) = tokio::select! {
            read = self.off_thread(|pickup| pickup.read(batch)) => read?,
            () = while_copying => unreachable!("it never ends"),
        };
        let has_leftovers = taken.len() > emission.files.len();
        if !emission.files.is_empty() {
            self.intake.emit(emission)?.await?;
        }
        if has_leftovers {
            // A stamp can be known before it is on disk.
            self.intake.sync().await?;
        }
        if !self.folder.keep {
            let values = self.off_thread(|pickup| pickup.remove(taken)).await?;
            if !values.is_empty() {
                self.intake.emit(Emission { values, ..Emission::default() })?;
            }
        }
        Ok(())
    }

    /// Also gives the files that are safe once the emission is.
    fn read(&self, mut batch: Vec<Candidate>) -> (Emission, Vec<Candidate>) {
        let mut emission = Emission { acknowledge: Acknowledge::Promptly, ..Emission::default() };
        batch.retain(|candidate| {
            if candidate.is_committed {
                return true;
            }
            let read = self.read_one(candidate).inspect_err(|error| self.report("read", &candidate.path, error));
            let Ok(Some(file)) = read else { return false };
            emission.files.push(Port::FIRST, file);
            emission.values.push((key(&candidate.path), Some(candidate.stamp.clone())));
            true
        });
        (emission, batch)
    }

    fn read_one(&self, candidate: &Candidate) -> io::Result<Option<FlowFile>> {
        let Some(metadata) = self.unchanged(candidate)? else { return Ok(None) };
        if self.folder.only_lists {
            let mut file = describe(FlowFile::new(Content::default()), &self.root, &candidate.path, &metadata);
            if candidate.path.parent() == Some(&self.root) {
                file.set("path", "./");
            }
            return Ok(Some(file.with("file.size", metadata.len().to_string())));
        }
        let content = read_content(&candidate.path, self.intake.spool())?;
        Ok(self.unchanged(candidate)?.map(|_| describe(FlowFile::new(content), &self.root, &candidate.path, &metadata)))
    }

    /// Gives the stamps to forget. A file that has changed since it was read stays, for the next pass.
    fn remove(&self, taken: Vec<Candidate>) -> Vec<(String, Option<Bytes>)> {
        let remove =
            |candidate: &Candidate| self.unchanged(candidate)?.map_or(Ok(()), |_| fs::remove_file(&candidate.path));
        let gone = taken
            .iter()
            .filter(|file| remove(file).inspect_err(|error| self.report("remove", &file.path, error)).is_ok());
        gone.map(|file| (key(&file.path), None)).collect()
    }

    fn unchanged(&self, candidate: &Candidate) -> io::Result<Option<Metadata>> {
        Ok(Some(fs::symlink_metadata(&candidate.path)?).filter(|metadata| self.stamp(metadata) == candidate.stamp))
    }

    /// Where files are removed, a new one may come with the same name, size, time and inode, so there the time of the
    /// inode's last change counts too. With `keep`, that would make a `chmod` read a file again.
    fn stamp(&self, metadata: &Metadata) -> Bytes {
        let touched = if self.folder.keep { [0, 0] } else { [metadata.ctime(), metadata.ctime_nsec()] };
        let content = [metadata.ino() as i64, metadata.len() as i64, metadata.mtime(), metadata.mtime_nsec()];
        content.into_iter().chain(touched).flat_map(i64::to_le_bytes).collect()
    }

    fn report(&self, action: &str, path: &Path, error: &io::Error) {
        // Someone else may have taken it meanwhile.
        if error.kind() != ErrorKind::NotFound || path.exists() {
            self.intake.warn(&format!("cannot {action} {path:?}: {error}"));
        }
    }
}

/// Escaped, so that names that are not UTF-8 stay distinct.
fn key(path: &Path) -> String {
    path.as_os_str().as_encoded_bytes().escape_ascii().to_string()
}

fn describe(mut file: FlowFile, root: &Path, path: &Path, metadata: &Metadata) -> FlowFile {
    let folder = path.parent().unwrap_or(root);
    file.set(attr::FILENAME, path.file_name().unwrap_or_default().to_string_lossy());
    file.set("path", format!("{}/", folder.strip_prefix(root).unwrap_or(folder).display()));
    file.set("absolute.path", format!("{}/", folder.display()));
    let times = [
        ("file.lastModifiedTime", metadata.modified()),
        ("file.lastAccessTime", metadata.accessed()),
        ("file.creationTime", metadata.created().or(metadata.modified())),
    ];
    for (name, time) in times {
        if let Some(time) = time.ok().and_then(|time| Timestamp::try_from(time).ok()) {
            file.set(name, time.strftime("%Y-%m-%dT%H:%M:%S+0000").to_string());
        }
    }
    let owner = uzers::get_user_by_uid(metadata.uid()).map(|user| user.name().display().to_string());
    let group = uzers::get_group_by_gid(metadata.gid()).map(|group| group.name().display().to_string());
    let permission = |(at, letter)| if metadata.mode() & (0o400_u32 >> at) != 0 { letter } else { '-' };
    file.with("file.owner", owner.unwrap_or_else(|| metadata.uid().to_string()))
        .with("file.group", group.unwrap_or_else(|| metadata.gid().to_string()))
        .with("file.permissions", "rwxrwxrwx".char_indices().map(permission).collect::<String>())
}
