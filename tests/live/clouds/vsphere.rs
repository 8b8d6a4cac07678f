//! A vCenter.

use serde_json::{Value as Json, json};
use steady_sim::vsphere::{DATASTORE, MACHINE, MACHINE_UUID};
use steady_vsphere::types::Settings;

use super::{Survey, text};
use crate::cases::vsphere::{DISC, IMAGES, LIBRARY, OTHER_SHELF, SHELF, archive, manifest};
use crate::kit::engine::Declaration;
use crate::kit::values::with;
use crate::live::host::{Host, random_word};
use crate::live::sign_in::{Offer, SignIns, Way};
use crate::live::terms::Terms;

const COST: &str = "No money. The datastore needs room for two copies of each machine or OVA that is named above, \
    and otherwise for less than 1 MB. Without those, the run takes about 10 minutes.";
const REMAINS: &str = "Nothing.";

const FIND_DATASTORE: &str = "steady:vsphere:getDatastore";

pub async fn survey(host: &Host) -> Result<Survey, String> {
    let mut search = json!({"name": host.variable("LIVE_DATASTORE")?});
    if let Ok(name) = host.variable("LIVE_DATACENTER") {
        search["datacenterId"] =
            host.look_up("steady:vsphere:getDatacenter", json!({"name": name})).await?["id"].take();
    }
    let datastore = text(&host.look_up(FIND_DATASTORE, search.clone()).await?, "id");
    let (user, password) = (host.variable("VSPHERE_USER")?, random_word(20));

    let mut account = vec![
        ("vCenter", host.variable("VSPHERE_SERVER")?),
        ("identity", user.clone()),
        ("datastore", format!("{} ({datastore})", text(&search, "name"))),
    ];
    let machines = ["LIVE_MACHINE", "LIVE_MACHINE_UUID"].map(|name| host.variable(name));
    account.extend(machines.into_iter().flatten().map(|machine| ("copies", machine)));
    account.extend(host.variable("LIVE_OVA_URL").map(|_| ("pulls", "the OVA at LIVE_OVA_URL".into())));

    let mut private = vec![(user, "user@vsphere.example"), (password.clone(), "scrubbed")];
    private
        .extend(host.variable("LIVE_OVA_URL").map(|url| (url, "https://images.example.com/images/app.ova")));
    let settings = host.settings::<Settings>();
    let server = settings.vsphere_server.as_ref().and_then(|server| server.0.domain());
    // A name without a dot could be any word, such as the `vcenter` in a path.
    private.extend(server.filter(|name| name.contains('.')).map(|name| (name.into(), "vcenter.example")));

    let way = |name, dialect| Way {
        settings: json!({"vsphereDialect": dialect}),
        ..Way::new(name, Offer::Possible)
    };
    Ok(Survey {
        account,
        private,
        settings: json!({}),
        parents: parents(host, &datastore, &password),
        terms: terms(host, &datastore, &password)
            .map_err(|error| format!("cannot write an image: {error}"))?,
        cost: COST,
        remains: REMAINS,
        sign_ins: SignIns {
            ways: vec![way("the password, on /api", "api"), way("the password, on /rest", "rest")],
            probe: (FIND_DATASTORE, search),
        },
    })
}

fn login(password: &str) -> Json {
    json!({"authenticationMethod": "BASIC", "username": "vcsp", "password": password})
}

fn parents(host: &Host, datastore: &str, password: &str) -> Vec<Declaration> {
    let library = |name, more| {
        let inputs = json!({"name": host.name(name), "storageBackings": [datastore]});
        Declaration::new(LIBRARY, name, with(&inputs, &more))
    };
    let publication = with(&login(password), &json!({"published": true}));
    vec![
        library("shelf", json!({})),
        library("other", json!({})),
        library("publisher", json!({"publication": publication})),
    ]
}

/// vCenter reads a descriptor, so the cases' own packages would not do.
fn ova(name: &str) -> Vec<u8> {
    let descriptor = include_str!("empty.ovf").replace("NAME", name);
    let files = [("app.ovf", descriptor.as_bytes())];
    archive(&[files[0], ("app.mf", &manifest(&files))])
}

fn terms(host: &Host, datastore: &str, password: &str) -> std::io::Result<Vec<(&'static str, Terms)>> {
    let mut usual = Terms::default()
        .swap(DATASTORE, datastore)
        .swap(SHELF, "${shelf.id}")
        .swap(OTHER_SHELF, "${other.id}")
        .swap("?token=t0ken", "")
        .swap_if(MACHINE, &host.variable("LIVE_MACHINE"))
        .swap_if(MACHINE_UUID, &host.variable("LIVE_MACHINE_UUID"));
    for (name, content) in [("app.ova", ova("app")), ("next.ova", ova("next")), ("tools.iso", DISC.into())] {
        let path = host.scratch.path().join(name);
        std::fs::write(&path, content)?;
        usual = usual.swap(&format!("{IMAGES}/{name}"), &path.display().to_string());
    }
    let subscribed = usual
        .swap("https://publisher.example/lib.json", "${publisher.publication.publishUrl}")
        .adding(json!({"subscription": login(password)}));
    let pulled = usual.swap_if(&format!("{IMAGES}/app.ova"), &host.variable("LIVE_OVA_URL"));
    Ok(vec![
        ("vsphere/ContentLibrary", usual.swap("open sesame", password)),
        ("vsphere/ContentLibrary-subscribed", subscribed),
        ("vsphere/ContentLibraryItem", usual.clone()),
        ("vsphere/ContentLibraryItem-iso", usual.clone()),
        ("vsphere/ContentLibraryItem-pulled", pulled),
        ("vsphere/ContentLibraryItem-captured", usual.clone()),
        ("vsphere/ContentLibraryItem-captured-rest", usual.clone()),
        (
            "vsphere/ContentLibraryItem-overwritten",
            usual.omit(&["pull"], "vCenter cannot fetch a file from this machine"),
        ),
        ("vsphere/ContentLibraryItem-recaptured", usual),
    ])
}
