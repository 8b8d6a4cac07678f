//! Creates that happen once, whatever becomes of the reply.

use std::fmt::Display;
use std::time::Duration;

use futures_util::FutureExt;

use super::{Retry, confirm};
use crate::context::Context;
use crate::error::{Kind, Result};

/// How long past a deadline or Cancel to go on looking, besides the lag.
const SEARCH_OVERTIME: Duration = Duration::from_secs(15);

/// Sends a create, and after an unclear reply looks for its result before sending it again.
///
/// `send` makes a single attempt. `find` answers with the object only if this create made it, and
/// is asked for `lag` before its "no", or an error of the kind [`Kind::NotVisibleYet`], is believed.
pub async fn create_once<T, S, F>(
    cx: &Context,
    object: impl Display,
    lag: Duration,
    mut send: impl FnMut() -> S,
    mut find: impl FnMut(Context) -> F,
) -> Result<T>
where
    S: Future<Output = Result<T>>,
    F: Future<Output = Result<Option<T>>>,
{
    let search = cx.with_overtime(lag + SEARCH_OVERTIME);
    let mut retry = Retry::default();
    let mut in_doubt = false;
    loop {
        let error = match send().await {
            Ok(created) => return Ok(created),
            Err(error) => error,
        };
        in_doubt |= error.kind == Kind::OutcomeUnknown;
        // An earlier attempt can land late, and be the very reason for this refusal.
        if in_doubt {
            let look = || find(search.clone()).map(Ok);
            match confirm(&search, lag, is_inconclusive, look).await.flatten() {
                Ok(Some(created)) => return Ok(created),
                Ok(None) => {}
                Err(blind) => {
                    let advice = format!(
                        "{object} may exist without being in the stack, because the search for it failed too: {blind}"
                    );
                    return Err(error.with_kind(Kind::Permanent).advise(advice));
                }
            }
        }
        retry.after(cx, error).await.map_err(|error| match in_doubt {
            true => error.advise(format!("{object} was not there at the last look, but may still appear.")),
            false => error,
        })?;
    }
}

fn is_inconclusive<T>(look: &Result<Option<T>>) -> bool {
    look.as_ref().map_or_else(|error| error.kind == Kind::NotVisibleYet, Option::is_none)
}
