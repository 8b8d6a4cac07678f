//! From a method and a path to the call that they mean.

use percent_encoding::percent_decode_str;

use crate::google::error::{Error, Result, require};
use crate::google::{PROJECT, PROJECT_NUMBER};
use crate::message::Request;

#[derive(Clone, Copy, PartialEq)]
pub enum Rpc {
    CreateRing,
    GetRing,
    ListRings,
    DeleteRing,
    CreateKey,
    GetKey,
    ListKeys,
    UpdateKey,
    UpdatePrimary,
    DeleteKey,
    CreateVersion,
    GetVersion,
    ListVersions,
    UpdateVersion,
    DestroyVersion,
    RestoreVersion,
    DeleteVersion,
    Encrypt,
    Decrypt,
    GetPublicKey,
    AsymmetricDecrypt,
    GetPolicy,
    SetPolicy,
    TestPermissions,
    GetOperation,
    GetRetired,
    ListRetired,
    NotSimulated,
}

const LOCATION: &str = "locations";
const RING: &str = "keyRings";
const KEY: &str = "cryptoKeys";
const VERSION: &str = "cryptoKeyVersions";
const OPERATION: &str = "operations";
const RETIRED: &str = "retiredResources";

/// The method, the kind of resource named, what follows its name, the call, and its permission.
const ROUTES: &[(&str, &str, &str, Rpc, &str)] = &[
    ("POST", LOCATION, "/keyRings", Rpc::CreateRing, "keyRings.create"),
    ("GET", LOCATION, "/keyRings", Rpc::ListRings, "keyRings.list"),
    ("GET", LOCATION, "/retiredResources", Rpc::ListRetired, "retiredResources.list"),
    ("GET", RETIRED, "", Rpc::GetRetired, "retiredResources.get"),
    ("GET", OPERATION, "", Rpc::GetOperation, "operations.get"),
    ("GET", RING, "", Rpc::GetRing, "keyRings.get"),
    ("DELETE", RING, "", Rpc::DeleteRing, "keyRings.delete"),
    ("GET", RING, ":getIamPolicy", Rpc::GetPolicy, "keyRings.getIamPolicy"),
    ("POST", RING, ":setIamPolicy", Rpc::SetPolicy, "keyRings.setIamPolicy"),
    ("POST", RING, ":testIamPermissions", Rpc::TestPermissions, "keyRings.testIamPermissions"),
    ("POST", RING, "/cryptoKeys", Rpc::CreateKey, "cryptoKeys.create"),
    ("GET", RING, "/cryptoKeys", Rpc::ListKeys, "cryptoKeys.list"),
    ("GET", KEY, "", Rpc::GetKey, "cryptoKeys.get"),
    ("PATCH", KEY, "", Rpc::UpdateKey, "cryptoKeys.update"),
    ("DELETE", KEY, "", Rpc::DeleteKey, "cryptoKeys.delete"),
    ("POST", KEY, ":updatePrimaryVersion", Rpc::UpdatePrimary, "cryptoKeys.update"),
    ("POST", KEY, ":encrypt", Rpc::Encrypt, "cryptoKeyVersions.useToEncrypt"),
    ("POST", KEY, ":decrypt", Rpc::Decrypt, "cryptoKeyVersions.useToDecrypt"),
    ("GET", KEY, ":getIamPolicy", Rpc::GetPolicy, "cryptoKeys.getIamPolicy"),
    ("POST", KEY, ":setIamPolicy", Rpc::SetPolicy, "cryptoKeys.setIamPolicy"),
    ("POST", KEY, ":testIamPermissions", Rpc::TestPermissions, "cryptoKeys.testIamPermissions"),
    ("POST", KEY, "/cryptoKeyVersions", Rpc::CreateVersion, "cryptoKeyVersions.create"),
    ("GET", KEY, "/cryptoKeyVersions", Rpc::ListVersions, "cryptoKeyVersions.list"),
    ("POST", KEY, "/cryptoKeyVersions:import", Rpc::NotSimulated, "cryptoKeyVersions.create"),
    ("GET", VERSION, "", Rpc::GetVersion, "cryptoKeyVersions.get"),
    ("PATCH", VERSION, "", Rpc::UpdateVersion, "cryptoKeyVersions.update"),
    ("DELETE", VERSION, "", Rpc::DeleteVersion, "cryptoKeyVersions.delete"),
    ("POST", VERSION, ":destroy", Rpc::DestroyVersion, "cryptoKeyVersions.destroy"),
    ("POST", VERSION, ":restore", Rpc::RestoreVersion, "cryptoKeyVersions.restore"),
    ("POST", VERSION, ":encrypt", Rpc::Encrypt, "cryptoKeyVersions.useToEncrypt"),
    ("GET", VERSION, "/publicKey", Rpc::GetPublicKey, "cryptoKeyVersions.viewPublicKey"),
    ("POST", VERSION, ":asymmetricDecrypt", Rpc::AsymmetricDecrypt, "cryptoKeyVersions.useToDecrypt"),
    ("POST", VERSION, ":asymmetricSign", Rpc::NotSimulated, "cryptoKeyVersions.useToSign"),
    ("POST", VERSION, ":macSign", Rpc::NotSimulated, "cryptoKeyVersions.useToSign"),
    ("POST", VERSION, ":macVerify", Rpc::NotSimulated, "cryptoKeyVersions.useToVerify"),
    ("POST", VERSION, ":rawEncrypt", Rpc::NotSimulated, "cryptoKeyVersions.useToEncrypt"),
    ("POST", VERSION, ":rawDecrypt", Rpc::NotSimulated, "cryptoKeyVersions.useToDecrypt"),
    ("POST", VERSION, ":decapsulate", Rpc::NotSimulated, "cryptoKeyVersions.useToDecapsulate"),
];

impl Rpc {
    pub fn is_write(self) -> bool {
        matches!(
            self,
            Self::CreateRing
                | Self::DeleteRing
                | Self::CreateKey
                | Self::UpdateKey
                | Self::UpdatePrimary
                | Self::DeleteKey
                | Self::CreateVersion
                | Self::UpdateVersion
                | Self::DestroyVersion
                | Self::RestoreVersion
                | Self::DeleteVersion
                | Self::SetPolicy
        )
    }

    pub fn is_cryptography(self) -> bool {
        matches!(self, Self::Encrypt | Self::Decrypt | Self::GetPublicKey | Self::AsymmetricDecrypt)
    }
}

pub struct Route {
    pub rpc: Rpc,
    /// The resource addressed, or the parent of the collection addressed.
    pub resource: String,
    pub project: String,
    pub location: String,
    /// The ids below the location.
    ids: Vec<String>,
    permission: &'static str,
}

impl Route {
    pub fn of(request: &Request) -> Option<Self> {
        let path = request.path.strip_prefix("/v1/")?;
        let segments: Vec<&str> = path.split('/').collect();
        let name_length = if segments.len().is_multiple_of(2) {
            // Only in the last segment does a colon start a verb: a project id may hold one too.
            let last = segments.last()?;
            path.len() - last.find(':').map_or(0, |colon| last.len() - colon)
        } else {
            path.rfind('/')?
        };
        let (name, suffix) = path.split_at(name_length);
        let name = &name.replacen(&format!("projects/{PROJECT_NUMBER}/"), &format!("projects/{PROJECT}/"), 1);

        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let collections: Vec<&str> = name.split('/').step_by(2).collect();
        let kind = match collections.strip_prefix(&["projects", LOCATION])? {
            [] => LOCATION,
            [kind @ (RING | OPERATION | RETIRED)] | [RING, kind @ KEY] | [RING, KEY, kind @ VERSION] => kind,
            _ => return None,
        };
        if name.split('/').any(str::is_empty) {
            return None;
        }
        let wanted = (request.method.as_str(), kind, suffix);
        let (.., rpc, permission) = ROUTES.iter().find(|route| (route.0, route.1, route.2) == wanted)?;
        let mut ids = name.split('/').skip(1).step_by(2).map(decode);
        let (project, location) = (ids.next()?, ids.next()?);
        Some(Self { rpc: *rpc, resource: decode(name), project, location, ids: ids.collect(), permission })
    }

    pub fn permission(&self) -> String {
        format!("cloudkms.{}", self.permission)
    }

    pub fn check_name(&self) -> Result<()> {
        let in_project = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '.' | ':');
        let project_is_valid = self.project.starts_with(|first: char| first.is_ascii_alphanumeric())
            && self.project.chars().all(in_project);
        require(project_is_valid, format!("Invalid project '{}' in the resource name.", self.project))?;
        if !is_location(&self.location) {
            return Err(Error::misrouted(&self.location, "global"));
        }
        self.ids.iter().try_for_each(|id| check_id("name", id))
    }
}

/// Knows the shape of locations instead of their list, which grows.
fn is_location(location: &str) -> bool {
    let is_word = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase());
    let stem = location.trim_end_matches(|letter: char| letter.is_ascii_digit());
    if stem == location {
        return matches!(location, "global" | "europe" | "asia")
            || (location.len() == 2 && is_word(location));
    }
    stem.split('-').all(is_word)
}

pub fn check_id(field: &str, id: &str) -> Result<()> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    require(
        (1..=63).contains(&id.len()) && id.bytes().all(allowed),
        format!("The id '{id}' in the field {field} does not match [a-zA-Z0-9_-]{{1,63}}."),
    )
}
