//! Cloud KMS: rings, keys, versions and ciphertexts.

use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_sim::google::KeySnapshot;

use crate::kit::conformance::{Case, Footprint, Incumbent, Objects, Parent};
use crate::kit::values::with;

pub const RING: &str = "projects/steady-sim/locations/global/keyRings/ring";
pub const OTHER_RING: &str = "projects/steady-sim/locations/global/keyRings/other";
pub const KEY: &str = "projects/steady-sim/locations/global/keyRings/ring/cryptoKeys/key";
pub const OTHER_KEY: &str = "projects/steady-sim/locations/global/keyRings/other/cryptoKeys/bystander";

const CRYPTO_KEY: &str = "steady:gcp/kms:CryptoKey";
const VERSION: &str = "steady:gcp/kms:CryptoKeyVersion";

pub fn cases() -> Vec<Case> {
    vec![
        key_ring(),
        named_key(),
        unnamed_key(),
        signing_key(),
        empty_key(),
        version(),
        signing_version(),
        external_version(),
        ciphertext(),
    ]
}

/// A change behind Pulumi's back.
#[track_caller]
pub fn outside(sim: &Simulator, method: &str, path: &str, body: Json) -> Json {
    let (status, reply) = sim.call(method, &format!("/v1/{path}"), body);
    assert_eq!(status, 200, "{reply}");
    reply
}

/// Makes [`RING`], [`OTHER_RING`] and [`OTHER_KEY`].
pub fn make_rings(sim: &Simulator) {
    for ring in ["ring", "other"] {
        outside(
            sim,
            "POST",
            &format!("projects/steady-sim/locations/global/keyRings?keyRingId={ring}"),
            json!({}),
        );
    }
    make_key(sim, OTHER_KEY, "", json!({"purpose": "ENCRYPT_DECRYPT", "labels": {"team": "theirs"}}));
}

pub fn make_key(sim: &Simulator, name: &str, query: &str, body: Json) {
    let (keys, id) = name.rsplit_once('/').expect("a key's name");
    outside(sim, "POST", &format!("{keys}?cryptoKeyId={id}{query}"), body);
}

/// Makes [`KEY`], besides what [`make_rings`] does.
pub fn make_symmetric_key(sim: &Simulator) {
    make_rings(sim);
    make_key(sim, KEY, "", json!({"purpose": "ENCRYPT_DECRYPT"}));
}

pub fn erase(sim: &Simulator, name: &str) {
    sim.google().erase(name).expect("it exists");
}

fn erase_parent(sim: &Simulator, name: &str) {
    erase(sim, name.rsplitn(3, '/').last().expect("it has a parent"));
}

pub fn short_ids(id: &str) -> Vec<String> {
    let parts: Vec<_> = id.split('/').skip(1).step_by(2).collect();
    vec![parts.join("/"), parts[1..].join("/")]
}

fn key_ring() -> Case {
    let rings = |sim: &Simulator| {
        let described = |name: String| {
            let parts: Vec<_> = name.split('/').collect();
            (name.clone(), json!({"project": parts[1], "location": parts[3]}))
        };
        sim.snapshot().google.rings.into_keys().map(described).collect()
    };
    Case {
        prepare: make_rings,
        replacements: vec![
            json!({"location": "europe-west1"}),
            json!({"name": "named"}),
            json!({"project": "elsewhere"}),
        ],
        removals: vec![erase],
        import_ids: short_ids,
        footprint: Footprint::Permanent,
        incumbent: Some(Incumbent::with_blanks(json!({}))),
        ..Case::new("gcp/KeyRing", "steady:gcp/kms:KeyRing", json!({"location": "global"}), rings)
    }
}

/// A key is live while it can do or cost anything, or has never had a version and is not released.
fn keys(sim: &Simulator) -> Objects {
    let live = |key: &KeySnapshot| {
        let unused =
            key.versions.is_empty() && key.labels.get("steady-owner").is_none_or(|mark| mark != "none");
        key.rotates() || !key.live_versions().is_empty() || unused
    };
    let described = |key: &KeySnapshot| {
        let mut labels = key.labels.clone();
        labels.remove("steady-owner");
        let policy = |reasons: &Vec<String>| json!({"allowedAccessReasons": reasons});
        json!({
            "purpose": key.purpose,
            "rotationPeriod": key.rotation_period.map(|period| format!("{}s", period.as_secs())),
            "effectiveLabels": labels,
            "versionTemplate": {"algorithm": key.algorithm, "protectionLevel": key.protection_level},
            "destroyScheduledDuration": format!("{}s", key.destroy_scheduled_duration.as_secs()),
            "importOnly": key.import_only,
            "cryptoKeyBackend": key.crypto_key_backend,
            "keyAccessJustificationsPolicy": key.allowed_access_reasons.as_ref().map(policy),
            "_live": key.live_versions().iter().map(|number| key.versions[number].state).collect::<Vec<_>>(),
            "_primary": key.primary.map(|number| key.versions[&number].state),
        })
    };
    let keys = sim.snapshot().google.keys;
    keys.iter().filter(|(_, key)| live(key)).map(|(name, key)| (name.clone(), described(key))).collect()
}

fn key_case(name: &'static str, inputs: Json) -> Case {
    let empty_outside = |sim: &Simulator, id: &str| {
        outside(sim, "PATCH", &format!("{id}?updateMask=rotationPeriod,nextRotationTime"), json!({}));
        for number in sim.google().key(id).expect("it exists").live_versions() {
            outside(sim, "POST", &format!("{id}/cryptoKeyVersions/{number}:destroy"), json!({}));
        }
    };
    Case {
        prepare: make_rings,
        removals: vec![erase, empty_outside],
        remove_parent: Some(erase_parent),
        parent: Parent::of("gcp/KeyRing", json!({"keyRing": "${parent.id}"})),
        import_ids: short_ids,
        // A reused key is claimed before it gets its fresh version.
        is_begun: |sim, stored| {
            let key = sim.google().key(&stored.id);
            key.is_some_and(|key| stored.outputs["__steady"]["owner"] == key.labels["steady-owner"])
        },
        incumbent: Some(Incumbent::with_blanks(
            json!({"rotationPeriod": "", "cryptoKeyBackend": "", "keyAccessJustificationsPolicy": null}),
        )),
        ..Case::new(name, CRYPTO_KEY, inputs, keys)
    }
}

fn immutable_changes() -> Vec<Json> {
    let template = |algorithm, level| json!({"algorithm": algorithm, "protectionLevel": level});
    vec![
        json!({"destroyScheduledDuration": "604800s"}),
        json!({"purpose": "MAC", "versionTemplate": {"algorithm": "HMAC_SHA256"}}),
        json!({"versionTemplate": template("GOOGLE_SYMMETRIC_ENCRYPTION", "HSM")}),
        json!({"importOnly": true, "skipInitialVersionCreation": true}),
        json!({
            "cryptoKeyBackend": "projects/steady-sim/locations/global/ekmConnections/ekm",
            "versionTemplate": template("EXTERNAL_SYMMETRIC_ENCRYPTION", "EXTERNAL_VPC"),
            "skipInitialVersionCreation": true,
        }),
    ]
}

fn named_key() -> Case {
    Case {
        updates: vec![
            json!({"rotationPeriod": "86400.0s"}),
            json!({"labels": {"team": "payments", "empty": ""}}),
            json!({"keyAccessJustificationsPolicy": {"allowedAccessReasons": ["CUSTOMER_INITIATED_ACCESS"]}}),
        ],
        replacements: vec![json!({"keyRing": OTHER_RING}), json!({"name": "renamed"})],
        refusals: immutable_changes(),
        drifts: vec![
            |sim, id| {
                drop(outside(
                    sim,
                    "PATCH",
                    &format!("{id}?updateMask=rotationPeriod,nextRotationTime"),
                    json!({}),
                ))
            },
            |sim, id| {
                drop(outside(
                    sim,
                    "PATCH",
                    &format!("{id}?updateMask=labels"),
                    json!({"labels": {"team": "x", "goog-pulumi-provisioned": "true"}}),
                ))
            },
            |sim, id| {
                drop(outside(
                    sim,
                    "PATCH",
                    &format!("{id}?updateMask=keyAccessJustificationsPolicy"),
                    json!({}),
                ))
            },
            |sim, id| drop(outside(sim, "POST", &format!("{id}/cryptoKeyVersions/1:destroy"), json!({}))),
        ],
        ..key_case("gcp/CryptoKey", json!({"keyRing": RING, "name": "key"}))
    }
}

fn unnamed_key() -> Case {
    Case {
        replacements: immutable_changes(),
        ..key_case("gcp/CryptoKey/unnamed", json!({"keyRing": "global/ring"}))
    }
}

fn signing_template() -> Json {
    json!({"purpose": "ASYMMETRIC_SIGN", "versionTemplate": {"algorithm": "EC_SIGN_P256_SHA256"}})
}

fn signing_key() -> Case {
    let inputs = with(&signing_template(), &json!({"keyRing": RING, "name": "key"}));
    Case {
        updates: vec![json!({"versionTemplate": {"algorithm": "EC_SIGN_P384_SHA384"}})],
        ..key_case("gcp/CryptoKey/signing", inputs)
    }
}

fn empty_key() -> Case {
    let inputs = json!({"keyRing": RING, "name": "key", "skipInitialVersionCreation": true});
    Case { removals: vec![erase], ..key_case("gcp/CryptoKey/empty", inputs) }
}

fn versions(sim: &Simulator) -> Objects {
    let mut objects = Objects::new();
    for (name, key) in sim.snapshot().google.keys {
        for number in key.live_versions() {
            let version = &key.versions[&number];
            let options = version
                .external_options
                .as_ref()
                .map(|options| json!({"externalKeyUri": options.external_key_uri}));
            let described = json!({"cryptoKey": name, "_state": version.state, "externalProtectionLevelOptions": options});
            objects.insert(format!("{name}/cryptoKeyVersions/{number}"), described);
        }
    }
    objects
}

fn version_case(name: &'static str, prepare: fn(&Simulator), inputs: Json) -> Case {
    Case {
        prepare,
        removals: vec![erase, |sim, id| drop(outside(sim, "POST", &format!("{id}:destroy"), json!({})))],
        remove_parent: Some(erase_parent),
        incumbent: Some(Incumbent::with_blanks(
            json!({"attestations": [], "externalProtectionLevelOptions": null}),
        )),
        ..Case::new(name, VERSION, inputs, versions)
    }
}

fn version() -> Case {
    Case {
        parent: Parent::of("gcp/CryptoKey", json!({"cryptoKey": "${parent.id}"})),
        updates: vec![json!({"state": "DISABLED"})],
        replacements: vec![json!({"cryptoKey": OTHER_KEY})],
        drifts: vec![|sim, id| {
            drop(outside(sim, "PATCH", &format!("{id}?updateMask=state"), json!({"state": "ENABLED"})))
        }],
        ..version_case(
            "gcp/CryptoKeyVersion",
            make_symmetric_key,
            json!({"cryptoKey": KEY, "state": "ENABLED"}),
        )
    }
}

fn signing_version() -> Case {
    let prepare = |sim: &Simulator| {
        make_rings(sim);
        make_key(sim, KEY, "&skipInitialVersionCreation=true", signing_template());
    };
    version_case("gcp/CryptoKeyVersion/signing", prepare, json!({"cryptoKey": KEY, "state": "DISABLED"}))
}

fn external_version() -> Case {
    let prepare = |sim: &Simulator| {
        make_rings(sim);
        let template = json!({"algorithm": "EXTERNAL_SYMMETRIC_ENCRYPTION", "protectionLevel": "EXTERNAL"});
        let key = json!({"purpose": "ENCRYPT_DECRYPT", "versionTemplate": template});
        make_key(sim, KEY, "&skipInitialVersionCreation=true", key);
    };
    let at = |uri| json!({"cryptoKey": KEY, "externalProtectionLevelOptions": {"externalKeyUri": uri}});
    Case {
        updates: vec![at("https://ekm.example.com/v0/b")],
        ..version_case("gcp/CryptoKeyVersion/external", prepare, at("https://ekm.example.com/v0/a"))
    }
}

fn ciphertext() -> Case {
    let inputs = json!({"cryptoKey": KEY, "plaintext": "correct horse", "additionalAuthenticatedData": "orders table"});
    Case {
        prepare: make_symmetric_key,
        replacements: vec![
            json!({"plaintext": "battery staple"}),
            json!({"additionalAuthenticatedData": null}),
            json!({"cryptoKey": OTHER_KEY}),
        ],
        remove_parent: Some(|sim, _| erase(sim, KEY)),
        footprint: Footprint::None,
        parent: Parent::of("gcp/CryptoKey", json!({"cryptoKey": "${parent.id}"})),
        incumbent: Some(Incumbent::with_blanks(json!({}))),
        ..Case::new("gcp/SecretCiphertext", "steady:gcp/kms:SecretCiphertext", inputs, |_| Objects::new())
    }
}
