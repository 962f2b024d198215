//! What a processor or service may ask for while it is built from its settings.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt::Display,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use crate::{
    Info, Port, did_you_mean,
    plan::{Following, Secrets},
};

/// A setting that cannot work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// A dotted path such as `headers.Accept`, or empty for the settings as a whole.
    pub field: String,
    pub message: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, message: impl Display) -> Self {
        Self { field: field.into(), message: message.to_string() }
    }
}

type Instance = dyn Any + Send + Sync;

/// A built service of a flow.
#[derive(Clone)]
pub struct Service {
    pub name: String,
    pub instance: Arc<Instance>,
    /// Changes when its settings do, which restarts the processors that use it.
    pub fingerprint: u64,
}

/// Things that processors share across the server and across edits, such as a listening socket.
#[derive(Default)]
pub struct Shared {
    instances: Mutex<HashMap<(TypeId, String), Weak<Instance>>>,
    is_clustered: bool,
}

impl Shared {
    /// For a server that is a node of a cluster. Its flows are checked for keys that would be split.
    pub fn clustered() -> Self {
        Self { is_clustered: true, ..Self::default() }
    }

    pub fn is_clustered(&self) -> bool {
        self.is_clustered
    }

    /// The `T` that is alive under `key`, or a new one. It lasts while something holds it.
    pub fn get_or_make<T: Any + Send + Sync>(&self, key: &str, make: impl FnOnce() -> T) -> Arc<T> {
        let mut instances = self.instances.lock();
        let slot = (TypeId::of::<T>(), key.to_owned());
        if let Some(alive) = instances.get(&slot).and_then(|weak| weak.upgrade()?.downcast().ok()) {
            return alive;
        }
        let made = Arc::new(make());
        instances.retain(|_, weak| weak.strong_count() > 0);
        instances.insert(slot, Arc::downgrade(&made) as Weak<Instance>);
        made
    }

    /// While this is held, it gets the last `T` that a build gives to [`Build::leave`].
    pub fn tray<T: Any + Send>(&self) -> Arc<Mutex<Option<T>>> {
        self.get_or_make("tray", Mutex::default)
    }

    /// The instance that is alive under `key`, or else `made`, which takes its place.
    pub fn keep(&self, key: &str, made: Arc<Instance>) -> Arc<Instance> {
        let mut instances = self.instances.lock();
        instances.retain(|_, weak| weak.strong_count() > 0);
        let kept = instances.entry(((*made).type_id(), key.to_owned())).or_insert_with(|| Arc::downgrade(&made));
        kept.upgrade().unwrap_or(made)
    }
}

/// Building opens no connection and binds no port, since `check` builds too.
pub struct Build<'a> {
    pub flow: &'a str,
    /// With its groups, as in `stations/fetch`.
    pub name: &'a str,
    pub shared: &'a Shared,
    /// The flow's, for a processor that writes attributes which might repeat one.
    pub secrets: Secrets,
    folder: &'a Path,
    services: &'a [Service],
    first_added_port: usize,
    dependencies: DefaultHasher,
    pub added_routes: Vec<String>,
    pub claims: Vec<String>,
    /// Those that [`Self::read`] was asked for.
    pub files: Vec<PathBuf>,
    /// `from` is as written; the flow loader resolves it within the processor's group.
    pub following: Option<Following>,
    /// See [`crate::plan::Step::works_in_order`].
    pub works_in_order: bool,
}

impl<'a> Build<'a> {
    pub fn new(flow: &'a str, name: &'a str, folder: &'a Path, services: &'a [Service], shared: &'a Shared) -> Self {
        let (added_routes, claims, files, dependencies) = Default::default();
        Self {
            flow,
            secrets: Secrets::default(),
            works_in_order: false,
            name,
            shared,
            folder,
            services,
            first_added_port: 0,
            dependencies,
            added_routes,
            claims,
            files,
            following: None,
        }
    }

    /// The service that `service:` names, or else the flow's only one of that type. `kind` is for messages.
    pub fn service<T: Any + Send + Sync>(&mut self, kind: &str, name: Option<&str>) -> Result<Arc<T>, Invalid> {
        let missing = || Invalid::new("service", format!("needs a service of type `{kind}` under `services`"));
        self.optional_service(kind, name)?.ok_or_else(missing)
    }

    pub fn optional_service<T: Any + Send + Sync>(
        &mut self,
        kind: &str,
        name: Option<&str>,
    ) -> Result<Option<Arc<T>>, Invalid> {
        let suitable: Vec<_> = self.services.iter().filter(|service| service.instance.is::<T>()).collect();
        let names = || suitable.iter().map(|service| service.name.as_str());
        let chosen = match (name, suitable.as_slice()) {
            (None, []) => return Ok(None),
            (None, [only]) => only,
            (None, _) => {
                let names = names().collect::<Vec<_>>().join("`, `");
                return Err(Invalid::new("service", format!("say which `{kind}` service to use: `{names}`")));
            }
            (Some(name), _) => suitable.iter().find(|service| service.name == name).ok_or_else(|| {
                Invalid::new(
                    "service",
                    format!("there is no `{kind}` service named `{name}`{}", did_you_mean(name, names())),
                )
            })?,
        };
        chosen.fingerprint.hash(&mut self.dependencies);
        Ok(chosen.instance.clone().downcast().ok())
    }

    /// The flow's services that could be built.
    pub fn services(&self) -> &[Service] {
        self.services
    }

    /// Relative paths start at the flow file's folder.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.join(path)
    }

    /// Reads a file that the setting `field` names, such as a certificate. When the file changes, the
    /// processor restarts.
    pub fn read(&mut self, field: &str, path: impl AsRef<Path>) -> Result<Vec<u8>, Invalid> {
        let path = self.path(path);
        self.files.push(path.clone());
        let bytes =
            fs::read(&path).map_err(|error| Invalid::new(field, format!("cannot read {}: {error}", path.display())))?;
        bytes.hash(&mut self.dependencies);
        Ok(bytes)
    }

    /// Leaves something for the editor, even if the build then fails. It is dropped unless [`Shared::tray`] is held.
    pub fn leave<T: Any + Send>(&self, value: T) {
        *self.shared.tray().lock() = Some(value);
    }

    /// Adds a relationship that the settings name.
    pub fn add_route(&mut self, name: &str) -> Port {
        self.added_routes.push(name.to_owned());
        Port(self.first_added_port + self.added_routes.len() - 1)
    }

    /// Says that no other processor may have `resource`, such as `GET /rail on 127.0.0.1:9871`.
    pub fn claim(&mut self, resource: String) {
        self.claims.push(resource);
    }

    /// Has the engine track each FlowFile that `from` sends toward this keyed processor, as a [`crate::Family`].
    /// An empty FlowFile whose id is the family's `root` announces each one, with that FlowFile's attributes.
    pub fn follow(&mut self, following: Following) {
        self.following = Some(following);
    }

    /// Changes when a service or file that the build used does.
    pub fn dependencies(&self) -> u64 {
        self.dependencies.finish()
    }

    pub(crate) fn start(&mut self, info: &Info) {
        self.first_added_port = Port::FIRST.0 + info.relationships.len();
    }
}
