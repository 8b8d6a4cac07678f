//! Creating an object under a name that someone else may hold.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value as Json;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::{confirm, create_once};
use steady_core::resource::{Lead, Op, Resource, generated};

use super::client::{Client, READ_LAG};
use super::errors::is_name_clash;

/// How long to look for whatever has the name, when an earlier attempt may have taken it.
const LONGEST_SEARCH: Duration = Duration::from_secs(120);

/// The owner mark that a create sends, and how to read an object's.
pub type Marks<'a, T> = (Option<&'a str>, fn(&T) -> Option<&str>);

/// How many digits of the time, and of the nonce, follow a prefix.
const TIME_DIGITS: usize = 14;
const NONCE_DIGITS: usize = 12;

/// The given name, or a new one after `prefix`: 26 characters that sort by time.
pub fn choose<T>(op: &Op<'_, impl Resource>, name: &Option<T>, prefix: Option<&impl Display>) -> Result<T>
where
    T: FromStr<Err: Display> + Clone,
{
    let Some(prefix) = prefix.filter(|_| name.is_none()) else { return generated(name) };
    let name = format!("{prefix}{}{:.NONCE_DIGITS$}", op.run.now().strftime("%Y%m%d%H%M%S"), op.nonce()?);
    name.parse()
        .map_err(|problem| Error::permanent(format!("with 26 characters added, `namePrefix` {problem}")))
}

/// The names that [`choose`] may have given a killed create. One with a prefix holds the time, so it has
/// to be looked for among `all`.
pub async fn locate(
    op: &Op<'_, impl Resource>,
    name: &Option<impl Display + Clone>,
    prefix: Option<&impl Display>,
    all: impl Future<Output = Result<Vec<String>>>,
) -> Result<Vec<Lead>> {
    let Some(prefix) = prefix.filter(|_| name.is_none()).map(ToString::to_string) else {
        return Ok(vec![Lead::at(generated(name)?)]);
    };
    let is_chosen = |name: &String| {
        let ending = name.strip_prefix(&prefix).and_then(|rest| rest.get(TIME_DIGITS..));
        ending.is_some_and(|it| {
            it.len() == NONCE_DIGITS && op.known_nonce().is_none_or(|nonce| nonce.starts_with(it))
        })
    };
    let mut names: Vec<_> = all.await?.into_iter().filter(is_chosen).collect();
    names.sort();
    Ok(names
        .iter()
        .rev()
        .map(|name| Lead { is_proven: op.known_nonce().is_some(), ..Lead::at(name) })
        .collect())
}

/// The names of all that a list gives, in any of the services' words.
pub async fn listed(client: Client<'_>, action: &str, params: Json) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Page {
        #[serde(default, alias = "policies", alias = "instanceProfiles", alias = "aliases")]
        #[serde(alias = "launchTemplates", alias = "launchConfigurations", alias = "secretList")]
        roles: Vec<Named>,
    }
    #[derive(Deserialize)]
    struct Named {
        #[serde(
            alias = "roleName",
            alias = "policyName",
            alias = "instanceProfileName",
            alias = "aliasName"
        )]
        #[serde(alias = "launchTemplateName", alias = "launchConfigurationName")]
        name: String,
    }
    client.list(action, params, |page: Page| page.roles.into_iter().map(|it| it.name).collect()).await
}

/// The same leads, under the IDs that `id_of` makes of their names.
pub fn identified(leads: Vec<Lead>, id_of: impl Fn(&str) -> String) -> Vec<Lead> {
    leads.into_iter().map(|lead| Lead { id: id_of(&lead.id), ..lead }).collect()
}

/// `send` makes one attempt at the create, and `look` reads whatever has the name. With no `mark`
/// to go by, an object is ours if it was not there before. `import_id` is for the error about a
/// name that is taken, and gets its holder if that could be seen.
pub async fn create<'a, T, S, L>(
    op: &Op<'_, impl Resource>,
    client: &Client<'a>,
    (mark, mark_of): Marks<'_, T>,
    send: impl Fn() -> S,
    look: impl Fn(Client<'a>) -> L,
    import_id: impl FnOnce(Option<&T>) -> String,
) -> Result<T>
where
    S: Future<Output = Result<T>>,
    L: Future<Output = Result<Option<T>>>,
{
    let (cx, look) = (&client.cx, &look);
    let taken = |holder: Option<&T>| op.name_taken(import_id(holder), holder.and_then(mark_of));
    if mark.is_none()
        && let Some(found) = confirm(cx, READ_LAG, Option::is_some, || look(client.clone())).await?
    {
        return Err(taken(Some(&found)));
    }
    let in_doubt = AtomicBool::new(false);
    let send = || async {
        send().await.inspect_err(|error| {
            in_doubt.fetch_or(error.kind == Kind::OutcomeUnknown, Ordering::Relaxed);
        })
    };
    let find = |cx| async move { Ok(look(client.within(cx)).await?.filter(|found| mark_of(found) == mark)) };
    match create_once(cx, &client.subject, READ_LAG, send, find).await {
        Err(error) if is_name_clash(&error) => {}
        other => return other,
    }

    let in_doubt = in_doubt.load(Ordering::Relaxed);
    let search = if in_doubt { LONGEST_SEARCH } else { Duration::ZERO };
    let found = confirm(cx, search, Option::is_none, || look(client.clone())).await;
    match found {
        Ok(Some(found)) if in_doubt && mark_of(&found) == mark => Ok(found),
        Err(error) if in_doubt => {
            Err(error.advise(format!("{} may exist without being in the stack.", client.subject)))
        }
        found => Err(taken(found.ok().flatten().as_ref())),
    }
}
