//! What a run will do, and the user's consent to it.

use std::collections::BTreeSet;
use std::fmt;
use std::io::IsTerminal;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::{Value as Json, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::clouds::{Cloud, Survey};
use super::journal::show;
use super::terms::Adapted;
use crate::cases;
use crate::kit::conformance::Case;
use crate::kit::engine::{Declaration, Entry};
use crate::kit::values::{revealed, rewrite};

/// A parent's output, anywhere in a text.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{(\w+)\.([\w.]+)\}").expect("the pattern is valid"));

pub struct Plan {
    pub prefix: String,
    pub survey: Survey,
    pub parents: Vec<Declaration>,
    pub lives: Vec<Adapted>,
    pub left_out: Vec<(&'static str, String)>,
}

impl Plan {
    /// With `only`, for the cases of those names.
    pub fn new(cloud: Cloud, prefix: &str, survey: Survey, only: &[String]) -> Result<Self, String> {
        let mut cases = cases::all();
        cases.retain(|case| case.is_among(&cloud.to_string()));
        if let Some(unknown) = only.iter().find(|name| cases.iter().all(|case| case.name != *name)) {
            return Err(format!("{cloud} has no case `{unknown}`"));
        }
        cases.retain(|case| only.is_empty() || only.iter().any(|name| name == case.name));

        let (mut lives, mut left_out) = (Vec::new(), Vec::new());
        for (number, case) in (1..).zip(&cases) {
            let terms = survey.terms.iter().find(|(name, _)| *name == case.name);
            let terms = terms.ok_or("it has no terms for a real account yet".to_owned());
            match terms.and_then(|(_, terms)| terms.adapt(case, format!("{prefix}{number:02}"))) {
                Ok(life) => lives.push(life),
                Err(reason) => left_out.push((case.name, reason)),
            }
        }
        let mut needed: BTreeSet<_> =
            lives.iter().flat_map(|life| parents_in(&all_inputs(&life.case))).collect();
        let mut parents = Vec::new();
        for parent in survey.parents.iter().rev() {
            if needed.contains(&parent.name) {
                needed.extend(parents_in(&parent.inputs));
                parents.insert(0, parent.clone());
            }
        }
        Ok(Self { prefix: prefix.into(), survey, parents, lives, left_out })
    }

    pub async fn ask(&self, interrupted: &CancellationToken) -> Result<(), String> {
        if !std::io::stdin().is_terminal() {
            return Err(
                "nothing was made, as there is no terminal to ask. LIVE=--yes agrees to this plan".into()
            );
        }
        show(format!("Type {} to go ahead:", self.prefix));
        // A read of the terminal cannot be cancelled, so it gets a thread that nobody waits for.
        let (sender, answer) = oneshot::channel();
        std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
        match interrupted.run_until_cancelled(answer).await {
            Some(Ok(Some(Ok(typed)))) if typed.trim() == self.prefix => Ok(()),
            _ => Err("nothing was made, as the plan was not confirmed".into()),
        }
    }
}

fn all_inputs(case: &Case) -> Json {
    json!([case.inputs, case.updates, case.replacements])
}

fn parents_in(inputs: &Json) -> Vec<String> {
    REFERENCE.captures_iter(&inputs.to_string()).map(|found| found[1].to_owned()).collect()
}

/// The case with the outputs of its parents filled in.
pub fn with_parents(case: &Case, parents: &[Entry]) -> Result<Case, String> {
    let find = |name: &str| parents.iter().find(|entry| entry.name == name && !entry.init_failed);
    if let Some(missing) = parents_in(&all_inputs(case)).iter().find(|name| find(name).is_none()) {
        return Err(format!("its parent `{missing}` could not be made"));
    }
    let output = |found: &Captures| {
        let stored = &find(&found[1]).expect("it was found above").stored;
        let mut outputs = revealed(&stored.outputs);
        outputs["id"] = stored.id.clone().into();
        found[2].split('.').fold(&outputs, |value, name| &value[name]).as_str().unwrap_or_default().to_owned()
    };
    let fill =
        |inputs: &Json| rewrite(inputs, &|part| Some(json!(REFERENCE.replace_all(part.as_str()?, output))));
    Ok(Case {
        inputs: fill(&case.inputs),
        updates: case.updates.iter().map(fill).collect(),
        replacements: case.replacements.iter().map(fill).collect(),
        ..case.clone()
    })
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Account")?;
        for (label, value) in &self.survey.account {
            writeln!(f, "  {label:<13} {value}")?;
        }
        writeln!(f, "  {:<13} {}", "prefix", self.prefix)?;

        writeln!(f, "\nWill create, and delete at the end")?;
        for parent in &self.parents {
            writeln!(f, "  {:<42} {}{}", parent.token, self.prefix, parent.name)?;
        }
        writeln!(
            f,
            "\nWill create, change, replace once, delete, create again and delete, one case at a time"
        )?;
        for life in &self.lives {
            writeln!(f, "  {:<42} {}*", life.case.name, life.name)?;
            life.omissions.iter().try_for_each(|omission| writeln!(f, "      without {omission}"))?;
        }
        writeln!(f, "\nLeft out")?;
        for (case, reason) in &self.left_out {
            writeln!(f, "  {case}: {reason}")?;
        }
        writeln!(
            f,
            "  Faults, changes from outside, and all but one replacement of each case need the simulator."
        )?;

        writeln!(f, "\nWill try to sign in with")?;
        self.survey.sign_ins.offered().try_for_each(|way| writeln!(f, "  {}", way.name))?;
        writeln!(
            f,
            "\nCost of a whole run (an estimate, which no bill has confirmed)\n  {}",
            self.survey.cost
        )?;
        writeln!(f, "\nCannot be deleted\n  {}", self.survey.remains)
    }
}
