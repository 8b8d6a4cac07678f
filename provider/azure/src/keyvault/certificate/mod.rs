//! A certificate, generated or imported.

mod function;
mod issuance;
mod policy;
mod update;

use std::time::Duration;

use steady_core::error::{Error, Result};
use steady_core::format::{Base64, hex};
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Found, Lead, Op, Parent, Past, Prior, Problems, Reading, Recovery,
    Remains, Resource, Restorable, Review, Revivable, Roles, SoftDeleted, State, StateOf, Survey, Timing,
    generated,
};
use steady_core::value::Properties;

pub use self::function::GetCertificate;
use self::policy::Policy;
use self::update::{Plan, Version};
use super::item::{self, Collection, Item, ItemId};
use super::recovery;
use crate::document::Document;
use crate::ids::VaultId;
use crate::types::Settings;
use crate::types::azure_keyvault::{
    CertificateCertificate as File, CertificateCertificateAttribute as Attributes,
    CertificateInputs as Inputs, CertificateOutputs as Outputs, KeyVaultInputs,
};
use crate::{Azure, tags};

static CERTIFICATES: Collection = Collection { name: "certificates", id_at: "/id" };

const OF_A_VERSION: &[&str] = &[
    "version",
    "versionedId",
    "secretId",
    "resourceManagerId",
    "certificateData",
    "certificateDataBase64",
    "thumbprint",
];

pub struct Certificate;

impl Resource for Certificate {
    type Inputs = Inputs;
    type Api = Azure;
    type Id = ItemId;

    const TIMING: Timing = Timing { timeout: Duration::from_hours(1), ..crate::TIMING };
    const ROLES: Roles<Self> = Roles::NONE.dependent().soft_deleted().restorable();

    fn parse_id(text: &str, _settings: &Settings) -> Result<ItemId> {
        ItemId::parse(text, &CERTIFICATES)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, tags::MOST_IN_VAULTS, problems);
        policy::check(inputs, problems);
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        let wanted = review.inputs.get(Inputs::CERTIFICATE_POLICY);
        let reissues = review.differs(Inputs::CERTIFICATE_POLICY)
            && wanted.is_none_or(|it| calls_for_a_version(&it, review.prior));
        if review.differs(Inputs::CERTIFICATE) {
            review.mark_unknown(Outputs::CERTIFICATE_POLICY);
        }
        if reissues || review.differs(Inputs::CERTIFICATE) {
            review.require_update("the certificate needs a new version", OF_A_VERSION);
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let item =
            &Item::new(&op.api, op.cx, &CERTIFICATES, &want.key_vault_id.0, &generated(&want.name)?).await?;
        let (mark, declared) = (op.new_mark()?, want.certificate_policy.as_ref());
        let tags = tags::marked(&want.tags, mark.as_deref(), tags::MOST_IN_VAULTS);
        let bundle = match (&want.certificate, declared) {
            (Some(file), _) => item.create(op, &issuance::import(item, op.cx, file, declared, &tags)).await?,
            (None, Some(policy)) => {
                let write = issuance::generation(item, policy, &tags);
                let request = item.create(op, &write).await?;
                op.exists(&state(item, item.id(None), &write.body, want))?;
                issuance::issued(item, op.cx, &request, None).await?
            }
            (None, None) => return Err(Error::permanent("`certificatePolicy` is not set")),
        };
        Ok(state(item, item.id(Some(&bundle)), &bundle, want))
    }

    async fn locate(_op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(format!(
            "{}/{}/{}",
            want.key_vault_id.0,
            CERTIFICATES.name,
            generated(&want.name)?
        ))])
    }

    async fn read(op: &Op<'_, Self>, id: &ItemId, prior: Option<&Prior>) -> Result<Reading<StateOf<Self>>> {
        let item = id.locate(&op.api, op.cx, prior).await?;
        Ok(item.read(op.cx, prior).await?.map(|bundle| {
            let mut outputs = outputs(&item, &bundle);
            // The file is never shown again. It is the one in the state for as long as the thumbprint is.
            let stored = prior.map(|prior| &prior.outputs);
            let stored =
                stored.filter(|it| it.get(Outputs::THUMBPRINT).is_none_or(|it| it == outputs.thumbprint));
            if let Some((stored, file)) = stored.and_then(|it| Some((it, it.get(Outputs::CERTIFICATE)?))) {
                as_imported(&mut outputs, file, stored.get(Outputs::CERTIFICATE_POLICY).as_ref());
            }
            State { id: id.kept(&item, &bundle, prior), outputs, facts: tags::facts(&bundle) }
        }))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let (prior, mut want) = (change.prior, change.want.clone());
        let item = &live.id.locate(&op.api, op.cx, Some(prior)).await?;
        let (sets_policy, revives) = (change.touches(Inputs::CERTIFICATE_POLICY), live.facts.is_reviving());
        let reissues = sets_policy
            && change
                .declared
                .get(Inputs::CERTIFICATE_POLICY)
                .is_some_and(|it| calls_for_a_version(&it, prior));
        let recorded = prior.outputs.get(Outputs::VERSION).unwrap_or_default();
        let version = match reissues || change.touches(Inputs::CERTIFICATE) {
            _ if revives => Version::IfFit,
            true => Version::After(&recorded),
            false if prior.unfinished => Version::Requested,
            false => Version::Kept,
        };
        // The parts of a key only fit together, so none is taken over from a policy that has drifted.
        if sets_policy {
            want.certificate_policy =
                change.declared.get(Inputs::CERTIFICATE_POLICY).or(want.certificate_policy);
        }
        // A version from elsewhere has hidden the file, and a new one must still come from that.
        if reissues {
            want.certificate = want.certificate.or(change.declared.get(Inputs::CERTIFICATE));
        }
        let plan = Plan {
            want: &want,
            before: prior.inputs.get(Inputs::CERTIFICATE_POLICY),
            mark: live.facts.owner.as_deref(),
            sets_tags: revives || change.touches(Inputs::TAGS),
            sets_actions: revives || sets_policy,
            version,
        };
        op.exists(&live)?;
        Ok(state(item, live.id.clone(), &plan.apply(op, item).await?, &want))
    }

    async fn find(op: &Op<'_, Self>, id: &ItemId, prior: &Prior) -> Result<Option<Found>> {
        id.locate(&op.api, op.cx, Some(prior)).await?.find(op.cx, prior).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ItemId, prior: &Prior) -> Result<Deletion> {
        id.locate(&op.api, op.cx, Some(prior)).await?.delete(op, &prior.found).await
    }
}

impl Dependent for Certificate {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        Some(Parent::new::<KeyVaultInputs>(outputs.get(Outputs::KEY_VAULT_ID)?.0, Bond::Content))
    }
}

impl Revivable for Certificate {
    async fn revive(
        op: &Op<'_, Self>,
        id: &ItemId,
        remains: &Remains,
        want: &Inputs,
    ) -> Result<StateOf<Self>> {
        let (item, mark) = (&id.locate(&op.api, op.cx, None).await?, op.new_mark()?);
        item.recover(op, remains, mark.as_deref(), &|bundle| outputs(item, bundle)).await?;
        let plan = Plan {
            want,
            before: None,
            mark: mark.as_deref(),
            sets_tags: true,
            sets_actions: true,
            version: Version::IfFit,
        };
        let bundle = plan.apply(op, item).await?;
        Ok(state(item, item.id(Some(&bundle)), &bundle, want))
    }
}

impl Restorable for Certificate {
    async fn survey(op: &Op<'_, Self>, id: &ItemId, past: &Past) -> Result<Option<Survey>> {
        id.locate(&op.api, op.cx, Some(&past.entry)).await?.survey(op.cx, past).await
    }

    async fn restore(op: &Op<'_, Self>, id: &ItemId, past: &Past, _: &Survey, _: &Inputs) -> Result<()> {
        id.locate(&op.api, op.cx, Some(&past.entry)).await?.restore(op.cx, past).await
    }
}

impl SoftDeleted for Certificate {
    fn recovery(settings: &Settings) -> Recovery {
        recovery::policy(settings)
    }

    async fn set_mark(op: &Op<'_, Self>, id: &ItemId, prior: &Prior, mark: &str) -> Result<()> {
        id.locate(&op.api, op.cx, Some(prior)).await?.set_mark(op.cx, &prior.found, mark).await
    }
}

/// Whether a policy differs from the one in the state by more than its lifetime actions.
fn calls_for_a_version(want: &Policy, prior: &Prior) -> bool {
    let before = prior.inputs.get(Inputs::CERTIFICATE_POLICY);
    let had = prior.outputs.get(Outputs::CERTIFICATE_POLICY);
    had.is_none_or(|had| !policy::issue_alike(&policy::completed(want, before.as_ref(), &had), &had))
}

fn state(item: &Item, id: ItemId, bundle: &Document, want: &Inputs) -> StateOf<Certificate> {
    let mut outputs = outputs(item, bundle);
    if let Some(file) = want.certificate.clone() {
        as_imported(&mut outputs, file, want.certificate_policy.as_ref());
    }
    State { id, outputs, facts: tags::facts(bundle) }
}

/// Key Vault overrules a policy by what the file says. That is no difference, or every `up` would import it.
fn as_imported(outputs: &mut Outputs, file: File, declared: Option<&Policy>) {
    outputs.certificate = Some(file);
    if let Some(declared) = declared {
        let live = &outputs.certificate_policy;
        outputs.certificate_policy = Policy {
            lifetime_actions: live.lifetime_actions.clone(),
            ..policy::completed(declared, None, live)
        };
    }
}

fn attributes(bundle: &Document) -> Attributes {
    let date = |name| {
        item::date(bundle, &format!("/attributes/{name}")).map(|it| it.to_string()).unwrap_or_default()
    };
    let [created, updated, not_before, expires] = ["created", "updated", "nbf", "exp"].map(date);
    let (enabled, recovery_level) =
        (bundle.flag("/attributes/enabled"), bundle.word("/attributes/recoveryLevel"));
    Attributes { created, updated, not_before, expires, recovery_level, enabled }
}

fn outputs(item: &Item, bundle: &Document) -> Outputs {
    let addresses = item.addresses(bundle);
    let [der, hash]: [Base64; 2] = ["/cer", "/x5t"].map(|at| bundle.get(at).unwrap_or_default());
    Outputs {
        key_vault_id: VaultId(item.vault.clone()),
        name: item.name.clone(),
        certificate: None,
        certificate_policy: policy::read(&bundle.part("/policy").unwrap_or_default()),
        tags: tags::shown(bundle),
        secret_id: bundle.word("/sid"),
        versionless_secret_id: addresses.versionless_id.replacen("/certificates/", "/secrets/", 1),
        certificate_data: hex(&der.0).to_uppercase(),
        certificate_data_base64: der.to_string(),
        thumbprint: hex(&hash.0).to_uppercase(),
        certificate_attributes: vec![attributes(bundle)],
        version: addresses.version,
        versioned_id: addresses.versioned_id,
        versionless_id: addresses.versionless_id,
        resource_manager_id: addresses.resource_id,
        resource_manager_versionless_id: addresses.resource_versionless_id,
    }
}
