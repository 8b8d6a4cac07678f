//! A secret's resource policy. PutResourcePolicy overwrites in silence, so a create reads first.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use steady_core::error::{OrGone, Result};
use steady_core::format::Text;
use steady_core::net::{confirm, create_once, retry};
use steady_core::resource::{
    Bond, Change, Deletion, Dependent, Facts, Lead, Life, Op, Parent, Prior, Problems, Reading, Resource,
    Review, Roles, State, StateOf, Timing,
};
use steady_core::value::Properties;

use super::api;
use super::secret::parse_arn;
use crate::client::{Client, READ_LAG};
use crate::formats::{AwsRegion, OptionalPolicy, PolicyDocument, SecretArn};
use crate::known::Known;
use crate::optional::Optional;
use crate::types::Settings;
use crate::types::aws_secretsmanager::{
    SecretInputs, SecretPolicyInputs as Inputs, SecretPolicyOutputs as Outputs,
};
use crate::{Aws, regional};

pub async fn read(client: &Client<'_>) -> Result<Option<PolicyDocument>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        resource_policy: Option<PolicyDocument>,
    }
    Ok(client.call::<Reply>("GetResourcePolicy", json!({"SecretId": client.subject})).await?.resource_policy)
}

/// One attempt.
async fn put(client: &Client<'_>, policy: &PolicyDocument, block_public: Option<bool>) -> Result<()> {
    let params = json!({"SecretId": client.subject, "ResourcePolicy": policy.to_wire(), "BlockPublicPolicy": block_public});
    let sent = client.attempt_with_principals::<IgnoredAny>("PutResourcePolicy", &params, Some(policy)).await;
    sent.map(drop).map_err(|error| api::absence_is_lag(error, api::NEW_SECRET_LAG))
}

pub async fn set(client: &Client<'_>, policy: &OptionalPolicy) -> Result<()> {
    match &policy.0 {
        Some(policy) => retry(&client.cx, || put(client, policy, None)).await,
        None => api::write(client, "DeleteResourcePolicy", json!({})).await,
    }
}

/// `region` is `None` where the environment chooses it.
pub fn grant_key(name: &str, region: Option<&AwsRegion>) -> String {
    format!("aws secret policy {name} {}", region.map(ToString::to_string).unwrap_or_default())
}

pub struct SecretPolicy;

impl Resource for SecretPolicy {
    type Inputs = Inputs;
    type Api = Aws;
    type Id = SecretArn;

    const TIMING: Timing = regional::TIMING;
    const ROLES: Roles<Self> = Roles::NONE.dependent();

    fn parse_id(text: &str, _: &Settings) -> Result<SecretArn> {
        parse_arn(text)
    }

    fn check(inputs: &Properties, problems: &mut Problems) {
        let arn = inputs.get(Inputs::SECRET_ARN);
        api::check_region(arn.as_ref().map(SecretArn::as_str), inputs, Inputs::REGION, problems);
    }

    fn review(review: &mut Review<'_>, _: &Settings) {
        if review.differs(Inputs::BLOCK_PUBLIC_POLICY)
            && review.inputs.get(Inputs::BLOCK_PUBLIC_POLICY) == Some(true)
        {
            review.require_update("AWS is to check that the policy is not public", &[]);
        }
    }

    async fn create(op: &Op<'_, Self>, want: &Inputs) -> Result<StateOf<Self>> {
        let (client, region) = op.api.secrets(op.cx, want.secret_arn.as_str(), None).await?;
        let (client, arn) = (&client, &api::expect(&client, Inputs::SECRET_ARN.name).await?.arn);
        let look = || {
            retry(op.cx, || async {
                read(client).await.map_err(|error| api::absence_is_lag(error, api::GRACE))
            })
        };
        // What came back with a restored secret is this resource's, from before the destroy.
        if !op.api.has_revived(arn) && confirm(op.cx, READ_LAG, Option::is_some, look).await?.is_some() {
            return Err(op.name_taken(arn, None).during("the secret has a policy"));
        }
        let find = |cx| async move {
            Ok(read(&client.within(cx)).await?.filter(|it| it.same(&want.policy)).map(drop))
        };
        let send = || put(client, &want.policy, want.block_public_policy);
        create_once(op.cx, format!("The policy of {arn}"), READ_LAG, send, find).await?;
        let created = state(&want.secret_arn, region, want.policy.clone());
        op.exists(&created)?;
        client.visible(|| read(client)).await?;
        Ok(created)
    }

    async fn locate(_op: &Op<'_, Self>, want: &Inputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(&want.secret_arn)])
    }

    async fn read(
        op: &Op<'_, Self>,
        arn: &SecretArn,
        prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        let (client, region) = op.api.secrets(op.cx, arn.as_str(), None).await?;
        let found = match read(&client).await {
            Err(error) if api::is_scheduled(&error) => None,
            other => other.or_gone()?.flatten(),
        };
        let spelt = found.map(|policy| Known::stored(prior).spelling(Outputs::POLICY, policy));
        Ok(spelt.map_or(Reading::Absent, |policy| Reading::Live(state(arn, region, policy))))
    }

    async fn update(
        op: &Op<'_, Self>,
        live: StateOf<Self>,
        change: &Change<'_, Inputs>,
    ) -> Result<StateOf<Self>> {
        let ((client, region), want) = (op.api.secrets(op.cx, live.id.as_str(), None).await?, &change.want);
        retry(op.cx, || put(&client, &want.policy, want.block_public_policy)).await?;
        Ok(state(&live.id, region, want.policy.clone()))
    }

    async fn delete(op: &Op<'_, Self>, arn: &SecretArn, _: &Prior) -> Result<Deletion> {
        let (client, region) = op.api.secrets(op.cx, arn.as_str(), None).await?;
        let (name, others) = (api::name_in(arn.as_str()).unwrap_or_default(), op.grants_of_others()?);
        if others.has(&grant_key(name, Some(&region)))
            || (others.has(&grant_key(name, None)) && op.api.region(op.cx, None).await? == region)
        {
            op.cx
                .report
                .info(format!("the policy of {arn} stays, because the secret's `policy` declares it"));
            return Ok(Deletion::Done);
        }
        match client.call::<IgnoredAny>("DeleteResourcePolicy", json!({"SecretId": arn})).await {
            Err(error) if api::is_scheduled(&error) => Ok(Deletion::Absent),
            other => Ok(other.or_gone()?.map_or(Deletion::Absent, |_| Deletion::Done)),
        }
    }
}

impl Dependent for SecretPolicy {
    fn parent(outputs: &Properties, _: &Settings) -> Option<Parent> {
        Some(Parent::new::<SecretInputs>(outputs.get(Outputs::SECRET_ARN)?, Bond::Grant))
    }

    async fn parent_life(op: &Op<'_, Self>, arn: &str) -> Result<Option<Life>> {
        let found =
            api::describe(&op.api.secrets(op.cx, arn, None).await?.0).await.optional(false)?.flatten();
        Ok(found.filter(|secret| !secret.is_scheduled()).map(|secret| Life::of_mark(secret.mark())))
    }
}

fn state(arn: &SecretArn, region: AwsRegion, policy: PolicyDocument) -> StateOf<SecretPolicy> {
    State {
        id: arn.clone(),
        outputs: Outputs { region, secret_arn: arn.clone(), policy },
        facts: Facts::default(),
    }
}
