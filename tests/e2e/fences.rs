//! Fences, projections and distances, against Shapely, PROJ and GDAL. The scripts in `tests/reference` make the cases.

use std::process::Command;

use millrace_tests::{Millrace, reference_script, shared_data};
use serde_json::{Value, json};

use crate::one_step::{Sent, try_step};

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

async fn check(script: &str) {
    let Some(data) = shared_data("data") else { return };
    let millrace = Millrace::new("");
    let cases = output_of(reference_script(script).arg(data).current_dir(millrace.path("")));
    assert!(!cases.is_empty(), "{script} gave no cases");
    for case in cases.lines() {
        let case: Value = serde_json::from_str(case).unwrap();
        let (settings, rows) = (&case["settings"], case["rows"].as_array().unwrap());
        millrace.write_flow(&json!({"version": 1, "name": "test", "processors": {"step": settings}}).to_string());
        let sent = try_step(&millrace, rows.iter().map(|row| row["input"].clone())).await;
        assert_eq!(sent.len(), rows.len(), "{settings}");
        for (row, sent) in rows.iter().zip(&sent) {
            assert!(agrees(row, sent), "{settings}\nexpected {row}\nbut got {sent:?}");
        }
    }
}

fn agrees(row: &Value, sent: &Sent) -> bool {
    let number = |name: &str| match name.starts_with('/') {
        true => serde_json::from_str::<Value>(sent.text()).ok()?.pointer(name)?.as_f64(),
        false => sent.attribute(name).parse().ok(),
    };
    let is_near = |(name, expected): (&String, &Value)| {
        let [value, tolerance] = [0, 1].map(|index| expected[index].as_f64().unwrap());
        number(name).is_some_and(|number| (number - value).abs() <= tolerance)
    };
    row["relationship"] == sent.relationship
        && row["equal"].as_object().unwrap().iter().all(|(name, value)| value == sent.attribute(name))
        && row["near"].as_object().unwrap().iter().all(is_near)
}

#[tokio::test]
async fn inside_and_outside_agree_with_shapely_in_every_format() {
    check("containment.py").await;
}

#[tokio::test]
async fn projections_agree_with_proj() {
    check("projections.py").await;
}

#[tokio::test]
async fn distances_agree_with_geodesics() {
    check("distances.py").await;
}
