//! A package's schema, and the clouds that implement it.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::OnceLock;

use futures_util::future::LocalBoxFuture;
use steady_schema::Package;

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

    /// As in its tokens, such as `gcp`.
    pub fn name(&self) -> &'static str {
        self.resources.keys().next().and_then(|token| token.split([':', '/']).nth(1)).unwrap_or_default()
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

/// A part of the schema, as [`Package::slices`] cuts it.
#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Whole,
    Base,
    Of(&'a str),
}

/// Gives a piece's JSON.
type Unpack = fn(Piece<'_>) -> Option<String>;
type Parsed = OnceLock<Result<Box<Package>>>;

/// The whole schema takes longer to parse than the plugin to start, so a call gets only its own slice.
pub struct Catalog {
    unpack: Unpack,
    /// The first that implements a token answers for it.
    pub clouds: Vec<Cloud>,
    whole: Parsed,
    base: Parsed,
    by_token: BTreeMap<&'static str, Parsed>,
}

fn once(cell: &Parsed, parse: impl FnOnce() -> Result<Package>) -> Result<&Package> {
    cell.get_or_init(|| parse().map(Box::new)).as_deref().map_err(Clone::clone)
}

impl Catalog {
    pub fn new(unpack: Unpack, clouds: Vec<Cloud>) -> Self {
        let tokens = clouds.iter().flat_map(|cloud| cloud.resources.keys().chain(cloud.functions.keys()));
        let by_token = tokens.map(|token| (*token, Parsed::new())).collect();
        Self { unpack, clouds, whole: Parsed::new(), base: Parsed::new(), by_token }
    }

    fn json(&self, piece: Piece<'_>) -> Result<String> {
        (self.unpack)(piece).ok_or_else(|| Error::bug("a part of the schema is missing"))
    }

    pub fn schema_json(&self) -> Result<String> {
        self.json(Piece::Whole)
    }

    pub fn package(&self) -> Result<&Package> {
        once(&self.whole, || Package::from_checked(&self.schema_json()?).map_err(Error::bug))
    }

    /// The settings, and the aliases of the resources.
    pub fn base(&self) -> Result<&Package> {
        once(&self.base, || Package::from_checked(&self.json(Piece::Base)?).map_err(Error::bug))
    }

    /// The same, with all that one resource or function declares, if it is implemented.
    pub fn package_for(&self, token: &str) -> Result<&Package> {
        let Some(cell) = self.by_token.get(token) else { return self.base() };
        once(cell, || {
            Ok(self.base()?.joined(Package::from_checked(&self.json(Piece::Of(token))?).map_err(Error::bug)?))
        })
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
