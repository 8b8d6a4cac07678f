//! The names of pools, providers, roles, accounts, secrets and their versions.

use std::fmt::{self, Display};
use std::str::FromStr;

use steady_core::format::{Text, is_made_of, serde_as_text};

use super::ProjectId;

serde_as_text!(AccountRef, SecretRef);

/// The collections that lead from a project to one kind of object.
pub type Collections = &'static [&'static str];

pub const POOL: Collections = &["locations/global/workloadIdentityPools"];
pub const PROVIDER: Collections = &["locations/global/workloadIdentityPools", "providers"];
pub const ROLE: Collections = &["roles"];
pub const ACCOUNT: Collections = &["serviceAccounts"];
pub const SECRET: Collections = &["secrets"];
pub const VERSION: Collections = &["secrets", "versions"];

const ACCOUNT_DOMAIN: &str = ".iam.gserviceaccount.com";

#[derive(Debug, Clone, PartialEq)]
pub struct ObjectName {
    pub project: ProjectId,
    collections: Collections,
    ids: Vec<String>,
}

/// An object as a program names it, perhaps without its project.
#[derive(Debug, Clone, PartialEq)]
pub struct Reference {
    pub project: Option<ProjectId>,
    collections: Collections,
    ids: Vec<String>,
}

impl Reference {
    /// From the full name, the IDs with the project in front, or the IDs alone.
    pub fn read(text: &str, collections: Collections) -> Option<Self> {
        let (text, mut ids) = (text.trim(), Vec::new());
        let project = match text.strip_prefix("projects/").and_then(|rest| rest.split_once('/')) {
            Some((project, mut rest)) => {
                for collection in collections {
                    let tail = rest.strip_prefix(collection)?.strip_prefix('/')?;
                    let id;
                    (id, rest) = tail.split_once('/').unwrap_or((tail, ""));
                    ids.push(id);
                }
                rest.is_empty().then_some(Some(project))?
            }
            None => {
                ids.extend(text.split('/'));
                (ids.len() > collections.len()).then(|| ids.remove(0))
            }
        };
        let is_id = |id: &&str| is_made_of(id, 255, "-_.@") && id.chars().any(|c| c != '.');
        let project = project.map(str::parse).transpose().ok()?;
        (ids.len() == collections.len() && ids.iter().all(is_id)).then(|| Self {
            project,
            collections,
            ids: ids.into_iter().map(String::from).collect(),
        })
    }

    pub fn name_in(&self, project: ProjectId) -> ObjectName {
        ObjectName { project, collections: self.collections, ids: self.ids.clone() }
    }

    pub fn has_ids_of(&self, other: &Self) -> bool {
        self.ids == other.ids
    }

    /// The default project applies only at creation, so a name without one fits any.
    fn same(&self, other: &Self) -> bool {
        self.has_ids_of(other)
            && self.project.as_ref().zip(other.project.as_ref()).is_none_or(|(a, b)| a == b)
    }
}

impl ObjectName {
    /// The IDs have been parsed, so each is one segment of a path.
    pub fn new(
        project: ProjectId,
        collections: Collections,
        ids: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        Self { project, collections, ids: ids.into_iter().map(|id| id.to_string()).collect() }
    }

    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    pub fn id(&self) -> &str {
        self.ids.last().map_or("", String::as_str)
    }

    /// The path to which a create is sent.
    pub fn collection(&self) -> String {
        self.to_string().rsplit_once('/').map(|(path, _)| path.into()).unwrap_or_default()
    }

    /// The pool of a provider, or the secret of a version.
    pub fn parent(&self) -> Self {
        Self::new(self.project.clone(), self.collections.get(..1).unwrap_or_default(), self.ids.first())
    }

    pub fn in_project(&self, project: &ProjectId) -> Self {
        Self { project: project.clone(), ..self.clone() }
    }

    pub fn version(&self, number: impl Display) -> Self {
        Self::new(
            self.project.clone(),
            VERSION,
            self.ids.first().cloned().into_iter().chain([number.to_string()]),
        )
    }

    pub fn to_reference(&self) -> Reference {
        Reference {
            project: Some(self.project.clone()),
            collections: self.collections,
            ids: self.ids.clone(),
        }
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(project) = &self.project else { return f.write_str(&self.ids.join("/")) };
        write!(f, "projects/{project}")?;
        self.collections
            .iter()
            .zip(&self.ids)
            .try_for_each(|(collection, id)| write!(f, "/{collection}/{id}"))
    }
}

impl Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_reference().fmt(f)
    }
}

/// A project with a domain in front, `example.com:app`, has its accounts at `app.example.com`.
pub fn account_email(id: impl Display, project: &ProjectId) -> String {
    let domain =
        project.as_str().split_once(':').map_or(project.to_string(), |(domain, id)| format!("{id}.{domain}"));
    format!("{id}@{domain}{ACCOUNT_DOMAIN}")
}

fn project_of_account(email: &str) -> Option<ProjectId> {
    let domain = email.split_once('@')?.1.strip_suffix(ACCOUNT_DOMAIN)?;
    domain.split_once('.').map_or(domain.into(), |(id, domain)| format!("{domain}:{id}")).parse().ok()
}

#[derive(Debug, Clone, PartialEq)]
pub struct AccountRef(pub Reference);

impl FromStr for AccountRef {
    type Err = String;

    /// The address names the project by its ID, whatever stands in front of it.
    fn from_str(text: &str) -> Result<Self, String> {
        let read =
            Reference::read(text.trim().trim_start_matches(super::ServiceAccountId::COLLECTION), ACCOUNT);
        let is_account = |id: &String| id.contains('@') || id.parse::<u128>().is_ok();
        let mut read = read
            .filter(|it| it.ids.iter().all(is_account))
            .ok_or("must be `projects/{project}/serviceAccounts/{email}`, or the address")?;
        read.ids.iter_mut().for_each(|id| id.make_ascii_lowercase());
        read.project = read.ids.first().and_then(|email| project_of_account(email)).or(read.project);
        Ok(Self(read))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct SecretRef(pub Reference);

impl FromStr for SecretRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let forms = "must be `projects/{project}/secrets/{secret}`, `{project}/{secret}` or `{secret}`";
        Reference::read(text, SECRET).map(Self).ok_or_else(|| forms.into())
    }
}

macro_rules! reference {
    ($($name:ident),*) => {$(
        impl Text for $name {
            fn same(&self, other: &Self) -> bool {
                self.0.same(&other.0)
            }

            fn is_complete(&self) -> bool {
                self.0.project.is_some()
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

reference!(AccountRef, SecretRef);
