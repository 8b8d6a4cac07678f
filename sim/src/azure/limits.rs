//! The published rate limits. A refused request is not counted.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jiff::Timestamp;

use super::AzureCall;
use super::error::{Error, Result};
use crate::clock::after;

const VAULT_WINDOW: Duration = Duration::from_secs(10);
const VAULTS_PER_SUBSCRIPTION: f64 = 5.0;

pub type Headers = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct Limits {
    buckets: BTreeMap<String, (f64, Timestamp)>,
    windows: BTreeMap<String, Window>,
}

/// The requests that still count: when each stops counting, and its weight.
#[derive(Default)]
struct Window {
    entries: VecDeque<(Timestamp, u32)>,
    sum: u32,
}

pub fn arm_throttled() -> Error {
    Error::new(429, "SubscriptionRequestsThrottled", "Too many requests for this subscription.")
}

pub fn vault_throttled() -> Error {
    let message = "Request was not processed because too many requests were received. Reason: VaultRequestTypeLimitReached";
    Error::new(429, "Throttled", message)
}

impl Limits {
    /// Takes a token from the subscription's bucket, and gives the header that says how many remain.
    pub fn arm(&mut self, call: &AzureCall, subscription: &str) -> Result<Headers> {
        let (header, size, per_second) = match call.method() {
            "GET" | "HEAD" => ("x-ms-ratelimit-remaining-subscription-reads", 250.0, 25.0),
            "DELETE" => ("x-ms-ratelimit-remaining-subscription-deletes", 200.0, 10.0),
            _ => ("x-ms-ratelimit-remaining-subscription-writes", 200.0, 10.0),
        };
        let share = call.settings.limit_share;
        let (size, per_second) = (size * share, per_second * share);
        let (tokens, at) = self.buckets.entry(format!("{subscription}/{header}")).or_insert((size, call.now));
        *tokens = size.min(*tokens + call.now.duration_since(*at).as_secs_f64() * per_second);
        *at = call.now;
        if *tokens < 1.0 {
            return Err(
                arm_throttled().header("retry-after", ((1.0 - *tokens) / per_second).ceil().min(3600.0))
            );
        }
        *tokens -= 1.0;
        Ok(vec![(header, tokens.floor().to_string())])
    }

    /// Compute's own budgets for image versions.
    pub fn image_version(&mut self, call: &AzureCall, subscription: &str) -> Result<Headers> {
        let (verb, short, long) = match call.method() {
            "GET" => ("Get", 2000.0, 10_000.0),
            "DELETE" => ("Delete", 150.0, 1000.0),
            _ => ("CreateUpdate", 375.0, 1200.0),
        };
        let name = |minutes| format!("Microsoft.Compute/{verb}GalleryImageVersion{minutes}Min");
        let budgets = [(3, short), (30, long)].map(|(minutes, size)| {
            (format!("{subscription}/{}", name(minutes)), Duration::from_mins(minutes), size)
        });
        let refusal = || Error::new(429, "TooManyRequests", "Too many requests.").header("retry-after", 60);
        let [short, long] = self.spend(call, budgets, 1).ok_or_else(refusal)?;
        Ok(vec![("x-ms-ratelimit-remaining-resource", format!("{};{short},{};{long}", name(3), name(30)))])
    }

    /// `size` is what one vault allows of this class of request in ten seconds.
    pub fn vault(
        &mut self,
        call: &AzureCall,
        [subscription, vault]: [&str; 2],
        class: &str,
        size: f64,
        weight: u32,
    ) -> Result<()> {
        let budgets = [(vault, size), (subscription, size * VAULTS_PER_SUBSCRIPTION)]
            .map(|(scope, size)| (format!("{scope}/{class}"), VAULT_WINDOW, size));
        self.spend(call, budgets, weight).map(drop).ok_or_else(vault_throttled)
    }

    /// Counts a request in both windows if it fits both, and gives what remains in each.
    fn spend(
        &mut self,
        call: &AzureCall,
        budgets: [(String, Duration, f64); 2],
        weight: u32,
    ) -> Option<[u32; 2]> {
        let [first, second] = budgets.each_ref().map(|(name, _, size)| {
            let window = self.windows.entry(name.clone()).or_default();
            while let Some((_, weight)) = window.entries.pop_front_if(|(end, _)| *end <= call.now) {
                window.sum -= weight;
            }
            ((size * call.settings.limit_share) as u32).checked_sub(window.sum + weight)
        });
        let remaining = [first?, second?];
        for (name, length, _) in budgets {
            let window = self.windows.entry(name).or_default();
            window.entries.push_back((after(call.now, length), weight));
            window.sum += weight;
        }
        Some(remaining)
    }
}
