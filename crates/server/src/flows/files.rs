//! Flows that are served from files: following what others write there.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use millrace_engine::Change;
use millrace_flow::{Component, Document, Problem, Problems, Severity};

use super::{
    Flows, Live,
    commit::{Manner, Proposal},
};
use crate::{
    error::{Error, Result},
    file_watch::FileWatch,
    model::Leftovers,
};

pub const AUTHOR: &str = "file";
const RUNS_ON: &str = "until the next edit it runs on with what it read before";

/// Starts watching the flows' own files at once. The future applies changes to those, and to the files that they read.
pub fn watch_files(flows: Arc<Flows>, files: &[PathBuf]) -> impl Future<Output = ()> + use<> {
    let (mut own, mut read, mut edits) = (FileWatch::default(), FileWatch::default(), flows.subscribe());
    own.watch(files.iter().cloned().collect());
    async move {
        loop {
            read.watch(flows.all().iter().flat_map(|live| live.files.iter().cloned()).collect());
            tokio::select! {
                () = own.changed() => flows.refresh(|_| false).await,
                () = read.changed() => flows.refresh(|live| !live.files.is_empty()).await,
                _ = edits.changed() => {}
            }
        }
    }
}

impl Flows {
    /// Follows every flow's file, and builds some flows again with what the files that they read now hold.
    pub async fn refresh(self: &Arc<Self>, rebuilds: fn(&Live) -> bool) {
        let refresh = move |flows: &Self| {
            for live in flows.all() {
                if rebuilds(&live) {
                    flows.rebuild(&live)?;
                }
                flows.follow_file(&live.name);
            }
            Ok(())
        };
        _ = self.in_turn(refresh).await.inspect_err(|error| tracing::error!(%error, "cannot reload the flows"));
    }

    fn rebuild(&self, live: &Live) -> Result<()> {
        let rebuilt = self.rebuilt(live.clone())?;
        let errors = Problems(rebuilt.errors_since(Some(live)).cloned().collect());
        if errors.0.is_empty() {
            return self.run(rebuilt, &Change::default()).map(drop);
        }
        tracing::error!(flow = %live.name, "it runs on as it was, because it cannot be reloaded:\n{errors}");
        let as_warning = |error: Problem| Problem {
            severity: Severity::Warning,
            message: format!("{}; {RUNS_ON}", error.message),
            ..error
        };
        let lasting = live.problems.iter().filter(|problem| !problem.message.ends_with(RUNS_ON)).cloned();
        self.publish(Live { problems: lasting.chain(errors.0.into_iter().map(as_warning)).collect(), ..live.clone() });
        Ok(())
    }

    /// Makes the text in the flow's file live, or reports why it cannot be.
    pub(super) fn follow_file(&self, name: &str) {
        let Ok(live) = self.get(name) else { return };
        if self.cluster.is_some() {
            return self.offer_file_again(&live);
        }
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
        self.note_file_problems(&live, problems);
    }

    pub(super) fn note_file_problems(&self, live: &Live, problems: Vec<Problem>) {
        if problems != live.file_problems {
            if !problems.is_empty() {
                let problems = Problems(problems.clone());
                tracing::error!(flow = %live.name, "its file has mistakes, so the last good flow runs on:\n{problems}");
            }
            self.publish(Live { file_problems: problems, ..live.clone() });
        }
    }
}

pub(super) fn from_file(text: String) -> Proposal {
    Proposal { leftovers: Some(Leftovers::Onward), ..Proposal::new(text, Manner::FromFile) }
}

pub(super) fn problems_of(error: Error, path: &Path) -> Vec<Problem> {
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
