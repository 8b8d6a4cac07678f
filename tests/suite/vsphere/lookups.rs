use steady_sim::vsphere::{DATACENTER, DATASTORE, Datacenter, Datastore};
use steady_tests::cases::vsphere::outside;
use steady_tests::kit::engine::Session;

use super::*;

pub async fn get(stack: &Stack, what: &str, args: Json) -> Result<Json, Rejection> {
    Session::start(&stack.setup).await?.invoke(&format!("steady:vsphere:get{what}"), &args).await
}

#[tokio::test(start_paused = true)]
async fn inventory_is_found_by_name_or_path_in_both_dialects() {
    for dialect in ["api", "rest"] {
        let (sim, mut stack) = world();
        stack.setup.config = json!({"vsphereDialect": dialect});
        assert_eq!(
            get(&stack, "Datacenter", json!({})).await.unwrap(),
            json!({"id": DATACENTER, "name": "lab"})
        );

        let datastores = vec![Datastore { id: "datastore-21".into(), name: "fast".into() }];
        let second = Datacenter { id: "datacenter-2".into(), name: "R&D + QA".into(), datastores };
        sim.configure(|settings| settings.vsphere.datacenters.push(second));
        get(&stack, "Datacenter", json!({})).await.unwrap_err().assert_says("more than one datacenter");
        assert_eq!(
            get(&stack, "Datacenter", json!({"name": "/eu/R&D + QA"})).await.unwrap()["id"],
            "datacenter-2"
        );

        get(&stack, "Datastore", json!({"name": "fast"})).await.unwrap_err().assert_says("`datacenterId`");
        get(&stack, "Datastore", json!({"name": "none"}))
            .await
            .unwrap_err()
            .assert_says("no datastore `none`");
        let found =
            get(&stack, "Datastore", json!({"name": "fast", "datacenterId": DATACENTER})).await.unwrap();
        assert_eq!((&found["id"], &found["stats"]["free"]), (&json!(DATASTORE), &json!("1099511627776")));
    }
}

#[tokio::test(start_paused = true)]
async fn libraries_and_items_are_found_in_any_case_and_exact_names_first() {
    let (sim, stack) = world();
    assert_eq!(get(&stack, "ContentLibrary", json!({"name": "SHELF"})).await.unwrap()["id"], SHELF);
    get(&stack, "ContentLibrary", json!({"name": "none"}))
        .await
        .unwrap_err()
        .assert_says("no library `none`");

    let make = |name| {
        outside(&sim, "POST", "library/item", json!({"library_id": SHELF, "name": name, "type": "iso"}))
    };
    let (_, id) = (make("tools"), make("Tools"));
    let args = |name| json!({"libraryId": SHELF, "name": name, "type": "ovf"});
    let found = get(&stack, "ContentLibraryItem", args("Tools")).await.unwrap();
    assert_eq!((&found["id"], &found["type"]), (&id, &json!("iso")));
    get(&stack, "ContentLibraryItem", args("TOOLS")).await.unwrap_err().assert_says("more than one item");
}
