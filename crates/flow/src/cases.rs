//! The cases under `tests:`. Each is a list of steps, and a step is named by its first word.

use std::{
    fs,
    num::{NonZeroU16, NonZeroUsize},
    path::{Path, PathBuf},
    time::Duration,
};

use indexmap::IndexMap;
use jiff::Timestamp;
use millrace_sdk::{Expr, Port, Processor, Span};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    outline::Outline,
    problem::{alternatives, hint},
    processors::Sketch,
    reader::Reader,
    yaml::Node,
};

const VERBS: [&str; 5] = ["from", "into", "reply", "wait", "expect"];
/// Fixed, so that a case gives the same result on any day.
const DEFAULT_START: Timestamp = Timestamp::constant(1_735_732_800, 0);

#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub line: usize,
    pub parameters: IndexMap<String, String>,
    pub start: Timestamp,
    /// Each with its line.
    pub steps: Vec<(usize, Action)>,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// A source, which the test has replaced, gives a FlowFile.
    From {
        processor: String,
        port: Port,
        message: Message,
    },
    Into {
        processor: String,
        message: Message,
    },
    Reply {
        processor: String,
        reply: Reply,
    },
    Wait(Duration),
    /// About what left by `port`, or with none, about what the processor would have sent.
    Expect {
        processor: String,
        port: Option<Port>,
        expectation: Expectation,
    },
}

impl Action {
    pub fn processor(&self) -> Option<&str> {
        match self {
            Self::From { processor, .. }
            | Self::Into { processor, .. }
            | Self::Reply { processor, .. }
            | Self::Expect { processor, .. } => Some(processor),
            Self::Wait(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Message {
    pub text: Option<String>,
    pub json: Option<JsonText>,
    pub file: Option<PathBuf>,
    #[serde(default)]
    pub attributes: IndexMap<String, String>,
}

/// Any value, as JSON whose numbers keep their digits.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(extend("format" = "json"))]
pub struct JsonText(pub String);

/// The answer to the calls that meet its conditions, from now on.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Reply {
    /// Text that the call's URL holds.
    pub url: Option<String>,
    pub when: Option<Expr>,
    pub status: Option<NonZeroU16>,
    #[serde(skip)]
    pub port: Option<Port>,
    #[serde(flatten)]
    pub message: Message,
}

/// FlowFiles match if they have all that `message` and `contains` give. Its JSON is a subset of theirs.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Expectation {
    /// How many match. By default, at least one.
    pub count: Option<usize>,
    /// Only this one is looked at, counting from 1.
    pub nth: Option<NonZeroUsize>,
    #[serde(default)]
    pub contains: Vec<String>,
    #[serde(flatten)]
    pub message: Message,
}

pub(crate) struct CaseReader<'a> {
    pub outline: &'a Outline,
    pub sketches: &'a [Sketch],
    pub folder: &'a Path,
}

impl CaseReader<'_> {
    pub fn read(&self, reader: &mut Reader, root: &Node) -> Vec<Case> {
        let nodes = root.get("tests").map_or_else(Vec::new, |tests| tests.items());
        // A case may set a parameter that is unset now.
        reader.disabled = true;
        let cases = nodes.iter().filter_map(|node| self.case(reader, node)).collect();
        reader.disabled = false;
        cases
    }

    fn case(&self, reader: &mut Reader, node: &Node) -> Option<Case> {
        #[derive(Deserialize, JsonSchema)]
        struct Heading {
            name: String,
        }

        reader.expect_map(node, "a `name` and `steps`").then_some(())?;
        let heading = reader.read_fields::<Heading>(node, &["parameters", "start", "steps"]);
        let entries = reader.section(node, "parameters");
        let parameters = reader.each(&entries, |reader, entry| {
            reader.parameter(entry, entry.key())?;
            let value = entry.text().or_else(|| reader.refuse(entry, "expected text; write \"\" to unset it"))?;
            Some((entry.key().to_owned(), value.to_owned()))
        });
        let start = reader.given(node, "start").map_or(Some(DEFAULT_START), |start| {
            let text = reader.text(&start)?;
            reader.accept(
                &start,
                text.parse().map_err(|_| format!("`{text}` is not a time such as `2025-06-01T12:00:00Z`")),
            )
        });
        let steps = node.get("steps").map_or_else(Vec::new, |steps| steps.items());
        let steps = reader.each(&steps, |reader, step| Some((step.key_position().line, self.action(reader, step)?)))?;
        let name = heading?.name;
        if !steps.iter().any(|(_, action)| matches!(action, Action::Expect { .. })) {
            reader.report(node.absence_error("steps", "a case needs a step with `expect`"));
        }
        Some(Case {
            name,
            line: node.key_position().line,
            parameters: parameters?.into_iter().collect(),
            start: start?,
            steps,
        })
    }

    fn action(&self, reader: &mut Reader, step: &Node) -> Option<Action> {
        let verbs: Vec<_> = VERBS.iter().filter_map(|verb| step.get(verb)).collect();
        let [verb] = &verbs[..] else {
            let first = step.entries().into_iter().next().filter(|_| verbs.is_empty());
            let hint = first.map(|first| millrace_sdk::did_you_mean(first.key(), VERBS)).unwrap_or_default();
            return reader.refuse(step, format!("a step has one of {}{hint}", alternatives(VERBS)));
        };
        if verb.key() == "wait" {
            reader.unknown_keys(step, &["wait"]);
            return Some(Action::Wait(reader.read::<Span>(verb)?.0));
        }
        let subject = self.subject(reader, verb, step);
        let besides = [verb.key(), "relationship"];
        match verb.key() {
            "from" => {
                let message =
                    reader.read_fields(step, &besides).and_then(|message| self.message(reader, step, message));
                let (processor, port) = subject?;
                Some(Action::From { processor, port: port.unwrap_or(Port::FIRST), message: message? })
            }
            "into" => {
                let message =
                    reader.read_fields(step, &["into"]).and_then(|message| self.message(reader, step, message));
                Some(Action::Into { processor: subject?.0, message: message? })
            }
            "reply" => {
                let reply: Reply = reader.read_fields(step, &besides)?;
                let (message, (processor, port)) = (self.message(reader, step, reply.message)?, subject?);
                Some(Action::Reply { processor, reply: Reply { message, port, ..reply } })
            }
            _ => {
                let expectation: Expectation = reader.read_fields(step, &besides)?;
                let (message, (processor, port)) = (self.message(reader, step, expectation.message)?, subject?);
                Some(Action::Expect { processor, port, expectation: Expectation { message, ..expectation } })
            }
        }
    }

    /// The processor that a step is about, and the port of its `relationship`.
    fn subject(&self, reader: &mut Reader, verb: &Node, step: &Node) -> Option<(String, Option<Port>)> {
        let name = reader.text(verb)?;
        let sketch = &self.sketches[reader.accept(verb, self.outline.find_outwards("", &name))?];
        let relationships = || sketch.relationships.iter().map(String::as_str);
        // What a processor is cannot be told until it is built, and a case with other parameters may build it.
        let Some(built) = &sketch.step else { return Some((name, None)) };
        let port = match reader.given(step, "relationship") {
            Some(node) => {
                let given = reader.text(&node)?;
                let port = relationships().position(|known| known == given);
                let unknown = || format!("`{name}` has no relationship `{given}`{}", hint(&given, relationships()));
                Some(Port(reader.accept(&node, port.ok_or_else(unknown))?))
            }
            None => None,
        };
        let is_source = matches!(built.processor, Processor::Source(_));
        let refusal = match verb.key() {
            "from" if !is_source => "is not a source, so a test runs it; use `into`".into(),
            "into" if is_source => "is a source, so a test replaces it; use `from`".into(),
            "reply" if !built.processor.reaches_outside() => "calls nothing outside, so it gets no reply".into(),
            "expect" if port.is_none() && !built.processor.reaches_outside() => {
                format!("sends nothing outside; add a `relationship`: {}", alternatives(relationships()))
            }
            _ => return Some((name, port)),
        };
        reader.refuse(verb, format!("`{name}` {refusal}"))
    }

    /// With its file's path starting at the flow's folder.
    fn message(&self, reader: &mut Reader, step: &Node, message: Message) -> Option<Message> {
        if [message.text.is_some(), message.json.is_some(), message.file.is_some()]
            .iter()
            .filter(|given| **given)
            .count()
            > 1
        {
            return reader.refuse(step, "give only one of `text`, `json` and `file`");
        }
        let file = message.file.map(|path| self.folder.join(path));
        if let Some(path) = &file {
            let found = fs::metadata(path).map_err(|error| format!("cannot read {}: {error}", path.display()));
            reader.accept(&step.find("file"), found)?;
        }
        Some(Message { file, ..message })
    }
}
