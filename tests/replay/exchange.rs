//! Ways to look at an exchange, and at its bodies.

use jiff::Timestamp;
use serde_json::Value as Json;

use crate::replay::recording::Exchange;

impl Exchange {
    /// A call that has no reply yet.
    pub(super) fn to(method: &str, url: String, request: Json) -> Self {
        let (method, url, headers) = (method.into(), Some(url), Default::default());
        Self { method, url, action: None, request, status: 0, headers, response: Json::Null }
    }

    pub(super) fn of_action(action: &str, request: Json) -> Self {
        Self { url: None, action: Some(action.into()), ..Self::to("POST", String::new(), request) }
    }

    pub(super) fn succeeded(&self) -> bool {
        self.status < 400
    }

    pub(super) fn host(&self) -> &str {
        self.url_parts().0
    }

    /// Without a slash at its end.
    pub(super) fn path(&self) -> &str {
        self.url_parts().1.trim_end_matches('/')
    }

    pub(super) fn query(&self) -> &str {
        self.url_parts().2
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.query().split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    fn url_parts(&self) -> (&str, &str, &str) {
        let url = self.url.as_deref().unwrap_or_default();
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        let url = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (host, path) = url.split_at(url.find('/').unwrap_or(url.len()));
        (host, path, query)
    }

    /// The `date` header, or else the last time at which something in the reply was made.
    pub(super) fn date(&self) -> Option<Timestamp> {
        let stated = self.headers.get("date").and_then(|date| jiff::fmt::rfc2822::parse(date).ok());
        let made = members(&self.response).into_iter().filter(|(name, _)| {
            ["creat", "launch"].iter().any(|start| name.to_lowercase().starts_with(start))
        });
        stated.map(|date| date.timestamp()).or(made.filter_map(|(_, time)| text(time).parse().ok()).max())
    }
}

pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An object of those of these members that `value` has.
pub fn pick(value: &Json, names: &[&str]) -> Json {
    names.iter().filter(|name| !value[**name].is_null()).map(|name| (*name, value[*name].clone())).collect()
}

/// The members of every object in `value`, at any depth.
pub fn members(value: &Json) -> Vec<(&str, &Json)> {
    let own = value.as_object().into_iter().flatten();
    let own = own.flat_map(|(name, member)| [(name.as_str(), member)].into_iter().chain(members(member)));
    own.chain(items(value).iter().flat_map(members)).collect()
}

/// Takes out the member or item at a JSON pointer.
pub fn remove(value: &mut Json, pointer: &str) {
    let (parent, last) = pointer.rsplit_once('/').unwrap_or_default();
    match (value.pointer_mut(parent), last.parse::<usize>()) {
        (Some(Json::Object(members)), _) => {
            drop(members.shift_remove(&last.replace("~1", "/").replace("~0", "~")))
        }
        (Some(Json::Array(items)), Ok(index)) if index < items.len() => drop(items.remove(index)),
        _ => {}
    }
}
