//! IAM's pools, roles and accounts, projects, and Secret Manager, REST v1.

mod accounts;
mod gate;
mod pools;
mod projects;
mod roles;
mod route;
mod secrets;
mod store;
mod versions;

use serde_json::{Map, Value};

pub(super) use self::route::Route;
pub(crate) use self::store::Store;
use super::Env;
use super::error::{Error, Result, not_updatable, require};
use super::wire::{Input, camel_case};
use crate::cloud::Mode;
use crate::message::{Request, Response};

#[derive(Default)]
pub(crate) struct Identity {
    pub store: Store,
    pub(super) gate: gate::Gate,
}

/// One call, as its handler sees it.
struct IdentityCall<'a> {
    /// The object addressed, or the parent of the collection addressed, under its project's ID.
    name: String,
    input: Input<'a>,
    env: Env<'a>,
    /// An administrator's call meets no lag.
    is_outside: bool,
}

impl Identity {
    pub(super) fn answer(
        &mut self,
        route: &Route,
        request: &Request,
        env: Env,
        mode: Mode,
    ) -> Result<Response> {
        let name = self
            .store
            .by_project_id(&route.name)
            .ok_or_else(|| Error::denied(route.permission, &route.name))?;
        let mut call =
            IdentityCall { name, input: Input::new(request)?, env, is_outside: mode == Mode::Outside };
        let outcome = self.store.at(mode == Mode::Stale, |store| (route.handler)(store, &mut call))?;
        if route.is_write {
            self.store.commit();
        }
        Ok(call.input.reply(outcome))
    }
}

impl IdentityCall<'_> {
    /// The body, which may have only the `known` fields.
    fn body(&self, known: &str) -> Result<Value> {
        let body = Value::Object(self.input.body::<Map<_, _>>()?);
        check_fields(&body, known).map(|()| body)
    }

    fn page(&mut self, member: &str, items: Vec<Value>) -> Result<Value> {
        let (start, asked): (usize, usize) =
            (self.input.scalar("pageToken")?, self.input.scalar("pageSize")?);
        self.input.no_body()?;
        let size = if asked == 0 { 50 } else { asked }.min(self.env.settings.paging.max_page_size);
        let next = Some(start + size).filter(|next| *next < items.len()).map(|next| next.to_string());
        let page = Value::from_iter(items.into_iter().skip(start).take(size));
        Ok(serde_json::json!({member: page, "nextPageToken": next}))
    }
}

fn check_fields(message: &Value, known: &str) -> Result<()> {
    let mut names = message.as_object().into_iter().flat_map(Map::keys);
    names.find(|name| !known.split(' ').any(|it| it == *name)).map_or(Ok(()), |name| {
        Err(Error::invalid(format!(
            "Invalid JSON payload received. Unknown name \"{name}\": Cannot find field."
        )))
    })
}

/// `old` with the masked fields of `new`. A path has at most two parts, and begins with an `updatable` one.
fn patched(old: &Value, new: &Value, mask: &str, updatable: &str) -> Result<Value> {
    require(!mask.is_empty(), "The field update_mask is required.")?;
    let mut fields = old.clone();
    for path in mask.split(',').map(camel_case) {
        let (top, member) = path.split_once('.').map_or((&*path, None), |(top, member)| (top, Some(member)));
        if !updatable.split(' ').any(|it| it == top) {
            return Err(not_updatable(&path));
        }
        match member {
            Some(member) if fields[top].is_object() || fields[top].is_null() => {
                fields[top][member] = new[top][member].clone()
            }
            _ => fields[top] = new[top].clone(),
        }
    }
    Ok(fields)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> usize {
    value.as_array().map(Vec::len).or(value.as_object().map(Map::len)).unwrap_or(0)
}

fn check_lengths(fields: &Value, limits: &[(&str, usize)]) -> Result<()> {
    let fits = |(name, most): &(&str, usize)| {
        require(
            text(&fields[name]).chars().count() <= *most,
            format!("The field {name} must be at most {most} characters."),
        )
    };
    limits.iter().try_for_each(fits)
}

fn is_id(id: &str, length: std::ops::RangeInclusive<usize>, is_allowed: fn(char) -> bool) -> bool {
    length.contains(&id.len()) && id.chars().all(is_allowed)
}

fn is_lower_or_hyphen(letter: char) -> bool {
    matches!(letter, 'a'..='z' | '0'..='9' | '-')
}
