//! A project's custom role.

use serde_json::{Value as Json, json};
use steady_core::error::Error;
use steady_core::resource::Problems;
use steady_core::value::Properties;

use super::undeletable::UndeletableInputs;
use crate::GcpCall;
use crate::formats::names::{Collections, ObjectName, ROLE};
use crate::newcomers::Newcomer;
use crate::rest::{Iam, fill_in, rename};
use crate::types::gcp_projects::IamCustomRoleInputs as Inputs;

const INCLUDED: &str = "includedPermissions";

impl UndeletableInputs for Inputs {
    const COLLECTIONS: Collections = ROLE;
    const ID_INPUTS: &[&str] = &[Self::ROLE_ID.name];
    const MASKS: &[(&str, &str)] = &[
        (Self::TITLE.name, "title"),
        (Self::DESCRIPTION.name, "description"),
        (Self::PERMISSIONS.name, INCLUDED),
        (Self::STAGE.name, "stage"),
    ];
    const WINDOW_DAYS: i64 = 7;
    const HAS_OPERATIONS: bool = false;

    fn check(inputs: &Properties, problems: &mut Problems) {
        if inputs.get(Self::PERMISSIONS).is_some_and(|all| all.is_empty()) {
            problems.with(Self::PERMISSIONS, "must have at least one");
        }
    }

    fn to_wire(fields: &mut Json) {
        rename(fields, Self::PERMISSIONS.name, INCLUDED);
    }

    fn from_wire(live: &mut Json, known: &Json) {
        rename(live, INCLUDED, Self::PERMISSIONS.name);
        fill_in(live, json!({"title": "", "permissions": [], "stage": "ALPHA", "deleted": false}));
        // Google sorts them.
        let (order, all) = (
            known[Self::PERMISSIONS.name].as_array(),
            live.get_mut(Self::PERMISSIONS.name).and_then(Json::as_array_mut),
        );
        if let Some((order, all)) = order.zip(all) {
            all.sort_by_cached_key(|permission| order.iter().position(|it| it == permission));
        }
    }

    fn creation(api: &Iam, name: &ObjectName, fields: Json) -> GcpCall {
        GcpCall::post(
            &api.endpoint,
            name.collection(),
            format!("create {name}"),
            json!({"roleId": name.id(), "role": fields}),
        )
    }

    fn newcomer(name: &ObjectName) -> Option<Newcomer> {
        Some(Newcomer::Role(name.id().into()))
    }

    fn explain(_: &Iam, _: &ObjectName, refusal: Error) -> Error {
        match refusal.message.contains("marked for deletion") {
            true => refusal.advise("A role can be undeleted for 7 days, and holds its ID for up to 44. Choose another `roleId`, or leave it unset."),
            false => refusal,
        }
    }
}
