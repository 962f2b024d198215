//! A service is followed through every setting that can name it.

use millrace_flow::{Component, Document, Edit, Field, Object, Parameters, apply, copy, tree};
use millrace_sdk::Shared;
use serde_json::{Value, json};

use super::reference::settings;

/// The type of service that a setting names, if it names one. Where any type would be followed, it gives one of them.
fn type_named_by(path: &str, field: &Field) -> Option<&'static str> {
    match path.rsplit('.').next() {
        Some("service") => Some("Kafka"),
        Some("registry") => Some("SchemaRegistry"),
        _ if !field.shape.describe().starts_with("name, or") => None,
        _ => Some(if path.ends_with("writer") { "RecordWriter" } else { "RecordReader" }),
    }
}

fn renamed(text: &str, name: &str, to: &str) -> String {
    apply(text, &[Edit::RenameService { name: name.into(), to: to.into() }]).unwrap().text
}

#[test]
fn a_rename_and_a_copy_follow_every_setting_that_names_a_service() {
    let registry = crate::registry();
    let schemas =
        registry.processors.iter().map(|kind| kind.schema).chain(registry.services.iter().map(|kind| kind.schema));
    let fields = schemas.flat_map(|schema| settings(&Object::of(schema().as_value())));
    let naming: Vec<_> = fields.filter_map(|(path, field)| Some((type_named_by(&path, &field)?, path))).collect();
    assert!(naming.iter().any(|(_, path)| path == "file.reader"));
    for (kind, path) in naming {
        let user = path.rsplit('.').fold(Value::from("old"), |value, key| json!({key: value}));
        let text = format!("services: {{old: {{type: {kind}}}}}\nprocessors: {{user: {user}}}\n");
        assert_eq!(tree(&renamed(&text, "old", "new")).unwrap(), tree(&text.replace("old", "new")).unwrap(), "{path}");
        assert_eq!(tree(&copy(&text, &["user".into()]).unwrap()).unwrap()["services"]["old"]["type"], kind, "{path}");
    }
}

const FLOW: &str = "version: 1
parameters: {separator: }
services:
  schemas: {type: SchemaRegistry, url: 'http://127.0.0.1:1'}
  unused: {type: RecordWriter}
  csv: {type: RecordReader, format: csv, registry: schemas, separator: '#{separator}'}
processors:
  convert: {type: ConvertRecord, reader: csv, writer: csv, routes: {success: end}}
";

#[test]
fn a_format_is_not_renamed_with_a_service_of_the_same_name() {
    assert!(renamed(FLOW, "csv", "sheet").contains("reader: sheet, writer: csv"));
}

#[test]
fn a_copy_brings_the_services_that_its_services_name() {
    let copied = tree(&copy(FLOW, &["convert".into()]).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(copied["services"].as_object().unwrap().keys()), ["schemas", "csv"]);
}

#[test]
fn a_format_does_not_stand_in_for_a_broken_service_of_the_same_name() {
    let document = Document { file: "flow".into(), folder: ".".into(), text: FLOW.into() };
    let draft = document.draft(&Parameters::default(), &crate::registry(), &Shared::default()).unwrap();
    assert!(!draft.processors["convert"].is_valid);
    let own = draft
        .problems
        .iter()
        .find(|problem| problem.component == Component::Processor("convert".into()) && problem.is_error())
        .unwrap();
    assert_eq!(own.field, "reader");
    assert!(own.message.starts_with("the service `csv` cannot start"), "{}", own.message);
}
