//! `copy-settings`: gives steady what a stack's configuration tells the established providers.

use std::collections::BTreeSet;

use clap::Args;
use steady_core::error::Result;
use steady_core::lifecycle::{Schema, package_of};
use steady_core::value::{Object, Path, Properties, Value};

use crate::pulumi::Pulumi;

#[derive(Args)]
pub struct Options {
    /// The stack [default: the selected one]
    #[arg(short, long)]
    stack: Option<String>,
    /// Print what would be copied, and change nothing
    #[arg(long)]
    check: bool,
}

/// Says a line about each setting, and quotes no value.
pub fn copy(options: &Options, mut say: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let (schema, pulumi) = (Schema::of(crate::catalog())?, Pulumi::open(options.stack.as_deref())?);
    let mut config = pulumi.config()?;
    let mut own = config.remove("steady").unwrap_or_default().values;
    let packages: BTreeSet<_> = schema.successions().map(|(incumbent, _)| package_of(incumbent)).collect();
    config.retain(|package, _| packages.contains(package.as_str()));
    if config.is_empty() {
        return say(&format!("{} has no settings of the established providers.", pulumi.stack));
    }
    for (package, Properties { values, secrets }) in &config {
        let sorted = schema.sort_settings(package, values);
        for (key, counterpart) in sorted.matched {
            let (from, to, value) = (
                counterpart.incumbent,
                format!("steady:{}", counterpart.name),
                counterpart.carry(&values[key]),
            );
            let is_refused =
                !schema.settings(&Object::from([(counterpart.name.into(), value.clone())])).1.is_empty();
            let secret = counterpart.is_secret() || secrets.contains(&Path::of(key));
            let line = match own.get(counterpart.name) {
                Some(set) if *set == value => format!("{to} is the same as {from} already."),
                Some(_) => format!("{to} is set already, so {from} was not copied."),
                None if is_refused => {
                    format!("{from} was not copied, because {to} does not take its value. Set that yourself.")
                }
                None => {
                    if !options.check {
                        pulumi.set(&to, Value::as_str(&value).unwrap_or_default(), secret)?;
                    }
                    own.insert(counterpart.name.into(), value);
                    let verb = if options.check { "Would copy" } else { "Copied" };
                    format!("{verb} {from} to {to}{}.", if secret { ", as a secret" } else { "" })
                }
            };
            say(&line)?;
        }
        for equivalent in sorted.equivalents.iter().filter(|it| !own.contains_key(it.name)) {
            say(&format!("This one is yours to decide: {}", equivalent.command()))?;
        }
        if !sorted.unmatched.is_empty() {
            say(&format!("steady has no counterpart of {}.", sorted.unmatched.join(", ")))?;
        }
    }
    Ok(())
}
