//! Cloud KMS, REST v1.

mod crypto;
mod deletion;
mod filter;
pub(super) mod gate;
mod iam;
mod keys;
mod lists;
mod material;
pub(crate) mod model;
mod paging;
mod render;
mod route;
mod store;
mod versions;

use std::collections::HashMap;

use model::VersionId;
pub(super) use route::Route;
use route::Rpc;
use serde_json::Value;

use super::Env;
use super::error::{Code, Error, Result, not_updatable, require};
use super::policy::Identities;
use super::wire::{Input, camel_case};
use crate::message::{Request, Response};

#[derive(Default)]
pub(crate) struct Kms {
    pub store: store::Store,
    pub gate: gate::Gate,
    /// Made on first use, since most keys never encrypt anything.
    materials: HashMap<VersionId, material::Material>,
    operations: HashMap<String, deletion::Operation>,
}

/// One call, as its handler sees it.
struct KmsCall<'a> {
    /// The resource addressed, or the parent of the collection addressed.
    name: &'a str,
    input: Input<'a>,
    env: Env<'a>,
    identities: &'a dyn Identities,
}

impl KmsCall<'_> {
    /// The paths of the `updateMask` parameter, in camelCase.
    fn update_mask(&mut self) -> Result<Vec<String>> {
        let mask = self.input.text("updateMask");
        require(!mask.is_empty(), "The field update_mask is required.")?;
        if mask.contains('_') && self.env.settings.variations.refuse_snake_case_masks {
            return Err(not_updatable(mask));
        }
        Ok(mask.split(',').map(camel_case).collect())
    }
}

impl Kms {
    pub fn answer(
        &mut self,
        route: &Route,
        request: &Request,
        identities: &dyn Identities,
        env: Env,
        stale: bool,
    ) -> Result<Response> {
        route.check_name()?;
        let mut call = KmsCall { name: &route.resource, input: Input::new(request)?, env, identities };
        if stale {
            self.store.flip();
        }
        let outcome = self.dispatch(route.rpc, &mut call);
        if stale {
            self.store.flip();
        }
        if route.rpc.is_write() && outcome.is_ok() {
            self.store.commit();
        }
        Ok(call.input.reply(outcome?))
    }

    /// Each handler checks everything before it changes anything.
    fn dispatch(&mut self, rpc: Rpc, call: &mut KmsCall) -> Result<Value> {
        let store = &mut self.store;
        match rpc {
            Rpc::CreateRing => keys::create_ring(store, call),
            Rpc::GetRing => keys::get_ring(store, call),
            Rpc::ListRings => lists::rings(store, call),
            Rpc::DeleteRing => self.delete_ring(call),
            Rpc::CreateKey => keys::create(store, call),
            Rpc::GetKey => keys::get(store, call),
            Rpc::ListKeys => lists::keys(store, call),
            Rpc::UpdateKey => keys::update(store, call),
            Rpc::UpdatePrimary => keys::update_primary(store, call),
            Rpc::DeleteKey => self.delete_key(call),
            Rpc::CreateVersion => versions::create(store, call),
            Rpc::GetVersion => versions::get(store, call),
            Rpc::ListVersions => lists::versions(store, call),
            Rpc::UpdateVersion => versions::update(store, call),
            Rpc::DestroyVersion => versions::destroy(store, call),
            Rpc::RestoreVersion => versions::restore(store, call),
            Rpc::DeleteVersion => self.delete_version(call),
            Rpc::Encrypt => self.encrypt(call),
            Rpc::Decrypt => self.decrypt(call),
            Rpc::GetPublicKey => self.public_key(call),
            Rpc::AsymmetricDecrypt => self.asymmetric_decrypt(call),
            Rpc::GetPolicy => iam::get(store, call),
            Rpc::SetPolicy => iam::set(store, call),
            Rpc::TestPermissions => iam::test_permissions(store, call),
            Rpc::GetOperation => self.get_operation(call),
            Rpc::GetRetired => deletion::get_retired(store, call),
            Rpc::ListRetired => lists::retired(store, call),
            Rpc::NotSimulated => {
                Err(Error::new(Code::Unimplemented, "steady-sim does not simulate this method."))
            }
        }
    }

    pub fn erase(&mut self, name: &str) -> Result<()> {
        for id in self.store.erase(name)? {
            self.materials.remove(&id);
        }
        Ok(())
    }
}
