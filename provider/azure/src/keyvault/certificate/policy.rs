//! A certificate's policy, as programs and as Key Vault spell it.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use steady_core::resource::Problems;
use steady_core::value::{Path, Properties};

use crate::document::Document;
use crate::formats::DistinguishedName;
use crate::keyvault::public_key::current_curve_name;
pub use crate::types::azure_keyvault::CertificateCertificatePolicy as Policy;
use crate::types::azure_keyvault::{
    CertificateCertificatePolicyIssuerParameters as Issuer,
    CertificateCertificatePolicyKeyProperties as KeyProperties,
    CertificateCertificatePolicyLifetimeAction as LifetimeAction,
    CertificateCertificatePolicyLifetimeActionAction as Action,
    CertificateCertificatePolicyLifetimeActionTrigger as Trigger,
    CertificateCertificatePolicySecretProperties as SecretProperties,
    CertificateCertificatePolicyX509CertificateProperties as X509,
    CertificateCertificatePolicyX509CertificatePropertiesSubjectAlternativeNames as Names,
    CertificateInputs as Inputs, CertificateKeyType,
};

pub fn check(inputs: &Properties, problems: &mut Problems) {
    let generates = inputs.is_unset(Inputs::CERTIFICATE);
    if generates && inputs.is_unset(Inputs::CERTIFICATE_POLICY) {
        problems.with(Inputs::CERTIFICATE_POLICY, "or `certificate` must be set");
    }
    let Some(policy) = inputs.get(Inputs::CERTIFICATE_POLICY) else { return };
    let (at, key) = (Path::of(Inputs::CERTIFICATE_POLICY.name), &policy.key_properties);
    if generates && policy.x509_certificate_properties.is_none() {
        problems.at(&at.key("x509CertificateProperties"), "is required unless a file is imported");
    }
    let missing = match key.key_type {
        CertificateKeyType::Rsa | CertificateKeyType::RsaHsm => key.key_size.is_none().then_some("keySize"),
        CertificateKeyType::Ec | CertificateKeyType::EcHsm => key.curve.is_none().then_some("curve"),
        _ => None,
    };
    missing
        .into_iter()
        .for_each(|name| problems.at(&at.key("keyProperties").key(name), "is required for this `keyType`"));
    for (index, LifetimeAction { trigger, .. }) in policy.lifetime_actions.iter().enumerate() {
        if trigger.days_before_expiry.is_some() == trigger.lifetime_percentage.is_some() {
            let at = at.key("lifetimeActions").index(index).key("trigger");
            problems.at(&at, "must have one of `daysBeforeExpiry` and `lifetimePercentage`");
        }
    }
}

pub fn read(wire: &Document) -> Policy {
    let action = |it: Document| LifetimeAction {
        action: Action { action_type: it.word("/action/action_type") },
        trigger: Trigger {
            days_before_expiry: it.get("/trigger/days_before_expiry"),
            lifetime_percentage: it.get("/trigger/lifetime_percentage"),
        },
    };
    let x509 = |it: Document| {
        let [dns_names, emails, upns] =
            ["/sans/dns_names", "/sans/emails", "/sans/upns"].map(|at| it.words::<String>(at));
        let has_names = [&dns_names, &emails, &upns].iter().any(|names| !names.is_empty());
        X509 {
            subject: DistinguishedName(it.word("/subject")),
            validity_in_months: it.get("/validity_months").unwrap_or_default(),
            key_usages: it.words("/key_usage"),
            extended_key_usages: it.words("/ekus"),
            subject_alternative_names: has_names.then_some(Names { dns_names, emails, upns }),
        }
    };
    Policy {
        issuer_parameters: Issuer { name: wire.word("/issuer/name") },
        key_properties: KeyProperties {
            exportable: wire.flag("/key_props/exportable"),
            key_type: wire.word("/key_props/kty"),
            reuse_key: wire.flag("/key_props/reuse_key"),
            key_size: wire.get("/key_props/key_size"),
            curve: wire.has("/key_props/crv").then(|| current_curve_name(wire.text("/key_props/crv")).into()),
        },
        secret_properties: SecretProperties { content_type: wire.word("/secret_props/contentType") },
        lifetime_actions: wire.items("/lifetime_actions").map(action).collect(),
        x509_certificate_properties: wire.part("/x509_props").map(x509),
    }
}

/// Empty lists are sent, because Key Vault fills in those that are left out.
pub fn wire(policy: &Policy) -> Json {
    let key = &policy.key_properties;
    let x509 = |it: &X509| {
        let names = |it: &Names| json!({ "dns_names": it.dns_names, "emails": it.emails, "upns": it.upns });
        json!({
            "subject": it.subject,
            "validity_months": it.validity_in_months,
            "key_usage": it.key_usages,
            "ekus": it.extended_key_usages,
            "sans": it.subject_alternative_names.as_ref().map(names),
        })
    };
    json!({
        "issuer": { "name": policy.issuer_parameters.name },
        "key_props": {
            "exportable": key.exportable,
            "kty": key.key_type,
            "key_size": key.key_size,
            "crv": key.curve,
            "reuse_key": key.reuse_key,
        },
        "secret_props": policy.secret_properties,
        "x509_props": policy.x509_certificate_properties.as_ref().map(x509),
        "lifetime_actions": actions(policy),
    })
}

pub fn actions(policy: &Policy) -> Json {
    let action = |LifetimeAction { action, trigger }: &LifetimeAction| {
        let trigger = json!({ "days_before_expiry": trigger.days_before_expiry, "lifetime_percentage": trigger.lifetime_percentage });
        json!({ "action": { "action_type": action.action_type }, "trigger": trigger })
    };
    policy.lifetime_actions.iter().map(action).collect()
}

/// `want`, with what `live` has in the parts that the program sets neither now nor did in `before`.
pub fn completed(want: &Policy, before: Option<&Policy>, live: &Policy) -> Policy {
    let mut policy = want.clone();
    let (key, held) = (&mut policy.key_properties, &live.key_properties);
    if key.key_type == held.key_type
        && key.curve.as_ref().is_none_or(|curve| Some(curve) == held.curve.as_ref())
    {
        (key.key_size, key.curve) = (key.key_size.or(held.key_size), held.curve.clone());
    }
    if policy.lifetime_actions.is_empty() && before.is_none_or(|it| it.lifetime_actions.is_empty()) {
        policy.lifetime_actions.clone_from(&live.lifetime_actions);
    }
    let before = before.and_then(|it| it.x509_certificate_properties.as_ref());
    match (&mut policy.x509_certificate_properties, live.x509_certificate_properties.clone()) {
        (Some(x509), Some(held)) => {
            if x509.extended_key_usages.is_empty()
                && before.is_none_or(|it| it.extended_key_usages.is_empty())
            {
                x509.extended_key_usages = held.extended_key_usages;
            }
            if before.is_none_or(|it| it.subject_alternative_names.is_none()) {
                x509.subject_alternative_names =
                    x509.subject_alternative_names.take().or(held.subject_alternative_names);
            }
        }
        (unset @ None, held) => *unset = held,
        (Some(_), None) => {}
    }
    policy
}

/// Whether both policies issue the same kind of certificate. Lifetime actions have no part in that.
pub fn issue_alike(one: &Policy, other: &Policy) -> bool {
    let essence = |policy: &Policy| {
        let wire = Document(wire(policy));
        let lists = ["key_usage", "ekus", "sans/dns_names", "sans/emails", "sans/upns"];
        let sets = lists.map(|at| BTreeSet::from_iter(wire.words::<String>(&format!("/x509_props/{at}"))));
        let plain =
            ["/key_props", "/secret_props", "/x509_props/validity_months"].map(|at| wire.at(at).clone());
        let subject = policy.x509_certificate_properties.as_ref().map(|it| it.subject.clone());
        (policy.issuer_parameters.name.clone(), subject, plain, sets)
    };
    essence(one) == essence(other)
}

/// Whether issuance waits for someone to merge a signed certificate.
pub fn is_signed_elsewhere(policy: &Policy) -> bool {
    policy.issuer_parameters.name == "Unknown".into()
}
