use std::time::Duration;

use aws_lc_rs::rsa::{OAEP_SHA256_MGF1SHA256, OaepPublicEncryptingKey, PublicEncryptingKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use steady_core::context::Severity;
use steady_sim::{Fault, Selector};
use steady_tests::kit::engine::Step::*;
use steady_tests::kit::engine::{Entry, Session, Stored};
use steady_tests::kit::values::{in_clear, revealed, secret};

use super::lookups::{call, key_for};
use super::*;

const CIPHERTEXT: &str = "steady:gcp/kms:SecretCiphertext";
const TEXT: &str = " pässword\n";

pub fn sealing(inputs: Json) -> Vec<Declaration> {
    let inputs = with(&json!({"cryptoKey": "${key.id}", "plaintext": TEXT}), &inputs);
    [program(json!({})), vec![Declaration::new(CIPHERTEXT, "sealed", inputs)]].concat()
}

fn to_open(stack: &Stack) -> Json {
    json!({"cryptoKey": KEY, "ciphertext": stack.get("sealed").outputs["ciphertext"]})
}

#[tokio::test(start_paused = true)]
async fn a_ciphertext_is_made_once_and_opens_only_with_its_additional_data() {
    let program = sealing(json!({"additionalAuthenticatedData": "context"}));
    let (_sim, mut stack) = deployed(&program).await;
    let sealed = stack.get("sealed").clone();
    assert_eq!(sealed.id, format!("{KEY}/{}", sealed.outputs["ciphertext"].as_str().unwrap()));
    assert!(!in_clear(&json!([sealed.inputs, sealed.outputs])).to_string().contains("ssword"));
    assert_eq!(stack.refresh().await.unwrap(), [Same; 3]);
    assert_eq!((stack.up(&program).await.unwrap(), stack.get("sealed")), (vec![Same; 3], &sealed));

    let args =
        with(&to_open(&stack), &json!({"additionalAuthenticatedData": BASE64_STANDARD.encode("context")}));
    assert_eq!(call(&stack, "getKMSSecret", args).await.unwrap()["plaintext"], secret(TEXT));
    call(&stack, "getKMSSecret", to_open(&stack)).await.unwrap_err().assert_says("Decryption failed");
    assert_eq!(stack.up(&sealing(json!({}))).await.unwrap(), [Same, Same, Replace]);
}

#[tokio::test(start_paused = true)]
async fn a_ciphertext_whose_version_was_destroyed_is_made_again() {
    let (sim, mut stack) = deployed(&sealing(json!({}))).await;
    sim.configure(|settings| settings.google.primary_lag = Duration::from_secs(60));
    destroy_outside(&sim, 1);
    assert_eq!(stack.refresh().await.unwrap(), [Same, Delete, Delete]);
    assert_has(&stack.said(Severity::Warning), "The ciphertext needs that version");
    stack.up(&sealing(json!({}))).await.unwrap();
    assert_eq!(call(&stack, "getKMSSecret", to_open(&stack)).await.unwrap()["plaintext"], secret(TEXT));
}

#[tokio::test(start_paused = true)]
async fn a_ciphertext_of_the_established_provider_is_kept_and_none_is_imported() {
    let (sim, mut stack) = deployed(&program(json!({}))).await;
    let inputs = json!({"cryptoKey": "steady-sim/global/ring/key", "plaintext": secret(TEXT)});
    let mut outputs = with(&inputs, &json!({"ciphertext": "a/b="}));
    outputs["additionalAuthenticatedData"] = secret(Json::Null);
    let stored = Stored { id: "steady-sim/global/ring/key/a/b=".into(), inputs, outputs };
    stack.entries.push(Entry::new("sealed", Session::urn(CIPHERTEXT, "sealed"), stored));
    assert_eq!(stack.up(&sealing(json!({}))).await.unwrap(), [Same; 3]);
    assert_eq!(stack.refresh().await.unwrap(), [Same; 3]);
    assert_eq!(stack.get("sealed").outputs["ciphertext"], "a/b=");
    stack.import(CIPHERTEXT, "other", KEY).await.unwrap_err().assert_says("cannot be imported");
    sim.google().erase(KEY).unwrap();
    assert_eq!(stack.refresh().await.unwrap(), [Same, Delete, Delete]);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_cannot_encrypt_fails_at_once() {
    let (sim, stack) = deployed(&program(json!({}))).await;
    destroy_outside(&sim, 1);
    let args = json!({"cryptoKey": KEY, "plaintext": TEXT});
    call(&stack, "getKMSSecretCiphertext", args).await.unwrap_err().assert_says("DESTROY_SCHEDULED");
    assert_eq!(sim.request_count(), 2);
}

#[tokio::test(start_paused = true)]
async fn damage_in_either_direction_is_retried_and_never_passed_on() {
    let (sim, stack) = deployed(&sealing(json!({}))).await;
    let mismatch = "The checksum in field plaintext_crc32c did not match the data in field plaintext.";
    let refused = json!({"error": {"status": "INVALID_ARGUMENT", "message": mismatch}});
    let unverified =
        json!({"name": version(1), "ciphertext": "MTIzNDU2Nzg5", "ciphertextCrc32c": "3808858755"});
    let encrypt = ("getKMSSecretCiphertext", json!({"cryptoKey": KEY, "plaintext": TEXT}));
    for ((function, args), fault) in [
        (encrypt.clone(), Fault::CorruptChecksum),
        (encrypt.clone(), Fault::Reply { status: 400, body: refused.to_string() }),
        (encrypt, Fault::Reply { status: 200, body: unverified.to_string() }),
        (("getKMSSecret", to_open(&stack)), Fault::CorruptChecksum),
    ] {
        sim.clear_requests();
        sim.inject(Selector::any(), fault.clone());
        call(&stack, function, args.clone()).await.unwrap();
        assert_eq!(sim.request_count(), 2);
        let body = sim.requests()[0].body.clone();
        assert!(body["plaintextCrc32c"].is_string() || body["ciphertextCrc32c"].is_string());

        sim.inject(Selector::any().forever(), fault);
        call(&stack, function, args).await.unwrap_err().assert_says("checksum");
        assert!(sim.request_count() < 10);
        sim.clear_faults();
    }
}

#[tokio::test(start_paused = true)]
async fn a_plaintext_that_is_not_text_is_an_error() {
    let (sim, stack) = deployed(&program(json!({}))).await;
    let sealed = outside(&sim, "POST", &format!("{KEY}:encrypt"), json!({"plaintext": "//4="}));
    let args = json!({"cryptoKey": KEY, "ciphertext": sealed["ciphertext"]});
    call(&stack, "getKMSSecret", args).await.unwrap_err().assert_says("not UTF-8");
    let args = json!({"cryptoKey": KEY, "ciphertext": "not base64!"});
    call(&stack, "getKMSSecret", args).await.unwrap_err().assert_says("`ciphertext` must be base64");
}

#[tokio::test(start_paused = true)]
async fn what_the_public_key_encrypts_is_decrypted() {
    let (sim, stack) = deployed(&key_for("ASYMMETRIC_DECRYPT", "RSA_DECRYPT_OAEP_2048_SHA256")).await;
    sim.inject(Selector::path("publicKey"), Fault::CorruptChecksum);
    let found = call(&stack, "getKMSCryptoKeyVersion", json!({"cryptoKey": KEY})).await.unwrap();
    let pem = found["publicKeys"][0]["pem"].as_str().unwrap();
    let der = BASE64_STANDARD
        .decode(pem.lines().filter(|line| !line.starts_with('-')).collect::<String>())
        .unwrap();
    let key = OaepPublicEncryptingKey::new(PublicEncryptingKey::from_der(&der).unwrap()).unwrap();
    let mut sealed = vec![0; key.ciphertext_size()];
    key.encrypt(&OAEP_SHA256_MGF1SHA256, TEXT.as_bytes(), &mut sealed, None).unwrap();

    let mut wrapped = BASE64_STANDARD.encode(&sealed);
    wrapped.insert_str(64, "\r\n  ");
    let checksum = format!("{:08X}", crc32c::crc32c(&sealed));
    let args = json!({"cryptoKeyVersion": found["id"], "ciphertext": wrapped, "crc32": checksum});
    sim.inject(Selector::path("asymmetricDecrypt"), Fault::CorruptChecksum);
    let opened = call(&stack, "getKMSSecretAsymmetric", args.clone()).await.unwrap();
    assert_eq!(
        (&in_clear(&opened)["plaintext"], &revealed(&opened)["plaintext"]),
        (&Json::Null, &json!(TEXT))
    );
    let wrong = with(&args, &json!({"crc32": "1"}));
    call(&stack, "getKMSSecretAsymmetric", wrong).await.unwrap_err().assert_says("`crc32` is not");
    assert_eq!(sim.request_count(), 5);
}
