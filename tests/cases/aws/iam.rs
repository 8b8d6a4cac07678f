//! Roles, policies and instance profiles.

use super::*;

pub const SHARED: &str = "arn:aws:iam::123456789012:policy/shared";

pub fn cases() -> Vec<Case> {
    vec![role(), policy(), role_policy(), attachment(), profile()]
}

fn iam(sim: &Simulator, action: &str, params: Json) -> Json {
    outside(sim, "iam", action, params)
}

/// The roles `app` and `other`, and the policy [`SHARED`].
fn prepare(sim: &Simulator) {
    make_role(sim, "app");
    make_role(sim, "other");
    iam(sim, "CreatePolicy", json!({"PolicyName": "shared", "PolicyDocument": allowing("s3:GetObject")}));
}

fn put_inline(sim: &Simulator, role: &str, name: &str) {
    iam(
        sim,
        "PutRolePolicy",
        json!({"RoleName": role, "PolicyName": name, "PolicyDocument": allowing("sqs:*")}),
    );
}

fn delete_role(sim: &Simulator, name: &str) {
    let role = &objects(sim, "role")[name];
    for arn in role["managedPolicyArns"].as_array().into_iter().flatten() {
        iam(sim, "DetachRolePolicy", json!({"RoleName": name, "PolicyArn": arn}));
    }
    for (policy, _) in role["_inline"].as_object().into_iter().flatten() {
        iam(sim, "DeleteRolePolicy", json!({"RoleName": name, "PolicyName": policy}));
    }
    iam(sim, "DeleteRole", json!({"RoleName": name}));
}

fn role() -> Case {
    let inputs = json!({"assumeRolePolicy": ec2_trust(), "managedPolicyArns": [], "inlinePolicies": []});
    Case {
        prepare,
        updates: vec![
            json!({"assumeRolePolicy": trusting(json!({"AWS": "210987654321"})), "tags": {"team": "blue"}}),
            json!({"description": "a & <b>", "maxSessionDuration": 7200, "permissionsBoundary": SHARED}),
            json!({"managedPolicyArns": [READ_ONLY], "inlinePolicies": [{"name": "own", "policy": allowing("s3:*")}]}),
        ],
        replacements: renamed_or("named", "pre-", json!({"path": "/team/"})),
        drifts: vec![|sim, id| put_inline(sim, id, "stray"), |sim, id| {
            drop(iam(sim, "TagRole", json!({"RoleName": id, "Tags": [{"Key": "stray", "Value": ""}]})))
        }],
        removals: vec![delete_role],
        incumbent: Some(Incumbent {
            inputs: json!({"managedPolicyArns": [READ_ONLY], "inlinePolicies": null}),
            outputs: |_| json!({"inlinePolicies": [{"name": "", "policy": ""}]}),
            ..Incumbent::with_blanks(json!({"description": "", "permissionsBoundary": "", "namePrefix": ""}))
        }),
        ..Case::new("aws/Role", "steady:aws/iam:Role", inputs, |sim| objects(sim, "role"))
    }
}

/// A role that leaves its policies to other resources.
fn bare_role() -> Option<Parent> {
    let changes = json!({"managedPolicyArns": null, "inlinePolicies": null, "permissionsBoundary": null});
    Parent::changed("aws/Role", json!({"role": "${parent.name}"}), changes)
}

fn policy() -> Case {
    let rewrite = |sim: &Simulator, id: &str| {
        iam(
            sim,
            "CreatePolicyVersion",
            json!({"PolicyArn": id, "PolicyDocument": allowing("*"), "SetAsDefault": true}),
        );
    };
    let inputs = json!({"policy": allowing("s3:GetObject")});
    Case {
        prepare,
        updates: each(json!({"policy": allowing("s3:PutObject"), "tags": {"team": "blue"}})),
        replacements: renamed_or("named", "pre-", json!({"path": "/team/", "description": "new"})),
        drifts: vec![rewrite],
        removals: vec![|sim, id| drop(iam(sim, "DeletePolicy", json!({"PolicyArn": id})))],
        incumbent: Some(Incumbent::with_blanks(json!({"description": "", "namePrefix": ""}))),
        ..Case::new("aws/Policy", "steady:aws/iam:Policy", inputs, |sim| objects(sim, "policy"))
    }
}

fn role_policy() -> Case {
    let remove = |sim: &Simulator, id: &str| {
        let (role, name) = id.split_once(':').expect("role:name");
        iam(sim, "DeleteRolePolicy", json!({"RoleName": role, "PolicyName": name}));
    };
    let inputs = json!({"role": "app", "policy": allowing("s3:GetObject")});
    Case {
        prepare: |sim| {
            prepare(sim);
            put_inline(sim, "app", "theirs");
        },
        updates: each(json!({"policy": allowing("s3:PutObject")})),
        replacements: renamed_or("named", "pre-", json!({"role": "other"})),
        drifts: vec![|sim, id| put_inline(sim, "app", id.trim_start_matches("app:"))],
        removals: vec![remove],
        remove_parent: Some(|sim, _| delete_role(sim, "app")),
        parent: bare_role(),
        incumbent: Some(Incumbent {
            inputs: json!({"namePrefix": "p-"}),
            ..Incumbent::with_blanks(json!({}))
        }),
        ..Case::new("aws/RolePolicy", "steady:aws/iam:RolePolicy", inputs, |sim| objects(sim, "role-policy"))
    }
}

fn attachment() -> Case {
    let detach = |sim: &Simulator, id: &str| {
        let (role, arn) = id.split_once('/').expect("role/arn");
        iam(sim, "DetachRolePolicy", json!({"RoleName": role, "PolicyArn": arn}));
    };
    let (token, inputs) =
        ("steady:aws/iam:RolePolicyAttachment", json!({"role": "app", "policyArn": READ_ONLY}));
    Case {
        prepare: |sim| {
            prepare(sim);
            iam(sim, "AttachRolePolicy", json!({"RoleName": "other", "PolicyArn": SHARED}));
        },
        replacements: each(json!({"role": "other", "policyArn": SHARED})),
        removals: vec![detach],
        remove_parent: Some(|sim, _| delete_role(sim, "app")),
        parent: bare_role(),
        incumbent: Some(Incumbent {
            id: Some("app-20240101000000000000000001"),
            ..Incumbent::with_blanks(json!({}))
        }),
        ..Case::new("aws/RolePolicyAttachment", token, inputs, |sim| objects(sim, "attachment"))
    }
}

fn empty_profile(sim: &Simulator, name: &str) {
    let role = &objects(sim, "instance-profile")[name]["role"];
    iam(sim, "RemoveRoleFromInstanceProfile", json!({"InstanceProfileName": name, "RoleName": role}));
}

fn profile() -> Case {
    let remove = |sim: &Simulator, id: &str| {
        empty_profile(sim, id);
        iam(sim, "DeleteInstanceProfile", json!({"InstanceProfileName": id}));
    };
    let (token, inputs) = ("steady:aws/iam:InstanceProfile", json!({"role": "app"}));
    Case {
        prepare: |sim| {
            make_role(sim, "app");
            make_profile(sim, "web");
        },
        updates: each(json!({"role": "web-role", "tags": {"team": "blue"}})),
        replacements: renamed_or("named", "pre-", json!({"path": "/team/"})),
        drifts: vec![empty_profile],
        removals: vec![remove],
        parent: bare_role(),
        incumbent: Some(Incumbent::with_blanks(json!({"namePrefix": ""}))),
        ..Case::new("aws/InstanceProfile", token, inputs, |sim| objects(sim, "instance-profile"))
    }
}
