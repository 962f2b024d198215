//! Each processor in the real binary, between a step that copies one FlowFile many times and one that ends them.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    process::Command,
};

use millrace_tests::{Millrace, binary, repository};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    bare::Bare,
    inputs::{Kind, Style},
    shown,
};

/// Each size, and how many FlowFiles of it make a run.
const SIZES: [(usize, usize); 3] = [(200, 200_000), (20_000, 5_000), (20_000_000, 2)];
const MOST_FLOWFILES: usize = 2_000_000;
const SHORTEST_SECONDS: f64 = 0.05;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    timed: Vec<Case>,
    /// Types by what times them, since they need another system.
    elsewhere: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    /// With its `type`.
    step: Value,
    /// A step that must come first, and whose cost is counted too.
    after: Option<Value>,
    service: Option<Value>,
    #[serde(default)]
    input: Kind,
    bare: Option<Bare>,
    /// For a slow one: the most FlowFiles in a run.
    most: Option<usize>,
    /// For one that refuses more by default.
    largest: Option<usize>,
}

impl Case {
    fn type_name(&self) -> &str {
        self.step["type"].as_str().expect("each step has a type")
    }
}

struct Row<'a> {
    case: &'a Case,
    style: Style,
    bytes: usize,
    seconds: f64,
    bare: Option<f64>,
}

pub fn measure(is_wanted: impl Fn(&str) -> bool) {
    let cases: Cases =
        serde_saphyr::from_str(&fs::read_to_string(repository("tests/examples/width/cases.yaml")).unwrap()).unwrap();
    check_that_none_is_left_out(&cases);
    for (size, usual_count) in SIZES {
        let (mut floors, mut rows) = (HashMap::new(), Vec::new());
        let wanted = |case: &&Case| is_wanted(case.type_name()) && case.largest.is_none_or(|largest| size <= largest);
        for case in cases.timed.iter().filter(wanted) {
            for &style in case.input.styles() {
                let content = case.input.make(style, size);
                let seconds = time_of_one(case, &content, usual_count, &mut floors);
                let bare = case.bare.map(|bare| bare.time(&content));
                rows.push(Row { case, style, bytes: content.len(), seconds, bare });
            }
        }
        rows.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        if !rows.is_empty() {
            println!("\nProcessor time for one FlowFile of about {size} bytes, and that of a bare library");
            rows.iter().for_each(print);
        }
    }
}

/// `floors` has the cost of the rig alone, by count. A run that is too short to tell from that is made longer.
fn time_of_one(case: &Case, content: &[u8], usual_count: usize, floors: &mut HashMap<usize, f64>) -> f64 {
    let most = case.most.unwrap_or(MOST_FLOWFILES);
    let mut count = most.min(usual_count);
    loop {
        let floor = *floors.entry(count).or_insert_with(|| least_of_three(|| run(None, content, count)));
        let own = least_of_three(|| run(Some(case), content, count)) - floor;
        if own >= SHORTEST_SECONDS || count * 10 > most.min(usual_count * 100) {
            return own / count as f64;
        }
        count *= 10;
    }
}

fn least_of_three(run: impl Fn() -> f64) -> f64 {
    run().min(run()).min(run())
}

fn print(Row { case, style, bytes, seconds, bare }: &Row) {
    let input = format!("{:?} {style:?}", case.input).to_lowercase();
    let against =
        case.bare.zip(*bare).map(|(job, bare)| format!("{:>10} {:>6.1}x {job:?}", shown(bare), seconds / bare));
    println!(
        "{:<26} {input:<16} {bytes:>9} B {:>10} {}",
        case.type_name(),
        shown(*seconds),
        against.unwrap_or_default()
    );
}

fn check_that_none_is_left_out(cases: &Cases) {
    let listing = Command::new(binary()).args(["processors", "--json"]).output().unwrap();
    let steps = cases.timed.iter().flat_map(|case| case.after.iter().chain([&case.step]));
    let elsewhere = cases.elsewhere.values().flatten().map(String::as_str);
    let known: Vec<_> = steps.filter_map(|step| step["type"].as_str()).chain(elsewhere).collect();
    for kind in serde_json::from_slice::<Vec<Value>>(&listing.stdout).unwrap() {
        assert!(known.contains(&kind["type"].as_str().unwrap()), "cases.yaml lacks {}", kind["type"]);
    }
}

/// Gives the processor time of the whole process. With no case, that is the cost of the rig.
fn run(case: Option<&Case>, content: &[u8], count: usize) -> f64 {
    let millrace = Millrace::new(&flow(case, count).to_string());
    millrace.write("input", content);
    // The shell's `times` ends with what its children took, as `0m1.234s 0m0.056s`.
    let mut shell = Command::new("bash");
    shell.args(["-c", r#""$0" run flow.yaml --data data --until-idle 200ms >&2 && times"#]).arg(binary());
    let output = shell.current_dir(millrace.path("")).env("MILLRACE_LOG", "warn").output().unwrap();
    let step = case.map(|case| case.step.to_string());
    assert!(output.status.success(), "{step:?}: {}", String::from_utf8_lossy(&output.stderr));
    let seconds = |time: &str| {
        let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap();
        60.0 * minutes.parse::<f64>().unwrap() + seconds.parse::<f64>().unwrap()
    };
    str::from_utf8(&output.stdout).unwrap().split_whitespace().skip(2).map(seconds).sum()
}

fn flow(case: Option<&Case>, count: usize) -> Value {
    let attributes = json!({"code": "E109", "lon": "-6.25", "lat": "53.35", "speed": "43.2", "stop": "Bray Daly"});
    let mut steps = vec![
        json!({"type": "GenerateFlowFile", "schedule": "1h", "attributes": attributes}),
        json!({"type": "FetchFile", "path": "input"}),
        json!({"type": "DuplicateFlowFile", "copies": (count - 1).to_string(), "max_copies": count}),
    ];
    steps.extend(case.into_iter().flat_map(|case| case.after.iter().chain([&case.step])).cloned());
    steps.push(json!({"type": "RouteOnAttribute", "rules": {"never": "false"}}));
    let mut flow = json!({"version": 1, "name": "width"});
    let last = steps.len() - 1;
    for (number, mut step) in steps.into_iter().enumerate() {
        let next = json!(if number == last { "end".into() } else { format!("step-{}", number + 1) });
        // A case names in `routes` those that would otherwise end.
        let named = step["routes"].as_array().into_iter().flatten().filter_map(Value::as_str);
        step["routes"] = named.chain(["others"]).map(|route| (route.to_owned(), next.clone())).collect();
        flow["processors"][format!("step-{number}")] = step;
    }
    if let Some(service) = case.and_then(|case| case.service.clone()) {
        flow["services"]["service"] = service;
    }
    flow
}
