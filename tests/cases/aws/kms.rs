//! KMS keys and aliases.

use super::*;

pub const KEYS: [&str; 2] = ["11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"];

pub fn cases() -> Vec<Case> {
    vec![key(), alias()]
}

pub fn key_policy(principals: Json) -> String {
    document(json!({"Effect": "Allow", "Principal": {"AWS": principals}, "Action": "kms:*", "Resource": "*"}))
}

fn kms(sim: &Simulator, action: &str, params: Json) {
    outside(sim, "kms", action, params);
}

fn prepare(sim: &Simulator) {
    KEYS.iter().for_each(|id| kms(sim, "CreateKey", json!({"ChosenId": id})));
    kms(sim, "CreateAlias", json!({"AliasName": "alias/theirs", "TargetKeyId": KEYS[0]}));
}

fn key() -> Case {
    let inputs = json!({"description": "first", "policy": key_policy(json!("123456789012"))});
    Case {
        prepare,
        updates: vec![
            json!({"description": "second", "policy": key_policy(json!("210987654321")), "tags": {"team": "blue"}}),
            json!({"enableKeyRotation": true, "rotationPeriodInDays": 100}),
            json!({"isEnabled": false}),
        ],
        replacements: vec![
            json!({"multiRegion": true}),
            json!({"keyUsage": "GENERATE_VERIFY_MAC", "customerMasterKeySpec": "HMAC_256"}),
            json!({"region": "eu-west-1"}),
        ],
        drifts: vec![|sim, id| kms(sim, "EnableKey", json!({"KeyId": id}))],
        removals: vec![|sim, id| kms(sim, "ScheduleKeyDeletion", json!({"KeyId": id}))],
        import_ids: with_region,
        incumbent: Some(Incumbent::with_blanks(
            json!({"rotationPeriodInDays": 0, "customKeyStoreId": "", "xksKeyId": ""}),
        )),
        ..Case::new("aws/Key", "steady:aws/kms:Key", inputs, |sim| objects(sim, "key"))
    }
}

fn alias() -> Case {
    let inputs = json!({"targetKeyId": KEYS[0]});
    Case {
        prepare: |sim| {
            prepare(sim);
            sim.aws()
                .in_region("eu-west-1")
                .call("kms", "CreateKey", json!({"ChosenId": KEYS[0]}))
                .expect("a key");
        },
        updates: each(json!({"targetKeyId": KEYS[1]})),
        replacements: renamed_or("alias/named", "alias/pre-", json!({"region": "eu-west-1"})),
        drifts: vec![|sim, id| kms(sim, "UpdateAlias", json!({"AliasName": id, "TargetKeyId": KEYS[0]}))],
        removals: vec![|sim, id| kms(sim, "DeleteAlias", json!({"AliasName": id}))],
        import_ids: with_region,
        parent: Parent::of("aws/Key", json!({"targetKeyId": "${parent.id}"})),
        incumbent: Some(Incumbent {
            inputs: json!({"targetKeyId": format!("arn:aws:kms:us-east-1:123456789012:key/{}", KEYS[0])}),
            outputs: |ours| json!({"targetKeyId": ours["targetKeyArn"].as_str().and_then(|arn| arn.rsplit('/').next())}),
            ..Incumbent::with_blanks(json!({"namePrefix": ""}))
        }),
        ..Case::new("aws/Alias", "steady:aws/kms:Alias", inputs, |sim| objects(sim, "alias"))
    }
}
