//! Finds out what a processor's fences are by building it, which leaves behind what it read and how.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::PathBuf,
    sync::Arc,
};

use millrace_flow::{Edit, Object, Shape};
use millrace_sdk::{Registry, Shared, plan::Secrets};
use millrace_spatial::{Fences, Options, Source};
use serde_json::Value;

use super::model::Drafted;
use crate::{
    error::{Code, Result},
    flows::Live,
    workbench::trial::Trial,
};

/// Of the setting, in a processor's schema.
pub const FORMAT: &str = "fences";

pub struct Setting {
    pub key: String,
    pub options: Options,
    /// Where the flow's relative paths start.
    pub folder: PathBuf,
    /// As the setting has it, with parameters filled in.
    pub file: Option<PathBuf>,
    /// None where the setting is empty, or cannot be used.
    pub read: Option<(Source, Arc<Fences>)>,
    pub problem: Option<String>,
    /// Parameters are filled into fences that are written in the flow.
    pub has_parameters: bool,
    pub secrets: Secrets,
}

/// The keys that lead to a processor in the flow's tree, and what it has there.
pub fn processor_in<'a>(tree: &'a Value, name: &str) -> Result<(Vec<String>, &'a Value)> {
    let mut parts = name.split('/');
    let own = parts.next_back().unwrap_or_default();
    let path: Vec<_> = parts.flat_map(|group| ["groups", group]).chain(["processors", own]).map(String::from).collect();
    match path.iter().fold(tree, |node, key| &node[key]) {
        settings @ Value::Object(_) => Ok((path, settings)),
        _ => Err(Code::NotFound.because(format!("there is no processor `{name}`"))),
    }
}

impl Setting {
    pub fn of(live: &Live, Drafted { processor, edits }: &Drafted, registry: &Registry) -> Result<Self> {
        let mut trial = Trial::of(live, edits, registry)?;
        let tree = millrace_flow::tree(&trial.document.text)?;
        let (path, settings) = processor_in(&tree, processor)?;
        let kind = settings["type"].as_str().and_then(|name| registry.processor(name));
        let schema = kind.map(|kind| (kind.schema)().to_value()).unwrap_or_default();
        let fields = Object::of(&schema).fields;
        let key = fields.keys().find(|key| schema["properties"][key]["format"] == FORMAT);
        let key = key.ok_or_else(|| Code::Invalid.because(format!("`{processor}` has no fences")))?.clone();

        // A form is filled in any order, so what else a build needs gets a stand-in.
        let at = |key: &str| [&path[..], &[key.to_owned()]].concat();
        let mut stand_ins = vec![Edit::Remove { path: at("when_set") }];
        for (name, field) in &fields {
            if field.required && matches!(&field.shape, Shape::Text { format, .. } if format == "expression") {
                stand_ins.push(Edit::Set { path: at(name), value: "0".into() });
            }
        }
        let is_empty = settings[&key].is_null() || settings[&key] == "";
        stand_ins.extend(is_empty.then(|| Edit::Set { path: at(&key), value: "POINT (0 0)".into() }));
        trial.document.text = millrace_flow::apply(&trial.document.text, &stand_ins)?.text;

        let shared = Shared::default();
        let (options, file, read) =
            (shared.tray::<Options>(), shared.tray::<PathBuf>(), shared.tray::<(Source, Arc<Fences>)>());
        let problems = trial.alone(processor, registry, &shared).err().map(|problems| problems.0).unwrap_or_default();
        let (options, file) = (options.lock().take(), file.lock().take());
        let mut read = read.lock().take().filter(|_| !is_empty);
        let errors = problems.iter().filter(|problem| problem.is_error() && !is_empty && read.is_none());
        let cause = errors.min_by_key(|problem| !problem.field.starts_with(&key));
        let mut problem = cause.map(|problem| trial.secrets.mask(&problem.message).into_owned());

        let has_parameters = file.is_none() && settings[&key].to_string().replace("##{", "").contains("#{");
        let holds_secret = |(source, _): &mut (Source, _)| {
            let text = String::from_utf8_lossy(&source.bytes);
            trial.secrets.mask(&text) != text
        };
        if read.take_if(|read| has_parameters && holds_secret(read)).is_some() {
            problem = Some("a secret is filled into these fences, so they are not shown".into());
        }
        let (options, folder, secrets) = (options.unwrap_or_default(), trial.document.folder, trial.secrets);
        Ok(Self { key, options, folder, file, read, problem, has_parameters, secrets })
    }

    pub fn version(&self) -> String {
        let mut hasher = DefaultHasher::new();
        (&self.file, self.read.as_ref().map(|(source, _)| source), format!("{:?}", self.options)).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    pub fn file_name(&self) -> Option<String> {
        self.file.as_ref().map(|file| self.secrets.mask(&file.to_string_lossy()).into_owned())
    }
}
