use std::{path::PathBuf, process::ExitCode};

use clap::Args;
use millrace_server::model::FlowView;

use crate::client::{Remote, terminal::Output};

/// Write out the flow file of a flow that a server runs. Secrets are masked
#[derive(Args)]
pub struct Export {
    /// The flow's name, if the server has several
    flow: Option<String>,
    /// The file to write, in place of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    remote: Remote,
}

impl Export {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        self.remote.run(async |client| {
            let flow: FlowView = client.get(&["flows", &client.flow_name(self.flow).await?], &[]).await?;
            Output::open(self.output.as_deref())?.write(flow.text.as_bytes())?;
            Ok(ExitCode::SUCCESS)
        })
    }
}
