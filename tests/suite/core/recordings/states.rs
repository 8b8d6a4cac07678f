//! Exported stacks.

use steady_tests::kit::values::with;

use super::*;
use crate::core::takeover::export::{KEY, default_provider, encrypted, export, resource};

/// A key as pulumi-gcp stores it, with these changes to its inputs.
async fn of_key(changes: Json) -> Report {
    let ring = "projects/acme-keys/locations/global/keyRings/ring";
    let outputs =
        json!({"name": "key-1a2b3c4", "keyRing": ring, "purpose": "ENCRYPT_DECRYPT", "importOnly": false});
    let inputs = with(&with(&outputs, &json!({"__defaults": ["name", "purpose"]})), &changes);
    let fields =
        json!({"id": format!("{ring}/cryptoKeys/key-1a2b3c4"), "inputs": inputs, "outputs": outputs});
    replayed("state-key.json", &export(&[default_provider(), resource(&[KEY], "key", fields)])).await
}

#[tokio::test(start_paused = true)]
async fn a_state_is_moved_by_both_routes() {
    let report = of_key(json!({})).await;
    assert_eq!(report.counts(Some(Part::States)), [2, 0, 0], "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_refusal_a_replacement_or_an_update_differs() {
    for (changes, by_alias, by_rewrite) in [
        (json!({"novel": true}), "Check refuses", "it stays behind: steady has no input `novel`"),
        (json!({"importOnly": true}), "refuses", "refuses"),
        (json!({"rotationPeriod": "86400s"}), "a preview updates", "a preview updates"),
    ] {
        let report = of_key(changes).await;
        let found = differences(&report, Part::States);
        assert!(
            matches!(found[..], [alias, rewrite] if alias.contains(by_alias) && rewrite.contains(by_rewrite)),
            "{report}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_opened_or_else_reported() {
    let mut shown = with(&encrypted(""), &json!({"ciphertext": null}));
    shown["plaintext"] = "\"86400s\"".into();
    assert_finds(
        &of_key(json!({"rotationPeriod": shown})).await,
        Part::States,
        "updates [\"rotationPeriod\"]",
    );

    let sealed = of_key(json!({"rotationPeriod": encrypted("v1:x")})).await;
    assert_eq!(sealed.counts(None), [0, 0, 1]);
    assert!(sealed.to_string().contains("--show-secrets"));
}
