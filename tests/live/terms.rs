//! Turns a case's inputs, which name things in the simulator, into inputs for a real account.
//! Whatever names a thing or grants a right, and has no stand-in, is left out.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Map, Value as Json, json};

use crate::kit::conformance::Case;
use crate::kit::values::with;

/// A value, or why there is none.
pub type Given = Result<String, String>;

/// Principals, grants, addresses, regions and IDs. In a real account they would be a stranger's.
static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r#"@|allUsers|allAuthenticatedUsers|domain:|principal(Set)?:|"Allow""#,
        r"://|\d+\.\d+\.\d+\.\d+|\b[a-z]{2}-[a-z]+-\d",
        r"arn:|subscriptions/|projects/|organizations/|\d{12}|[0-9a-f]{8}-[0-9a-f]{4}-",
        r"\b(ami|sg|subnet|vpc|eni|snap|vol|lt|vm|datastore)-[0-9a-f]+\b",
    ];
    Regex::new(&signs.join("|")).expect("the pattern is valid")
});

#[derive(Clone)]
struct StandIn {
    /// With an input, it stands for whole values of that input, which may have no others.
    input: Option<&'static str>,
    simulated: String,
    /// May refer to a parent, as `${name.output}`.
    real: Given,
}

/// The terms on which a case runs. Of two stand-ins for one text, the later counts.
#[derive(Clone, Default)]
pub struct Terms {
    stand_ins: Vec<StandIn>,
    omitted: Vec<(&'static str, String)>,
    added: Json,
    barred: Option<String>,
}

/// A case as it will run, with what it leaves out.
pub struct Adapted {
    pub case: Case,
    /// The resource's name, with which the name of its object begins.
    pub name: String,
    pub omissions: Vec<String>,
}

impl Terms {
    pub fn swap(&self, simulated: &str, real: &str) -> Self {
        self.swap_if(simulated, &Ok(real.into()))
    }

    pub fn swap_if(&self, simulated: &str, real: &Given) -> Self {
        self.with_stand_in(None, simulated, real.clone())
    }

    /// For names too short to be told from other words.
    pub fn swap_in(&self, input: &'static str, simulated: &str, real: &str) -> Self {
        self.with_stand_in(Some(input), simulated, Ok(real.into()))
    }

    /// Accepts a text that only looks foreign.
    pub fn keep(&self, text: &str) -> Self {
        self.swap(text, text)
    }

    pub fn omit(&self, inputs: &[&'static str], reason: &str) -> Self {
        let more = inputs.iter().map(|input| (*input, reason.to_owned()));
        Self { omitted: self.omitted.iter().cloned().chain(more).collect(), ..self.clone() }
    }

    /// Sets further inputs, or further members of a block wherever that is declared.
    pub fn adding(&self, added: Json) -> Self {
        Self { added: with(&self.added, &added), ..self.clone() }
    }

    pub fn left_out(reason: &str) -> Self {
        Self { barred: Some(reason.into()), ..Self::default() }
    }

    fn with_stand_in(&self, input: Option<&'static str>, simulated: &str, real: Given) -> Self {
        let mut terms = self.clone();
        terms.stand_ins.push(StandIn { input, simulated: simulated.into(), real });
        terms
    }

    /// Fails with the reason why the case cannot run.
    pub fn adapt(&self, case: &Case, name: String) -> Result<Adapted, String> {
        self.barred.clone().map_or(Ok(()), Err)?;
        let mut omissions = Vec::new();
        let first = self.without_omitted(&case.inputs, &mut omissions);
        let inputs = with(&self.added, &self.translate(&first, &name)?);

        let mut updates = Vec::new();
        for update in &case.updates {
            let update = self.without_omitted(update, &mut omissions);
            match self.translate(&update, &name) {
                Ok(update) => updates.extend((with(&inputs, &update) != inputs).then_some(update)),
                Err(reason) => omissions.push(format!("the update of {}: {reason}", input_names(&update))),
            }
        }
        let replacement = case.replacements.iter().find_map(|change| {
            let whole = self.without_omitted(change, &mut omissions) == *change;
            let omit =
                |reason| omissions.push(format!("the replacement by {}: {reason}", input_names(change)));
            whole.then(|| self.translate(change, &name).map_err(omit).ok()).flatten()
        });
        let case = Case { inputs, updates, replacements: Vec::from_iter(replacement), ..case.clone() };
        Ok(Adapted { case, name, omissions })
    }

    fn without_omitted(&self, inputs: &Json, omissions: &mut Vec<String>) -> Json {
        let mut inputs = inputs.as_object().cloned().unwrap_or_default();
        for (input, reason) in &self.omitted {
            let omission = format!("`{input}`: {reason}");
            if inputs.remove(*input).is_some() && !omissions.contains(&omission) {
                omissions.push(omission);
            }
        }
        inputs.into()
    }

    fn translate(&self, inputs: &Json, stem: &str) -> Result<Json, String> {
        let mut translated = Map::new();
        for (input, value) in inputs.as_object().into_iter().flatten() {
            let value = match (input.as_str(), self.value(input, value)?) {
                ("name" | "namePrefix", Json::String(name)) => json!(prefixed(&name, stem)),
                (_, block @ Json::Object(_)) => with(&block, &self.added[input]),
                (_, value) => value,
            };
            translated.insert(input.clone(), value);
        }
        Ok(translated.into())
    }

    fn value(&self, input: &str, value: &Json) -> Result<Json, String> {
        match value {
            Json::String(text) => self.text(input, text).map(Json::from),
            Json::Array(items) => items.iter().map(|item| self.value(input, item)).collect(),
            Json::Object(members) => {
                members.iter().map(|(key, member)| Ok((key.clone(), self.value(input, member)?))).collect()
            }
            other => Ok(other.clone()),
        }
    }

    fn text(&self, input: &str, text: &str) -> Given {
        let foreign = || format!("`{input}` names something that only the simulator has");
        let mut own = self.stand_ins.iter().filter(|stand_in| stand_in.input == Some(input)).peekable();
        if own.peek().is_some() {
            return own.rfind(|stand_in| stand_in.simulated == text).ok_or_else(foreign)?.real.clone();
        }
        let general = self.stand_ins.iter().filter(|stand_in| stand_in.input.is_none());
        let found = general.filter_map(|stand_in| Some((stand_in, text.split_once(&stand_in.simulated)?)));
        match found.max_by_key(|(stand_in, _)| stand_in.simulated.len()) {
            Some((stand_in, (before, after))) => {
                Ok([self.text(input, before)?, stand_in.real.clone()?, self.text(input, after)?].concat())
            }
            None if FOREIGN.is_match(text) => Err(foreign()),
            None => Ok(text.into()),
        }
    }
}

/// An alias begins with `alias/`, and an image version's name is its number.
fn prefixed(name: &str, stem: &str) -> String {
    match name.strip_prefix("alias/") {
        Some(name) => format!("alias/{stem}{name}"),
        None if name.chars().all(|c| c.is_ascii_digit() || c == '.') => name.into(),
        None => format!("{stem}{name}"),
    }
}

fn input_names(change: &Json) -> String {
    let names = change.as_object().into_iter().flatten().map(|(name, _)| format!("`{name}`"));
    names.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case(inputs: Json) -> Case {
        Case::new("cloud/Thing", "steady:cloud:Thing", inputs, |_| Default::default())
    }

    #[test]
    fn what_has_no_stand_in_never_reaches_an_account() {
        let terms = Terms::default()
            .swap("user:me@example.com", "user:real@corp.test")
            .swap_in("role", "app", "ours");
        for foreign in [
            json!({"members": ["user:me@example.com", "user:bob@example.com"]}),
            json!({"member": "allUsers"}),
            json!({"policy": r#"{"Effect":"Allow","Principal":"*"}"#}),
            json!({"block": {"objectId": "55555555-5555-4555-8555-555555555555"}}),
            json!({"role": "admin"}),
        ] {
            assert!(terms.adapt(&case(foreign.clone()), "run".into()).is_err(), "{foreign}");
            let changes = vec![foreign, json!({"role": "app", "name": "next"})];
            let changing = Case { updates: changes.clone(), replacements: changes, ..case(json!({})) };
            let Adapted { case, omissions, .. } = terms.adapt(&changing, "run".into()).unwrap();
            assert_eq!(case.updates, [json!({"role": "ours", "name": "runnext"})]);
            assert_eq!((case.replacements, omissions.len()), (case.updates, 2));
        }
    }
}
