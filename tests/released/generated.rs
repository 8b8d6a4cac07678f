//! The IDs that a cloud makes up, which differ between a recording and its replay.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

fn is_separator(c: char) -> bool {
    !c.is_ascii_alphanumeric() && !"-_.".contains(c)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_separator).filter(|word| !word.is_empty())
}

/// To say yes too often is harmless, as a constant then stands for itself.
pub fn looks_generated(word: &str) -> bool {
    let is_time = word.get(..10).is_some_and(|day| day.parse::<jiff::civil::Date>().is_ok());
    let is_mixed = word.len() >= 10 && (2..word.len()).contains(&word.matches(char::is_numeric).count());
    let is_iam_id = word.len() >= 16 && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
    (is_mixed && !is_time) || is_iam_id || word.parse::<Ipv4Addr>().is_ok()
}

/// Each word of a JSON or XML reply with its place, such as `volumeId 2`: the word before it, and
/// how often that has come so far.
pub fn places(reply: &str) -> Vec<(String, &str)> {
    let mut counts = BTreeMap::new();
    let pairs = ["^"].into_iter().chain(words(reply)).zip(words(reply));
    let place = |(before, word)| {
        let count = counts.entry(before).and_modify(|count| *count += 1).or_insert(1);
        (format!("{before} {count}"), word)
    };
    pairs.map(place).collect()
}

/// The text with each word that has a substitute exchanged for it.
pub fn substituted(text: &str, substitutes: &BTreeMap<String, String>) -> String {
    let exchange = |piece: &str| {
        let word = piece.trim_end_matches(is_separator);
        substitutes.get(word).map_or(word, String::as_str).to_owned() + &piece[word.len()..]
    };
    text.split_inclusive(is_separator).map(exchange).collect()
}
