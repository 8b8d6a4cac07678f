//! Content libraries and their items.

use aws_lc_rs::digest;
use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_sim::vsphere::{DATASTORE, Item, Library, MACHINE, MACHINE_UUID};

use crate::kit::conformance::{Case, Incumbent, Objects, Parent};
use crate::kit::values::with;

pub const LIBRARY: &str = "steady:vsphere:ContentLibrary";
pub const ITEM: &str = "steady:vsphere:ContentLibraryItem";
pub const IMAGES: &str = "https://images.example.com/images";

/// The IDs of the libraries that [`prepare`] makes.
pub const SHELF: &str = "00000001-c15d-4a7e-9b1f-5eed0000cafe";
pub const OTHER_SHELF: &str = "00000002-c15d-4a7e-9b1f-5eed0000cafe";

pub const DISK: &[u8] = &[0xd1; 3000];
pub const DISC: &[u8] = b"a disc image";

pub fn cases() -> Vec<Case> {
    vec![
        local_library(),
        subscribed_library(),
        package_item(),
        disc_item(),
        pulled_item(),
        captured_item(),
        captured_item_on_rest(),
        overwritten_item(),
        recaptured_item(),
    ]
}

pub fn descriptor(hrefs: &[&str]) -> Vec<u8> {
    let files: String = hrefs.iter().map(|href| format!(r#"<File ovf:href="{href}"/>"#)).collect();
    format!(r#"<Envelope xmlns:ovf="http://schemas.dmtf.org/ovf/envelope/1"><References>{files}</References></Envelope>"#)
        .into()
}

pub fn hex(algorithm: &'static digest::Algorithm, content: &[u8]) -> String {
    digest::digest(algorithm, content).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn manifest(files: &[(&str, &[u8])]) -> Vec<u8> {
    let line =
        |(name, content): &(&str, &[u8])| format!("SHA256({name})= {}\n", hex(&digest::SHA256, content));
    files.iter().map(line).collect::<String>().into()
}

/// Writes names as they are, also those that a careful tool would refuse.
pub fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, *content).expect("memory takes it");
    }
    builder.into_inner().expect("memory takes it")
}

/// `app.ovf`, its manifest and `disk.vmdk`.
pub fn ova(disk: &[u8]) -> Vec<u8> {
    let descriptor = descriptor(&["disk.vmdk"]);
    let files = [("app.ovf", &descriptor[..]), ("disk.vmdk", disk)];
    archive(&[files[0], ("app.mf", &manifest(&files)), files[1]])
}

/// A change behind Pulumi's back.
#[track_caller]
pub fn outside(sim: &Simulator, method: &str, route: &str, body: Json) -> Json {
    let (status, reply) = sim.call(method, &format!("/api/content/{route}"), body);
    assert!(status < 300, "{reply}");
    reply
}

/// Makes two libraries and an item, and hosts `app.ova`, `next.ova` and `tools.iso`.
pub fn prepare(sim: &Simulator) {
    for (name, id) in [("shelf", SHELF), ("other", OTHER_SHELF)] {
        let backings = json!([{"type": "DATASTORE", "datastore_id": DATASTORE}]);
        assert_eq!(
            outside(sim, "POST", "local-library", json!({"name": name, "storage_backings": backings})),
            id
        );
    }
    outside(sim, "POST", "library/item", json!({"library_id": OTHER_SHELF, "name": "bystander"}));
    sim.vsphere().host_image("app.ova", ova(DISK));
    sim.vsphere().host_image("next.ova", ova(b"a newer disk"));
    sim.vsphere().host_image("tools.iso", DISC);
}

fn unless_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn libraries(sim: &Simulator) -> Objects {
    let described = |(id, library): (String, Library)| {
        let object = json!({
            "description": unless_empty(&library.description),
            "storageBackings": [library.datastore],
            "_name": library.name.split('-').next(),
            "_publication": library.publication,
            "_subscription": library.subscription,
        });
        (id, object)
    };
    sim.snapshot().vsphere.libraries.into_iter().map(described).collect()
}

fn local_library() -> Case {
    let publication = json!({"published": true, "authenticationMethod": "BASIC", "password": "open sesame"});
    Case {
        prepare,
        updates: vec![
            json!({"name": "renamed"}),
            json!({"description": "Golden templates"}),
            json!({"publication": publication}),
        ],
        replacements: vec![
            json!({"storageBackings": ["datastore-12"]}),
            json!({"subscription": {"subscriptionUrl": "https://publisher.example/lib.json"}}),
        ],
        refusals: vec![json!({"storageBackings": []})],
        drifts: vec![
            |sim, id| {
                drop(outside(sim, "PATCH", &format!("local-library/{id}"), json!({"description": "theirs"})))
            },
            |sim, id| {
                let info = json!({"published": false, "authentication_method": "NONE", "current_password": "open sesame"});
                outside(sim, "PATCH", &format!("local-library/{id}"), json!({"publish_info": info}));
            },
        ],
        removals: vec![|sim, id| drop(outside(sim, "DELETE", &format!("local-library/{id}"), Json::Null))],
        incumbent: Some(Incumbent {
            outputs: |_| {
                let login = json!({"authenticationMethod": "NONE", "password": "", "username": ""});
                json!({"publication": with(&login, &json!({"published": false, "publishUrl": ""})), "forceDestroy": null})
            },
            ..Incumbent::with_blanks(json!({"description": "", "subscription": null}))
        }),
        ..Case::new(
            "vsphere/ContentLibrary",
            LIBRARY,
            json!({"name": "images", "storageBackings": [DATASTORE]}),
            libraries,
        )
    }
}

/// On `/rest`, and without the help of client tokens.
fn prepare_old_vcenter(sim: &Simulator) {
    prepare(sim);
    sim.configure(|settings| {
        (settings.vsphere.serves_api, settings.vsphere.remembers_client_tokens) = (false, false)
    });
}

fn subscribed_library() -> Case {
    let url = "https://publisher.example/lib.json";
    let inputs = json!({"storageBackings": [DATASTORE], "subscription": {"subscriptionUrl": url}});
    Case {
        prepare: prepare_old_vcenter,
        updates: vec![
            json!({"subscription": {"subscriptionUrl": url, "onDemand": false, "automaticSync": true}}),
        ],
        replacements: vec![
            json!({"subscription": {"subscriptionUrl": "https://elsewhere.example/lib.json"}}),
        ],
        removals: vec![|sim, id| {
            drop(outside(sim, "DELETE", &format!("subscribed-library/{id}"), Json::Null))
        }],
        ..Case::new("vsphere/ContentLibrary-subscribed", LIBRARY, inputs, libraries)
    }
}

fn items(sim: &Simulator) -> Objects {
    let described = |(id, item): (String, Item)| {
        let files: Vec<_> =
            item.files.iter().map(|(name, content)| (name, hex(&digest::SHA256, content))).collect();
        let object = json!({
            "libraryId": item.library,
            "description": unless_empty(&item.description),
            "type": item.kind,
            "_name": item.name.split('-').next(),
            "_files": files,
        });
        (id, object)
    };
    sim.snapshot().vsphere.items.into_iter().map(described).collect()
}

fn item_case(name: &'static str, inputs: Json) -> Case {
    Case {
        prepare,
        removals: vec![|sim, id| drop(outside(sim, "DELETE", &format!("library/item/{id}"), Json::Null))],
        remove_parent: Some(|sim, _| {
            drop(outside(sim, "DELETE", &format!("local-library/{SHELF}"), Json::Null))
        }),
        parent: Parent::changed(
            "vsphere/ContentLibrary",
            json!({"libraryId": "${parent.id}"}),
            json!({"subscription": null}),
        ),
        incumbent: Some(Incumbent::with_blanks(json!({"description": "", "sourceUuid": null}))),
        ..Case::new(name, ITEM, inputs, items)
    }
}

fn package_item() -> Case {
    let inputs =
        json!({"name": "appliance", "libraryId": SHELF, "fileUrl": format!("{IMAGES}/app.ova?token=t0ken")});
    Case {
        updates: vec![json!({"name": "renamed"}), json!({"description": "The web tier"})],
        replacements: vec![
            json!({"name": "successor", "fileUrl": format!("{IMAGES}/next.ova")}),
            json!({"libraryId": OTHER_SHELF}),
            json!({"name": "plain", "type": "file"}),
        ],
        refusals: vec![json!({"sourceUuid": MACHINE}), json!({"type": "vm-template"})],
        drifts: vec![|sim, id| {
            drop(outside(sim, "PATCH", &format!("library/item/{id}"), json!({"name": "theirs"})))
        }],
        ..item_case("vsphere/ContentLibraryItem", inputs)
    }
}

fn disc_item() -> Case {
    let (url, checksum) = (format!("{IMAGES}/tools.iso"), hex(&digest::SHA256, DISC));
    let inputs = json!({"libraryId": SHELF, "type": "iso", "fileUrl": url, "checksum": checksum});
    Case {
        prepare: prepare_old_vcenter,
        replacements: vec![json!({"checksum": hex(&digest::SHA512, DISC)})],
        ..item_case("vsphere/ContentLibraryItem-iso", inputs)
    }
}

fn pulled_item() -> Case {
    let inputs = json!({"libraryId": SHELF, "fileUrl": format!("{IMAGES}/app.ova"), "pull": true});
    item_case("vsphere/ContentLibraryItem-pulled", inputs)
}

fn captured_item() -> Case {
    Case {
        replacements: vec![
            json!({"sourceUuid": "vm-43"}),
            json!({"sourceUuid": null, "fileUrl": format!("{IMAGES}/app.ova")}),
        ],
        refusals: vec![json!({"type": "iso"}), json!({"sourceUuid": "web-1"})],
        ..item_case(
            "vsphere/ContentLibraryItem-captured",
            json!({"libraryId": SHELF, "sourceUuid": MACHINE_UUID}),
        )
    }
}

fn captured_item_on_rest() -> Case {
    let inputs = json!({"libraryId": SHELF, "sourceUuid": MACHINE});
    Case { prepare: prepare_old_vcenter, ..item_case("vsphere/ContentLibraryItem-captured-rest", inputs) }
}

/// Each update repeats the name, as only under a fixed name is a new source an update.
fn overwritten_item() -> Case {
    let inputs = json!({"name": "golden", "libraryId": SHELF, "fileUrl": format!("{IMAGES}/app.ova")});
    Case {
        updates: vec![
            json!({"name": "golden", "fileUrl": format!("{IMAGES}/next.ova")}),
            json!({"name": "golden", "type": "iso", "fileUrl": format!("{IMAGES}/tools.iso"), "pull": true}),
        ],
        ..item_case("vsphere/ContentLibraryItem-overwritten", inputs)
    }
}

fn recaptured_item() -> Case {
    let inputs = json!({"name": "golden", "libraryId": SHELF, "fileUrl": format!("{IMAGES}/app.ova")});
    Case {
        prepare: prepare_old_vcenter,
        updates: vec![json!({"name": "golden", "fileUrl": null, "sourceUuid": MACHINE})],
        ..item_case("vsphere/ContentLibraryItem-recaptured", inputs)
    }
}
