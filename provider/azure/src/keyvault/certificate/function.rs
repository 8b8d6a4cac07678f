//! The look-up of a certificate.

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::resource::Function;

use super::policy::Policy;
use super::{CERTIFICATES, attributes, outputs};
use crate::Azure;
use crate::keyvault::functions::fetch;
use crate::types::Settings;
use crate::types::azure_keyvault::{
    GetCertificateArgs, GetCertificateCertificatePolicy as Listed,
    GetCertificateCertificatePolicyLifetimeAction as LifetimeAction,
    GetCertificateCertificatePolicyX509CertificateProperty as X509, GetCertificateResult,
};

pub struct GetCertificate;

impl Function for GetCertificate {
    type Args = GetCertificateArgs;
    type Api = Azure;

    async fn call(
        cx: &Context,
        azure: &Azure,
        _: &Settings,
        args: Self::Args,
    ) -> Result<GetCertificateResult> {
        let (item, mut bundle) =
            fetch(cx, azure, &CERTIFICATES, (&args.key_vault_id, &args.name, args.version.as_ref())).await?;
        // A version that is asked for by name comes without the policy.
        if !bundle.has("/policy") {
            bundle.0["policy"] = fetch(cx, azure, &CERTIFICATES, (&args.key_vault_id, &args.name, None))
                .await?
                .1
                .at("/policy")
                .clone();
        }
        let (found, dates) = (outputs(&item, &bundle), attributes(&bundle));
        Ok(GetCertificateResult {
            id: found.versioned_id,
            key_vault_id: args.key_vault_id.to_string(),
            name: args.name.to_string(),
            version: found.version,
            secret_id: found.secret_id,
            versionless_secret_id: found.versionless_secret_id,
            resource_manager_id: found.resource_manager_id,
            resource_manager_versionless_id: found.resource_manager_versionless_id,
            versionless_id: found.versionless_id,
            certificate_data: found.certificate_data,
            certificate_data_base64: found.certificate_data_base64,
            thumbprint: found.thumbprint,
            not_before: dates.not_before,
            expires: dates.expires,
            tags: found.tags,
            certificate_policies: vec![listed(found.certificate_policy)],
        })
    }
}

fn listed(policy: Policy) -> Listed {
    let actions = policy
        .lifetime_actions
        .into_iter()
        .map(|it| LifetimeAction { actions: vec![it.action], triggers: vec![it.trigger] });
    let x509 = policy.x509_certificate_properties.map(|it| X509 {
        subject: it.subject.0,
        validity_in_months: it.validity_in_months,
        key_usages: it.key_usages.iter().map(ToString::to_string).collect(),
        extended_key_usages: it.extended_key_usages,
        subject_alternative_names: Vec::from_iter(it.subject_alternative_names),
    });
    Listed {
        issuer_parameters: vec![policy.issuer_parameters],
        key_properties: vec![policy.key_properties],
        secret_properties: vec![policy.secret_properties],
        lifetime_actions: actions.collect(),
        x509_certificate_properties: Vec::from_iter(x509),
    }
}
