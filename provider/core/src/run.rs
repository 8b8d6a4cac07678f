//! What the calls between one Configure and the next share.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, join_all};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::net::{Network, Pacer};
use crate::platform::Platform;
use crate::sync::lock;
use crate::value::{Field, Properties, to_typed};

/// Something of which a run has one, made when first needed: the network, a cloud's client.
pub trait Service: Sized + Send + Sync + 'static {
    /// Makes no request.
    fn start(run: &Run) -> Result<Self>;

    /// Gives back what the cloud holds for this process. A killed process never gets here.
    fn stop(&self, _cx: &Context) -> impl Future<Output = ()> + Send {
        async {}
    }
}

impl Service for Network {
    fn start(run: &Run) -> Result<Self> {
        Ok(Self::new(&*run.settings()?, &run.platform.environment, run.platform.transport.clone()))
    }
}

impl Service for Pacer {
    fn start(_run: &Run) -> Result<Self> {
        Ok(Self::default())
    }
}

/// The settings, as one cloud or layer reads them.
struct Typed<S>(Arc<S>);

impl<S: DeserializeOwned + Send + Sync + 'static> Service for Typed<S> {
    fn start(run: &Run) -> Result<Self> {
        to_typed(&run.configuration.values.values).map(Arc::new).map(Self)
    }
}

trait AnyService: Any + Send + Sync {
    fn stop<'a>(&'a self, cx: &'a Context) -> BoxFuture<'a, ()>;
}

impl<S: Service> AnyService for S {
    fn stop<'a>(&'a self, cx: &'a Context) -> BoxFuture<'a, ()> {
        Box::pin(Service::stop(self, cx))
    }
}

/// The provider's settings, from the stack's configuration and the environment.
pub struct Configuration {
    pub values: Properties,
    /// The variable behind each setting that came from the environment.
    pub variables: BTreeMap<String, String>,
    /// The provider's own URN, which newer engines tell.
    pub urn: Option<String>,
    /// The engine's address, which all provider processes of one deployment share.
    pub engine: Option<String>,
}

pub struct Run {
    pub configuration: Configuration,
    pub platform: Platform,
    pub cancel: CancellationToken,
    services: Mutex<HashMap<TypeId, Arc<dyn AnyService>>>,
}

impl Run {
    pub fn new(configuration: Configuration, platform: Platform) -> Self {
        Self { configuration, platform, cancel: CancellationToken::new(), services: Mutex::default() }
    }

    /// The settings that `S` has fields for.
    pub fn settings<S: DeserializeOwned + Send + Sync + 'static>(&self) -> Result<Arc<S>> {
        Ok(self.service::<Typed<S>>()?.0.clone())
    }

    pub fn now(&self) -> Timestamp {
        (self.platform.clock)()
    }

    /// The environment variable that a setting came from, if it came from one.
    pub fn variable_behind<T>(&self, setting: Field<T>) -> Option<&str> {
        self.configuration.variables.get(setting.name).map(String::as_str)
    }

    /// What to call a setting in a message: its variable, if it came from one.
    pub fn origin<T>(&self, setting: Field<T>) -> String {
        self.variable_behind(setting).map_or_else(|| format!("`{}`", setting.name), str::to_owned)
    }

    pub fn service<S: Service>(&self) -> Result<Arc<S>> {
        let service: Arc<dyn Any + Send + Sync> =
            self.any_service(TypeId::of::<S>(), |run| Ok(Arc::new(S::start(run)?)))?;
        service.downcast().map_err(|_| Error::bug("a service was filed under another type"))
    }

    fn any_service(
        &self,
        id: TypeId,
        start: fn(&Self) -> Result<Arc<dyn AnyService>>,
    ) -> Result<Arc<dyn AnyService>> {
        if let Some(known) = lock(&self.services).get(&id) {
            return Ok(known.clone());
        }
        // Started outside the lock, because one service asks for another.
        let started = start(self)?;
        Ok(lock(&self.services).entry(id).or_insert(started).clone())
    }

    pub async fn stop(&self, cx: &Context) {
        let services: Vec<_> = lock(&self.services).values().cloned().collect();
        join_all(services.iter().map(|service| service.stop(cx))).await;
    }
}
