//! What steady declares beyond Pulumi's format. It lives in `language.steady` blocks, which
//! Pulumi's tools carry along unread.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Guard;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Language<T: Default> {
    #[serde(default)]
    pub steady: T,
}

/// How the provider treats one property.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Rules {
    /// The provider's type that parses and compares the strings in this property.
    #[serde(skip_serializing_if = "is_default")]
    pub format: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub change: Change,
    #[serde(skip_serializing_if = "is_default")]
    pub unset: Unset,
    #[serde(skip_serializing_if = "is_default")]
    pub removed: Removed,
    /// The cloud does not store the value: the output repeats the input.
    #[serde(skip_serializing_if = "is_default")]
    pub local: bool,
    /// A list in which order and repeats mean nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub unordered: bool,
    /// A list for which empty and unset mean different things.
    #[serde(skip_serializing_if = "is_default")]
    pub empty_matters: bool,
    /// A zero, an empty list or an empty block counts as unset, as in the established provider.
    #[serde(skip_serializing_if = "is_default")]
    pub zero_is_unset: bool,
    /// By default a list loses its empty strings, and under `zero_is_unset` its empty blocks.
    #[serde(skip_serializing_if = "is_default")]
    pub blank_items: Option<BlankItems>,
    /// The input names what holds the object, and takes it along when deleted.
    #[serde(skip_serializing_if = "is_default")]
    pub container: bool,
    /// A setting fills the input in at creation, and a replacement keeps what it filled in.
    #[serde(skip_serializing_if = "is_default")]
    pub place: bool,
    /// Not part of the ID, yet no two objects have all such inputs in common.
    #[serde(skip_serializing_if = "is_default")]
    pub unique: bool,
    /// One object at a time can have the value, so a replacement that keeps it deletes first.
    #[serde(skip_serializing_if = "is_default")]
    pub exclusive: bool,
    /// What it names cannot be deleted while the object uses it, so the object goes first.
    #[serde(skip_serializing_if = "is_default")]
    pub blocks_delete: bool,
    /// It says where the content came from, which import cannot recover.
    #[serde(skip_serializing_if = "is_default")]
    pub provenance: bool,
    /// It tells namesakes apart, although the ID leaves it out.
    #[serde(skip_serializing_if = "is_default")]
    pub scopes_id: bool,
    /// It tells the object from a later namesake, in the established provider's state too.
    #[serde(skip_serializing_if = "is_default")]
    pub identity: bool,
    /// It can show what another resource declares, perhaps as a secret.
    #[serde(skip_serializing_if = "is_default")]
    pub secret_unless_declared: bool,
    /// It follows from other inputs, so an import does not declare it.
    #[serde(skip_serializing_if = "is_default")]
    pub not_imported: bool,
    /// An output that no update changes, so previews keep it known.
    #[serde(skip_serializing_if = "is_default")]
    pub stable: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub auto_name: Option<AutoName>,
    /// What a generated name begins with, such as `alias/`.
    #[serde(skip_serializing_if = "is_default")]
    pub name_stem: Option<String>,
    /// An input that, when set, begins the generated name in place of the resource's name.
    #[serde(skip_serializing_if = "is_default")]
    pub name_from: Option<String>,
    /// The provider setting that stands in when the input is unset.
    #[serde(skip_serializing_if = "is_default")]
    pub setting: Option<String>,
    /// Variables that the provider reads for an unset setting, first match first. They are kept
    /// out of `defaultInfo`, because an SDK would copy their values into the state.
    #[serde(skip_serializing_if = "is_default")]
    pub environment: Vec<String>,
    /// The established provider's key for this setting, such as `gcp:project`.
    #[serde(skip_serializing_if = "is_default")]
    pub incumbent: Option<String>,
    /// An older key of the established provider's, which holds one item of this list.
    #[serde(skip_serializing_if = "is_default")]
    pub incumbent_item: Option<String>,
    /// Switches inside a setting of the established provider's that call for a value of this one.
    #[serde(skip_serializing_if = "is_default")]
    pub incumbent_switches: Vec<Switches>,
    /// A map among the resources' inputs. The established provider may have stored the entries of
    /// this setting's member of the same name there, as if the program had declared them.
    #[serde(skip_serializing_if = "is_default")]
    pub merged_into: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub guard: Option<Guard>,
    /// In the text of a schema only: the enum of another module whose values this string takes.
    #[serde(skip_serializing_if = "is_default")]
    pub values_of: Option<String>,
    /// Resource objects that the SDKs take in place of this input's strings.
    #[serde(skip_serializing_if = "is_default")]
    pub accepts: Option<Accepts>,
}

impl Rules {
    pub fn incumbent_keys(&self) -> impl Iterator<Item = &str> {
        self.incumbent.iter().chain(&self.incumbent_item).map(String::as_str)
    }

    /// Copies one of [`Self::incumbent_keys`] to the key `own`, without showing the value.
    pub fn copy_command(&self, incumbent: &str, own: &str) -> String {
        match self.incumbent_item.as_deref() == Some(incumbent) {
            true => format!("pulumi config set {own} \"[$(pulumi config get {incumbent})]\""),
            false => format!("pulumi config get {incumbent} | pulumi config set {own}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepts {
    /// Tokens of any package. A resource of this package brings its aliases along.
    pub resources: Vec<String>,
    /// The output that stands for the resource.
    pub output: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switches {
    /// The established provider's key, and the member of its value that holds the switches.
    pub setting: String,
    pub group: String,
    pub names: Vec<String>,
    /// If true, one switch is on and none is off. If false, one is off.
    pub when: bool,
    pub value: String,
    /// The value makes deletes that cannot be undone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub irreversible: bool,
}

/// What a changed input leads to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    #[default]
    Update,
    /// A new object, under the same ID unless a `Rename` property changes too.
    Replace,
    /// A new object under another ID: the property is part of the ID.
    Rename,
    /// Nothing: only creation reads it.
    Ignore,
}

impl Change {
    pub fn replaces(self) -> bool {
        matches!(self, Self::Replace | Self::Rename)
    }
}

/// What an unset input asks of an object that has a value for it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Unset {
    #[default]
    Clear,
    /// The cloud chose the value, and it stays.
    Keep,
    /// The value stays unless the program used to declare it.
    ClearIfDeclared,
    /// The same, for a value that only a new object can be without.
    ReplaceIfDeclared,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum BlankItems {
    /// An empty string means something, or is a mistake that must not shorten the list.
    Kept,
    /// Empty blocks go too, and may leave an empty list.
    Dropped,
}

/// What follows when a program stops declaring an input that is [`Unset::Keep`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Removed {
    /// The default that it goes back to.
    #[serde(skip_serializing_if = "is_default")]
    pub to: Option<Value>,
    /// Why it stays as it is, to follow "because". It holds for the members inside too.
    #[serde(skip_serializing_if = "is_default")]
    pub stays: Option<String>,
    /// A sibling that takes its place. While that is set, nothing was removed.
    #[serde(skip_serializing_if = "is_default")]
    pub twin: Option<String>,
    /// A sibling that supplies the default at creation. While that is set, the value stays.
    #[serde(skip_serializing_if = "is_default")]
    pub default_from: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AutoName {
    pub max_length: usize,
    /// Only letters and digits are kept, a letter first, and no hyphen comes before the suffix.
    #[serde(default, skip_serializing_if = "is_default")]
    pub alphanumeric: bool,
    /// Underscores take the place of hyphens.
    #[serde(default, skip_serializing_if = "is_default")]
    pub underscores: bool,
    /// Only lower-case letters, digits and hyphens, a letter first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lowercase: bool,
    /// Check leaves the input unset, and the resource makes the name when it is created.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deferred: bool,
}

/// What is declared of a resource or function beyond its properties.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Manual {
    /// Inputs that make a working example.
    #[serde(skip_serializing_if = "is_default")]
    pub example: Map<String, Value>,
    /// The forms of ID that import accepts; none when the resource cannot be imported.
    #[serde(skip_serializing_if = "is_default")]
    pub imports: Vec<String>,
    /// What a delete does, and what it leaves behind.
    #[serde(skip_serializing_if = "is_default")]
    pub delete: String,
    /// What the caller needs, by what it is needed for.
    #[serde(skip_serializing_if = "is_default")]
    pub permissions: IndexMap<String, Vec<String>>,
    /// The established provider's inputs that steady lacks, each with the reason.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub unsupported: IndexMap<String, String>,
    /// An object holds what no program can make again, so it is never deleted before it has a
    /// successor.
    #[serde(skip_serializing_if = "is_default")]
    pub irreplaceable: bool,
    /// The cloud numbers the objects, so that equal inputs never mean the same one.
    #[serde(skip_serializing_if = "is_default")]
    pub unnamed: bool,
    /// What a delete leaves keeps the name, so no replacement can have it.
    #[serde(skip_serializing_if = "is_default")]
    pub name_outlives_delete: bool,
    /// The ID names a version, so a refresh stores the one that it has read.
    #[serde(skip_serializing_if = "is_default")]
    pub versioned_id: bool,
    /// A function that asks no cloud, so that no setting matters to it.
    #[serde(skip_serializing_if = "is_default")]
    pub offline: bool,
}
