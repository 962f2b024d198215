//! Single values: filling in parameters, and converting the text to what the setting wants.

use millrace_sdk::{ByteSize, Expr, JsonPath, Pattern, Secret, Span};
use serde_json::{Number, Value};

use super::Reader;
use crate::{
    Shape,
    parameters::Parameter,
    problem::{alternatives, hint},
    template::{self, ExpressionWriter, Part},
    yaml::Node,
};

const MAX_FILLED: usize = 100_000_000;

impl Reader {
    pub fn text(&mut self, node: &Node) -> Option<String> {
        match self.value(node, &Shape::Text { format: String::new(), example: None })? {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// The optional parameter that is the whole of this value, if it is unset.
    pub(super) fn unset_parameter<'a>(&self, node: &'a Node) -> Option<&'a str> {
        match template::split(node.text()?).ok()?[..] {
            [Part::Parameter(name)] if !self.disabled && self.parameters.get(name) == Some(&Parameter::Unset) => {
                Some(name)
            }
            _ => None,
        }
    }

    pub fn parameter(&mut self, node: &Node, name: &str) -> Option<Parameter> {
        self.parameters.get(name).cloned().or_else(|| {
            let hint = hint(name, self.parameters.keys().map(String::as_str));
            self.refuse(node, format!("unknown parameter `{name}`{hint}"))
        })
    }

    pub(super) fn scalar(&mut self, node: &Node, shape: &Shape) -> Option<Value> {
        let parts = self.accept(node, template::split(node.text()?))?;
        let stand_ins_before = self.stand_ins.len();
        let text = self.fill(node, &parts, shape, false)?;
        let stood_in = self.stand_ins.len() > stand_ins_before;
        if format(shape) == "secret" && !stood_in {
            self.add_secret(&text);
            if let [Part::Literal(_)] = parts[..] {
                self.report(node.warning("a secret is written in the flow; use a parameter with `secret: true`"));
            }
        }
        let converted = convert(&text, shape);
        // A message may quote just part of a secret, which masking would miss. So they are about the masked text.
        let masked = self.fill(node, &parts, shape, true)?;
        let shown = if masked == text { converted.clone() } else { convert(&masked, shape) };
        match (converted, shown) {
            (Ok((value, _)), shown) => {
                self.problems
                    .extend(shown.into_iter().flat_map(|(_, warnings)| warnings).map(|text| node.warning(text)));
                Some(value)
            }
            // Only an expression is sure to be as valid with a stand-in as with the real value.
            (Err(_), _) if stood_in && format(shape) != "expression" => None,
            (Err(_), Err(message)) => self.refuse(node, message),
            (Err(_), Ok(_)) => {
                self.refuse(node, format!("expected {}, which the secret does not give", shape.describe()))
            }
        }
    }

    fn fill(&mut self, node: &Node, parts: &[Part], shape: &Shape, mask: bool) -> Option<String> {
        let mut writer = ExpressionWriter::default();
        let mut complete = true;
        for (index, part) in parts.iter().enumerate() {
            let (value, secret) = match *part {
                Part::Literal(text) => {
                    writer.source(text);
                    continue;
                }
                Part::Parameter(name) => match self.parameter(node, name) {
                    Some(Parameter::Set { secret: true, .. }) if mask => (Secret::MASK.into(), false),
                    Some(Parameter::Set { value, secret }) => (value, secret),
                    Some(Parameter::Unset) if !self.disabled => {
                        self.report(node.error(format!("`{name}` is not set; set it, or add `when_set: {name}`")));
                        complete = false;
                        continue;
                    }
                    Some(lacking @ (Parameter::Missing | Parameter::Broken)) if self.is_partial && !self.disabled => {
                        self.problems.extend(lacking.lack(name).map(|message| node.error(message)));
                        complete = false;
                        continue;
                    }
                    Some(Parameter::Unset | Parameter::Missing | Parameter::Broken) => {
                        self.stand_ins.push((node.clone(), name.to_owned()));
                        (if index == 0 { stand_in(shape).into() } else { "1".into() }, false)
                    }
                    None => {
                        complete = false;
                        continue;
                    }
                },
            };
            self.filled += value.len();
            if self.filled > MAX_FILLED {
                return self
                    .refuse(node, format!("parameters add more than {} MB to the flow", MAX_FILLED / 1_000_000));
            }
            if *shape == Shape::Any && value.contains("${") {
                // Nothing tells whether the processor will read this text as an expression.
                return self.refuse(node, "a parameter's value may not hold `${` here, where it might be run");
            }
            if format(shape) != "expression" {
                writer.source(&value);
            } else if let written = writer.value(&value)
                && secret
                && *written != *value
            {
                self.add_secret(&written);
            }
        }
        complete.then(|| writer.finish())
    }
}

fn format(shape: &Shape) -> &str {
    match shape {
        Shape::Text { format, .. } => format,
        _ => "",
    }
}

/// A value for a parameter that has none, so that the rest of the flow can be checked and tested.
fn stand_in(shape: &Shape) -> String {
    match shape {
        Shape::Text { example: Some(example), .. } => example.clone(),
        Shape::Text { format, .. } if format == "time-span" => "1s".into(),
        // An address also serves as a password, a name or a path.
        Shape::Text { .. } => "https://unset.invalid".into(),
        Shape::Choice(choices) => choices.keys().next().cloned().unwrap_or_default(),
        Shape::Boolean => "false".into(),
        _ => "1".into(),
    }
}

/// The value, and warnings about it.
fn convert(text: &str, shape: &Shape) -> Result<(Value, Vec<String>), String> {
    let word = text.trim();
    let value = match shape {
        Shape::Choice(choices) => {
            let names = || choices.keys().map(String::as_str);
            let choice = names().find(|name| name.eq_ignore_ascii_case(word));
            choice.ok_or_else(|| format!("unknown value `{word}`{}", hint(word, names())))?.into()
        }
        Shape::Integer { least, most } => match word.parse::<i128>() {
            Ok(number) if number < *least => return Err(format!("must be at least {least}")),
            Ok(number) if number > *most => return Err(format!("must be at most {most}")),
            parsed => {
                parsed.ok().and_then(Number::from_i128).ok_or_else(|| format!("`{text}` is not a whole number"))?.into()
            }
        },
        Shape::Number => {
            word.parse().ok().and_then(Number::from_f64).ok_or_else(|| format!("`{text}` is not a number"))?.into()
        }
        Shape::Boolean => match word.to_lowercase().as_str() {
            "true" | "yes" | "on" => true.into(),
            "false" | "no" | "off" => false.into(),
            _ => return Err(format!("`{text}` is not {}", alternatives(["true", "false"]))),
        },
        _ => text.into(),
    };
    match format(shape) {
        "expression" => return Ok((value, text.parse::<Expr>()?.warnings().to_vec())),
        "json-path" => drop(text.parse::<JsonPath>()?),
        "java-regex" => drop(text.parse::<Pattern>()?),
        "time-span" => drop(text.parse::<Span>()?),
        "byte-size" => drop(text.parse::<ByteSize>()?),
        _ => {}
    }
    Ok((value, Vec::new()))
}
