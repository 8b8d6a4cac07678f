//! Cloud KMS: the grants on rings and keys.

use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_sim::google::{Binding, Snapshot};

use super::kms::{KEY, OTHER_KEY, OTHER_RING, RING, erase, make_symmetric_key, outside, short_ids};
use crate::kit::conformance::{Case, Incumbent, Objects, Parent};
use crate::kit::values::with;

const ROLE: &str = "roles/cloudkms.viewer";
const ANA: &str = "user:ana@example.com";
pub const APP: &str = "serviceAccount:app@example.com";
const STRANGER: &str = "group:strangers@example.com";

pub fn cases() -> Vec<Case> {
    let on_ring = |case: Case| on("gcp/KeyRing", "keyRingId", RING, OTHER_RING, case);
    let on_key = |case: Case| on("gcp/CryptoKey", "cryptoKeyId", KEY, OTHER_KEY, case);
    vec![
        on_ring(member("gcp/KeyRingIAMMember", "steady:gcp/kms:KeyRingIAMMember", Some("weekdays"))),
        on_ring(binding("gcp/KeyRingIAMBinding", "steady:gcp/kms:KeyRingIAMBinding", None)),
        on_key(member("gcp/CryptoKeyIAMMember", "steady:gcp/kms:CryptoKeyIAMMember", None)),
        on_key(binding("gcp/CryptoKeyIAMBinding", "steady:gcp/kms:CryptoKeyIAMBinding", Some("weekdays"))),
    ]
}

pub(super) fn condition(title: &str) -> Json {
    json!({"title": title, "description": "Mon/Fri", "expression": "request.time.getDayOfWeek() < 6"})
}

fn on(parent: &'static str, input: &str, holder: &str, other: &str, mut case: Case) -> Case {
    case.inputs[input] = holder.into();
    case.parent = Parent::of(parent, json!({input: "${parent.id}"}));
    case.replacements.push(json!({ input: other }));
    case
}

fn grant(
    name: &'static str,
    token: &'static str,
    title: Option<&str>,
    objects: fn(&Simulator) -> Objects,
) -> Case {
    let inputs = with(&json!({"role": ROLE}), &json!({"condition": title.map(condition)}));
    Case {
        prepare,
        replacements: vec![
            json!({"role": "organizations/1/roles/own"}),
            json!({"condition": condition("new")}),
        ],
        removals: vec![|sim, id| set_members(sim, id, &[])],
        remove_parent: Some(|sim, id| erase(sim, holder_of(id))),
        import_ids,
        // A write whose outcome is unknown is kept in the state, whether or not it landed.
        is_begun: |_, _| true,
        incumbent: Some(Incumbent::with_blanks(json!({"condition": null}))),
        ..Case::new(name, token, inputs, objects)
    }
}

fn member(name: &'static str, token: &'static str, title: Option<&str>) -> Case {
    let mut case = grant(name, token, title, members);
    case.inputs["member"] = APP.into();
    case.replacements.push(json!({"member": ANA}));
    // Someone else has the same role under the same condition.
    case.prepare = |sim| {
        prepare(sim);
        for condition in [Json::Null, condition("weekdays")] {
            add_binding(sim, json!({"role": ROLE, "members": [STRANGER], "condition": condition}));
        }
    };
    case
}

fn binding(name: &'static str, token: &'static str, title: Option<&str>) -> Case {
    let mut case = grant(name, token, title, bindings);
    case.inputs["members"] = json!([APP]);
    case.updates = vec![json!({"members": ["group:team@example.com", ANA]})];
    case.drifts = vec![|sim, id| set_members(sim, id, &[ANA]), |sim, id| set_members(sim, id, &[STRANGER])];
    case
}

fn prepare(sim: &Simulator) {
    make_symmetric_key(sim);
    add_binding(sim, json!({"role": "roles/cloudkms.admin", "members": [APP]}));
    add_binding(sim, json!({"role": ROLE, "members": [APP], "condition": condition("theirs")}));
}

fn add_binding(sim: &Simulator, binding: Json) {
    for holder in [RING, KEY] {
        rewrite(sim, holder, |bindings| {
            bindings.push(serde_json::from_value(binding.clone()).expect("a binding"))
        });
    }
}

/// Of the binding that this ID names. A member's ID stands for that member alone.
fn set_members(sim: &Simulator, id: &str, members: &[&str]) {
    let holder = holder_of(id);
    rewrite(sim, holder, |bindings| {
        for binding in bindings.iter_mut() {
            let before = binding.clone();
            binding.members.retain(|member| id_of(holder, &before, Some(member)) != id);
            if id_of(holder, &before, None) == id {
                binding.members = members.iter().map(|member| member.to_string()).collect();
            }
        }
        bindings.retain(|binding| !binding.members.is_empty());
    });
}

pub fn rewrite(sim: &Simulator, holder: &str, change: impl Fn(&mut Vec<Binding>)) {
    let own = each_binding(sim).filter(|(name, _)| name == holder);
    let mut bindings = own.map(|(_, binding)| binding).collect();
    change(&mut bindings);
    outside(
        sim,
        "POST",
        &format!("{holder}:setIamPolicy"),
        json!({"policy": {"version": 3, "bindings": bindings}}),
    );
}

fn holder_of(id: &str) -> &str {
    if id.starts_with(KEY) { KEY } else { RING }
}

pub(super) fn id_of(holder: &str, binding: &Binding, member: Option<&str>) -> String {
    let condition = binding.condition.iter().flat_map(|c| [&c.title, &c.description, &c.expression]);
    let parts = [holder, &binding.role].into_iter().chain(member).chain(condition.map(String::as_str));
    parts.collect::<Vec<_>>().join("/")
}

fn import_ids(id: &str) -> Vec<String> {
    let holder = holder_of(id);
    let words = [ROLE, APP, "weekdays"].into_iter().filter(|word| id.contains(word));
    let words = words.collect::<Vec<_>>().join(" ");
    short_ids(holder).into_iter().chain([holder.into()]).map(|holder| format!("{holder} {words}")).collect()
}

/// With the name of its holder, which must be live.
pub fn each_binding(sim: &Simulator) -> impl Iterator<Item = (String, Binding)> {
    let Snapshot { policies, objects, .. } = sim.snapshot().google;
    policies.into_iter().flat_map(move |(holder, policy)| {
        let object = objects.get(&holder).cloned().unwrap_or_default();
        let holder = if object["email"].is_string() {
            object["name"].as_str().unwrap_or_default().into()
        } else {
            holder
        };
        policy
            .bindings
            .into_iter()
            .filter(move |_| object["_deleted"] != true)
            .map(move |binding| (holder.clone(), binding))
    })
}

pub(super) fn described(binding: &Binding, members: Json) -> Json {
    let condition = binding.condition.as_ref().map(|stored| with(&json!(stored), &json!({"location": null})));
    with(&json!({"role": binding.role, "condition": condition}), &members)
}

fn members(sim: &Simulator) -> Objects {
    let mut objects = Objects::new();
    for (holder, binding) in each_binding(sim) {
        for member in &binding.members {
            objects.insert(
                id_of(&holder, &binding, Some(member)),
                described(&binding, json!({"member": member})),
            );
        }
    }
    objects
}

fn bindings(sim: &Simulator) -> Objects {
    let object = |(holder, binding): (String, Binding)| {
        (id_of(&holder, &binding, None), described(&binding, json!({"members": binding.members})))
    };
    each_binding(sim).map(object).collect()
}
