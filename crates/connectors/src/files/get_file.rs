use std::path::PathBuf;

use millrace_sdk::prelude::*;

use super::{
    listing::Filter,
    pickup::{Folder, Pickup, WRITTEN},
};

/// Takes in the files in a folder, oldest first, and removes each once it is delivered or on disk.
/// It leaves alone hidden files, links, and files that are still being written.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetFile {
    /// The folder to watch.
    directory: PathBuf,
    /// A regular expression that a file's whole name must match, such as `.*\.xml`.
    pattern: Option<Pattern>,
    /// Whether to look in the folders within it.
    #[serde(default = "yes")]
    recurse: bool,
    /// Leaves the files where they are. Each is read once, even across restarts, and again whenever it changes.
    #[serde(default)]
    keep: bool,
    /// With `keep`: reads every file at every tick, changed or not.
    #[serde(default)]
    reread: bool,
    /// A regular expression that the whole path of a file's folder, within `directory`, must match, such as `20\d\d/.*`.
    /// It does not apply to the files in `directory` itself.
    folder_pattern: Option<Pattern>,
    /// Leaves smaller files alone.
    min_size: Option<ByteSize>,
    /// Leaves larger files alone.
    max_size: Option<ByteSize>,
    /// Leaves files alone that last changed longer ago than this.
    max_age: Option<Span>,
    /// How long a file must have gone unchanged. Raise it for writers on other machines that may pause for longer.
    #[serde(default = "one_second")]
    min_age: Span,
}

pub fn yes() -> bool {
    true
}

pub fn one_second() -> Span {
    Span::seconds(1)
}

routes! {
    /// One FlowFile for each file.
    Success = "success",
}

/// A file that will be old enough this soon is waited for, since the next tick may be a day away.
const WORTH_WAITING: Duration = Duration::from_secs(2);

struct Watcher {
    folder: Arc<Folder>,
    /// A replacement waits here until the last batch is removed, rather than read it again.
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl Definition for GetFile {
    const INFO: Info = Info::new("GetFile", ROUTES)
        .listed(Category::Files, "watch poll read folder directory")
        .scheduled(Span::seconds(1))
        .writes(WRITTEN)
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        if self.reread && !self.keep {
            return Err(Invalid::new("reread", "has no effect without `keep`"));
        }
        let folder = Folder {
            directory: build.path(self.directory),
            filter: Filter { pattern: self.pattern, recurse: self.recurse },
            keep: self.keep,
            only_lists: false,
            reread: self.reread,
            folder_pattern: self.folder_pattern,
            sizes: self.min_size.map_or(0, |size| size.0)..=self.max_size.map_or(u64::MAX, |size| size.0),
            min_age: self.min_age.0,
            max_age: self.max_age.map_or(Duration::MAX, |age| age.0),
        };
        Ok(watch(folder, build))
    }
}

pub fn watch(folder: Folder, build: &Build) -> Processor {
    let turn = build.shared.get_or_make(&format!("watcher {}/{}", build.flow, build.name), Default::default);
    Processor::source(Watcher { folder: Arc::new(folder), turn })
}

impl Source for Watcher {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let (_turn, stopping) = (self.turn.lock().await, intake.stopping());
            while stopping.run_until_cancelled(intake.tick()).await.is_some() {
                let pick_up = || Pickup::run(self.folder.clone(), intake.clone());
                if let Some(wait) = pick_up().await?.filter(|wait| *wait <= WORTH_WAITING && !self.folder.reread)
                    && stopping.run_until_cancelled(intake.stay_awake(wait)).await.is_some()
                {
                    pick_up().await?;
                }
            }
            Ok(())
        })
    }
}

const EXAMPLES: &[Example] =
    &[rejected("a glob in place of a regular expression", "{directory: in, pattern: '*.xml'}", "*.xml")];
