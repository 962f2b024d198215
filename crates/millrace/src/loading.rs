//! What the commands that load flows share: the `--param` arguments, and the printing of problems.

use std::{
    fmt::Display,
    io::{self, Write},
    path::{Path, PathBuf},
};

use clap::Args;
use millrace_flow::{Document, Loaded, Parameters, Problems, Purpose};
use millrace_sdk::{Registry, Shared};

#[derive(Args, Clone, Default)]
pub struct ParameterArguments {
    /// A value for one of the flow's parameters [env: MILLRACE_PARAM_<NAME>]
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = PairParser)]
    pub values: Vec<(String, String)>,
    /// A file that holds a parameter's value [env: MILLRACE_PARAM_<NAME>_FILE]
    #[arg(id = "param-file", long, value_name = "NAME=PATH", value_parser = PairParser)]
    pub files: Vec<(String, String)>,
}

/// Parses `name=value`. Unlike a plain function's, its error does not repeat the argument, which may be a secret.
#[derive(Clone)]
pub struct PairParser;

impl clap::builder::TypedValueParser for PairParser {
    type Value = (String, String);

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        text: &std::ffi::OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let pair = text.to_str().and_then(|text| text.split_once('=')).filter(|(name, _)| !name.is_empty());
        pair.map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or_else(|| {
            let argument = argument.map(ToString::to_string).unwrap_or_default();
            command
                .clone()
                .error(clap::error::ErrorKind::InvalidValue, format!("'{argument}' needs a name, `=` and a value"))
        })
    }
}

/// A flow file with its parameters' values, ready to be loaded any number of times.
pub struct Flow {
    pub document: Document,
    pub parameters: Parameters,
}

impl ParameterArguments {
    /// With those of the environment.
    pub fn given(&self) -> Parameters {
        let mut parameters = Parameters::from_environment();
        self.files.iter().for_each(|(name, path)| parameters.set_from_file(name, path));
        self.values.iter().for_each(|(name, value)| parameters.set(name, value));
        parameters
    }

    /// Reads each file. A `--param` goes to the flows that have that parameter, and is a mistake only if none has.
    pub fn read(&self, paths: &[PathBuf]) -> Vec<Result<Flow, Problems>> {
        let parameters = self.given();
        let documents: Vec<_> = paths.iter().map(|path| Document::read(path)).collect();
        let declared: Vec<_> = documents.iter().flatten().flat_map(Document::parameter_names).collect();
        let with_parameters = |document: Document| {
            let (own, mut parameters) = (document.parameter_names(), parameters.clone());
            parameters.retain(|name| own.iter().any(|own| own == name) || declared.iter().all(|other| other != name));
            Flow { document, parameters }
        };
        documents.into_iter().map(|document| document.map(with_parameters)).collect()
    }

    pub fn read_one(&self, path: &Path) -> Result<Flow, Problems> {
        self.read(&[path.to_owned()]).remove(0)
    }
}

impl Flow {
    pub fn load(&self, purpose: Purpose, registry: &Registry, shared: &Shared) -> Result<Loaded, Problems> {
        self.document.load(purpose, &self.parameters, registry, shared)
    }

    /// Also prints its warnings.
    pub fn load_aloud(&self, purpose: Purpose, registry: &Registry, shared: &Shared) -> Result<Loaded, Problems> {
        self.load(purpose, registry, shared).inspect(|loaded| loaded.warnings.iter().for_each(print_to_stderr))
    }
}

pub fn print_error(error: &anyhow::Error) {
    match error.downcast_ref::<Problems>() {
        Some(problems) => print_to_stderr(problems),
        None => print_to_stderr(format_args!("error: {error:#}")),
    }
}

/// Unlike `eprintln!`, it does not panic when nobody is listening.
fn print_to_stderr(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}
