//! A package's schema, and the clouds that implement it.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::OnceLock;

use futures_util::future::LocalBoxFuture;
use steady_schema::{Package, SchemaError};

use crate::error::{Error, Result};
use crate::examination::Examination;
use crate::format::Format;
use crate::resource::erased::{AnyFunction, AnyList, AnyResource, Configured, Erased};
use crate::resource::{Declared, Function, Listable, Resource};
use crate::run::Run;

type Configure = fn(&Run) -> Result<Box<dyn AnyResource>>;
type IsConfigured = fn(&Examination) -> bool;
type Examine = fn(&mut Examination) -> LocalBoxFuture<'_, Result<()>>;

/// All that one cloud adds to the plugin.
#[derive(Default)]
pub struct Cloud {
    pub title: &'static str,
    /// The types behind the names that its schema gives as a `format`.
    pub formats: &'static [(&'static str, Format)],
    pub examination: Option<(IsConfigured, Examine)>,
    resources: BTreeMap<&'static str, Configure>,
    functions: BTreeMap<&'static str, Box<dyn AnyFunction>>,
    lists: BTreeMap<&'static str, Box<dyn AnyList>>,
}

impl Cloud {
    pub fn new(title: &'static str, formats: &'static [(&'static str, Format)]) -> Self {
        Self { title, formats, ..Self::default() }
    }

    /// What `doctor` checks, if the cloud is configured.
    pub fn examination(self, is_configured: IsConfigured, examine: Examine) -> Self {
        Self { examination: Some((is_configured, examine)), ..self }
    }

    pub fn resource<R: Resource>(mut self) -> Self {
        self.resources.insert(R::Inputs::TOKEN, Configured::<R>::erased);
        self
    }

    pub fn list<R: Listable>(mut self) -> Self {
        self.lists.insert(R::Inputs::TOKEN, Box::new(Erased::<R>(PhantomData)));
        self
    }

    pub fn function<F: Function>(mut self) -> Self {
        self.functions.insert(F::Args::TOKEN, Box::new(Erased::<F>(PhantomData)));
        self
    }
}

pub struct Catalog {
    pub schema_json: &'static str,
    /// The first that implements a token answers for it.
    pub clouds: Vec<Cloud>,
    package: OnceLock<Result<Package, SchemaError>>,
}

impl Catalog {
    pub fn new(schema_json: &'static str, clouds: Vec<Cloud>) -> Self {
        Self { schema_json, clouds, package: OnceLock::new() }
    }

    /// Parsed on first use, to keep it out of the plugin's start-up.
    pub fn package(&self) -> Result<&Package> {
        self.package.get_or_init(|| Package::parse(self.schema_json)).as_ref().map_err(Error::bug)
    }

    /// The tokens of what is implemented: resources, functions, and resources that can be listed.
    pub fn tokens(&self) -> [Vec<&'static str>; 3] {
        let clouds = || self.clouds.iter();
        [
            clouds().flat_map(|cloud| cloud.resources.keys()).copied().collect(),
            clouds().flat_map(|cloud| cloud.functions.keys()).copied().collect(),
            clouds().flat_map(|cloud| cloud.lists.keys()).copied().collect(),
        ]
    }

    pub(crate) fn resource(&self, token: &str) -> Option<Configure> {
        self.clouds.iter().find_map(|cloud| cloud.resources.get(token)).copied()
    }

    pub(crate) fn function(&self, token: &str) -> Option<&dyn AnyFunction> {
        self.clouds.iter().find_map(|cloud| cloud.functions.get(token)).map(AsRef::as_ref)
    }

    pub(crate) fn list(&self, token: &str) -> Option<&dyn AnyList> {
        self.clouds.iter().find_map(|cloud| cloud.lists.get(token)).map(AsRef::as_ref)
    }
}
