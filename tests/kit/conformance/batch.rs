//! Many runs at once, and their tallies.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claimed = std::iter::from_fn(|| {
            Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < items.len())
        });
        claimed.map(|index| (index, work(&items[index]))).collect::<Vec<_>>()
    };
    let results: BTreeMap<_, _> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..std::thread::available_parallelism().map_or(1, usize::from))
            .map(|_| scope.spawn(worker))
            .collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("no run panics")).collect()
    });
    results.into_values().collect()
}

pub fn print_tallies(heading: &str, rows: &BTreeMap<String, (usize, usize)>) {
    print_heading(heading);
    print_rows(rows);
    println!();
}

pub fn print_heading(heading: &str) {
    println!("{heading:40} {:>7} {:>9}", "runs", "failures");
}

/// Each row has its runs and its failures.
pub fn print_rows(rows: &BTreeMap<String, (usize, usize)>) {
    rows.iter().for_each(|(name, (runs, failures))| println!("{name:40} {runs:7} {failures:9}"));
}
