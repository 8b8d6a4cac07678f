//! Values, IDs and property paths survive being written and read, and text stays data.

use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value as Json, json};
use steady_core::grpc::wire::{decode, encode};
use steady_core::value::{Path, Step};
use steady_gcp::formats::{CryptoKeyRef, Seconds};
use steady_tests::cases;
use steady_tests::kit::conformance::{NAME, Trial, on_paused_clock};
use steady_tests::kit::values::{
    UNKNOWN, each_part_replaced, from_struct, in_clear, revealed, secret, texts, to_struct,
};

use crate::support::seeded;

fn wire_values() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        Just(Json::Null),
        Just(Json::from(UNKNOWN)),
        any::<bool>().prop_map(Json::from),
        any::<i32>().prop_map(Json::from),
        any::<i16>().prop_map(|n| json!(f64::from(n) + 0.5)),
        ".{0,8}".prop_map(Json::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
            prop::collection::btree_map(".{0,4}", inner.clone(), 0..4).prop_map(|members| json!(members)),
            inner.prop_map(secret),
        ]
    })
}

fn paths() -> impl Strategy<Value = Path> {
    // Pulumi's syntax cannot spell a key that is `*` or ends in a backslash.
    let key =
        || r#"[a-c_.\[\]"\\ é*0]{0,5}"#.prop_filter("spellable", |key| key != "*" && !key.ends_with('\\'));
    let step = prop_oneof![key().prop_map(Step::Key), (0..99usize).prop_map(Step::Index), Just(Step::Any)];
    (key(), prop::collection::vec(step, 0..5))
        .prop_map(|(top, rest)| [Step::Key(top)].into_iter().chain(rest).collect())
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn values_keep_their_content_and_their_secrecy(value in wire_values()) {
        let sent = json!({"top": value});
        let returned = from_struct(Some(encode(decode(to_struct(&sent)).unwrap())));
        prop_assert_eq!(revealed(&returned), revealed(&sent));
        let open = texts(&in_clear(&sent));
        prop_assert!(texts(&in_clear(&returned)).iter().all(|text| open.contains(text)));
    }

    #[test]
    fn property_paths(path in paths()) {
        prop_assert_eq!(path.to_string().parse(), Ok(path));
    }

    #[test]
    fn durations(seconds in any::<u64>(), nanos in 0..1_000_000_000u32) {
        let duration = Seconds(Duration::new(seconds, nanos));
        prop_assert_eq!(duration.to_string().parse(), Ok(duration));
    }

    #[test]
    fn key_ids_in_every_form(
        project in "([a-z]{1,5}\\.com:)?[a-z][a-z0-9-]{0,12}",
        location in "[a-z][a-z0-9-]{0,12}",
        ring in "cryptoKeys|keyRings|[a-zA-Z0-9_-]{1,63}",
        key in "cryptoKeys|[a-zA-Z0-9_-]{1,63}",
    ) {
        let id = format!("projects/{project}/locations/{location}/keyRings/{ring}/cryptoKeys/{key}");
        let short = format!("{location}/{ring}/{key}");
        for (form, canonical) in [(&id, &id), (&format!("{project}/{short}"), &id), (&short, &short)] {
            prop_assert_eq!(&form.parse::<CryptoKeyRef>().unwrap().to_string(), canonical);
        }
    }
}

const HOSTILE: [&str; 6] = ["a/../b", "/../../other", "a?b=c", "a#b", "a\nb: c", "%2e%2e%2f<a>&'\""];

/// Whether or not the text is accepted, the stack then holds all that it made and nothing else.
#[test]
fn hostile_text_in_any_input_addresses_no_other_object() {
    for case in cases::all() {
        let (inputs, mut untouched) = (case.fully_updated(), None);
        for text in HOSTILE {
            let append =
                |part: &Json| part.as_str().map_or(part.clone(), |start| json!(format!("{start}{text}")));
            for inputs in
                each_part_replaced(&inputs, &append).into_iter().filter(|changed| *changed != inputs)
            {
                on_paused_clock(0, async {
                    let mut trial = untouched.take().unwrap_or_else(|| Trial::new(&case));
                    let _ = trial.up(&inputs).await;
                    trial.verify().unwrap_or_else(|why| panic!("{} with {inputs}: {why}", case.name));
                    assert_no_traversal(&trial);
                    untouched =
                        (trial.sim.request_count() == 0 && trial.stack.entries.is_empty()).then_some(trial);
                });
            }
        }
    }
}

#[test]
fn hostile_text_in_an_imported_id_finds_nothing() {
    for case in cases::all() {
        on_paused_clock(0, async {
            let mut trial = Trial::new(&case);
            trial.up(&case.inputs).await.unwrap();
            let id = trial.stored().id.clone();
            let last = id.rsplit('/').next().unwrap();
            for text in
                HOSTILE.map(String::from).into_iter().chain([format!("/../{last}"), "?".into(), "#".into()])
            {
                let found = trial.stack.import(case.token, NAME, &format!("{id}{text}")).await;
                assert!(!found.unwrap_or(false), "{} imported {id}{text}", case.name);
            }
            assert_no_traversal(&trial);
        });
    }
}

/// A download is exempt: there, the input is itself the address.
#[track_caller]
fn assert_no_traversal(trial: &Trial) {
    for request in trial.sim.requests().into_iter().filter(|request| request.service != "images") {
        assert!(!request.path.split('/').any(|segment| segment == ".."), "{}", request.path);
        assert!(request.parameter("b").is_none() && request.header("b").is_none(), "{request:?}");
    }
}
