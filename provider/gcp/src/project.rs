//! Which project an object is in. A project has an ID and a number, and a program may use either.

use serde_json::Value as Json;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::{Action, Designation, Prior, Review};
use steady_core::value::{Field, Properties};

use crate::formats::names::{Collections, ObjectName, Reference};
use crate::formats::{ProjectId, SecretRef};
use crate::rest::{Host, Rest};
use crate::types::Settings;

pub const PROJECT: Field<ProjectId> = Field::new("project");

impl ProjectId {
    pub fn is_number(&self) -> bool {
        self.as_str().bytes().all(|byte| byte.is_ascii_digit())
    }

    /// The project that was named, or else the provider's.
    pub fn or_default(named: Option<&Self>, settings: &Settings) -> Result<Self> {
        named.or(settings.gcp_project.as_ref()).cloned().ok_or_else(|| {
            Error::permanent("no Google Cloud project is named")
                .advise("Name one, run `pulumi config set steady:gcpProject PROJECT`, or set GOOGLE_PROJECT.")
        })
    }
}

impl Reference {
    pub fn resolve(&self, project: Option<&ProjectId>, settings: &Settings) -> Result<ObjectName> {
        Ok(self.name_in(ProjectId::or_default(self.project.as_ref().or(project), settings)?))
    }
}

impl ObjectName {
    pub fn parse(text: &str, collections: Collections, settings: &Settings) -> Result<Self> {
        let form = || {
            collections
                .iter()
                .fold(String::from("projects/{project}"), |form, it| format!("{form}/{it}/{{id}}"))
        };
        let read = Reference::read(text, collections);
        read.ok_or_else(|| {
            Error::permanent(format!("the ID `{}` must be `{}`", text.escape_debug(), form()))
        })?
        .resolve(None, settings)
    }
}

/// The project in a full name, and what follows it.
pub fn split(name: &str) -> Option<(ProjectId, &str)> {
    let name = name.strip_prefix("projects/")?;
    let (project, rest) = name.split_once('/').unwrap_or((name, ""));
    Some((project.parse().ok()?, rest))
}

/// The home is the project's ID and its number. Google's own name for the object may add the one that `id` lacks.
pub fn designation(id: String, outputs: &Properties) -> Designation {
    let Some((project, rest)) = split(&id) else { return id.into() };
    let replied = outputs.get::<String>(Field::new("name")).and_then(|name| Some(split(&name)?.0));
    let mut home = [None, None];
    for known in replied.into_iter().chain([project]) {
        home[usize::from(known.is_number())] = Some(known.to_string());
    }
    Designation { text: rest.into(), home }
}

/// The project as the state spells it.
pub fn shown(id: &ObjectName, prior: Option<&Prior>) -> ProjectId {
    prior.and_then(|prior| prior.outputs.get(PROJECT)).unwrap_or_else(|| id.project.clone())
}

pub fn review(review: &mut Review<'_>) {
    review_input(review, PROJECT, review.inputs.get(PROJECT));
}

/// A secret that names its project leaves `project` nothing to say.
pub fn ignore_if_named(review: &mut Review<'_>, secret: Option<SecretRef>) {
    if secret.is_some_and(|secret| secret.0.project.is_some()) {
        review.treat_as(PROJECT, Action::Ignore);
    }
}

/// Keeps an input that names the same project in its other way from replacing the object. If the state has
/// only one of the two names, the update has to [`confirm`] that.
pub fn review_input<T>(review: &mut Review<'_>, input: Field<T>, wanted: Option<ProjectId>) {
    let outputs = &review.prior.outputs;
    let names = ["name", "secret"]
        .into_iter()
        .filter_map(|name| outputs.get::<String>(Field::new(name)))
        .chain([review.prior.id.clone()]);
    let in_name = |name: String| Some(split(&name)?.0);
    let known: Vec<ProjectId> = names.filter_map(in_name).chain(outputs.get(PROJECT)).collect();
    match wanted {
        Some(wanted) if known.contains(&wanted) => review.treat_as(input, Action::Ignore),
        Some(wanted) if known.iter().all(|it| it.is_number() != wanted.is_number()) => {
            review.treat_as(input, Action::Update)
        }
        _ => {}
    }
}

/// Fails unless `wanted` is the project of the object whose replies call it `name`.
pub async fn confirm<H: Host>(
    cx: &Context,
    api: &Rest<H>,
    id: &ObjectName,
    name: &str,
    wanted: &ProjectId,
) -> Result<()> {
    match api.get::<Json>(cx, id.in_project(wanted)).await? {
        Some(there) if there["name"] == name => Ok(()),
        _ => Err(Error::permanent(format!("{wanted} is not the project of {id}")).advise(
            "Nothing was touched. To move it, name both projects by their IDs, or both by their numbers.",
        )),
    }
}
