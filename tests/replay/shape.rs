//! Where two replies differ in shape.

use serde_json::Value as Json;

/// Members that say how a list was cut into pages, which is the server's choice.
pub const PAGING: [&str; 5] = ["nextLink", "nextPageToken", "NextToken", "NextMarker", "Marker"];

/// Each holds a JSON pointer into the reply that has the member.
#[derive(Debug, PartialEq)]
pub enum Gap {
    OnlyReal(String),
    OnlySimulated(String),
    OtherType(String),
}

/// Null is absence. Each item of the real list is held against the simulated one that is most like it.
pub fn gaps(real: &Json, simulated: &Json) -> Vec<Gap> {
    between(real, simulated, "", "")
}

fn between(real: &Json, simulated: &Json, here: &str, there: &str) -> Vec<Gap> {
    match (real, simulated) {
        (Json::Object(ours), Json::Object(theirs)) => {
            let names = ours.keys().chain(theirs.keys().filter(|name| !ours.contains_key(*name)));
            let member = |name: &String| {
                let step = name.replace('~', "~0").replace('/', "~1");
                between(&real[name], &simulated[name], &format!("{here}/{step}"), &format!("{there}/{step}"))
            };
            names.filter(|name| !PAGING.contains(&name.as_str())).flat_map(member).collect()
        }
        (Json::Array(ours), Json::Array(theirs)) => {
            let item = |(index, item)| {
                let here = format!("{here}/{index}");
                let others = theirs.iter().enumerate();
                let each = others.map(|(at, other)| between(item, other, &here, &format!("{there}/{at}")));
                each.min_by_key(Vec::len).unwrap_or_else(|| vec![Gap::OnlyReal(here.clone())])
            };
            ours.iter().enumerate().flat_map(item).collect()
        }
        _ if std::mem::discriminant(real) == std::mem::discriminant(simulated) => Vec::new(),
        (_, Json::Null) => vec![Gap::OnlyReal(here.into())],
        (Json::Null, _) => vec![Gap::OnlySimulated(there.into())],
        _ => vec![Gap::OtherType(here.into())],
    }
}

/// A pointer as a report shows it, such as `value[].tags`.
pub fn shown(pointer: &str) -> String {
    let step = |step: &str| if step.parse::<usize>().is_ok() { "[]".into() } else { format!(".{step}") };
    let path: String = pointer.split('/').skip(1).map(step).collect();
    if path.is_empty() { "a body".into() } else { format!("`{}`", path.trim_start_matches('.')) }
}
