//! The order in which Pulumi accepts a state's records.

use std::collections::{HashMap, HashSet};

use super::record::{DELETE, Record};

/// Puts each record after those that it refers to, and a replaced one after its successor. Records that
/// are in order keep it. A dependency on what is missing, or in a circle, is dropped.
pub fn arranged(records: &[Record]) -> Vec<Record> {
    let mut first = HashMap::new();
    for is_replaced in [false, true] {
        for (index, record) in records.iter().enumerate().filter(|(_, it)| it.is(DELETE) == is_replaced) {
            first.entry(record.urn.as_str()).or_insert(index);
        }
    }
    let providers = records.iter().enumerate().filter(|(_, record)| record.is_provider());
    let providers: HashMap<_, _> = providers.map(|(index, record)| (record.reference(), index)).collect();
    let needs = |record: &Record| -> Vec<usize> {
        let by_urn = record.sources().chain([record.urn.as_str()]).filter_map(|urn| first.get(urn));
        by_urn.chain(providers.get(record.text("provider"))).copied().collect()
    };

    let (mut begun, mut placed, mut arranged) = (HashSet::new(), HashSet::new(), Vec::new());
    let mut waiting: Vec<_> = (0..records.len()).rev().map(|index| (index, false)).collect();
    while let Some((index, is_ready)) = waiting.pop() {
        let Some(record) = records.get(index) else { continue };
        if is_ready {
            let mut copy = record.clone();
            copy.retain_sources(|urn| placed.contains(urn));
            placed.insert(record.urn.as_str());
            arranged.push(copy);
        } else if begun.insert(index) {
            waiting.push((index, true));
            waiting.extend(needs(record).into_iter().rev().map(|needed| (needed, false)));
        }
    }
    arranged
}
