//! Inputs that shared modules spell out at their defaults. That never stops or replaces an instance.

use serde_json::{Value as Json, json};
use steady_core::error::Error;
use steady_core::lifecycle::IMPORTED;
use steady_core::resource::{Action, Prior, Review};
use steady_core::value::{Field, Path, Properties, Value};

use super::{Inputs, Outputs};
use crate::known::Known;

/// What EC2 means where it reports nothing.
fn unreported() -> [(Path, Json); 9] {
    let (of, within) = (Path::of, |block, member| Path::of(block).key(member));
    [
        (of(Inputs::TENANCY.name), json!("default")),
        (of(Inputs::INSTANCE_INITIATED_SHUTDOWN_BEHAVIOR.name), json!("stop")),
        (of(Inputs::ENCLAVE_OPTIONS.name), json!({"enabled": false})),
        (of(Inputs::MAINTENANCE_OPTIONS.name), json!({"autoRecovery": "default"})),
        (
            of(Inputs::CAPACITY_RESERVATION_SPECIFICATION.name),
            json!({"capacityReservationPreference": "open"}),
        ),
        (of(Inputs::PRIVATE_DNS_NAME_OPTIONS.name), json!({"hostnameType": "ip-name"})),
        (of(Inputs::CPU_OPTIONS.name), json!({})),
        (within(Inputs::CPU_OPTIONS.name, "amdSevSnp"), json!("disabled")),
        (within(Inputs::CPU_OPTIONS.name, "nestedVirtualization"), json!("disabled")),
    ]
}

/// For the inputs that the program declares, so that the outputs of the others stay as EC2 gave them.
pub fn fill_in(prior: &mut Prior, inputs: &Properties) {
    for (path, default) in unreported() {
        let is_blank = |value: &Value| *value == Value::Null || value.as_str() == Some("");
        if path.find(&inputs.values).is_some() && path.find(&prior.outputs.values).is_none_or(is_blank) {
            path.set(Some(default.into()), &mut prior.outputs.values);
        }
    }
}

/// Whether the inputs leave each of the four disruptive settings at its default, if they name it.
fn spelt_out(inputs: &Known) -> [(&'static str, Option<bool>); 4] {
    [
        (Inputs::TENANCY.name, inputs.get(Inputs::TENANCY).map(|tenancy| tenancy == "default")),
        (Inputs::HIBERNATION.name, inputs.get(Inputs::HIBERNATION).map(|on| !on)),
        (
            Inputs::ENCLAVE_OPTIONS.name,
            inputs.get(Inputs::ENCLAVE_OPTIONS).map(|it| it.enabled != Some(true)),
        ),
        (Inputs::ENABLE_PRIMARY_IPV6.name, inputs.get(Inputs::ENABLE_PRIMARY_IPV6).map(|on| !on)),
    ]
}

pub fn review(review: &mut Review<'_>) {
    let (before, now) = (spelt_out(&Known::declared(review.prior)), spelt_out(&Known::of(review.inputs)));
    let is_imported = review.prior.inputs.values.contains_key(IMPORTED);
    for ((name, was_default), (_, is_default)) in before.into_iter().zip(now) {
        if is_default != Some(false)
            && review.inputs.values.get(name).is_none_or(Value::is_known)
            && (was_default != Some(false) || is_imported)
        {
            review.treat_as(Field::<()>::new(name), Action::Ignore);
        }
    }
    if now[3].1 == Some(true) && review.differs(Inputs::ENABLE_PRIMARY_IPV6) {
        review.treat_as(Inputs::ENABLE_PRIMARY_IPV6, Action::Replace);
    }
    // An older release did not read these, so the instance may well have them.
    let at_launch = [
        Inputs::HIBERNATION.name,
        Inputs::ENCLAVE_OPTIONS.name,
        Inputs::PRIMARY_NETWORK_INTERFACE.name,
        Inputs::NETWORK_INTERFACES.name,
        Inputs::SECONDARY_NETWORK_INTERFACES.name,
    ];
    let is_unread = !review.prior.is_inherited() && review.prior.outputs.is_unset(Outputs::PASSWORD_DATA);
    let unknown = at_launch.into_iter().find(|name| is_unread && review.differs(Field::<()>::new(name)));
    let refusal = |name| {
        Error::permanent(format!("the state does not say what `{name}` is"))
            .advise("Run `pulumi refresh` first.")
    };
    review.replacement().refuse(unknown.map(refusal));
}

/// A refresh would write another value into the inputs, and the default would then look like a change.
pub fn keep_spelt_out(outputs: &mut Outputs, inputs: &Known) {
    let [tenancy, hibernation, enclave, primary] =
        spelt_out(inputs).map(|(_, is_default)| is_default == Some(true));
    if tenancy {
        outputs.tenancy = "default".into();
    }
    outputs.hibernation = outputs.hibernation.filter(|_| !hibernation).or(Some(false));
    outputs.enclave_options.enabled = outputs.enclave_options.enabled.filter(|_| !enclave).or(Some(false));
    outputs.enable_primary_ipv6 = outputs.enable_primary_ipv6.filter(|_| !primary).or(Some(false));
}
