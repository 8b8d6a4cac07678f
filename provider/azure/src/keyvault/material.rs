//! Which changes of a key need new material. They add a version, so that the old material stays.

use steady_core::resource::{Action, Change, Prior, Review};
use steady_core::value::{Field, Properties};

use super::public_key::current_curve_name;
use super::rotation;
use crate::types::azure_keyvault::{KeyInputs as Inputs, KeyOutputs as Outputs, KeyReleasePolicy, KeyType};

const OF_A_VERSION: [&str; 9] = [
    Outputs::VERSION.name,
    Outputs::VERSIONED_ID.name,
    Outputs::RESOURCE_ID.name,
    Outputs::N.name,
    Outputs::E.name,
    Outputs::X.name,
    Outputs::Y.name,
    Outputs::PUBLIC_KEY_PEM.name,
    Outputs::PUBLIC_KEY_OPENSSH.name,
];

pub fn is_rsa(kind: &KeyType) -> bool {
    matches!(kind, KeyType::Rsa | KeyType::RsaHsm)
}

/// Whether a version's release policy can be edited to this one.
pub fn may_become(had: Option<&KeyReleasePolicy>, wanted: &KeyReleasePolicy) -> bool {
    had.is_some_and(|had| {
        had.immutable != Some(true) || (had.json == wanted.json && wanted.immutable == Some(true))
    })
}

pub fn review(review: &mut Review<'_>) {
    let Review { prior, inputs, .. } = *review;
    let curve =
        |side: &Properties| Some(current_curve_name(&side.get(Inputs::CURVE)?.to_string()).to_owned());
    if curve(inputs).is_some_and(|wanted| Some(wanted) == curve(&prior.outputs)) {
        review.treat_as(Inputs::CURVE, Action::Ignore);
    }
    let causes = beyond_an_edit(prior, inputs).filter(|input| review.differs(*input));
    let causes: Vec<_> = causes.map(|input| input.name).collect();
    let rotates = rotation::will_have_policy(prior, inputs);
    if let Some(date) = prior.outputs.get(Outputs::EXPIRATION_DATE)
        && rotates
        && causes == [Inputs::EXPIRATION_DATE.name]
    {
        review.treat_as(Inputs::EXPIRATION_DATE, Action::Ignore);
        return review.update().warn(format!(
            "removing `expirationDate` from the program changes nothing, because the rotation policy decides \
             when later versions expire. The current one still expires at {date}"
        ));
    }
    if causes.is_empty() {
        return;
    }
    review.require_update("the key needs a new version", &OF_A_VERSION);
    if review.differs(Inputs::KEY_TYPE) {
        review.mark_unknown(Outputs::KEY_SIZE);
        review.mark_unknown(Outputs::CURVE);
    }
    // What the program does not declare may differ in a new version, such as the expiry that rotation gives.
    for name in [Outputs::NOT_BEFORE_DATE.name, Outputs::EXPIRATION_DATE.name, Outputs::RELEASE_POLICY.name] {
        let output = Field::<()>::new(name);
        let by_rotation = name == Outputs::EXPIRATION_DATE.name && rotates;
        if inputs.is_unset(output) && (by_rotation || !prior.outputs.is_unset(output)) {
            review.mark_unknown(output);
        }
    }
    review.update().warn(format!(
        "changing `{}` adds a version with new material. The earlier versions stay. `versionedId` names the \
         new one at once, and `id` after a refresh",
        causes.join("` and `")
    ));
}

/// Goes by the state, as the preview did. A version that was added outside causes no other.
pub fn must_change(change: &Change<'_, Inputs>) -> bool {
    beyond_an_edit(change.prior, change.declared).any(|input| change.touches(input))
}

/// The inputs that the stored version could not be edited to match. An unknown one may be among them.
fn beyond_an_edit(prior: &Prior, inputs: &Properties) -> impl Iterator<Item = Field<()>> + use<> {
    let had = &prior.outputs;
    let sheds = |date: Field<_>| (date.name, had.get(date).is_some() && inputs.is_unset(date));
    let release = had.get(Outputs::RELEASE_POLICY);
    let release_is_fixed = match inputs.get(Inputs::RELEASE_POLICY) {
        Some(wanted) => !may_become(release.as_ref(), &wanted),
        None if inputs.is_unset(Inputs::RELEASE_POLICY) => release.is_some(),
        None => release.is_none_or(|policy| policy.immutable == Some(true)),
    };
    let inputs = [
        (Inputs::KEY_TYPE.name, had.get(Inputs::KEY_TYPE) != inputs.get(Inputs::KEY_TYPE)),
        (Inputs::KEY_SIZE.name, had.get(Inputs::KEY_SIZE) != inputs.get(Inputs::KEY_SIZE)),
        (Inputs::CURVE.name, had.get(Inputs::CURVE) != inputs.get(Inputs::CURVE)),
        sheds(Inputs::NOT_BEFORE_DATE),
        sheds(Inputs::EXPIRATION_DATE),
        (Inputs::RELEASE_POLICY.name, release_is_fixed),
    ];
    inputs.into_iter().filter(|(_, beyond)| *beyond).map(|(name, _)| Field::new(name))
}
