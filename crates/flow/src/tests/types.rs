use millrace_sdk::{plan::Following, prelude::*};
use serde::Serialize;
use serde_json::Value;

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    registry.add::<Tick>();
    registry.add::<Work>();
    registry.add::<Put>();
    registry.add_service::<Pool>();
    registry
}

#[derive(Deserialize, JsonSchema)]
struct Pool {
    size: u8,
}

impl ServiceDefinition for Pool {
    const NAME: &str = "Pool";
    type Service = u8;

    fn build(self, _: &mut Build) -> Result<Arc<u8>, Invalid> {
        Ok(Arc::new(self.size))
    }
}

const fn relationship(name: &'static str) -> Relationship {
    Relationship { name, description: "" }
}

/// Refuses every FlowFile, with its settings as the cause.
struct Echo {
    settings: Value,
    service: Option<Arc<u8>>,
}

impl Transform for Echo {
    fn run(&self, _: &FlowFile, _: &mut Output) -> Result<Routed, Fault> {
        Err(Fault::bad(
            serde_json::json!({"settings": self.settings, "service": self.service.as_ref().map(|service| Arc::as_ptr(service).addr())}),
        ))
    }
}

/// `settings` and `service`, as the step got them.
pub fn echo(step: &plan::Step) -> Value {
    let Processor::Transform(echo) = &step.processor else { unreachable!() };
    let mut out = Output::new([].into(), Spool::new(".".as_ref()), None);
    echo.run(&FlowFile::new(""), &mut out).unwrap_err().cause().parse().unwrap()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Tick {}

impl Definition for Tick {
    const INFO: Info = Info::new("Tick", &[relationship("success")]).scheduled(Span::seconds(60));

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        Ok(Processor::transform(Echo { settings: Value::Null, service: None }))
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Append,
    Replace,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
enum Typed {
    Plain(Expr),
    Full { value: Expr, mode: Mode },
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Work {
    text: Option<String>,
    value: Option<Expr>,
    port: Option<u16>,
    strict: Option<bool>,
    mode: Option<Mode>,
    topics: Option<Vec<String>>,
    timeout: Option<Span>,
    shape: Option<Value>,
    typed: Option<Typed>,
    #[serde(default)]
    rules: IndexMap<String, Expr>,
    listen: Option<std::net::SocketAddr>,
    peer: Option<std::net::SocketAddr>,
    from: Option<String>,
}

impl Definition for Work {
    const INFO: Info = Info::new(
        "Work",
        &[relationship("done"), relationship("original"), relationship("retry"), relationship("no_retry")],
    );

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        self.rules.keys().for_each(|name| _ = build.add_route(name));
        self.listen.inspect(|address| build.claim(address.to_string()));
        self.from.clone().into_iter().for_each(|from| build.follow(Following { from, one_at_a_time: false }));
        Ok(Processor::transform(Echo { settings: serde_json::to_value(self).unwrap(), service: None }))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Put {
    topic: String,
    token: Option<Secret>,
    service: Option<String>,
}

impl Definition for Put {
    const INFO: Info = Info::new("Put", &[relationship("success")]).sink().needs("Pool");

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        if let Some(token) = self.token.filter(|token| token.expose().contains(' ')) {
            return Err(Invalid::new("token", format!("`{}` holds a space", token.expose())));
        }
        let service = Some(build.service("Pool", self.service.as_deref())?);
        Ok(Processor::transform(Echo { settings: self.topic.into(), service }))
    }
}
