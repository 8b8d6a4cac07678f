//! A key. A new version has new material, so none is ever added by a retry, and an update adds one
//! only for a change that no version can take.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::Method;
use serde_json::{Value as Json, json};
use steady_core::error::{Error, Result};
use steady_core::format::Base64;
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Found, Lead, Normalized, Op, Parent, Past, Prior, Problems, Reading,
    Recovery, Remains, Resource, Restorable, Review, Revivable, Roles, SoftDeleted, State, StateOf, Survey,
    Timing, generated,
};
use steady_core::value::{Object, Properties, Value};

use super::item::{self, Collection, Item, ItemId, NewVersion};
use super::material::{self, is_rsa, may_become};
use super::public_key::{PublicKey, current_curve_name};
use super::{recovery, rotation};
use crate::document::Document;
use crate::formats::{AzureDate, ReleaseRules};
use crate::ids::VaultId;
use crate::types::Settings;
use crate::types::azure_keyvault::{
    KeyCurve, KeyInputs as Inputs, KeyOutputs as Outputs, KeyReleasePolicy, KeyRotationPolicy, KeyVaultInputs,
};
use crate::{Azure, tags};

pub static KEYS: Collection = Collection { name: "keys", id_at: "/key/kid" };

pub struct Key;

impl Resource for Key {
    type Inputs = Inputs;
    type Api = Azure;
    type Id = ItemId;

    const TIMING: Timing = crate::TIMING;
    const ROLES: Roles<Self> = Roles::NONE.normalized().dependent().soft_deleted().restorable();

    fn parse_id(text: &str, _settings: &Settings) -> Result<ItemId> {
        ItemId::parse(text, &KEYS)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        tags::check(inputs, tags::MOST_IN_VAULTS, problems);
        rotation::check(inputs, problems);
        let Some(rsa) = inputs.get(Inputs::KEY_TYPE).as_ref().map(is_rsa) else { return };
        let odd_size = inputs.get(Inputs::KEY_SIZE).is_some_and(|size| ![2048, 3072, 4096].contains(&size));
        if rsa == inputs.is_unset(Inputs::KEY_SIZE) || odd_size {
            problems.with(
                Inputs::KEY_SIZE,
                "must be 2048, 3072 or 4096 for an RSA key, and unset for an elliptic one",
            );
        }
        if rsa && !inputs.is_unset(Inputs::CURVE) {
            problems.with(Inputs::CURVE, "is only for elliptic keys");
        }
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        let prior = review.prior;
        material::review(review);
        review.replacement().warn(format!(
            "replacing this key deletes {}. The new key cannot decrypt or verify what it protects",
            prior.id
        ));
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let item = &Item::new(&op.api, op.cx, &KEYS, &want.key_vault_id.0, &generated(&want.name)?).await?;
        let bundle = item.create(op, &new_version(item, want, op.new_mark()?.as_deref())).await?;
        let mut state = state(item, item.id(Some(&bundle)), &bundle, None);
        op.exists(&state)?;
        if let Some(policy) = &want.rotation_policy {
            state.outputs.rotation_policy = rotation::write(item, op.cx, Some(policy)).await?;
        }
        Ok(state)
    }

    async fn locate(_op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(format!("{}/{}/{}", want.key_vault_id.0, KEYS.name, generated(&want.name)?))])
    }

    async fn read(op: &Op<'_, Self>, id: &ItemId, prior: Option<&Prior>) -> Result<Reading<StateOf<Self>>> {
        let item = id.locate(&op.api, op.cx, prior).await?;
        let mut reading = item
            .read(op.cx, prior)
            .await?
            .map(|bundle| state(&item, id.kept(&item, &bundle, prior), &bundle, None));
        if let Reading::Live(live) = &mut reading {
            if lacks_material(&live.outputs) {
                let hidden = format!("{item} is disabled, so its material cannot be read");
                fill_in(&mut live.outputs, prior)
                    .ok_or_else(|| Error::permanent(&hidden).advise("Enable it first."))?;
                op.cx.report.warn(hidden);
            }
            let stored = prior.and_then(|prior| prior.outputs.get(Outputs::ROTATION_POLICY));
            live.outputs.rotation_policy = rotation::read(&item, op.cx, stored).await?;
        }
        Ok(reading)
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let item = &live.id.locate(&op.api, op.cx, Some(change.prior)).await?;
        let (want, had, mark) = (&change.want, live.outputs, live.facts.owner.as_deref());
        let recovered = live.facts.is_reviving();
        op.api.verify_vault(op.cx, &item.vault).await?;
        // It comes first, because it gives a new version its expiry.
        let policy =
            match change.touches(Inputs::ROTATION_POLICY) || (recovered && had.rotation_policy.is_some()) {
                true => {
                    let held = had.rotation_policy.as_ref().filter(|_| !recovered);
                    let wanted = want.rotation_policy.as_ref().map(|it| rotation::keeping_notice(it, held));
                    rotation::write(item, op.cx, wanted.as_ref()).await?
                }
                false => had.rotation_policy.clone(),
            };
        let bundle = match recovered {
            true => reuse(op, item, &had, want, mark).await?,
            false if material::must_change(change) => {
                // An unset curve is left as it is.
                let kept =
                    Some(had.curve.clone()).filter(|_| !is_rsa(&had.key_type) && !is_rsa(&want.key_type));
                let curve = want.curve.clone().or(kept).filter(|_| !is_rsa(&want.key_type));
                let key_size = want.key_size.filter(|_| is_rsa(&want.key_type));
                // So is a release policy that the program has never declared.
                let theirs = had
                    .release_policy
                    .clone()
                    .filter(|_| change.prior.inputs.is_unset(Inputs::RELEASE_POLICY));
                let release_policy = want.release_policy.clone().or(theirs);
                let want = Inputs { curve, key_size, release_policy, ..want.clone() };
                item.add_version(op.cx, &new_version(item, &want, mark), Some(&had.version)).await?
            }
            false => {
                let sets_release = change.touches(Inputs::RELEASE_POLICY);
                item.edit(op.cx, &had.version, edit(&had, want, mark, sets_release)).await?
            }
        };
        Ok(state(item, live.id.clone(), &bundle, policy))
    }

    async fn find(op: &Op<'_, Self>, id: &ItemId, prior: &Prior) -> Result<Option<Found>> {
        id.locate(&op.api, op.cx, Some(prior)).await?.find(op.cx, prior).await
    }

    async fn delete(op: &Op<'_, Self>, id: &ItemId, prior: &Prior) -> Result<Deletion> {
        id.locate(&op.api, op.cx, Some(prior)).await?.delete(op, &prior.found).await
    }
}

impl Normalized for Key {
    /// The input is required, also for a key that may be used for nothing.
    fn normalize_import(inputs: &mut Object) {
        inputs.entry(Inputs::KEY_OPTS.name.into()).or_insert(Value::List(Vec::new()));
    }
}

impl Dependent for Key {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        Some(Parent::new::<KeyVaultInputs>(outputs.get(Outputs::KEY_VAULT_ID)?.0, Bond::Content))
    }
}

impl Revivable for Key {
    async fn revive(
        op: &Op<'_, Self>,
        id: &ItemId,
        remains: &Remains,
        want: &Inputs,
    ) -> Result<StateOf<Self>> {
        let (item, mark) = (&id.locate(&op.api, op.cx, None).await?, op.new_mark()?);
        let old = item.recover(op, remains, mark.as_deref(), &|bundle| outputs(item, bundle)).await?;
        let policy =
            match want.rotation_policy.is_some() || rotation::read(item, op.cx, None).await?.is_some() {
                true => rotation::write(item, op.cx, want.rotation_policy.as_ref()).await?,
                false => None,
            };
        let bundle = reuse(op, item, &outputs(item, &old), want, mark.as_deref()).await?;
        Ok(state(item, item.id(Some(&bundle)), &bundle, policy))
    }
}

impl Restorable for Key {
    async fn survey(op: &Op<'_, Self>, id: &ItemId, past: &Past) -> Result<Option<Survey>> {
        id.locate(&op.api, op.cx, Some(&past.entry)).await?.survey(op.cx, past).await
    }

    async fn restore(op: &Op<'_, Self>, id: &ItemId, past: &Past, _: &Survey, _: &Inputs) -> Result<()> {
        id.locate(&op.api, op.cx, Some(&past.entry)).await?.restore(op.cx, past).await
    }
}

impl SoftDeleted for Key {
    fn recovery(settings: &Settings) -> Recovery {
        recovery::policy(settings)
    }

    async fn set_mark(op: &Op<'_, Self>, id: &ItemId, prior: &Prior, mark: &str) -> Result<()> {
        id.locate(&op.api, op.cx, Some(prior)).await?.set_mark(op.cx, &prior.found, mark).await
    }
}

fn state(
    item: &Item,
    id: ItemId,
    bundle: &Document,
    rotation_policy: Option<KeyRotationPolicy>,
) -> StateOf<Key> {
    State { id, outputs: Outputs { rotation_policy, ..outputs(item, bundle) }, facts: tags::facts(bundle) }
}

fn lacks_material(key: &Outputs) -> bool {
    key.n.is_empty() && key.x.is_empty()
}

/// Takes what a disabled key does not show from the state, if that is of the same version.
fn fill_in(key: &mut Outputs, prior: Option<&Prior>) -> Option<()> {
    let stored = &prior?.outputs;
    stored.get(Outputs::VERSION).filter(|version| *version == key.version)?;
    let text = |field| stored.get::<String>(field).unwrap_or_default();
    (key.key_type, key.key_opts) =
        (stored.get(Outputs::KEY_TYPE)?, stored.get(Outputs::KEY_OPTS).unwrap_or_default());
    key.key_size = stored.get(Outputs::KEY_SIZE).filter(|bits| *bits > 0);
    key.curve = stored.get(Outputs::CURVE).unwrap_or("".into());
    key.release_policy = stored.get(Outputs::RELEASE_POLICY);
    [key.n, key.e, key.x, key.y] = [Outputs::N, Outputs::E, Outputs::X, Outputs::Y].map(text);
    [key.public_key_pem, key.public_key_openssh] =
        [Outputs::PUBLIC_KEY_PEM, Outputs::PUBLIC_KEY_OPENSSH].map(text);
    Some(())
}

/// Keeps a recovered key's material if it is of the declared kind, so that what it protects stays readable.
async fn reuse(
    op: &Op<'_, Key>,
    item: &Item<'_>,
    had: &Outputs,
    want: &Inputs,
    mark: Option<&str>,
) -> Result<Document> {
    let had = match lacks_material(had) {
        // An edit shows a disabled key, even if it changes nothing.
        true => &outputs(item, &item.edit(op.cx, &had.version, json!({})).await?),
        false => had,
    };
    let release = had.release_policy.as_ref();
    // An expiry is the rotation's to give, but a version that is past it is of no use.
    let is_by_rotation = |date: &AzureDate| want.rotation_policy.is_some() && date.time() > op.run.now();
    let fits = (&had.key_type, had.key_size) == (&want.key_type, want.key_size)
        && (is_rsa(&want.key_type) || had.curve == *want.curve.as_ref().unwrap_or(&KeyCurve::P256))
        && !item::sheds_a_date(
            [had.not_before_date, had.expiration_date.filter(|date| !is_by_rotation(date))],
            [want.not_before_date, want.expiration_date],
        )
        && want.release_policy.as_ref().map_or(release.is_none(), |wanted| may_become(release, wanted));
    if !fits {
        return item.add_version(op.cx, &new_version(item, want, mark), Some(&had.version)).await;
    }
    let mut body = edit(had, want, mark, true);
    body["attributes"]["enabled"] = true.into();
    item.edit(op.cx, &had.version, body).await
}

/// Key Vault may refuse even the same release policy once that is immutable.
fn edit(had: &Outputs, want: &Inputs, mark: Option<&str>, sets_release: bool) -> Json {
    let (mut body, policies) =
        (editable(want, mark), had.release_policy.as_ref().zip(want.release_policy.as_ref()));
    if !sets_release
        || policies.is_some_and(|(had, wanted)| had.immutable == Some(true) && had.json == wanted.json)
    {
        body["release_policy"] = Json::Null;
    }
    body
}

fn editable(want: &Inputs, mark: Option<&str>) -> Json {
    let release = |policy: &KeyReleasePolicy| json!({ "data": BASE64_URL_SAFE_NO_PAD.encode(policy.json.to_string()), "immutable": policy.immutable == Some(true) });
    let mut body = item::metadata(&want.tags, mark, [want.not_before_date, want.expiration_date]);
    body["key_ops"] = json!(want.key_opts);
    body["release_policy"] = want.release_policy.as_ref().map(release).into();
    body
}

fn new_version(item: &Item, want: &Inputs, mark: Option<&str>) -> NewVersion {
    let mut body = editable(want, mark);
    (body["kty"], body["key_size"], body["crv"]) =
        (json!(want.key_type), json!(want.key_size), json!(want.curve));
    body["attributes"]["exportable"] = want.release_policy.is_some().then_some(true).into();
    NewVersion {
        call: item.about("create").below("create"),
        method: Method::POST,
        body: Document::body(body),
    }
}

/// All but the rotation policy, which takes a call of its own.
pub fn outputs(item: &Item, bundle: &Document) -> Outputs {
    let (addresses, [not_before_date, expiration_date]) = (item.addresses(bundle), item::dates(bundle));
    let key = bundle.part("/key").unwrap_or_default();
    let public = PublicKey::of(&key);
    let rules =
        bundle.get("/release_policy/data").and_then(|Base64(bytes)| serde_json::from_slice(&bytes).ok());
    let immutable = Some(bundle.flag("/release_policy/immutable"));
    Outputs {
        key_vault_id: VaultId(item.vault.clone()),
        name: item.name.clone(),
        key_type: key.word("/kty"),
        key_opts: key.words("/key_ops"),
        key_size: public.bits(),
        curve: current_curve_name(key.text("/crv")).into(),
        not_before_date,
        expiration_date,
        rotation_policy: None,
        release_policy: rules.map(|rules| KeyReleasePolicy { json: ReleaseRules(rules), immutable }),
        tags: tags::shown(bundle),
        n: key.word("/n"),
        e: key.word("/e"),
        x: key.word("/x"),
        y: key.word("/y"),
        public_key_pem: public.pem().unwrap_or_default(),
        public_key_openssh: public.openssh().unwrap_or_default(),
        version: addresses.version,
        versioned_id: addresses.versioned_id,
        versionless_id: addresses.versionless_id,
        resource_id: addresses.resource_id,
        resource_versionless_id: addresses.resource_versionless_id,
    }
}
