//! From a method and a path to the handler that they mean.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{IdentityCall, Store, accounts, pools, projects, roles, secrets, versions};
use crate::google::error::Result;
use crate::message::Request;

/// Each checks everything before it changes anything.
type Handler = fn(&mut Store, &mut IdentityCall) -> Result<Value>;

/// The method, the collections below the project, what follows the name, and the permission.
#[rustfmt::skip]
const ROUTES: &[(&str, &str, &str, Handler, &str)] = &[
    ("POST", "locations", "/workloadIdentityPools", pools::create, "iam.workloadIdentityPools.create"),
    ("GET", "locations/workloadIdentityPools", "", pools::get, "iam.workloadIdentityPools.get"),
    ("PATCH", "locations/workloadIdentityPools", "", pools::update, "iam.workloadIdentityPools.update"),
    ("DELETE", "locations/workloadIdentityPools", "", pools::delete, "iam.workloadIdentityPools.delete"),
    ("POST", "locations/workloadIdentityPools", ":undelete", pools::undelete, "iam.workloadIdentityPools.undelete"),
    ("GET", "locations/workloadIdentityPools/operations", "", pools::get_operation, "iam.workloadIdentityPools.get"),
    ("POST", "locations/workloadIdentityPools", "/providers", pools::create, "iam.workloadIdentityPoolProviders.create"),
    ("GET", "locations/workloadIdentityPools/providers", "", pools::get, "iam.workloadIdentityPoolProviders.get"),
    ("PATCH", "locations/workloadIdentityPools/providers", "", pools::update, "iam.workloadIdentityPoolProviders.update"),
    ("DELETE", "locations/workloadIdentityPools/providers", "", pools::delete, "iam.workloadIdentityPoolProviders.delete"),
    ("POST", "locations/workloadIdentityPools/providers", ":undelete", pools::undelete, "iam.workloadIdentityPoolProviders.undelete"),
    ("GET", "locations/workloadIdentityPools/providers/operations", "", pools::get_operation, "iam.workloadIdentityPoolProviders.get"),
    ("GET", "locations/workloadIdentityPools", "/providers", pools::list_providers, "iam.workloadIdentityPoolProviders.list"),
    ("GET", "locations/workloadIdentityPools", ":listAttestationRules", pools::list_rules, "iam.workloadIdentityPools.getAttestationRules"),
    ("POST", "locations/workloadIdentityPools", ":setAttestationRules", pools::set_rules, "iam.workloadIdentityPools.setAttestationRules"),
    ("POST", "", "/roles", roles::create, "iam.roles.create"),
    ("GET", "roles", "", roles::get, "iam.roles.get"),
    ("PATCH", "roles", "", roles::update, "iam.roles.update"),
    ("DELETE", "roles", "", roles::delete, "iam.roles.delete"),
    ("POST", "roles", ":undelete", roles::undelete, "iam.roles.undelete"),
    ("POST", "", "/serviceAccounts", accounts::create, "iam.serviceAccounts.create"),
    ("GET", "serviceAccounts", "", accounts::get, "iam.serviceAccounts.get"),
    ("PATCH", "serviceAccounts", "", accounts::update, "iam.serviceAccounts.update"),
    ("DELETE", "serviceAccounts", "", accounts::delete, "iam.serviceAccounts.delete"),
    ("POST", "serviceAccounts", ":undelete", accounts::undelete, "iam.serviceAccounts.undelete"),
    ("POST", "serviceAccounts", ":enable", accounts::enable, "iam.serviceAccounts.enable"),
    ("POST", "serviceAccounts", ":disable", accounts::disable, "iam.serviceAccounts.disable"),
    ("GET", "", "", projects::get, "resourcemanager.projects.get"),
    ("GET", "", "/billingInfo", projects::get_billing, "billing.resourceAssociations.list"),
    ("POST", "", "/secrets", secrets::create, "secretmanager.secrets.create"),
    ("GET", "secrets", "", secrets::get, "secretmanager.secrets.get"),
    ("PATCH", "secrets", "", secrets::update, "secretmanager.secrets.update"),
    ("DELETE", "secrets", "", secrets::delete, "secretmanager.secrets.delete"),
    ("POST", "", ":getIamPolicy", projects::get_policy, "resourcemanager.projects.getIamPolicy"),
    ("POST", "", ":setIamPolicy", projects::set_policy, "resourcemanager.projects.setIamPolicy"),
    ("POST", "serviceAccounts", ":getIamPolicy", accounts::get_policy, "iam.serviceAccounts.getIamPolicy"),
    ("POST", "serviceAccounts", ":setIamPolicy", accounts::set_policy, "iam.serviceAccounts.setIamPolicy"),
    ("GET", "secrets", ":getIamPolicy", secrets::get_policy, "secretmanager.secrets.getIamPolicy"),
    ("POST", "secrets", ":setIamPolicy", secrets::set_policy, "secretmanager.secrets.setIamPolicy"),
    ("POST", "secrets", ":addVersion", versions::add, "secretmanager.versions.add"),
    ("GET", "secrets", "/versions", versions::list, "secretmanager.versions.list"),
    ("GET", "secrets/versions", "", versions::get, "secretmanager.versions.get"),
    ("GET", "secrets/versions", ":access", versions::access, "secretmanager.versions.access"),
    ("POST", "secrets/versions", ":enable", versions::enable, "secretmanager.versions.enable"),
    ("POST", "secrets/versions", ":disable", versions::disable, "secretmanager.versions.disable"),
    ("POST", "secrets/versions", ":destroy", versions::destroy, "secretmanager.versions.destroy"),
];

pub struct Route {
    pub name: String,
    pub permission: &'static str,
    pub is_write: bool,
    pub(super) handler: Handler,
}

impl Route {
    pub fn of(request: &Request) -> Option<Self> {
        let path = percent_decode_str(request.path.strip_prefix("/v1/")?).decode_utf8_lossy();
        ROUTES.iter().find_map(|(method, collections, suffix, handler, permission)| {
            let name = path.strip_suffix(suffix).filter(|_| request.method == *method)?;
            let parts: Vec<_> = name.strip_prefix("projects/")?.split('/').collect();
            let found = parts.iter().skip(1).step_by(2).copied().collect::<Vec<_>>().join("/");
            // Only a project's ID may hold a colon, after a domain.
            let is_id = |(at, id): (usize, &&str)| {
                !id.is_empty() && id.split_once(':').is_none_or(|(domain, _)| at == 0 && domain.contains('.'))
            };
            let is_write = *method != "GET" && *suffix != ":getIamPolicy";
            let fits = found == *collections && parts.len() % 2 == 1 && parts.iter().enumerate().all(is_id);
            fits.then(|| Self { name: name.into(), permission, is_write, handler: *handler })
        })
    }

    pub fn service(&self) -> &'static str {
        match self.permission.split('.').next() {
            Some("iam") => "iam",
            Some("secretmanager") => "secretmanager",
            Some("billing") => "cloudbilling",
            _ => "cloudresourcemanager",
        }
    }

    pub fn has_payload(&self) -> bool {
        self.permission == "secretmanager.versions.access"
    }
}
