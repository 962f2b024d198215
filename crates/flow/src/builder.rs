//! Builds services and processors from their settings.

use std::{
    cell::RefCell,
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    rc::Rc,
};

use millrace_sdk::{
    Build, Invalid, Registry, Service, ServiceUse, Shared, did_you_mean,
    plan::{Plan, ResidentService},
};
use schemars::Schema;
use serde_json::Value;

use crate::{
    Component, Object, Problem,
    parameters::Parameter,
    problem::{hint, is_meant},
    reader::{Fields, Reader},
    service_settings::paths_naming,
    yaml::Node,
};

const SERVICE_KEYS: &[&str] = &["type", "when_set", "description"];
/// Types of service that a processor does not get by their being the only one.
const USED_ONLY_BY_NAME: &[&str] = &["RateLimit"];

pub(crate) struct Builder<'a> {
    flow: &'a str,
    folder: &'a Path,
    pub registry: &'a Registry,
    pub shared: &'a Shared,
    services: Vec<Service>,
    residents: Vec<ResidentService>,
    /// What the services have claimed, each with its owner.
    pub claims: HashMap<String, String>,
    /// The services that are declared and not in `services`, and whether `when_set` is the reason.
    absent_services: Vec<(String, bool)>,
    broken_services: Vec<BrokenService>,
    /// The settings of the types that were met so far, by their names and other keys.
    settings: RefCell<HashMap<TypeKey, Rc<Object>>>,
}

type TypeKey = (&'static str, &'static [&'static str]);

struct BuiltService {
    service: Service,
    resident: Option<ResidentService>,
    claims: Vec<String>,
}

struct BrokenService {
    name: String,
    /// `None` if it is unknown.
    type_name: Option<&'static str>,
    /// The error for whatever uses it.
    message: String,
}

pub(crate) struct Built<'a, T> {
    pub instance: T,
    pub build: Build<'a>,
    pub fingerprint: u64,
}

/// A service's or a processor's type.
pub(crate) struct Recipe<T> {
    pub type_name: &'static str,
    pub schema: fn() -> Schema,
    pub build: fn(Value, &mut Build) -> Result<T, Invalid>,
    /// The keys beside its settings.
    pub own_keys: &'static [&'static str],
    /// What its `service` setting names.
    pub service: Option<ServiceUse>,
}

impl<'a> Builder<'a> {
    pub fn new(flow: &'a str, folder: &'a Path, registry: &'a Registry, shared: &'a Shared) -> Self {
        let (services, residents, claims, absent_services, broken_services, settings) = Default::default();
        Self { flow, folder, registry, shared, services, residents, claims, absent_services, broken_services, settings }
    }

    /// The flow with its services, and no steps yet.
    pub fn empty_plan(&self) -> Plan {
        Plan { name: self.flow.to_owned(), services: self.residents.clone(), ..Plan::default() }
    }

    /// `mistakes` are those in the YAML itself.
    pub fn add_services(&mut self, reader: &mut Reader, root: &Node, mistakes: &[Problem]) {
        if root.get("services").is_some_and(|section| !section.is_map() && !section.is_null()) {
            self.absent_services.push((String::new(), false));
        }
        for node in reader.section(root, "services") {
            let problems_before = reader.problems.len();
            let disabled = unset_condition(reader, &node).is_some();
            reader.disabled = disabled;
            let mut service = self.service(reader, &node).filter(|_| !disabled);
            for claim in service.iter().flat_map(|service| &service.claims) {
                if let Some(owner) = self.claims.get(claim) {
                    reader.report(node.key_error(format!("{claim} is already taken by `{owner}`")));
                }
            }
            let component = Component::Service(node.key().to_owned());
            let own = mistakes.iter().filter(|mistake| mistake.component == component);
            let errors: Vec<_> =
                own.chain(&reader.problems[problems_before..]).filter(|problem| problem.is_error()).collect();
            if reader.is_partial && !disabled && (service.is_none() || !errors.is_empty()) {
                self.broken_services.push(self.broken(&node, &errors));
                service = None;
            }
            match service {
                Some(BuiltService { service, resident, claims }) => {
                    self.claims.extend(claims.into_iter().map(|claim| (claim, service.name.clone())));
                    self.residents.extend(resident);
                    self.services.push(service);
                }
                None => self.absent_services.push((node.key().to_owned(), disabled)),
            }
        }
        reader.disabled = false;
    }

    fn broken(&self, service: &Node, errors: &[&Problem]) -> BrokenService {
        let name = service.key().to_owned();
        let message = match errors.first().filter(|_| errors.iter().all(|error| error.is_missing_value())) {
            Some(cause) => format!("the service `{name}` cannot start, as {}", cause.message),
            None => format!("the service `{name}` has a mistake"),
        };
        let kind = service.get("type").and_then(|given| self.registry.service(given.text()?));
        BrokenService { name, type_name: kind.map(|kind| kind.name), message }
    }

    /// The broken service that these settings name, or that they would get without naming it, and the path to blame.
    fn broken_service_for<T>(
        &self,
        recipe: &Recipe<T>,
        fields: &Fields,
    ) -> Option<(&BrokenService, Vec<&'static str>)> {
        let value_at =
            |path: &[&str]| path[1..].iter().try_fold(fields.values.get(path[0])?, |value, key| value.get(key));
        let implied = recipe.service.filter(|service| !USED_ONLY_BY_NAME.contains(&service.type_name));
        let implied = implied.filter(|_| !fields.values.contains_key("service"));
        self.broken_services.iter().find_map(|broken| {
            let names_it = |path: &Vec<_>| value_at(path).is_some_and(|named| *named == broken.name);
            let is_implied = implied.is_some_and(|service| broken.type_name.is_none_or(|kind| service.accepts(kind)));
            let named_at = paths_naming(broken.type_name).into_iter().find(names_it);
            Some((broken, named_at.or_else(|| is_implied.then(|| vec!["service"]))?))
        })
    }

    fn service(&self, reader: &mut Reader, node: &Node) -> Option<BuiltService> {
        let known = &self.registry.services;
        let kind = &known[find_type(reader, node, "service", known.iter().map(|kind| kind.name).collect())?];
        let recipe = Recipe {
            type_name: kind.name,
            schema: kind.schema,
            build: kind.build,
            own_keys: SERVICE_KEYS,
            service: None,
        };
        let Built { instance, fingerprint, build } = self.build(reader, node, node.key(), &recipe)?;
        let instance = self.shared.keep(&format!("service {} {} {fingerprint}", self.flow, node.key()), instance);
        let name = node.key().to_owned();
        let resident = (kind.resident)(&*instance).map(|resident| ResidentService {
            name: name.clone(),
            type_name: kind.name,
            fingerprint,
            resident,
        });
        Some(BuiltService { service: Service { name, instance, fingerprint }, resident, claims: build.claims })
    }

    /// `None` with no error reported means that a parameter or a service that it needs is lacking.
    pub fn build<'b, T>(
        &'b self,
        reader: &mut Reader,
        node: &Node,
        name: &'b str,
        recipe: &Recipe<T>,
    ) -> Option<Built<'b, T>> {
        reader.stand_ins.clear();
        let problems_before = reader.problems.len();
        let object = (self.settings.borrow_mut().entry((recipe.type_name, recipe.own_keys)))
            .or_insert_with(|| Object::of((recipe.schema)().as_value()).into())
            .clone();
        let mut fields = reader.fields(node, &object, recipe.own_keys);
        self.check_service_name(reader, node, &mut fields);
        let broken = self.broken_service_for(recipe, &fields);
        if reader.is_partial && !reader.disabled {
            // Built without that setting, it might seem to have other mistakes.
            if reader.problems[problems_before..].iter().any(Problem::is_missing_value) {
                return None;
            }
            if let Some((service, path)) = broken {
                reader.report(place(node, &Invalid::new(path.join("."), &service.message)));
                return None;
            }
        }
        // A type stops at its first mistake. Building it again without that setting finds the next.
        loop {
            let settings = Value::Object(fields.values.clone());
            let (text, mut hasher) = (settings.to_string(), DefaultHasher::new());
            // A cluster's nodes may keep a flow in different folders, and a step must go on where it was on another.
            let folder = Some(self.folder).filter(|_| !self.shared.is_clustered());
            (recipe.type_name, &text, folder).hash(&mut hasher);
            let mut build = Build::new(self.flow, name, self.folder, &self.services, self.shared);
            build.secrets = reader.secrets.clone();
            // Taking other text for a call of the counter costs only speed.
            build.works_in_order = text.contains("nextInt");
            let built = (recipe.build)(settings, &mut build);
            reader.files.extend(build.files.drain(..));
            let invalid = match built {
                Ok(instance) => {
                    build.dependencies().hash(&mut hasher);
                    return fields.unusable.is_empty().then(|| Built { instance, build, fingerprint: hasher.finish() });
                }
                Err(invalid) => invalid,
            };
            let setting = invalid.field.split(['.', '[']).next().unwrap_or_default();
            let is_given = fields.values.shift_remove(setting).is_some();
            let blames_unusable = fields.unusable.iter().any(|name| invalid.message.contains(&format!("`{name}`")));
            let follows_from_another = !fields.unusable.is_empty() && (blames_unusable || !is_given);
            let blames_broken = broken.as_ref().is_some_and(|(_, path)| path[0] == setting);
            if !follows_from_another && !blames_broken && !self.is_for_want_of_something(reader, node, &invalid) {
                reader.report(place(node, &invalid));
            }
            if !is_given {
                return None;
            }
            fields.unusable.push(setting.to_owned());
        }
    }

    fn check_service_name(&self, reader: &mut Reader, node: &Node, fields: &mut Fields) {
        let Some(Value::String(name)) = fields.values.get("service") else { return };
        let absent = self.absent_services.iter().map(|(name, _)| name.as_str());
        let declared: Vec<_> = self.services.iter().map(|service| service.name.as_str()).chain(absent).collect();
        if !declared.contains(&name.as_str()) && !declared.contains(&"") {
            reader.report(node.find("service").error(format!("unknown service `{name}`{}", hint(name, declared))));
            fields.values.shift_remove("service");
            fields.unusable.push("service".into());
        }
    }

    /// Whether a stand-in, or a service whose own trouble is reported, may be all that is wrong.
    fn is_for_want_of_something(&self, reader: &Reader, node: &Node, invalid: &Invalid) -> bool {
        let blamed = node.find(&invalid.field).field();
        let stood_in = reader.stand_ins.iter().any(|(value, _)| value.field().starts_with(&blamed));
        match invalid.field.as_str() {
            "service" if reader.is_partial && !reader.disabled => false,
            "service" => self.absent_services.iter().any(|(_, disabled)| !disabled || reader.disabled),
            _ => stood_in && (invalid.field.is_empty() || !blamed.is_empty()),
        }
    }
}

fn place(node: &Node, invalid: &Invalid) -> Problem {
    Problem { field: invalid.field.clone(), ..node.find(&invalid.field).error(&invalid.message) }
}

/// The position among `known` of the node's `type`.
pub(crate) fn find_type(reader: &mut Reader, node: &Node, kind: &str, known: Vec<&str>) -> Option<usize> {
    if !reader.expect_map(node, "a `type` and its settings") {
        return None;
    }
    let Some(given) = reader.given(node, "type") else {
        reader.report(match node.entries().iter().find(|entry| is_meant("type", &[entry.key()])) {
            Some(entry) if entry.key() != "type" => {
                entry.key_error(format!("unknown field `{}`{}", entry.key(), did_you_mean(entry.key(), ["type"])))
            }
            _ => node.absence_error("type", "missing required field `type`"),
        });
        return None;
    };
    let name = reader.text(&given)?;
    known.iter().position(|known| *known == name).or_else(|| {
        let hint = Some(hint(&name, known)).filter(|hint| !hint.is_empty());
        let hint = hint.unwrap_or_else(|| "; `millrace processors` lists them".into());
        reader.refuse(&given, format!("unknown {kind} type `{name}`{hint}"))
    })
}

/// The parameter that the node's `when_set` names, if it is unset.
pub(crate) fn unset_condition(reader: &mut Reader, node: &Node) -> Option<String> {
    let condition = node.get("when_set")?;
    let Some(name) = condition.text().filter(|name| !name.contains("#{")) else {
        return reader.refuse(&condition, "expected a parameter's bare name, as in `when_set: slack_webhook`");
    };
    let parameter = reader.parameter(&condition, name);
    if reader.is_partial {
        // Routes to what is switched off end, so only a sound condition may do that.
        reader.problems.extend(parameter.as_ref()?.lack(name).map(|message| condition.error(message)));
    }
    // After a misspelt name, the settings' own mention of the unset parameter is no further mistake.
    parameter.is_none_or(|parameter| parameter == Parameter::Unset).then(|| name.to_owned())
}
