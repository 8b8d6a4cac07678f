//! A parent that leaves the program takes nothing along that the program still declares.

use serde_json::{Map, Value as Json, json};
use steady_sim::google::{PROJECT, PROJECT_NUMBER};
use steady_tests::cases;
use steady_tests::kit::conformance::{Trial, on_paused_clock};
use steady_tests::kit::engine::{Declaration, Release, Stack, Step};
use steady_tests::kit::histories::Draft;
use steady_tests::kit::values::with;

use super::spellings::in_project;
use super::{failed, going_on};

/// With the values that its references had, as when a look-up or another stack's output supplies them.
fn unlinked(declared: &Declaration, stack: &Stack) -> Declaration {
    let had = &stack.get(&declared.name).inputs;
    let linked = declared.dependencies().into_iter().filter(|(_, sources)| !sources.is_empty());
    let values: Map<_, _> = linked.map(|(input, _)| (input.clone(), had[&input].clone())).collect();
    Declaration { inputs: with(&declared.inputs, &Json::Object(values)), ..declared.clone() }
}

#[test]
fn no_child_ends_with_a_parent_that_is_removed() {
    let all = cases::all();
    for case in all.iter().filter(|case| case.parent.is_some()) {
        println!("case {}", case.name);
        on_paused_clock(0, async {
            let (mut trial, whole) = (Trial::new(case), Draft::new(&case.family(&all)).program());
            trial.stack.up(&whole).await.unwrap();
            let before = (case.objects)(&trial.sim);
            let [ancestors @ .., parent, child] = &whole[..] else { panic!("it has a parent") };
            let orphaned = [ancestors, &[unlinked(child, &trial.stack)]].concat();

            let removal = trial.stack.up(&orphaned).await;
            assert!((case.objects)(&trial.sim).keys().eq(before.keys()), "{removal:?}");
            assert_eq!(removal.is_err(), trial.stack.entries.iter().any(|entry| entry.name == parent.name));
            if removal.is_err() {
                assert!(trial.stack.up(&whole).await.unwrap().iter().all(|step| *step == Step::Same));
            }
            trial.stack.destroy().await.unwrap();
        });
    }
}

#[tokio::test(start_paused = true)]
async fn a_parent_is_known_by_either_name_of_its_project() {
    let all = cases::all();
    let children = ["gcp/CryptoKeyVersion", "gcp/Provider", "gcp/SecretMember", "gcp/SecretVersion"];
    for case in children.map(super::case) {
        for [of_parent, of_child] in [[PROJECT, PROJECT_NUMBER], [PROJECT_NUMBER, PROJECT]] {
            let (mut trial, whole) = (Trial::new(&case), Draft::new(&case.family(&all)).program());
            let [ancestors @ .., parent, child] = &whole[..] else { panic!("it has a parent") };
            trial.stack.setup.config["gcpProject"] = of_parent.into();
            let above = [ancestors, std::slice::from_ref(parent)].concat();
            let above: Vec<_> = above.iter().map(|it| in_project(it, of_parent)).collect();
            trial.stack.up(&[&above[..], std::slice::from_ref(child)].concat()).await.unwrap();
            let child = [in_project(&unlinked(child, &trial.stack).renamed("other"), of_child)];
            trial.stack.up(&above).await.unwrap();
            trial.stack.setup.config["gcpProject"] = of_child.into();
            trial.stack.up(&[&above[..], &child].concat()).await.unwrap();

            let orphaned = [&above[..ancestors.len()], &child].concat();
            trial.stack.up(&orphaned).await.unwrap_err().assert_says("`other` would end with it");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_child_that_is_skipped_because_its_parents_import_fails_keeps_its_object() {
    let case = super::case("aws/RolePolicy");
    let (mut trial, program) = (Trial::new(&case), Draft::new(&case.family(&cases::all())).program());
    trial.stack.release = Release::Oldest;
    trial.stack.up(&program).await.unwrap();
    let (before, [role, policy]) = ((case.objects)(&trial.sim), &program[..]) else { panic!("they are two") };
    let moved = |declared: &Declaration, name, change| Declaration {
        import: Some(trial.stack.get(&declared.name).id.clone()),
        inputs: with(&declared.inputs, &change),
        ..declared.clone().renamed(name)
    };
    let program = [
        moved(role, "role", json!({"description": "not as it is"})),
        moved(policy, "policy", json!({"role": "${role.name}"})),
    ];
    assert_eq!(failed(&trial.stack.up_with(&program, &going_on()).await)[0], "role");
    assert_eq!((case.objects)(&trial.sim), before);
}
