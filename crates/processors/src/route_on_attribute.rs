use millrace_sdk::prelude::*;

/// Sends a FlowFile to each rule whose expression is true.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RouteOnAttribute {
    /// Each rule's name, which becomes a relationship, and its condition, such as `${speed:gt(80)}`.
    rules: IndexMap<String, Expr>,
}

routes! {
    /// No rule was true.
    Unmatched = "unmatched",
}

const ROUTE_ATTRIBUTE: &str = "RouteOnAttribute.Route";

struct Rules(Vec<(Text, Expr, Port)>);

impl Definition for RouteOnAttribute {
    const INFO: Info = Info::new("RouteOnAttribute", ROUTES)
        .listed(Category::Routing, "filter if switch condition branch rule where")
        .writes(&[ROUTE_ATTRIBUTE])
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let mut rules = Vec::new();
        for (name, condition) in self.rules {
            if ["unmatched", "failure", "others"].contains(&name.as_str()) {
                return Err(Invalid::new(
                    format!("rules.{name}"),
                    format!("`{name}` is taken; give the rule another name"),
                ));
            }
            if !condition.is_single() && !matches!(condition.as_constant(), Some("true" | "false")) {
                return Err(Invalid::new(
                    format!("rules.{name}"),
                    "a condition is one `${…}` that gives true or false",
                ));
            }
            rules.push((Text::new(&name), condition, build.add_route(&name)));
        }
        Ok(Processor::transform(Rules(rules)))
    }
}

impl Transform for Rules {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let mut routed = None;
        for (name, condition, port) in &self.0 {
            if condition.evaluate_bool(file).map_err(|error| Fault::Bad(format!("rule `{name}`: {error}")))? {
                routed = Some(out.send_with(*port, || file.clone().with(ROUTE_ATTRIBUTE, name)));
            }
        }
        Ok(routed
            .unwrap_or_else(|| out.send_with(Route::Unmatched, || file.clone().with(ROUTE_ATTRIBUTE, "unmatched"))))
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "every true rule gets a copy",
        "rules: {fast: '${speed:gt(80)}', moving: '${speed:gt(0)}'}",
        "(speed=90) a | (speed=0) b",
        "fast (RouteOnAttribute.Route=fast): a | moving: a | unmatched: b",
    ),
    example("not a condition", "rules: {fast: '${speed}'}", "(speed=90) a", "failure: rule `fast`"),
    rejected("a rule named like a relationship", "rules: {failure: '${a:isNull()}'}", "`failure` is taken"),
];
