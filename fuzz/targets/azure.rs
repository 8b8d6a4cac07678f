//! What Azure sends about an object that is imported and then deleted.
#![no_main]

use steady_fuzz::Cloud;

const GUID: &str = "00000000-0000-0000-0000-000000000001";
const TOKEN: &str = r#"{"access_token": "token", "expires_in": 3600}"#;

macro_rules! in_group {
    ($rest:literal) => {
        concat!("/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/g/providers/", $rest)
    };
}

const AZURE: Cloud = Cloud {
    variables: &[
        ("ARM_SUBSCRIPTION_ID", GUID),
        ("ARM_TENANT_ID", GUID),
        ("ARM_CLIENT_ID", GUID),
        ("ARM_CLIENT_SECRET", "secret"),
    ],
    sign_in: |request| request.uri().host()?.starts_with("login.").then_some(TOKEN),
    objects: &[
        ("azure/keyvault:KeyVault", in_group!("Microsoft.KeyVault/vaults/vault")),
        (
            "azure/compute:SharedImageVersion",
            in_group!("Microsoft.Compute/galleries/g/images/i/versions/1.0.0"),
        ),
        ("azure/keyvault:Key", "https://vault.vault.azure.net/keys/k/1"),
        ("azure/keyvault:Secret", "https://vault.vault.azure.net/secrets/s/1"),
    ],
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| AZURE.play(data));
