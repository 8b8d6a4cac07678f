//! Two resources of one program cannot declare one object.

use serde_json::json;
use steady_tests::cases;
use steady_tests::kit::conformance::{Trial, on_paused_clock};
use steady_tests::kit::engine::{Declaration, Session, Step};

use super::{case, for_each};

const TWICE: &str = "declares the same object as this one";

#[test]
fn a_second_resource_with_the_same_name_is_refused_in_the_preview() {
    let named = cases::all().into_iter().filter(|case| case.declared().input_properties.contains_key("name"));
    for case in named.filter(|case| case.name != "gcp/KeyRing") {
        on_paused_clock(0, async {
            let stem = case.declared().input_properties["name"].rules().name_stem.clone().unwrap_or_default();
            let inputs = case.changed(&json!({"name": stem + &(case.names)(0), "namePrefix": null}));
            let mut trial = Trial::new(&case);
            let [first] = trial.program(&inputs);
            let second = first.clone().renamed("second");
            let both = [first.clone(), second.clone()];
            trial.stack.preview(&both).await.unwrap_err().assert_says(TWICE);
            trial.up(&inputs).await.unwrap();
            trial.stack.preview(&both).await.unwrap_err().assert_says(TWICE);
            trial.stack.preview(&[second, first]).await.unwrap_err().assert_says(TWICE);
        });
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_creates_at_once_only_one_succeeds() {
    for name in ["azure/Secret", "aws/RolePolicy"] {
        let trial = Trial::new(&case(name));
        let session = Session::start(&trial.stack.setup).await.unwrap();
        let inputs = trial.case.changed(&json!({"name": "fixed"}));
        let [a, b] = ["a", "b"].map(|name| Session::urn(trial.case.token, name));
        let (a, b) =
            tokio::join!(session.check_and_create(&a, &inputs), session.check_and_create(&b, &inputs));
        assert!(a.is_ok() != b.is_ok());
        a.and(b).unwrap_err().assert_says(TWICE);
    }
}

#[test]
fn grants_and_rings_may_be_declared_twice() {
    let subjects = [
        ("gcp/KeyRing", json!({"name": "fixed"})),
        ("gcp/CryptoKeyIAMMember", json!({})),
        ("aws/RolePolicyAttachment", json!({})),
    ];
    for_each(&subjects, async |mut trial, declared| {
        let second = Declaration { provider: 1, ..declared.clone().renamed("second") };
        let steps = trial.stack.up(&[declared, second.clone()]).await.unwrap();
        assert_eq!(steps, [Step::Same, Step::Create]);
        trial.stack.up(&[second]).await.unwrap();
        assert_eq!(trial.made().len(), 1);
    });
}
