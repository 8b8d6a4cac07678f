//! Whether a launch asked for a public address. EC2 shows only the address that there is now, which
//! a stop takes away and an Elastic IP takes the place of. So for an instance that steady did not
//! launch, the state may hold a guess, and no guess replaces an instance.

use steady_core::error::{Error, Result};
use steady_core::resource::{Action, Change, Prior, Review, StateOf};

use super::api::Described;
use super::{Inputs, Instance, Outputs};
use crate::client::Client;

/// A note in the state: EC2 has not confirmed `associatePublicIpAddress`.
const GUESSED: &str = "publicAddressGuessed";

fn evidence(live: &Described) -> Option<bool> {
    let owner = live.primary_interface().and_then(|it| it.association.as_ref()).map(|it| &it.ip_owner_id);
    match owner {
        Some(owner) => (owner == "amazon").then_some(true),
        None => (live.state() == "running" && live.ip_address.is_empty()).then_some(false),
    }
}

pub fn note_guess(state: &mut StateOf<Instance>, live: &Described, prior: Option<&Prior>) {
    let is_unproven =
        prior.is_none_or(|prior| prior.is_inherited() || prior.facts.notes.contains_key(GUESSED));
    if is_unproven && evidence(live) != Some(state.outputs.associate_public_ip_address) {
        state.facts.notes.insert(GUESSED.into(), "true".into());
    }
}

pub fn review(review: &mut Review<'_>) {
    let prior = review.prior;
    let may_be_elastic =
        prior.is_inherited() && prior.outputs.get(Outputs::ASSOCIATE_PUBLIC_IP_ADDRESS) == Some(true);
    if may_be_elastic || prior.facts.notes.contains_key(GUESSED) {
        review.treat_as(Inputs::ASSOCIATE_PUBLIC_IP_ADDRESS, Action::Update);
    }
}

/// Takes the program's word in place of a guess.
pub fn correct_guess(
    ec2: &Client<'_>,
    now: &Described,
    live: &mut StateOf<Instance>,
    change: &Change<'_, Inputs>,
) -> Result<()> {
    let touched = change.touches(Inputs::ASSOCIATE_PUBLIC_IP_ADDRESS);
    let Some(wanted) = change.want.associate_public_ip_address.filter(|_| touched) else { return Ok(()) };
    match evidence(now) {
        Some(shown) if shown != wanted => {
            return Err(Error::permanent("only a new launch can change `associatePublicIpAddress`")
                .advise("Nothing was touched. After `pulumi refresh`, the preview shows the replacement."));
        }
        Some(_) => {}
        None => ec2.cx.report.warn(format!(
            "EC2 does not show whether {} was launched with a public address, so the new \
             `associatePublicIpAddress` is only recorded. It takes effect when the instance is replaced",
            ec2.subject
        )),
    }
    live.outputs.associate_public_ip_address = wanted;
    live.facts.notes.remove(GUESSED);
    Ok(())
}
