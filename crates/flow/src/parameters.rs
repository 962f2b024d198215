//! A flow's parameters, and the values given for them from outside.

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
    rc::Rc,
};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Problem, Settled, Severity,
    problem::{HAS_NO_VALUE, hint},
    reader::Reader,
    template,
    yaml::Node,
};

const VARIABLE_PREFIX: &str = "MILLRACE_PARAM_";

/// Values for a flow's parameters. One given by name beats the environment, which beats the flow's default.
#[derive(Clone, Default)]
pub struct Parameters {
    given: IndexMap<String, Given>,
    environment: HashMap<String, String>,
}

#[derive(Clone)]
enum Given {
    Value(String),
    File(PathBuf),
}

impl Parameters {
    /// Takes `MILLRACE_PARAM_<NAME>` and `MILLRACE_PARAM_<NAME>_FILE` from the process's environment.
    pub fn from_environment() -> Self {
        let readable = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::from_variables(readable)
    }

    pub fn from_variables(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let environment = variables.into_iter().filter(|(name, _)| name.starts_with(VARIABLE_PREFIX)).collect();
        Self { given: IndexMap::new(), environment }
    }

    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.given.insert(name.into(), Given::Value(value.into()));
    }

    /// The value is the file's text, without its last line ending.
    pub fn set_from_file(&mut self, name: impl Into<String>, path: impl Into<PathBuf>) {
        self.given.insert(name.into(), Given::File(path.into()));
    }

    /// Forgets values given by name, such as those that are meant for another flow.
    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.given.retain(|name, _| keep(name));
    }

    fn value(&self, name: &str, declared: &[Node]) -> Result<Option<String>, String> {
        let own_variable = variable(name);
        let file_variable = format!("{own_variable}_FILE");
        // With parameters `ca` and `ca_file`, `MILLRACE_PARAM_CA_FILE` is the second one's value.
        let file = self.environment.get(&file_variable);
        let file = file.filter(|_| declared.iter().all(|other| variable(other.key()) != file_variable));
        let path = match (self.given.get(name), self.environment.get(&own_variable), file) {
            (Some(Given::Value(value)), ..) | (None, Some(value), None) => return Ok(Some(value.clone())),
            (Some(Given::File(path)), ..) => path.clone(),
            (None, None, Some(path)) => path.into(),
            (None, Some(_), Some(_)) => {
                return Err(format!("both {own_variable} and {file_variable} are set; keep one"));
            }
            (None, None, None) => return Ok(None),
        };
        Self::value_in(&path).map(Some)
    }

    /// A file's text, without its last line ending.
    pub fn value_in(path: &Path) -> Result<String, String> {
        let text = fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
    }
}

fn variable(name: &str) -> String {
    VARIABLE_PREFIX.to_owned() + &name.to_uppercase().replace(['-', '.'], "_")
}

#[derive(Clone, PartialEq)]
pub(crate) enum Parameter {
    Set {
        value: Rc<str>,
        secret: bool,
    },
    /// Optional, with no value.
    Unset,
    /// Required, with no value.
    Missing,
    /// Its declaration has a mistake, or its value could not be read.
    Broken,
}

impl Parameter {
    /// Why nothing that needs it can run.
    pub fn lack(&self, name: &str) -> Option<String> {
        match self {
            Self::Missing => Some(format!("the parameter `{name}` {HAS_NO_VALUE}")),
            Self::Broken => Some(format!("the parameter `{name}` has a mistake")),
            Self::Set { .. } | Self::Unset => None,
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
struct Declaration {
    #[serde(default)]
    secret: bool,
    #[serde(default)]
    optional: bool,
}

/// Settles each parameter's value. `if_missing` says how bad it is for a required one to have none.
pub(crate) fn declare(
    reader: &mut Reader,
    root: &Node,
    values: &Parameters,
    if_missing: Severity,
) -> IndexMap<String, Settled> {
    let declared = reader.section(root, "parameters");
    let mut all = IndexMap::new();
    for node in &declared {
        let given = values.value(node.key(), &declared);
        let is_given = matches!(given, Ok(Some(_)));
        let (parameter, secret) = settle(reader, node, given, if_missing);
        let value = if let Parameter::Set { value, .. } = &parameter { Some(value.to_string()) } else { None };
        let is_set = value.is_some();
        all.insert(
            node.key().to_owned(),
            Settled { secret, value: value.filter(|_| !secret), is_set, is_given: is_given && is_set },
        );
        reader.parameters.insert(node.key().to_owned(), parameter);
    }
    all
}

/// Reports values that are given by name for parameters which the flow lacks.
pub(crate) fn check_given(reader: &mut Reader, values: &Parameters) {
    for name in values.given.keys() {
        if reader.parameters.contains_key(name) {
            continue;
        }
        let hint = hint(name, reader.parameters.keys().map(String::as_str));
        reader.report(Problem::new(
            None,
            format!("a value is given for `{name}`, but the flow has no such parameter{hint}"),
        ));
    }
}

/// The parameter, and whether it is a secret.
fn settle(
    reader: &mut Reader,
    node: &Node,
    given: Result<Option<String>, String>,
    if_missing: Severity,
) -> (Parameter, bool) {
    let name = node.key();
    if !template::is_name(name) {
        reader.report(node.key_error(template::NAME_RULE));
    }
    let (declaration, default) = if node.is_map() {
        (reader.read_fields::<Declaration>(node, &["default", "description"]), node.get("default"))
    } else {
        (Some(Declaration::default()), Some(node.clone()))
    };
    let broken = (Parameter::Broken, declaration.as_ref().map_or(node.get("secret").is_some(), |known| known.secret));
    let default = default.filter(|default| !default.is_null());
    if let Some(default) = default.as_ref().filter(|default| default.text().is_none()) {
        reader.report(default.error("a parameter's value is text, not a list or a map"));
        return broken;
    }
    let Some(Declaration { secret, optional }) = declaration else { return broken };
    let how = format!("give it with `--param {name}=…`, `--param-file {name}=PATH` or {}", variable(name));
    if let Some(default) = default.as_ref().filter(|_| secret) {
        reader.report(default.error(format!("a secret's value may not be written in the flow; {how}")));
        return broken;
    }
    let Some(given) = reader.accept(node, given) else { return broken };
    let value = given.or_else(|| default?.text().map(String::from));
    let parameter = match value.filter(|value| !(value.is_empty() && (optional || secret))) {
        Some(value) => {
            if secret {
                reader.add_secret(&value);
            }
            Parameter::Set { value: value.into(), secret }
        }
        None if optional => Parameter::Unset,
        None => {
            reader.report(Problem {
                severity: if_missing,
                ..node.key_error(format!("{HAS_NO_VALUE}; to run the flow, {how}"))
            });
            Parameter::Missing
        }
    };
    (parameter, secret)
}
