use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{Args, builder::FalseyValueParser};
use millrace_sdk::{ProcessorType, Relationship, summary};
use serde_json::{Value, json};

/// List the processor types
#[derive(Args)]
pub struct Processors {
    /// Write an array of {"type","schema","relationships"}
    #[arg(long, env = "MILLRACE_JSON", value_parser = FalseyValueParser::new())]
    json: bool,
}

impl Processors {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (kinds, mut out) = (crate::registry().processors, io::stdout().lock());
        if self.json {
            writeln!(out, "{:#}", kinds.iter().map(as_json).collect::<Value>())?;
            return Ok(ExitCode::SUCCESS);
        }
        let width = kinds.iter().map(|kind| kind.info.name.len()).max().unwrap_or(0);
        for kind in &kinds {
            writeln!(out, "{:width$}  {}", kind.info.name, summary((kind.schema)().as_value()))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn as_json(kind: &ProcessorType) -> Value {
    let relationships = kind.info.relationships.iter().chain([&Relationship::FAILURE]).map(|route| route.name);
    json!({"type": kind.info.name, "schema": (kind.schema)(), "relationships": relationships.collect::<Value>()})
}
