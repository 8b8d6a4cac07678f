//! Invoke: functions get the same checks and secrecy as resources.

use std::time::Duration;

use steady_schema::ObjectType;

use super::conform::{Conformer, Tolerance};
use super::{Provider, Schema, secrecy, unsupported};
use crate::context::{Context, Reporter};
use crate::error::Result;
use crate::resource::Problems;
use crate::run::Run;
use crate::value::{Path, Properties};

/// Programs cannot set a function's timeout.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10 * 60);

impl Provider {
    /// The result, which is empty if the arguments have problems.
    pub async fn invoke(
        &self,
        token: &str,
        args: Properties,
        report: Reporter,
    ) -> Result<(Properties, Problems)> {
        let (schema, run) = (self.schema_for(token, &report)?, self.run(&report)?);
        let found = schema.package.functions.get(token).zip(self.catalog.function(token));
        let (declared, function) = found.ok_or_else(|| unsupported("function", token))?;

        let (args, problems) = schema.conform_arguments(&declared.inputs, args, &run, &report);
        if !problems.is_empty() {
            return Ok((Properties { secrets: args.secrets, ..Properties::default() }, problems));
        }

        let cx = Context::new(TIMEOUT, run.cancel.clone(), report);
        let mut result = function.call(&cx, &run, &args.values).await?;
        for (name, property) in &declared.outputs.properties {
            result.extend(
                args.values.get(name).filter(|_| property.rules().local).map(|v| (name.clone(), v.clone())),
            );
        }
        let mut result = schema.protect(&declared.outputs.properties, result, &args);
        result.secrets.extend(&secrecy::repeating_settings(&result.values, &run.configuration.values));
        Ok((result, problems))
    }
}

impl Schema {
    /// The checked form of a function's arguments or a list's query.
    pub(super) fn conform_arguments(
        self,
        declared: &ObjectType,
        given: Properties,
        run: &Run,
        report: &Reporter,
    ) -> (Properties, Problems) {
        let (mut args, mut problems) = (self.admit(&declared.properties, given, report), Problems::default());
        secrecy::log("arguments", &declared.properties, &args, report);
        let mut conformer = Conformer {
            schema: self,
            settings: &run.configuration.values.values,
            problems: &mut problems,
            tolerance: Tolerance::Text,
        };
        args.values =
            conformer.object(&declared.properties, &declared.required, &args.values, &Path::default());
        (args, problems)
    }
}
