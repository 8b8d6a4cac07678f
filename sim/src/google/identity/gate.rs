//! What stands between an authenticated caller and these APIs: enablement, permissions and quotas.

use std::collections::HashMap;

use super::Route;
use crate::google::Env;
use crate::google::enablement::check_enabled;
use crate::google::error::{Code, Error, Result};

#[derive(Default)]
pub struct Gate {
    /// The minute of the clock that `used` is for.
    minute: i64,
    /// By project, quota, and whether it is for writes.
    used: HashMap<(String, &'static str, bool), u32>,
}

impl Gate {
    pub fn admit(&mut self, route: &Route, env: Env) -> Result<()> {
        let service = route.service();
        check_enabled(service, &format!("{service}.googleapis.com"), env)?;
        if env.settings.denied_permissions.contains(route.permission) {
            return Err(Error::denied(route.permission, &route.name));
        }
        let (quota, reads, writes) = match service {
            "iam" if route.permission.starts_with("iam.workload") => ("workload identity", 600, 60),
            "iam" => (service, 6000, 600),
            _ if route.has_payload() => ("access", 90_000, 0),
            _ => (service, 600, 600),
        };
        let minute = env.now.as_second().div_euclid(60);
        if minute != self.minute {
            self.minute = minute;
            self.used.clear();
        }
        let project = route.name.split('/').nth(1).unwrap_or_default().to_owned();
        let used = self.used.entry((project, quota, route.is_write)).or_default();
        if *used >= if route.is_write { writes } else { reads } {
            return Err(Error::new(
                Code::ResourceExhausted,
                format!("Quota exceeded for {quota} requests per minute."),
            )
            .guessed());
        }
        *used += 1;
        Ok(())
    }
}
