use std::borrow::Cow;

use memchr::memmem::Finder;
use millrace_expr::JavaRegex;
use millrace_sdk::prelude::*;
use serde::Serialize;

use super::{add_rule, groups::Groups, split_ending};
use crate::{
    charset::Charset,
    computed::{Search, WithNames},
};

/// Sorts the lines of a text of any size by rules, and sends one FlowFile with each rule's lines.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RouteText {
    /// Each rule's name, and the text, regular expression or condition that lines are tested with.
    rules: IndexMap<String, Expr>,
    /// How a line is tested.
    #[serde(default)]
    test: Test,
    /// Where a line goes.
    #[serde(default)]
    route_to: RouteTo,
    /// Tests a line with the white space at its start and end, which is otherwise left out of the test.
    #[serde(default)]
    keep_spaces: bool,
    /// Takes capitals for small letters.
    #[serde(default)]
    ignore_case: bool,
    /// A Java regular expression for a whole line. Lines in which its groups differ go in different FlowFiles, up to
    /// 100,000, with those groups in `RouteText.Group`.
    group_by: Option<Pattern>,
    /// As in NiFi, a `${…}` in a regular expression gives a pattern, and `line` in a condition includes the line's end.
    #[serde(default)]
    raw_values: bool,
    /// The content's character set. Content that is not valid in it goes to `failure`.
    #[serde(default)]
    charset: Charset,
    /// Content with a longer line goes to `failure`.
    #[serde(default = "limits::in_memory")]
    max_input: ByteSize,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Test {
    /// It contains the rule's text.
    #[default]
    Contains,
    /// It starts with the rule's text.
    StartsWith,
    /// It ends with the rule's text.
    EndsWith,
    /// It is the rule's text.
    Equals,
    /// All of it matches the rule's regular expression.
    Matches,
    /// A part of it matches the rule's regular expression.
    Finds,
    /// The rule is a condition, which can read `line` and `lineNo`, as in `${lineNo:gt(1)}`.
    Condition,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum RouteTo {
    /// To the relationship of each rule that it passes.
    #[default]
    EachRule,
    /// To `matched` if it passes any rule.
    Any,
    /// To `matched` if it passes all rules.
    All,
}

routes! {
    /// The lines that went nowhere else.
    Unmatched = "unmatched",
    /// The input, once its lines are out.
    Original = "original",
}

const ROUTE_ATTRIBUTE: &str = "RouteText.Route";
const GROUP_ATTRIBUTE: &str = "RouteText.Group";

struct Router {
    settings: RouteText,
    /// By rule, where the rules are regular expressions.
    searches: Vec<Search>,
    /// The rules' or `matched`, and then `unmatched`.
    destinations: Vec<(String, Port)>,
}

/// A rule, as it stands for one FlowFile.
enum Rule<'a> {
    Text(Box<Finder<'static>>),
    Regex(Cow<'a, JavaRegex>),
    Condition(&'a Expr),
}

impl Definition for RouteText {
    const INFO: Info = Info::new("RouteText", ROUTES)
        .listed(Category::Routing, "lines filter grep log regex partition")
        .writes(&[ROUTE_ATTRIBUTE, GROUP_ATTRIBUTE])
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        if self.rules.is_empty() {
            return Err(Invalid::new("rules", "give at least one rule"));
        }
        let (mut searches, mut destinations) = (Vec::new(), Vec::new());
        for (name, rule) in &self.rules {
            let (field, flags) = (format!("rules.{name}"), if self.ignore_case { "(?i)" } else { "" });
            match self.test {
                Test::Matches | Test::Finds => {
                    searches.push(Search::with(&field, rule.clone(), flags, !self.raw_values)?)
                }
                Test::Condition if !rule.is_single() => return Err(Invalid::new(field, "a condition is one `${…}`")),
                _ => {}
            }
            if self.route_to == RouteTo::EachRule {
                destinations.push((name.clone(), add_rule(build, ROUTES, name)?));
            }
        }
        if self.route_to != RouteTo::EachRule {
            destinations.push(("matched".into(), build.add_route("matched")));
        }
        destinations.push(("unmatched".into(), Route::Unmatched.into()));
        Ok(Processor::transform(Router { settings: self, searches, destinations }))
    }
}

impl Transform for Router {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let RouteText { charset, max_input, .. } = self.settings;
        let (rules, mut groups, mut number, mut chosen) = (self.rules_for(file)?, Groups::new(), 0, Vec::new());
        charset.each_line(&file.content, max_input, |line, _| {
            number += 1;
            self.choose(&rules, file, line, number, &mut chosen)?;
            let group = self.group_of(self.tested_part(line))?;
            chosen.drain(..).try_for_each(|destination| groups.add((destination, group.clone()), line, out))
        })?;
        groups.send(charset, out, |(destination, group), content| {
            let (name, port) = &self.destinations[destination];
            (*port, file.child(content).with(ROUTE_ATTRIBUTE, name).with(GROUP_ATTRIBUTE, group.join(", ")))
        })?;
        Ok(out.send_with(Route::Original, || file.clone().with(ROUTE_ATTRIBUTE, "original")))
    }
}

impl Router {
    fn rules_for<'a>(&'a self, file: &'a FlowFile) -> Result<Vec<Rule<'a>>, Fault> {
        let text = |text: &str| Rule::Text(Finder::new(text).into_owned().into());
        let prepare = |(index, rule): (usize, &'a Expr)| {
            Ok(match self.settings.test {
                Test::Matches | Test::Finds => Rule::Regex(self.searches[index].get(file)?),
                Test::Condition => Rule::Condition(rule),
                _ if self.settings.ignore_case => text(&rule.evaluate(file)?.to_lowercase()),
                _ => text(&rule.evaluate(file)?),
            })
        };
        self.settings.rules.values().enumerate().map(prepare).collect()
    }

    fn tested_part<'t>(&self, line: &'t str) -> &'t str {
        if self.settings.keep_spaces { split_ending(line).0 } else { line.trim_matches(|sign| sign <= ' ') }
    }

    /// Puts the line's destinations in `chosen`.
    fn choose(
        &self,
        rules: &[Rule],
        file: &FlowFile,
        line: &str,
        number: u64,
        chosen: &mut Vec<usize>,
    ) -> Result<(), Fault> {
        let RouteText { test, route_to, ignore_case, raw_values, .. } = self.settings;
        let tested = self.tested_part(line);
        let lowered = (ignore_case && matches!(rules[0], Rule::Text(_))).then(|| tested.to_lowercase());
        let tested = lowered.as_deref().unwrap_or(tested);
        let scope = WithNames(file, |name: &str| match name {
            "line" => Some(Cow::from(if raw_values { line } else { split_ending(line).0 })),
            "lineNo" => Some(number.to_string().into()),
            _ => None,
        });
        for (index, rule) in rules.iter().enumerate() {
            let passes = match (rule, test) {
                (Rule::Text(text), Test::StartsWith) => tested.as_bytes().starts_with(text.needle()),
                (Rule::Text(text), Test::EndsWith) => tested.as_bytes().ends_with(text.needle()),
                (Rule::Text(text), Test::Equals) => tested.as_bytes() == text.needle(),
                (Rule::Text(text), _) => text.find(tested.as_bytes()).is_some(),
                (Rule::Regex(regex), Test::Matches) => regex.matches(tested)?,
                (Rule::Regex(regex), _) => regex.find(tested)?,
                (Rule::Condition(condition), _) => condition.evaluate_bool(&scope)?,
            };
            match (route_to, passes) {
                (RouteTo::EachRule, true) => chosen.push(index),
                (RouteTo::All, true) if index + 1 < rules.len() => {}
                (RouteTo::Any | RouteTo::All, true) => {
                    chosen.push(0);
                    break;
                }
                (RouteTo::All, false) => break,
                (_, false) => {}
            }
        }
        if chosen.is_empty() {
            chosen.push(self.destinations.len() - 1);
        }
        Ok(())
    }

    fn group_of(&self, tested: &str) -> Result<Vec<Text>, Fault> {
        let Some(pattern) = &self.settings.group_by else { return Ok(Vec::new()) };
        let Some(found) = pattern.whole_match(tested)? else { return Ok(Vec::new()) };
        Ok((1..=pattern.group_names().len()).map(|number| found.group(number).unwrap_or_default().into()).collect())
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "errors apart from the rest",
        "{rules: {errors: error}, test: starts_with, ignore_case: true}",
        "ERROR a\nINFO b\nError c",
        "errors (RouteText.Route=errors): ERROR a\nError c | unmatched: INFO b\n | original",
    ),
    example(
        "lines that pass all rules",
        r"{rules: {late: late, coded: '[A-Z]\d+'}, test: finds, route_to: all}",
        "late\nE109 late",
        "unmatched: late\n | matched: E109 late | original",
    ),
    example(
        "a FlowFile for each first column, without the header",
        "{rules: {rows: '${lineNo:gt(1)}'}, test: condition, group_by: '(.*?),.*'}",
        "stop,n\nBray,1\nCork,2\nBray,3",
        "unmatched | rows (RouteText.Group=Bray): Bray,1\nBray,3 | rows (RouteText.Group=Cork): Cork,2\n | original",
    ),
];
