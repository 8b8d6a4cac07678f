//! An AWS account.

use serde_json::{Value as Json, json};
use steady_sim::aws::{ACCOUNT, IMAGE};

use super::{Survey, text};
use crate::cases::aws::ec2::NEWER_IMAGE;
use crate::cases::aws::iam::SHARED;
use crate::cases::aws::kms::{KEYS, key_policy};
use crate::cases::aws::secrets::{SECRETS, readable_by};
use crate::cases::aws::{READ_ONLY, document, ec2_trust, trusting};
use crate::kit::engine::Declaration;
use crate::live::host::Host;
use crate::live::sign_in::{Offer, SignIns, Way};
use crate::live::terms::{Given, Terms};

const COST: &str = "Under 0.20 US dollars. At most two t3.micro or t3.small instances run at a time, with no \
    public address, and five KMS keys and some secrets live for some minutes. The run takes about 45 minutes.";
const REMAINS: &str = "The KMS keys and the secrets stay pending deletion for 7 days, free of charge.";

const CALLER: &str = "steady:aws:getCallerIdentity";
const SHORTEST_WINDOW_DAYS: u8 = 7;
/// The account to which the cases give rights.
const STRANGER: &str = "210987654321";

pub async fn survey(host: &Host) -> Result<Survey, String> {
    let caller = host.look_up(CALLER, json!({})).await?;
    let newest = image(host, ".").await?;
    let older = image(host, &other_than(&text(&newest, "name"))).await.map(|older| text(&older, "id"));
    let (account, region) = (text(&caller, "accountId"), text(&newest, "region"));
    Ok(Survey {
        terms: terms(host, &account, &older, &text(&newest, "id")),
        account: vec![
            ("account", account),
            ("identity", text(&caller, "arn")),
            ("region", region.clone()),
            ("subnet", host.variable("LIVE_SUBNET").unwrap_or("one of the default VPC".into())),
        ],
        private: Vec::new(),
        // Instances and keys have no name to bear the prefix.
        settings: json!({"awsRegion": region, "awsDefaultTags": {"tags": {"steady-live": host.prefix}}}),
        parents: parents(host),
        cost: COST,
        remains: REMAINS,
        sign_ins: SignIns { ways: ways(host), probe: (CALLER, json!({})) },
    })
}

/// The newest Amazon Linux whose name matches.
async fn image(host: &Host, pattern: &str) -> Result<Json, String> {
    let filters = json!([{"name": "name", "values": ["al2023-ami-2*-x86_64"]}]);
    let search = json!({"owners": ["amazon"], "filters": filters, "nameRegex": pattern, "mostRecent": true});
    host.look_up("steady:aws/ec2:getAmi", search).await
}

/// Matches the names that differ from this one at some place.
fn other_than(name: &str) -> String {
    let places = name.chars().enumerate().map(|(place, letter)| format!("^.{{{place}}}[^{letter}]"));
    places.collect::<Vec<_>>().join("|")
}

fn parents(host: &Host) -> Vec<Declaration> {
    let iam = |kind: &str, name, mut inputs: Json| {
        inputs["name"] = host.name(name).into();
        Declaration::new(&format!("steady:aws/iam:{kind}"), name, inputs)
    };
    let role = |name| iam("Role", name, json!({"assumeRolePolicy": ec2_trust()}));
    let denial = document(json!({"Effect": "Deny", "Action": "s3:*", "Resource": "*"}));
    let policy = |name| iam("Policy", name, json!({"policy": denial}));
    let key = |name| {
        let inputs = json!({"description": host.name(name), "deletionWindowInDays": SHORTEST_WINDOW_DAYS});
        Declaration::new("steady:aws/kms:Key", name, inputs)
    };
    let secret = |name| {
        let inputs = json!({"name": host.name(name), "recoveryWindowInDays": SHORTEST_WINDOW_DAYS});
        Declaration::new("steady:aws/secretsmanager:Secret", name, inputs)
    };
    vec![
        role("app"),
        role("other"),
        policy("shared"),
        policy("managed"),
        iam("InstanceProfile", "web", json!({"role": "${other.name}"})),
        key("first"),
        key("second"),
        secret("login"),
        secret("token"),
    ]
}

fn terms(host: &Host, account: &str, older_image: &Given, newest_image: &str) -> Vec<(&'static str, Terms)> {
    let usual = Terms::default()
        // So the run's roles may do nothing at all.
        .swap(r#""Effect":"Allow","Action""#, r#""Effect":"Deny","Action""#)
        .swap(READ_ONLY, "${managed.arn}")
        .swap(SHARED, "${shared.arn}")
        .keep(&ec2_trust())
        .swap(&trusting(json!({"AWS": STRANGER})), &trusting(json!({"AWS": "${other.arn}"})))
        .swap_in("role", "app", "${app.name}")
        .swap_in("role", "other", "${other.name}")
        .swap_in("role", "web-role", "${other.name}")
        .swap_in("iamInstanceProfile", "web", "${web.name}")
        .swap_if(IMAGE, older_image)
        .swap(NEWER_IMAGE, newest_image)
        .omit(
            &["keyName", "securityGroups", "securityGroupNames", "vpcSecurityGroupIds"],
            "steady cannot make what it names",
        )
        .omit(&["networkInterfaces"], "it asks for a public address");
    let instance = usual
        .adding(json!({"associatePublicIpAddress": false, "subnetId": host.variable("LIVE_SUBNET").ok()}))
        .omit(&["ebsBlockDevices"], "the case would leave a volume behind");
    // Without the account in its policy, nobody could delete a key.
    let key = usual
        .swap(&key_policy(json!(ACCOUNT)), &key_policy(json!(account)))
        .swap(&key_policy(json!(STRANGER)), &key_policy(json!([account, "${app.arn}"])))
        .adding(json!({"deletionWindowInDays": SHORTEST_WINDOW_DAYS}));
    let secret = usual
        .swap(&readable_by(ACCOUNT), &readable_by(account))
        .swap(&readable_by(STRANGER), &readable_by("${app.arn}"))
        .swap(KEYS[0], "${first.id}")
        .swap(SECRETS[0], "${login.arn}")
        .swap(SECRETS[1], "${token.arn}")
        .swap_in("secretId", "first", "${login.name}");
    let costly = "it needs dedicated hosts, reservations and licences";
    let configuration = match host.variable("LIVE_LAUNCH_CONFIGURATIONS").as_deref() {
        Ok("true") => usual.clone(),
        _ => Terms::left_out(
            "accounts opened since October 2024 cannot make one, and LIVE_LAUNCH_CONFIGURATIONS is not `true`",
        ),
    };
    vec![
        ("aws/Role", usual.clone()),
        ("aws/Policy", usual.clone()),
        ("aws/RolePolicy", usual.clone()),
        ("aws/RolePolicyAttachment", usual.clone()),
        ("aws/InstanceProfile", usual.clone()),
        ("aws/Instance", instance.clone()),
        ("aws/Instance-protected", instance),
        ("aws/LaunchConfiguration", configuration),
        ("aws/LaunchTemplate", usual.clone()),
        ("aws/Key", key),
        ("aws/Instance-options", Terms::left_out(costly)),
        ("aws/LaunchTemplate-options", Terms::left_out(costly)),
        (
            "aws/Secret",
            secret
                .adding(json!({"recoveryWindowInDays": SHORTEST_WINDOW_DAYS}))
                .omit(&["replicas"], "the run stays in one region"),
        ),
        ("aws/SecretVersion", secret.clone()),
        ("aws/SecretPolicy", secret),
        ("aws/Alias", usual.swap(KEYS[0], "${first.id}").swap(KEYS[1], "${second.id}")),
    ]
}

fn ways(host: &Host) -> Vec<Way> {
    let files = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"];
    let has_folder =
        host.variable("HOME").is_ok_and(|home| std::path::Path::new(&home).join(".aws").exists());
    let nothing = host.scratch.path().join("none").display().to_string();
    let disabled = "AWS_EC2_METADATA_DISABLED";
    let has_metadata = !host.variable(disabled).is_ok_and(|value| value.eq_ignore_ascii_case("true"));
    vec![
        Way::by(
            host,
            "keys in the environment",
            &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
        ),
        Way {
            variables: &["AWS_PROFILE"],
            switches: files.map(|variable| (variable, nothing.clone())).into(),
            ..Way::new(
                "the profile",
                Offer::of(host.has_any(&["AWS_PROFILE"]), has_folder || host.has_any(&files)),
            )
        },
        Way::by(host, "web identity", &["AWS_WEB_IDENTITY_TOKEN_FILE"]),
        Way::by(
            host,
            "the container's agent",
            &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"],
        ),
        Way {
            switches: vec![(disabled, "true".into())],
            ..Way::new("the instance metadata service", Offer::of(false, has_metadata))
        },
    ]
}
