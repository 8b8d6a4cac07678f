//! One policy under two names, with its project's ID and with its number. No reply links the two, but
//! the etags show it.

use std::collections::BTreeSet;

use steady_core::context::Context;
use steady_core::error::Result;
use steady_core::net::{Progress, retry, wait_until};

use super::PolicyApi;
use crate::project;

/// Those of the `candidates` that are other names of `holder`.
pub async fn other_names(
    cx: &Context,
    api: &impl PolicyApi,
    holder: &str,
    candidates: BTreeSet<String>,
) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for other in candidates {
        let parts = project::split(holder).zip(project::split(&other));
        if parts.is_some_and(|(own, its)| own.0.is_number() != its.0.is_number() && own.1 == its.1)
            && is_one_policy(cx, api, holder, &other).await?
        {
            names.push(other);
        }
    }
    Ok(names)
}

async fn is_one_policy(cx: &Context, api: &impl PolicyApi, one: &str, other: &str) -> Result<bool> {
    let look = || async {
        let before = retry(cx, || api.read_policy(cx, one)).await?.etag;
        let theirs = retry(cx, || api.read_policy(cx, other)).await?.etag;
        Ok(match before == theirs || before == retry(cx, || api.read_policy(cx, one)).await?.etag {
            true => Progress::Done(before == theirs),
            false => Progress::Waiting(format!("the policy of {one} to stop changing")),
        })
    };
    wait_until(cx, look).await
}
