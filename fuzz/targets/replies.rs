//! What Google sends: a status, a Retry-After and a body, one to a line, in reply to a read.
#![no_main]

const OBJECTS: [(&str, &str); 2] =
    [("CryptoKey", "global/ring/key"), ("CryptoKeyVersion", "global/ring/key/cryptoKeyVersions/1")];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let parts: Vec<_> = data.splitn(3, |byte| *byte == b'\n').collect();
    let [status, retry_after, body] = parts[..] else { return };
    let reply = http::Response::builder().status(status).header("retry-after", retry_after);
    let Ok(reply) = reply.body(body.to_vec().into()) else { return };
    let status = reply.status().as_u16();

    steady_fuzz::with_plugin(&[], reply, async |plugin| {
        for (kind, id) in OBJECTS {
            // A read that succeeds can take a resource out of the state.
            let succeeded = steady_fuzz::reads(plugin, kind, id).await;
            assert!(!succeeded || matches!(status, 200 | 404), "HTTP {status} was believed");
        }
    });
});
