//! What stands between an authenticated caller and the API: enablement, permissions and quotas.

use std::collections::HashMap;

use serde_json::json;

use super::Route;
use crate::google::enablement::check_enabled;
use crate::google::error::{Code, Error, Result};
use crate::google::{Env, PROJECT_NUMBER};
use crate::message::Request;

const SERVICE: &str = "cloudkms.googleapis.com";
const USE_PROJECT: &str = "serviceusage.services.use";

#[derive(PartialEq, Eq, Hash)]
struct Quota {
    project: String,
    location: String,
    writes: bool,
}

#[derive(Default)]
pub struct Gate {
    /// The minute of the clock that `used` is for.
    minute: i64,
    used: HashMap<Quota, u32>,
}

impl Gate {
    pub fn admit(&mut self, route: &Route, request: &Request, env: Env) -> Result<()> {
        if let Some(served) = env.settings.endpoint_location.as_ref().filter(|it| **it != route.location) {
            return Err(Error::misrouted(&route.location, served));
        }
        let denied = &env.settings.denied_permissions;
        if let Some(project) = request.header("x-goog-user-project")
            && denied.contains(USE_PROJECT)
        {
            return Err(Error::denied(USE_PROJECT, &format!("projects/{project}")).guessed());
        }
        check_enabled("Cloud Key Management Service (KMS)", SERVICE, env)?;
        if denied.contains(&route.permission()) {
            return Err(Error::denied(&route.permission(), &route.resource));
        }
        self.charge(route, env)
    }

    fn charge(&mut self, route: &Route, env: Env) -> Result<()> {
        let writes = route.rpc.is_write();
        let limit = if writes { env.settings.writes_per_minute } else { env.settings.reads_per_minute };
        let Some(limit) = limit.filter(|_| !route.rpc.is_cryptography()) else { return Ok(()) };

        let minute = env.now.as_second().div_euclid(60);
        if minute != self.minute {
            self.minute = minute;
            self.used.clear();
        }
        let quota = Quota { project: route.project.clone(), location: route.location.clone(), writes };
        let used = self.used.entry(quota).or_default();
        if *used >= limit {
            return Err(quota_exceeded(route, Some(limit)));
        }
        *used += 1;
        Ok(())
    }
}

/// Without a limit, the error names Google's default.
pub fn quota_exceeded(route: &Route, limit: Option<u32>) -> Error {
    let (kind, default_limit) = if route.rpc.is_write() { ("Write", 100) } else { ("Read", 600) };
    let message = format!(
        "Quota exceeded for quota metric '{kind} requests' and limit '{kind} requests per minute' of service \
         '{SERVICE}' for consumer 'project_number:{PROJECT_NUMBER}'."
    );
    let metadata = json!({
        "consumer": format!("projects/{PROJECT_NUMBER}"),
        "service": SERVICE,
        "quota_metric": format!("{SERVICE}/{}_requests", kind.to_lowercase()),
        "quota_limit": format!("{kind}RequestsPerMinutePerProject"),
        "quota_limit_value": limit.unwrap_or(default_limit).to_string(),
        "quota_location": route.location,
    });
    Error::new(Code::ResourceExhausted, message).reason("RATE_LIMIT_EXCEEDED", "googleapis.com", metadata)
}
