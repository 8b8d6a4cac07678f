//! Secrets, their values and their policies.

use super::kms::KEYS;
use super::*;
use crate::kit::conformance::Footprint;

/// The secrets that the values and the policies belong to, and one that is nobody's business.
pub const SECRETS: [&str; 3] = [
    "arn:aws:secretsmanager:us-east-1:123456789012:secret:first-AbCdEf",
    "arn:aws:secretsmanager:us-east-1:123456789012:secret:second-AbCdEf",
    "arn:aws:secretsmanager:us-east-1:123456789012:secret:theirs-AbCdEf",
];
pub const ABROAD: &str = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:first-GhIjKl";

pub fn cases() -> Vec<Case> {
    vec![secret(), version(), policy()]
}

pub fn manager(sim: &Simulator, action: &str, params: Json) -> Json {
    outside(sim, "secretsmanager", action, params)
}

pub fn readable_by(principal: &str) -> String {
    let action = "secretsmanager:GetSecretValue";
    document(json!({"Effect": "Allow", "Principal": {"AWS": principal}, "Action": action, "Resource": "*"}))
}

fn prepare(sim: &Simulator) {
    outside(sim, "kms", "CreateKey", json!({"ChosenId": KEYS[0]}));
    for (name, arn) in ["first", "second"].into_iter().zip(SECRETS) {
        manager(sim, "CreateSecret", json!({"Name": name, "ChosenId": arn}));
    }
    manager(sim, "CreateSecret", json!({"Name": "theirs", "ChosenId": SECRETS[2], "SecretString": "theirs"}));
    manager(
        sim,
        "PutResourcePolicy",
        json!({"SecretId": SECRETS[2], "ResourcePolicy": readable_by("210987654321")}),
    );
    let abroad = json!({"Name": "first", "ChosenId": ABROAD});
    sim.aws().in_region("eu-west-1").call("secretsmanager", "CreateSecret", abroad).expect("a secret");
}

/// A secret with replicas cannot be deleted.
fn remove(sim: &Simulator, id: &str, mut how: Json) {
    let described = manager(sim, "DescribeSecret", json!({"SecretId": id}));
    for replica in described["ReplicationStatus"].as_array().into_iter().flatten() {
        manager(
            sim,
            "RemoveRegionsFromReplication",
            json!({"SecretId": id, "RemoveReplicaRegions": [replica["Region"]]}),
        );
    }
    how["SecretId"] = id.into();
    manager(sim, "DeleteSecret", how);
}

fn secret() -> Case {
    let inputs = json!({"description": "first", "policy": readable_by("123456789012")});
    Case {
        prepare,
        updates: vec![
            json!({"description": "second", "kmsKeyId": KEYS[0], "tags": {"team": "blue"}}),
            json!({"policy": readable_by("210987654321"), "recoveryWindowInDays": 7}),
            json!({"replicas": [{"region": "us-west-2"}], "forceOverwriteReplicaSecret": true}),
        ],
        replacements: renamed_or(
            "named",
            "pre-",
            json!({"region": "eu-west-1", "type": "SalesforceClientSecret"}),
        ),
        drifts: vec![
            |sim, id| {
                drop(manager(sim, "UpdateSecret", json!({"SecretId": id, "Description": "", "KmsKeyId": ""})))
            },
            |sim, id| drop(manager(sim, "DeleteResourcePolicy", json!({"SecretId": id}))),
            |sim, id| {
                drop(manager(
                    sim,
                    "RemoveRegionsFromReplication",
                    json!({"SecretId": id, "RemoveReplicaRegions": ["us-west-2"]}),
                ))
            },
        ],
        removals: vec![|sim, id| remove(sim, id, json!({})), |sim, id| {
            remove(sim, id, json!({"ForceDeleteWithoutRecovery": true}))
        }],
        import_ids: with_region,
        parent: Parent::of("aws/Key", json!({"tags": {"key": "${parent.id}"}})),
        incumbent: Some(Incumbent::with_blanks(json!({"kmsKeyId": "", "namePrefix": "", "replicas": []}))),
        ..Case::new("aws/Secret", "steady:aws/secretsmanager:Secret", inputs, |sim| objects(sim, "secret"))
    }
}

fn version() -> Case {
    let inputs = json!({"secretId": "first", "secretString": "one"});
    Case {
        prepare,
        updates: each(json!({"versionStages": ["AWSCURRENT", "blue"]})),
        replacements: vec![
            json!({"secretString": "two"}),
            json!({"secretString": null, "secretBinary": "/w=="}),
            json!({"secretString": null, "secretStringWo": "three", "secretStringWoVersion": 1}),
            json!({"secretId": SECRETS[1]}),
            json!({"region": "eu-west-1"}),
        ],
        drifts: vec![|sim, id| {
            let params = json!({"SecretId": SECRETS[0], "VersionStage": "blue", "RemoveFromVersionId": version_in(id)});
            manager(sim, "UpdateSecretVersionStage", params);
        }],
        // A version goes only with its secret.
        removals: vec![|sim, id| {
            let owner = json!({"SecretId": id.split('|').next()});
            let name = manager(sim, "DescribeSecret", owner)["Name"].clone();
            remove(sim, name.as_str().expect("a name"), json!({"ForceDeleteWithoutRecovery": true}));
            manager(sim, "CreateSecret", json!({"Name": name}));
        }],
        remove_parent: Some(|sim, _| remove(sim, SECRETS[0], json!({}))),
        import_ids: with_region,
        object_id: version_in,
        footprint: Footprint::Permanent,
        parent: Parent::of("aws/Secret", json!({"secretId": "${parent.id}"})),
        incumbent: Some(Incumbent {
            outputs: |_| json!({"secretArn": null, "hasSecretStringWo": null, "region": null}),
            ..Incumbent::with_blanks(json!({"secretBinary": ""}))
        }),
        ..Case::new("aws/SecretVersion", "steady:aws/secretsmanager:SecretVersion", inputs, |sim| {
            objects(sim, "secret-version")
        })
    }
}

fn version_in(id: &str) -> &str {
    id.rsplit('|').next().unwrap_or(id)
}

fn policy() -> Case {
    let inputs = json!({"secretArn": SECRETS[0], "policy": readable_by("123456789012")});
    let unlink = json!({"policy": null});
    Case {
        prepare,
        updates: vec![json!({"policy": readable_by("210987654321"), "blockPublicPolicy": true})],
        replacements: vec![
            json!({"secretArn": SECRETS[1]}),
            json!({"secretArn": ABROAD, "region": "eu-west-1"}),
        ],
        drifts: vec![|sim, id| {
            drop(manager(
                sim,
                "PutResourcePolicy",
                json!({"SecretId": id, "ResourcePolicy": readable_by("*")}),
            ))
        }],
        removals: vec![|sim, id| drop(manager(sim, "DeleteResourcePolicy", json!({"SecretId": id})))],
        remove_parent: Some(|sim, id| remove(sim, id, json!({}))),
        import_ids: with_region,
        parent: Parent::changed("aws/Secret", json!({"secretArn": "${parent.id}"}), unlink),
        incumbent: Some(Incumbent {
            outputs: |_| json!({"region": null}),
            ..Incumbent::with_blanks(json!({}))
        }),
        ..Case::new("aws/SecretPolicy", "steady:aws/secretsmanager:SecretPolicy", inputs, |sim| {
            objects(sim, "secret-policy")
        })
    }
}
