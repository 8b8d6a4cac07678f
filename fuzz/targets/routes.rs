//! A proxy's address on the first line, and a no-proxy list after it.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((proxy, list)) = text.split_once('\n') else { return };
    steady_fuzz::with_plugin(
        &[("https_proxy", proxy), ("no_proxy", list)],
        steady_fuzz::refusal(),
        async |plugin| {
            assert!(!steady_fuzz::reads(plugin, "KeyRing", "global/ring").await);
        },
    );
});
