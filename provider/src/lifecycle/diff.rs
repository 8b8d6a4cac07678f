//! Diff: decides between no change, an update, a replacement and a refusal. It uses no network.

use steady_schema::{Change, Property, Type, Unset};

use super::compare::{Difference, Edit, Sides};
use super::{Call, naming};
use crate::error::{Error, Result};
use crate::resource::{Phase, Prior, Review, Traits, Unsettled, Verdict};
use crate::value::{Object, Path, Properties, SecretPaths, Value};

/// What Diff and Update are told.
pub struct Revision {
    pub id: String,
    pub old_outputs: Properties,
    pub old_inputs: Properties,
    pub new_inputs: Properties,
    pub ignore_changes: Vec<String>,
}

pub struct Plan {
    /// True also when an update is due although no input differs.
    pub changed: bool,
    pub differences: Vec<Difference>,
    pub delete_first: bool,
}

/// A [`Revision`], read.
pub(super) struct Comparison {
    pub prior: Prior,
    pub inputs: Properties,
    pub differences: Vec<Difference>,
    pub unsettled: Option<Unsettled>,
    pub verdict: Verdict,
    ignored: Vec<Path>,
    /// The maps among the inputs, of which an unset one is the same as an empty one.
    maps: Vec<&'static str>,
}

impl Comparison {
    /// The inputs, with what the object has wherever changes are ignored.
    pub fn want(&self, have: &Object) -> Object {
        let mut want = self.inputs.values.clone();
        for path in &self.ignored {
            if let Some(map) = path.top().filter(|name| self.maps.contains(name)) {
                want.entry(map.into()).or_insert_with(|| Value::Object(Object::new()));
            }
            path.copy(have, &mut want);
        }
        want
    }

    /// Why an update is due although no input differs.
    pub fn other_reason(&self) -> Option<&str> {
        self.prior.repair().or(self.unsettled.as_ref().map(|unsettled| unsettled.reason))
    }
}

impl Call<'_> {
    pub fn diff(&self, revision: Revision) -> Result<Plan> {
        let fresh_name = self.declared.input_properties.iter().any(|(name, property)| {
            property.rules().auto_name.is_some() && naming::is_generated(&revision.new_inputs.values, name)
        });
        let encrypted = revision.old_outputs.secrets.clone();
        let comparison = self.read_revision(revision)?;
        let phase = self.ledger()?.phase(&self.urn);

        let mut differences = comparison.differences.clone();
        let delete_first = self.settle_replacement(&comparison.prior, &mut differences, fresh_name, phase)?;
        if phase != Phase::Refresh {
            if differences.iter().any(|d| d.change.replaces() && (d.certain || phase == Phase::Dependent)) {
                self.resource.can_create(&comparison.inputs).map_err(|error| {
                    error.during(format!("{} needs a replacement, and was not touched", comparison.prior.id))
                })?;
            }
            differences.extend(self.newly_secret(&comparison, &encrypted));
            if differences.iter().any(|difference| difference.change.replaces()) {
                self.resource
                    .replacement_warning(&comparison.prior)
                    .into_iter()
                    .for_each(|text| self.report.warn(text));
            } else if let Some(reason) = self.impossible_update(&comparison) {
                return Err(Error::permanent(reason).advise("Nothing was touched."));
            } else if let Some(reason) = comparison.other_reason().filter(|_| differences.is_empty()) {
                self.report.info(format!("an update is due: {reason}"));
            } else {
                comparison.verdict.warnings.iter().for_each(|text| self.report.warn(text));
            }
        }
        if phase == Phase::Plan && !differences.iter().any(|difference| difference.change.replaces()) {
            let Prior { id, outputs, facts, .. } = &comparison.prior;
            self.ledger()?.note_kept(&self.urn, self.scoped_id(id, &outputs.values), facts);
        }
        for difference in &mut differences {
            let path = comparison
                .prior
                .outputs
                .secrets
                .visible(&comparison.inputs.secrets.visible(&difference.path));
            if path != difference.path {
                (difference.path, difference.edit) = (path, Edit::Update);
            }
        }
        let changed = !differences.is_empty() || comparison.other_reason().is_some();
        Ok(Plan { changed, differences, delete_first })
    }

    fn impossible_update(&self, comparison: &Comparison) -> Option<String> {
        let prior = &comparison.prior;
        self.resource.impossible_update(prior, &comparison.want(&prior.outputs.values).into())
    }

    pub(super) fn read_revision(&self, revision: Revision) -> Result<Comparison> {
        let ignored = revision.ignore_changes.iter().map(|path| path.parse());
        let ignored = ignored
            .collect::<Result<_, String>>()
            .map_err(|e| Error::permanent(e).during("`ignoreChanges`"))?;
        let inputs = &self.declared.input_properties;
        let is_map =
            |input: &Property| matches!(input.ty, Type::Map(_)) && input.rules().unset == Unset::Clear;
        let mut comparison = Comparison {
            prior: Prior {
                inputs: self.admit(revision.old_inputs),
                ..self.prior(&revision.id, revision.old_outputs)?
            },
            inputs: self.conform(revision.new_inputs).0,
            differences: Vec::new(),
            unsettled: None,
            verdict: Verdict::default(),
            ignored,
            maps: inputs.iter().filter(|(_, input)| is_map(input)).map(|(name, _)| name.as_str()).collect(),
        };
        let have = &comparison.prior.outputs.values;
        comparison.unsettled =
            self.resource.unsettled(&comparison.prior, &comparison.want(have).into(), &self.run.settings);
        comparison.differences = self.differences(&comparison, have);
        self.review(&mut comparison);
        Ok(comparison)
    }

    fn review(&self, comparison: &mut Comparison) {
        if comparison.differences.is_empty() {
            return;
        }
        let mut review = Review {
            prior: &comparison.prior,
            inputs: &comparison.want(&comparison.prior.outputs.values).into(),
            differing: comparison.differences.iter().filter_map(|difference| difference.path.top()).collect(),
            verdict: Verdict::default(),
        };
        self.resource.review(&mut review);
        comparison.verdict = review.verdict;
        for difference in &mut comparison.differences {
            if difference.path.top().is_some_and(|name| comparison.verdict.replacing.contains(&name)) {
                difference.change = Change::Replace;
            }
        }
    }

    pub(super) fn differences(&self, comparison: &Comparison, have: &Object) -> Vec<Difference> {
        let want = comparison.want(have);
        let sides = Sides {
            have: Some(have),
            want: Some(&want),
            had_declared: Some(&comparison.prior.inputs.values),
        };
        let mut differences = self.schema.compare(&self.declared.input_properties, &sides);
        let provenance = self.resource.traits().provenance;
        let has = |edit| differences.iter().any(|d| d.edit == edit && is_among(d, provenance));
        let exchanged = has(Edit::Add) && has(Edit::Delete);
        for difference in &mut differences {
            if difference.edit != Edit::Update && is_among(difference, provenance) && !exchanged {
                difference.change = Change::Update;
            }
        }
        differences
    }

    /// What the program or the schema makes secret, and the stored outputs hold in clear. Only an
    /// update rewrites the outputs.
    fn newly_secret(&self, comparison: &Comparison, encrypted: &SecretPaths) -> Vec<Difference> {
        let stored = &comparison.prior.outputs.values;
        let mut secrets = comparison.inputs.secrets.clone();
        self.schema.find_secrets(&self.declared.properties, stored, &Path::default(), &mut secrets);
        let exposed = |path: &&Path| {
            // The established providers store an empty string for what is unset.
            let is_set = |value: &Value| *value != Value::Null && value.as_str() != Some("");
            let listed = comparison.differences.iter().any(|difference| difference.path.top() == path.top());
            path.find(stored).is_some_and(is_set) && !listed && encrypted.enclosing(path).is_none()
        };
        let update = |path: &Path| Difference {
            path: path.clone(),
            edit: Edit::Update,
            change: Change::Update,
            certain: true,
        };
        secrets.iter().filter(exposed).map(update).collect()
    }

    /// Refuses a replacement that must not or cannot happen. Otherwise says whether the old
    /// object has to go first.
    fn settle_replacement(
        &self,
        prior: &Prior,
        differences: &mut [Difference],
        fresh_name: bool,
        phase: Phase,
    ) -> Result<bool> {
        let Traits { name_outlives_delete: outlives, unique_by, .. } = self.resource.traits();
        let named_in_id =
            self.declared.input_properties.values().any(|property| property.rules().change == Change::Rename);
        let renames = |d: &Difference| d.change == Change::Rename || is_among(d, unique_by);
        let same_name =
            (named_in_id || !unique_by.is_empty()) && !fresh_name && !differences.iter().any(renames);
        let certain =
            differences.iter().filter(|difference| difference.change.replaces() && difference.certain);
        let paths: Vec<_> = certain.map(|difference| format!("`{}`", difference.path)).collect();
        if !paths.is_empty() && phase != Phase::Refresh {
            let protection = self.resource.protection(prior, &self.run.settings);
            protection.map_err(|error| {
                error.during(format!("changing {} needs a replacement", paths.join(" and ")))
            })?;
        }

        // What outlives its delete gains nothing by going before its parent, and would lose its
        // contents for an ID that may well stay the same. Its own Diff comes later.
        let impossible = outlives && (same_name || (paths.is_empty() && phase != Phase::Plan));
        if !impossible && !prior.is_inherited() {
            return Ok(same_name && differences.iter().any(|difference| difference.change.replaces()));
        }
        if paths.is_empty() || phase == Phase::Refresh {
            // An unknown value will turn out the same or be refused; it never leads to a replacement.
            differences.iter_mut().for_each(|difference| difference.change = Change::Update);
            return Ok(false);
        }
        let (paths, id) = (paths.join(" and "), &prior.id);
        Err(match impossible {
            true => Error::permanent(format!(
                "{paths} cannot change on {id}, and no new object can be made under its name, even after a delete"
            ))
            .advise("Nothing was touched. Undo the change, or give the resource a new name to replace it."),
            false => Error::permanent(format!(
                "changing {paths} would replace {id}, which another provider made, and a takeover never replaces"
            ))
            .advise("Nothing was touched. Undo the change, run `pulumi up` and `pulumi refresh`, then make it again."),
        })
    }
}

fn is_among(difference: &Difference, inputs: &[&str]) -> bool {
    difference.path.top().is_some_and(|name| inputs.contains(&name))
}
