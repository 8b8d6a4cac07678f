//! Pools, providers, roles and service accounts.

use serde_json::{Value as Json, json};
use steady_sim::Simulator;

use super::kms::outside;
use super::{PROJECT, live, pick, short_ids};
use crate::kit::conformance::{Case, Incumbent, Objects, Parent};
use crate::kit::values::with;

pub const POOLS: &str = "projects/steady-sim/locations/global/workloadIdentityPools";

pub fn cases() -> Vec<Case> {
    vec![
        pool(),
        trust_domain(),
        provider(),
        other_provider("aws"),
        other_provider("saml"),
        other_provider("x509"),
        role(),
        account(),
    ]
}

pub fn issuer(uri: &str) -> Json {
    json!({"oidc": {"issuerUri": uri}, "attributeMapping": {"google.subject": "assertion.sub"}})
}

fn make_pools(sim: &Simulator) {
    for pools in [POOLS.into(), POOLS.replace("steady-sim", "elsewhere")] {
        for id in ["first", "second"] {
            outside(sim, "POST", &format!("{pools}?workloadIdentityPoolId={id}"), json!({}));
        }
    }
    outside(
        sim,
        "POST",
        &format!("{POOLS}/second/providers?workloadIdentityPoolProviderId=theirs"),
        issuer("https://theirs.test"),
    );
}

fn delete(sim: &Simulator, id: &str) {
    outside(sim, "DELETE", id, Json::Null);
}

fn describe_anew(sim: &Simulator, id: &str) {
    outside(sim, "PATCH", &format!("{id}?updateMask=description"), json!({"description": "theirs"}));
}

fn switched(object: &Json, names: &str) -> Json {
    with(&pick(object, names), &json!({"disabled": object["disabled"] == true}))
}

fn pools(sim: &Simulator) -> Objects {
    live(sim, "workloadIdentityPools", |it| {
        let rules = pick(&it["_hidden"], "_attestationRules");
        with(
            &switched(it, "displayName description _inlineCertificateIssuanceConfig _inlineTrustConfig"),
            &rules,
        )
    })
}

fn undeletable(
    name: &'static str,
    token: &'static str,
    inputs: Json,
    objects: fn(&Simulator) -> Objects,
) -> Case {
    Case {
        prepare: make_pools,
        drifts: vec![describe_anew],
        removals: vec![delete],
        import_ids: short_ids,
        ..Case::new(name, token, inputs, objects)
    }
}

fn pool() -> Case {
    let inputs = json!({"workloadIdentityPoolId": "jobs", "description": "first"});
    Case {
        name_input: "workloadIdentityPoolId",
        updates: vec![json!({"displayName": "Jobs", "description": "second"}), json!({"disabled": true})],
        replacements: vec![json!({"workloadIdentityPoolId": "others"}), json!({"project": "elsewhere"})],
        refusals: vec![json!({"mode": "TRUST_DOMAIN"})],
        incumbent: Some(Incumbent {
            outputs: |_| json!({"mode": ""}),
            ..Incumbent::with_blanks(json!({"displayName": "", "attestationRules": []}))
        }),
        ..undeletable("gcp/Pool", "steady:gcp/iam:WorkloadIdentityPool", inputs, pools)
    }
}

fn trust_domain() -> Case {
    let bundle = json!({"trustDomain": "other.test", "trustAnchors": [{"pemCertificate": "root"}]});
    let issuance =
        json!({"caPools": {"us-east1": "projects/p/locations/us-east1/caPools/c"}, "lifetime": "172800s"});
    let inputs = json!({"workloadIdentityPoolId": "mesh", "mode": "TRUST_DOMAIN"});
    Case {
        updates: vec![
            json!({"inlineCertificateIssuanceConfig": issuance, "inlineTrustConfig": {"additionalTrustBundles": [bundle]}}),
            json!({"attestationRules": [{"googleCloudResource": "//run.googleapis.com/projects/1/type/Service/*"}]}),
        ],
        name_input: "workloadIdentityPoolId",
        replacements: vec![json!({"workloadIdentityPoolId": "others"})],
        ..undeletable("gcp/Pool/domain", "steady:gcp/iam:WorkloadIdentityPool", inputs, pools)
    }
}

fn provider_case(name: &'static str, kind: Json) -> Case {
    let inputs =
        with(&json!({"workloadIdentityPoolId": "first", "workloadIdentityPoolProviderId": "actions"}), &kind);
    let providers = |sim: &Simulator| {
        live(sim, "providers", |it| {
            switched(it, "displayName description attributeCondition _attributeMapping _oidc aws saml x509")
        })
    };
    Case {
        name_input: "workloadIdentityPoolProviderId",
        replacements: vec![json!({"workloadIdentityPoolProviderId": "others"})],
        ..undeletable(name, "steady:gcp/iam:WorkloadIdentityPoolProvider", inputs, providers)
    }
}

fn provider() -> Case {
    let oidc =
        json!({"issuerUri": "https://two.test", "allowedAudiences": ["ci"], "jwksJson": r#"{"keys":[]}"#});
    Case {
        updates: vec![
            json!({"displayName": "Actions", "description": "second", "disabled": true}),
            json!({"oidc": oidc, "attributeCondition": "true", "attributeMapping": {"google.subject": "assertion.job"}}),
        ],
        replacements: vec![
            json!({"workloadIdentityPoolProviderId": "others"}),
            json!({"workloadIdentityPoolId": "second"}),
            json!({"project": "elsewhere"}),
        ],
        refusals: vec![json!({"oidc": null, "aws": {"accountId": "123456789012"}})],
        remove_parent: Some(|sim, _| delete(sim, &format!("{POOLS}/first"))),
        parent: Parent::of("gcp/Pool", json!({"workloadIdentityPoolId": "${parent.workloadIdentityPoolId}"})),
        incumbent: Some(Incumbent {
            outputs: |ours| json!({"oidc": with(&ours["oidc"], &json!({"jwksJson": "", "allowedAudiences": []}))}),
            ..Incumbent::with_blanks(
                json!({"displayName": "", "description": "", "attributeCondition": "", "aws": null}),
            )
        }),
        ..provider_case("gcp/Provider", issuer("https://one.test"))
    }
}

fn other_provider(kind: &str) -> Case {
    let settings = |text: &str| match kind {
        "aws" => json!({"aws": {"accountId": text}}),
        "saml" => json!({"saml": {"idpMetadataXml": text}}),
        _ => {
            json!({"x509": {"trustStore": {"trustAnchors": [{"pemCertificate": text}], "intermediateCas": [{"pemCertificate": "ca"}]}}})
        }
    };
    let name = ["gcp/Provider/aws", "gcp/Provider/saml", "gcp/Provider/x509"]
        .into_iter()
        .find(|name| name.ends_with(kind));
    Case {
        updates: vec![settings("210987654321")],
        ..provider_case(name.expect("a kind"), settings("123456789012"))
    }
}

pub fn make_role(sim: &Simulator, id: &str) {
    let role = json!({"title": "Theirs", "includedPermissions": ["run.services.get"]});
    outside(sim, "POST", &format!("{PROJECT}/roles"), json!({"roleId": id, "role": role}));
}

fn role() -> Case {
    let inputs = json!({"roleId": "deployer", "title": "Deployer", "permissions": ["run.services.update", "run.services.get"]});
    let roles =
        |sim: &Simulator| live(sim, "roles", |it| pick(it, "title description _stage _includedPermissions"));
    Case {
        name_input: "roleId",
        prepare: |sim| make_role(sim, "theirs"),
        updates: vec![
            json!({"title": "Runner", "description": "second", "stage": "ALPHA"}),
            json!({"permissions": ["run.jobs.run"]}),
        ],
        replacements: vec![json!({"roleId": "runner"}), json!({"project": "elsewhere"})],
        incumbent: Some(Incumbent::with_blanks(json!({"description": ""}))),
        ..undeletable("gcp/Role", "steady:gcp/projects:IAMCustomRole", inputs, roles)
    }
}

/// Gives its full name.
pub fn make_account(sim: &Simulator, id: &str) -> String {
    let made = outside(sim, "POST", &format!("{PROJECT}/serviceAccounts"), json!({"accountId": id}));
    made["name"].as_str().expect("a name").into()
}

fn account() -> Case {
    let accounts = |sim: &Simulator| {
        let all = live(sim, "serviceAccounts", |it| switched(it, "name displayName description"));
        all.into_values().map(|it| (it["name"].as_str().expect("a name").into(), it)).collect()
    };
    Case {
        name_input: "accountId",
        prepare: |sim| drop(make_account(sim, "theirs")),
        updates: vec![json!({"displayName": "Deployer", "description": "second"}), json!({"disabled": true})],
        replacements: vec![json!({"accountId": "runner"}), json!({"project": "elsewhere"})],
        drifts: vec![|sim, id| drop(outside(sim, "POST", &format!("{id}:enable"), json!({})))],
        removals: vec![delete],
        import_ids: short_ids,
        incumbent: Some(Incumbent::with_blanks(json!({"displayName": "", "description": ""}))),
        ..Case::new(
            "gcp/Account",
            "steady:gcp/serviceaccount:Account",
            json!({"accountId": "deployer"}),
            accounts,
        )
    }
}
