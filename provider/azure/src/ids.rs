//! Resource Manager's IDs. They keep the user's spelling of each name, and compare without case.

use std::fmt::{self, Display};
use std::str::FromStr;

use steady_core::error::{Error, Result};
use steady_core::format::{Format, Text, serde_as_text};

use super::formats::{
    ComputeName, GalleryImageName, GalleryName, GroupName, Guid, IdentityName, ImageVersionName, VaultName,
};

/// A type of resource.
pub struct Kind {
    parent: Option<&'static Kind>,
    /// What comes between the parent's ID and the name.
    collection: &'static str,
    name: Format,
    pub api_version: &'static str,
    /// What a GET must ask for to see all that matters.
    pub expand: Option<&'static str>,
}

const COMPUTE_VERSION: &str = "2024-03-03";
const SCALE_SET_VERSION: &str = "2024-03-01";
const IDENTITY_VERSION: &str = "2024-11-30";

const fn kind<Name: Text>(
    parent: Option<&'static Kind>,
    collection: &'static str,
    api_version: &'static str,
) -> Kind {
    Kind { parent, collection, name: Format::of::<Name>(), api_version, expand: None }
}

pub static GROUP: Kind = kind::<GroupName>(None, "resourceGroups", "2025-04-01");
pub static VAULT: Kind = kind::<VaultName>(Some(&GROUP), "providers/Microsoft.KeyVault/vaults", "2026-02-01");
pub static GALLERY: Kind =
    kind::<GalleryName>(Some(&GROUP), "providers/Microsoft.Compute/galleries", COMPUTE_VERSION);
pub static IMAGE: Kind = kind::<GalleryImageName>(Some(&GALLERY), "images", COMPUTE_VERSION);
pub static VERSION: Kind = Kind {
    expand: Some("ReplicationStatus"),
    ..kind::<ImageVersionName>(Some(&IMAGE), "versions", COMPUTE_VERSION)
};

pub static IDENTITY: Kind = kind::<IdentityName>(
    Some(&GROUP),
    "providers/Microsoft.ManagedIdentity/userAssignedIdentities",
    IDENTITY_VERSION,
);
pub static CREDENTIAL: Kind =
    kind::<IdentityName>(Some(&IDENTITY), "federatedIdentityCredentials", IDENTITY_VERSION);
pub static SCALE_SET: Kind = kind::<ComputeName>(
    Some(&GROUP),
    "providers/Microsoft.Compute/virtualMachineScaleSets",
    SCALE_SET_VERSION,
);
pub static EXTENSION: Kind = kind::<ComputeName>(Some(&SCALE_SET), "extensions", SCALE_SET_VERSION);

impl Kind {
    /// From the group down to this one.
    fn lineage(&'static self) -> Vec<&'static Self> {
        let mut kinds: Vec<_> = std::iter::successors(Some(self), |kind| kind.parent).collect();
        kinds.reverse();
        kinds
    }

    pub fn form(&'static self) -> String {
        let levels: String = self.lineage().iter().map(|kind| format!("/{}/NAME", kind.collection)).collect();
        format!("/subscriptions/GUID{levels}")
    }
}

#[derive(Clone)]
pub struct ResourceId {
    pub kind: &'static Kind,
    pub subscription: Guid,
    /// One for each kind of the lineage.
    names: Vec<String>,
}

impl ResourceId {
    pub fn group(subscription: Guid, name: &GroupName) -> Self {
        Self { kind: &GROUP, subscription, names: vec![name.to_string()] }
    }

    pub fn child(&self, kind: &'static Kind, name: impl Display) -> Self {
        let names = self.names.iter().cloned().chain([name.to_string()]).collect();
        Self { kind, subscription: self.subscription.clone(), names }
    }

    pub fn parse(text: &str, kind: &'static Kind) -> Result<Self> {
        let whole = Self::begin(text, kind).filter(|(_, rest)| rest.is_empty());
        whole
            .map(|(id, _)| id)
            .ok_or_else(|| Error::permanent(format!("the ID must have the form {}", kind.form())))
    }

    /// The ID that `text` begins with, and the segments after it.
    pub fn begin<'a>(text: &'a str, kind: &'static Kind) -> Option<(Self, Vec<&'a str>)> {
        let mut segments = text.trim().trim_matches('/').split('/');
        let mut name_in = |collection: &str| {
            let spelt = collection
                .split('/')
                .all(|word| segments.next().is_some_and(|it| it.eq_ignore_ascii_case(word)));
            segments.next().filter(|_| spelt)
        };
        let subscription = name_in("subscriptions")?.parse().ok()?;
        let name = |kind: &Kind| {
            name_in(kind.collection)
                .filter(|name| (kind.name.validate)(name).is_ok())
                .map(|name| name.trim().into())
        };
        let names = kind.lineage().into_iter().map(name).collect::<Option<_>>()?;
        Some((Self { kind, subscription, names }, segments.collect()))
    }

    /// The name of the group at depth 0, of what it holds at 1, and so on.
    pub fn name_at<T: for<'a> From<&'a str>>(&self, depth: usize) -> T {
        self.names.get(depth).map_or("", String::as_str).into()
    }

    pub fn name<T: for<'a> From<&'a str>>(&self) -> T {
        self.name_at(self.names.len() - 1)
    }

    pub fn own_group(&self) -> Self {
        Self::group(self.subscription.clone(), &self.name_at(0))
    }

    /// What holds the resource. A group stands for itself.
    pub fn parent(&self) -> Self {
        let mut parent = self.clone();
        if let Some(kind) = self.kind.parent {
            parent.kind = kind;
            parent.names.pop();
        }
        parent
    }

    /// The path at which the children of one kind are listed.
    pub fn collection(&self, kind: &Kind) -> String {
        format!("{self}/{}", kind.collection)
    }

    /// The resource provider, such as `Microsoft.Compute`. A group has none.
    pub fn namespace(&self) -> Option<&'static str> {
        self.kind.lineage().get(1)?.collection.split('/').nth(1)
    }
}

impl PartialEq for ResourceId {
    fn eq(&self, other: &Self) -> bool {
        self.to_string().to_lowercase() == other.to_string().to_lowercase()
    }
}

impl Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/subscriptions/{}", self.subscription)?;
        self.kind
            .lineage()
            .iter()
            .zip(&self.names)
            .try_for_each(|(kind, name)| write!(f, "/{}/{name}", kind.collection))
    }
}

/// The ID of a resource of one kind, as the format of a property.
macro_rules! id_of {
    ($name:ident, $kind:expr, $what:literal) => {
        #[derive(Clone, PartialEq)]
        pub struct $name(pub ResourceId);

        serde_as_text!($name);

        impl Text for $name {}

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let expected = |_| format!("must be {}'s ID: {}", $what, $kind.form());
                ResourceId::parse(text, &$kind).map(Self).map_err(expected)
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id_of!(VaultId, VAULT, "a vault");
id_of!(IdentityId, IDENTITY, "a managed identity");
id_of!(ScaleSetId, SCALE_SET, "a scale set");
