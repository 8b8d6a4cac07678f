use aws_lc_rs::rsa::{OAEP_SHA256_MGF1SHA256, OaepPublicEncryptingKey, PublicEncryptingKey};
use aws_lc_rs::signature::{ML_DSA_65, ParsedPublicKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use steady_sim::google::ACCESS_TOKEN;
use steady_sim::{Fault, Selector, Simulator};

use crate::support::*;

/// `123456789`, and its CRC32C.
const DIGITS: &str = "MTIzNDU2Nzg5";
const DIGITS_CRC: &str = "3808858755";

fn encrypt(sim: &Simulator) -> Reply {
    sim.verb(KEY, "encrypt", json!({ "plaintext": DIGITS }))
}

fn decode(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()
}

pub fn der_of(pem: &Value) -> Vec<u8> {
    decode(&pem.as_str().unwrap().lines().filter(|line| !line.starts_with('-')).collect::<String>().into())
}

fn public_key(sim: &Simulator, format: &str) -> Reply {
    sim.advance(DAY);
    sim.get(&format!("{}/publicKey?publicKeyFormat={format}", version(1)))
}

#[test]
fn decryption_needs_the_same_key_data_and_a_live_version() {
    let sim = with_key();
    let body =
        json!({ "plaintext": DIGITS, "plaintextCrc32c": DIGITS_CRC, "additionalAuthenticatedData": "YQ" });
    let sealed = sim.verb(KEY, "encrypt", body.clone()).ok();
    assert_eq!((&sealed["name"], &sealed["verifiedPlaintextCrc32c"]), (&json!(version(1)), &json!(true)));
    assert_eq!(sealed.get("verifiedAdditionalAuthenticatedDataCrc32c"), None);
    assert_ne!(sim.verb(KEY, "encrypt", body).ok()["ciphertext"], sealed["ciphertext"]);

    let decrypt = |key: &str, data: &str| {
        let body = json!({
            "ciphertext": sealed["ciphertext"], "ciphertextCrc32c": sealed["ciphertextCrc32c"],
            "additionalAuthenticatedData": data,
        });
        sim.verb(key, "decrypt", body)
    };
    let opened = json!({ "plaintext": DIGITS, "plaintextCrc32c": DIGITS_CRC, "usedPrimary": true, "protectionLevel": "SOFTWARE" });
    assert_eq!(decrypt(KEY, "YQ==").ok(), opened);
    decrypt(KEY, "").invalid("the ciphertext is invalid");
    sim.post(&format!("{RING}/cryptoKeys?cryptoKeyId=k2"), json!({ "purpose": 1 })).ok();
    decrypt(&format!("{KEY}2"), "YQ==").invalid("refers to the correct CryptoKey");
    sim.destroy(1).ok();
    decrypt(KEY, "YQ==").premature("is not enabled, current state is: DESTROY_SCHEDULED.");

    sim.google().erase(KEY).unwrap();
    sim.create_key(json!({ "purpose": 1 })).ok();
    decrypt(KEY, "YQ==").invalid("the ciphertext is invalid");
}

#[test]
fn checksums_sizes_and_purposes_are_checked() {
    let sim = with_key();
    let wrong = json!({ "plaintext": DIGITS, "plaintextCrc32c": 1 });
    sim.verb(KEY, "encrypt", wrong).invalid("plaintext_crc32c did not match the data in field plaintext.");
    sim.verb(KEY, "encrypt", json!({ "plaintext": BASE64_STANDARD.encode([0; 65_537]) })).invalid("too long");
    sim.verb(KEY, "encrypt", json!({ "plaintext": "not base64" })).invalid("base64");
    sim.verb(KEY, "decrypt", json!({ "ciphertext": "AA==" })).invalid("the ciphertext is invalid");
    public_key(&sim, "PEM").premature("purpose");
    encrypt(&with_key_for("MAC", "HMAC_SHA256")).premature("purpose");
}

#[test]
fn a_new_primary_can_take_time_to_be_used() {
    let sim = with_key();
    sim.set(|google| google.primary_lag = DAY);
    sim.add_version(json!({})).ok();
    sim.verb(KEY, "updatePrimaryVersion", json!({ "cryptoKeyVersionId": "2" })).ok();
    assert_eq!(encrypt(&sim).ok()["name"], version(1));
    sim.advance(DAY);
    assert_eq!(encrypt(&sim).ok()["name"], version(2));
}

#[tokio::test(start_paused = true)]
async fn what_is_encrypted_to_the_public_key_can_be_decrypted() {
    let sim = with_key_for("ASYMMETRIC_DECRYPT", "RSA_DECRYPT_OAEP_2048_SHA256");
    let error =
        sim.get(&format!("{}/publicKey", version(1))).premature("current state is: PENDING_GENERATION.");
    assert_eq!(error["details"][0]["violations"][0]["type"], "KEY_PENDING_GENERATION");

    let public = public_key(&sim, "0").ok();
    assert_eq!(public["pemCrc32c"], crc32c::crc32c(public["pem"].as_str().unwrap().as_bytes()).to_string());
    let key = OaepPublicEncryptingKey::new(PublicEncryptingKey::from_der(&der_of(&public["pem"])).unwrap())
        .unwrap();
    let mut buffer = [0; 256];
    let ciphertext = key.encrypt(&OAEP_SHA256_MGF1SHA256, b"123456789", &mut buffer, None).unwrap();
    let body = json!({ "ciphertext": BASE64_STANDARD.encode(ciphertext) });
    assert_eq!(sim.verb(&version(1), "asymmetricDecrypt", body).ok()["plaintext"], DIGITS);
}

#[test]
fn public_keys_have_the_size_and_the_formats_of_their_algorithm() {
    for (purpose, algorithm, format, size) in [
        ("ASYMMETRIC_SIGN", "EC_SIGN_P256_SHA256", "DER", 91),
        ("ASYMMETRIC_SIGN", "EC_SIGN_P384_SHA384", "DER", 120),
        ("ASYMMETRIC_SIGN", "EC_SIGN_SECP256K1_SHA256", "DER", 88),
        ("ASYMMETRIC_SIGN", "EC_SIGN_ED25519", "DER", 44),
        ("ASYMMETRIC_SIGN", "PQ_SIGN_ML_DSA_65", "NIST_PQC", 1952),
        ("ASYMMETRIC_SIGN", "PQ_SIGN_SLH_DSA_SHA2_128S", "NIST_PQC", 32),
        ("KEY_ENCAPSULATION", "ML_KEM_768", "NIST_PQC", 1184),
        ("KEY_ENCAPSULATION", "KEM_XWING", "XWING_RAW_BYTES", 1216),
    ] {
        let sim = with_key_for(purpose, algorithm);
        assert_eq!(decode(&public_key(&sim, format).ok()["publicKey"]["data"]).len(), size, "{algorithm}");
        public_key(&sim, if format == "DER" { "NIST_PQC" } else { "0" }).invalid("public_key_format");
    }
    let reply = public_key(&with_key_for("ASYMMETRIC_SIGN", "PQ_SIGN_ML_DSA_65"), "DER").ok();
    ParsedPublicKey::new(&ML_DSA_65, decode(&reply["publicKey"]["data"])).unwrap();
}

#[tokio::test]
async fn the_checksum_fault_waits_for_a_reply_with_a_checksum() {
    let sim = with_key();
    sim.inject(Selector::any(), Fault::CorruptChecksum);
    sim.send("GET", KEY).await.ok();
    for is_intact in [false, true] {
        let request =
            request_with(ACCESS_TOKEN, "POST", &format!("{KEY}:encrypt"), &json!({ "plaintext": DIGITS }));
        let reply = Reply::from(sim.handle(request).await).ok();
        let actual = crc32c::crc32c(&decode(&reply["ciphertext"])).to_string();
        assert_eq!(reply["ciphertextCrc32c"] == actual, is_intact);
    }
}
