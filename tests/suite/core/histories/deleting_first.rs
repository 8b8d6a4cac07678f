//! Nothing irreplaceable is deleted to make way.

use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_tests::cases;
use steady_tests::kit::conformance::{NAME, Trial, on_paused_clock};
use steady_tests::kit::engine::{Declaration, Flags, Stack, Step};
use steady_tests::kit::values::with;

use super::{case, for_each, replacing};

fn writes(sim: &Simulator) -> usize {
    sim.requests().iter().filter(|request| request.write).count()
}

fn declare(name: &str, of: &str, changes: Json) -> Declaration {
    let case = case(of);
    Declaration::new(case.token, name, case.changed(&changes))
}

#[test]
fn delete_before_replace_is_refused_for_every_irreplaceable_kind() {
    for case in cases::all().iter().filter(|case| case.declared().language.steady.irreplaceable) {
        on_paused_clock(0, async {
            let mut trial = Trial::new(case);
            trial.up(&case.inputs).await.unwrap();
            let (made, [declared]) = (trial.made(), trial.program(&case.inputs));
            let declared = Declaration { delete_before_replace: true, ..declared };
            let outcome = trial.stack.up_with(std::slice::from_ref(&declared), &replacing()).await;
            outcome.into_result().unwrap_err().assert_says("Remove `deleteBeforeReplace`");

            // The engine's delete then carries the old name.
            let aliased = Declaration { aliases: vec![NAME.into()], ..declared.renamed("renamed") };
            let flags = Flags { replace: vec!["renamed".into()], ..Flags::default() };
            trial
                .stack
                .up_with(&[aliased], &flags)
                .await
                .into_result()
                .unwrap_err()
                .assert_says("not deleted");
            assert_eq!(trial.made(), made, "{}", case.name);
        });
    }
}

#[test]
fn a_taken_name_advises_deleting_first_only_where_that_loses_nothing() {
    let subjects = ["gcp/CryptoKey", "azure/Secret", "aws/Role"].map(|case| (case, json!({"name": "fixed"})));
    for_each(&subjects, async |mut trial, declared| {
        let program = [declared];
        let refusal = trial.stack.up_with(&program, &replacing()).await.into_result().unwrap_err();
        let is_advised = refusal.message.contains("deleteBeforeReplace");
        assert_eq!(is_advised, trial.case.name == "aws/Role");
        let [declared] = program;
        let outcome = trial
            .stack
            .up_with(&[Declaration { delete_before_replace: true, ..declared }], &replacing())
            .await;
        assert_eq!(outcome.errors.is_empty(), is_advised);
    });
}

#[test]
fn a_refused_delete_takes_no_dependent_with_it() {
    for_each(&[("gcp/CryptoKey", json!({"name": "fixed"}))], async |mut trial, key| {
        let grant = declare("grant", "gcp/CryptoKeyIAMMember", json!({"cryptoKeyId": "${subject.id}"}));
        let program = [Declaration { delete_before_replace: true, ..key }, grant];
        trial.stack.up(&program).await.unwrap();
        trial.sim.clear_requests();
        trial.stack.up_with(&program, &replacing()).await.into_result().unwrap_err();
        assert_eq!(trial.writes(), 0);
    });
}

/// Makes a change to the first resource, which its name does not survive, and then follows the advice.
async fn contents_outlast(program: &mut [Declaration], change: Json, sim: &Simulator) -> Stack {
    let mut stack = Stack::new(sim);
    stack.up(program).await.unwrap();
    sim.clear_requests();
    program[0].inputs = with(&program[0].inputs, &change);
    stack.preview(program).await.unwrap_err().assert_says("would be lost with it");
    for refresh in [false, true] {
        let outcome = stack.up_with(program, &Flags { refresh, ..Flags::default() }).await;
        outcome.into_result().unwrap_err().assert_says("give what holds it a new name");
    }
    assert_eq!(writes(sim), 0);
    program[0].inputs["name"] = json!("anew");
    stack
}

#[tokio::test(start_paused = true)]
async fn a_groups_new_region_deletes_no_vault() {
    let mut program = [
        declare("group", "azure/ResourceGroup", json!({"name": "fixed"})),
        declare("vault", "azure/KeyVault", json!({"name": null, "resourceGroupName": "${group.name}"})),
    ];
    let mut stack = contents_outlast(&mut program, json!({"location": "eastus"}), &Simulator::new()).await;
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Replace; 2]);
}

#[tokio::test(start_paused = true)]
async fn an_images_new_eula_deletes_no_version() {
    let sim = Simulator::new();
    (case("azure/SharedImage").prepare)(&sim);
    let mut program = [
        declare("image", "azure/SharedImage", json!({})),
        declare("version", "azure/SharedImageVersion", json!({"imageName": "${image.name}"})),
    ];
    let mut stack = contents_outlast(&mut program, json!({"eula": "None"}), &sim).await;
    program[0].inputs["identifier"]["sku"] = json!("anew");
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Replace; 2]);
}

#[tokio::test(start_paused = true)]
async fn an_item_without_a_source_does_not_go_with_its_library() {
    let sim = Simulator::new();
    (case("vsphere/ContentLibraryItem").prepare)(&sim);
    let mut program = [
        declare("library", "vsphere/ContentLibrary", json!({"name": "fixed"})),
        declare("item", "vsphere/ContentLibraryItem", json!({"name": "fixed", "libraryId": "${library.id}"})),
    ];
    let mut stack = Stack::new(&sim);
    stack.up(&program).await.unwrap();
    let id = stack.entries.pop().unwrap().stored.id;
    assert!(stack.import(&program[1].token, "item", &id).await.unwrap());
    program[1].inputs = with(&stack.get("item").inputs, &json!({"libraryId": "${library.id}"}));
    stack.up(&program).await.unwrap();

    sim.clear_requests();
    program[0].inputs["storageBackings"] = json!(["datastore-12"]);
    let outcome = stack.up_with(&program, &Flags { refresh: true, ..Flags::default() }).await;
    outcome.into_result().unwrap_err().assert_says(&format!("{id} would be lost with it"));
    assert_eq!(writes(&sim), 0);
}
