//! JSON from Pulumi: an exported stack to take over, or an UpdateRequest, whose Structs go through
//! every call that needs no cloud and whose ID is read as a grant's.
#![no_main]

use steady_proto::pulumirpc::resource_provider_server::{ResourceProvider};
use steady_proto::pulumirpc::{CheckRequest, CreateRequest, DiffRequest, UpdateRequest};
use steady_core::grpc::wire::{decode, encode};
use steady_provider::takeover  ;
use tonic::{Request};

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    if let Ok(taken) = takeover::rewrite(json, &Default::default()) {
        serde_json::from_str::<serde::de::IgnoredAny>(&taken.export).unwrap();
    }
    let Ok(update) = serde_json::from_slice::<UpdateRequest>(json) else { return };
    let UpdateRequest { id, urn, olds, news, old_inputs, ignore_changes, .. } = update.clone();
    if let Ok(once) = decode(news.clone()).map(encode) {
        assert_eq!(decode(Some(once.clone())).map(encode).ok(), Some(once));
    }

    let check =
        CheckRequest { urn: urn.clone(), olds: old_inputs.clone(), news: news.clone(), ..Default::default() };
    let create = CreateRequest { urn: urn.clone(), properties: news.clone(), timeout: 0.0, preview: true };
    let diff = DiffRequest { id: id.clone(), urn, olds, news, old_inputs, ignore_changes };
    steady_fuzz::with_plugin(&[], steady_fuzz::refusal(), async |plugin| {
        for kind in ["KeyRingIAMBinding", "CryptoKeyIAMMember"] {
            assert!(!steady_fuzz::reads(plugin, kind, &id).await);
        }
        let _ = plugin.check_config(Request::new(check.clone())).await;
        let _ = plugin.check(Request::new(check)).await;
        let _ = plugin.create(Request::new(create)).await;
        let _ = plugin.diff(Request::new(diff)).await;
        let _ = plugin.update(Request::new(UpdateRequest { preview: true, ..update })).await;
    });
});
