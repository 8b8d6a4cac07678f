//! The status line of a transfer.

use std::time::Duration;

use tokio::time::Instant;

use super::{Reporter, in_words};

const INTERVAL: Duration = Duration::from_secs(2);

pub struct Meter {
    report: Reporter,
    activity: String,
    total: Option<u64>,
    done: u64,
    began: Instant,
    shown: Instant,
}

impl Meter {
    pub fn start(report: &Reporter, activity: String, total: Option<u64>) -> Self {
        report.status(total.map_or(activity.clone(), |total| format!("{activity}: {}", in_units(total))));
        let now = Instant::now();
        Self { report: report.clone(), activity, total, done: 0, began: now, shown: now }
    }

    pub fn advance(&mut self, bytes: usize) {
        self.done += bytes as u64;
        if self.shown.elapsed() < INTERVAL || self.done == 0 {
            return;
        }
        self.shown = Instant::now();
        let rate = self.done as f64 / self.began.elapsed().as_secs_f64();
        let (activity, done, speed) = (&self.activity, in_units(self.done), in_units(rate as u64));
        self.report.status(match self.total {
            None => format!("{activity}: {done}, {speed}/s"),
            Some(total) => {
                let left = Duration::from_secs((total.saturating_sub(self.done) as f64 / rate).ceil() as u64);
                format!("{activity}: {done} of {}, {speed}/s, {} left", in_units(total), in_words(left))
            }
        });
    }
}

/// A number of bytes as people write it, such as `1.5 GiB`.
pub fn in_units(bytes: u64) -> String {
    let units = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    match units.into_iter().find(|(_, size)| bytes >= *size) {
        Some((unit, size)) => format!("{:.1} {unit}", bytes as f64 / size as f64),
        None => format!("{bytes} B"),
    }
}
