//! What a replay found.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

const PLACES_SHOWN: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Those that no other part can use.
    Entries,
    Objects,
    Errors,
    Simulator,
    States,
}

impl Part {
    fn name(self) -> &'static str {
        match self {
            Self::Entries => "entries",
            Self::Objects => "objects",
            Self::Errors => "errors",
            Self::Simulator => "simulator",
            Self::States => "states",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Agrees,
    Differs(String),
    Unchecked(String),
}

#[derive(Debug)]
pub struct Finding {
    pub part: Part,
    /// Such as `keys.json[3]`.
    pub place: String,
    pub verdict: Verdict,
}

#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    files: Vec<String>,
}

impl Report {
    pub(super) fn begin(&mut self, file: String) {
        self.files.push(file);
    }

    pub(super) fn note(&mut self, part: Part, index: usize, verdict: Verdict) {
        let place = format!("{}[{index}]", self.files.last().expect("a file has begun"));
        self.findings.push(Finding { part, place, verdict });
    }

    /// A replay that could check nothing has not passed.
    pub fn passed(&self) -> bool {
        matches!(self.counts(None), [agree, 0, _] if agree > 0)
    }

    /// How many agree, differ and went unchecked.
    pub fn counts(&self, part: Option<Part>) -> [usize; 3] {
        let mut counts = [0; 3];
        for finding in self.findings.iter().filter(|finding| part.is_none_or(|part| part == finding.part)) {
            counts[match finding.verdict {
                Verdict::Agrees => 0,
                Verdict::Differs(_) => 1,
                Verdict::Unchecked(_) => 2,
            }] += 1;
        }
        counts
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut unchecked = BTreeMap::<_, Vec<&str>>::new();
        for Finding { part, place, verdict } in &self.findings {
            match verdict {
                Verdict::Agrees => {}
                Verdict::Differs(what) => writeln!(f, "{place}: {}: {}", part.name(), one_line(what))?,
                Verdict::Unchecked(why) => unchecked.entry((*part, why)).or_default().push(place),
            }
        }
        if !unchecked.is_empty() {
            writeln!(f, "\nNot checked:")?;
        }
        for ((part, why), places) in unchecked {
            writeln!(f, "{:>5}  {}: {}", places.len(), part.name(), one_line(why))?;
            let more = if places.len() > PLACES_SHOWN { " ..." } else { "" };
            writeln!(f, "         {}{more}", places[..places.len().min(PLACES_SHOWN)].join(" "))?;
        }
        writeln!(f, "\n{:<10} {:>6} {:>6} {:>9}", "", "agree", "differ", "unchecked")?;
        for part in [Part::Objects, Part::Errors, Part::Simulator, Part::States] {
            let [agree, differ, unchecked] = self.counts(Some(part));
            writeln!(f, "{:<10} {agree:>6} {differ:>6} {unchecked:>9}", part.name())?;
        }
        let ([agree, differ, unchecked], files) = (self.counts(None), self.files.len());
        write!(f, "replay: {agree} agree, {differ} differ, {unchecked} unchecked; files: {files}")
    }
}
