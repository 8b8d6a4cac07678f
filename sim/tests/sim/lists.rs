use serde_json::{Value, json};
use steady_sim::Simulator;
use steady_sim::google::VersionState::{Disabled, Enabled};

use crate::support::*;

fn with_versions(count: usize) -> Simulator {
    let sim = with_key();
    sim.google().seed_versions(KEY, count - 1, Enabled).unwrap();
    sim
}

fn list(sim: &Simulator, query: &str) -> Reply {
    sim.get(&format!("{KEY}/cryptoKeyVersions?{query}"))
}

fn ids(items: &Value) -> Vec<String> {
    let id = |item: &Value| item["name"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    items.as_array().into_iter().flatten().map(id).collect()
}

/// The version numbers on each page, joined by spaces; `visit` runs between pages.
fn walk(sim: &Simulator, query: &str, visit: impl Fn(&str)) -> Vec<String> {
    let (mut pages, mut token) = (Vec::new(), String::new());
    loop {
        let page = list(sim, &format!("{query}&pageToken={token}")).ok();
        let numbers = ids(&page["cryptoKeyVersions"]);
        numbers.iter().for_each(|number| visit(number));
        pages.push(numbers.join(" "));
        let Some(next) = page["nextPageToken"].as_str() else { return pages };
        token = next.to_owned();
    }
}

fn pages(sim: &Simulator, query: &str) -> Vec<String> {
    walk(sim, query, |_| ())
}

#[test]
fn an_empty_list_is_an_empty_object() {
    assert_eq!(with_ring().get(&format!("{RING}/cryptoKeys")).ok(), json!({}));
    with_ring().get(&format!("{KEY}/cryptoKeyVersions")).missing("CryptoKey");
}

#[test]
fn pages_follow_the_size_the_order_and_the_settings() {
    let sim = with_versions(5);
    assert_eq!(pages(&sim, "pageSize=2"), ["1 2", "3 4", "5"]);
    assert_eq!(pages(&sim, "pageSize=3&orderBy=name desc"), ["5 4 3", "2 1"]);
    sim.set(|google| google.paging.max_page_size = 4);
    assert_eq!(pages(&sim, "pageSize=100"), ["1 2 3 4", "5"]);
    sim.set(|google| (google.paging.short_pages, google.paging.empty_pages) = (true, true));
    assert_eq!(pages(&sim, ""), ["", "1 2", "", "3 4", "", "5"]);

    let sim = with_versions(10);
    sim.set(|google| google.paging.versions_as_text = true);
    assert_eq!(pages(&sim, "pageSize=5"), ["1 10 2 3 4", "5 6 7 8 9"]);
}

#[test]
fn thousands_of_versions_come_a_thousand_at_a_time() {
    let sim = with_versions(2500);
    let sizes: Vec<_> = pages(&sim, "pageSize=5000").iter().map(|page| page.split(' ').count()).collect();
    assert_eq!(sizes, [1000, 1000, 500]);
    assert_eq!(list(&sim, "pageSize=1").ok()["totalSize"], 2500);
    assert_eq!(list(&sim, "pageSize=1&filter=state=ENABLED").ok().get("totalSize"), None);
}

#[test]
fn offset_tokens_skip_items_when_a_filtered_list_shrinks() {
    for (offset_tokens, expected) in [(false, vec!["1 2", "3 4", "5 6"]), (true, vec!["1 2", "5 6"])] {
        let sim = with_versions(6);
        sim.set(|google| google.paging.offset_tokens = offset_tokens);
        let destroy = |number: &str| drop(sim.destroy(number.parse().unwrap()).ok());
        assert_eq!(walk(&sim, "pageSize=2&filter=state=ENABLED", destroy), expected);
    }
}

#[test]
fn an_endless_list_repeats_its_token() {
    let sim = with_key();
    sim.set(|google| google.paging.endless = true);
    let first = list(&sim, "").ok();
    assert_eq!(list(&sim, &format!("pageToken={}", first["nextPageToken"].as_str().unwrap())).ok(), first);
}

#[test]
fn bad_list_parameters_are_refused() {
    let sim = with_versions(3);
    let token = list(&sim, "pageSize=1").ok()["nextPageToken"].as_str().unwrap().to_owned();
    for (query, words) in [
        (format!("pageToken={token}&filter=state=ENABLED").as_str(), "page_token"),
        ("pageToken=x", "page_token"),
        ("pageSize=-1", "negative"),
        ("pageSize=1&pageSize=2", "more than once"),
        ("orderBy=state", "order_by"),
        ("view=ALL", "Invalid value"),
        ("filter=colour=red", "no field"),
        ("filter=state=LIVE", "not a value"),
        ("filter=state", "an operator"),
        ("filter=(state=ENABLED", "')'"),
        ("filter=state=ENABLED)", "the end"),
        (format!("filter={}", "(".repeat(10_000)).as_str(), "less nesting"),
    ] {
        list(&sim, query).invalid(words);
    }
    sim.get(&format!("{LOCATION}/retiredResources?filter=name:x")).invalid("Cannot bind");
}

#[test]
fn filters_combine_with_or_binding_tightest() {
    let sim = with_versions(3);
    sim.google().seed_versions(KEY, 1, Disabled).unwrap();
    sim.destroy(3).ok();
    for (filter, expected) in [
        ("state=ENABLED OR state=DISABLED", "1 2 4"),
        ("name:versions/1 AND state=ENABLED OR state=DISABLED", "1"),
        ("(name:versions/1 state = ENABLED) OR state=DISABLED", "1 4"),
        ("NOT state=ENABLED -state=DISABLED", "3"),
        ("state!=%22ENABLED%22", "3 4"),
        ("destroy_time%3E2030-01-30T23:00:00-00:30", "3"),
        ("destroyTime:*", "3"),
    ] {
        assert_eq!(pages(&sim, &format!("filter={filter}")), [expected], "{filter}");
    }
}

#[test]
fn keys_are_found_by_label_and_show_attestations_only_in_full() {
    let sim = with_key();
    let body = json!({ "purpose": 1, "labels": { "my_team": "a" }, "versionTemplate": { "protectionLevel": "HSM" } });
    sim.post(&format!("{RING}/cryptoKeys?cryptoKeyId=hsm"), body).ok();
    let keys = |query: &str| sim.get(&format!("{RING}/cryptoKeys?{query}")).ok()["cryptoKeys"].clone();
    assert_eq!(ids(&keys("filter=labels.my_team=a")), ["hsm"]);
    assert_eq!(ids(&keys("filter=versionTemplate.protectionLevel=SOFTWARE")), ["k"]);
    assert_eq!(keys("")[0]["primary"].get("attestation"), None);
    assert_eq!(keys("versionView=FULL")[0]["primary"]["attestation"]["format"], "CAVIUM_V2_COMPRESSED");
}
