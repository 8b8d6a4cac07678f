//! Inputs that the program has stopped declaring, among those that are left alone while unset. Each
//! goes back to its default, or stays for a reason that the preview gives.

use std::collections::BTreeMap;

use steady_schema::{Change, NamedType, Properties as Declarations, Property, Shape, Type, Unset};

use super::blanks::is_void;
use super::{Schema, naming};
use crate::value::{Object, Path, Value};

/// Marks the inputs that an import wrote, until the first `up`. No program has declared them.
pub const IMPORTED: &str = "__imported";

const CREATION_ONLY: &str = "it is chosen only when the object is created";

#[derive(Default)]
pub(super) struct Removals {
    pub resets: Vec<(Path, Value)>,
    pub staying: Vec<(Path, String)>,
}

impl Removals {
    pub fn forget(&mut self, ignored: &[Path]) {
        self.staying.retain(|(path, _)| !ignored.iter().any(|it| it.holds(path)));
    }

    pub fn warning(&self, visible: impl Fn(&Path) -> Path) -> Option<String> {
        let mut by_reason: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (path, reason) in &self.staying {
            by_reason.entry(reason).or_default().push(format!("`{}`", visible(path)));
        }
        let lines = by_reason.into_iter().map(|(reason, mut paths)| {
            paths.dedup();
            format!("removing {} from the program changes nothing, because {reason}", paths.join(" and "))
        });
        lines.reduce(|all, line| format!("{all}\n{line}"))
    }
}

pub(super) struct Finder<'a> {
    pub schema: Schema,
    pub recorded: &'a Object,
    pub imported: bool,
    /// The established provider adds its default region or project to the inputs.
    pub inherited: bool,
    pub found: Removals,
}

impl Finder<'_> {
    /// `reason` is the one that an enclosing property gives.
    pub fn members(
        &mut self,
        declared: &Declarations,
        [old, new]: [&Object; 2],
        at: &Path,
        reason: Option<&str>,
    ) {
        for (name, property) in declared {
            let rules = property.rules();
            let is_set =
                |it: &&Value| **it != Value::Null && it.as_str() != Some("") && !is_void(property, it);
            let Some(had) = old.get(name).filter(is_set) else { continue };
            // The cloud chooses the former, and a write-only secret goes by its version.
            let is_inert = rules.change == Change::Ignore && (rules.unset == Unset::Keep || property.secret);
            if is_inert || naming::is_generated(old, name) {
                continue;
            }
            let (at, reason) = (at.key(name), rules.removed.stays.as_deref().or(reason));
            let is_given = |other: &Option<String>| {
                let value = other.as_ref().and_then(|other| new.get(other).zip(declared.get(other)));
                value.is_some_and(|(value, other)| !self.schema.is_blank(&other.ty, value))
            };
            match new.get(name).filter(is_set) {
                // Check keeps the name that the object has.
                Some(_) if naming::is_generated(new, name) => self.stays(at, CREATION_ONLY),
                Some(has) => self.inside(&property.ty, [had, has], &at, reason),
                None if rules.change == Change::Ignore => {
                    self.removed(property, had, at, Some(CREATION_ONLY))
                }
                None if rules.unset != Unset::Keep || is_given(&rules.removed.twin) => {}
                None if rules.change == Change::Rename
                    && (self.inherited || rules.auto_name.is_some_and(|it| !it.deferred)) => {}
                None if is_given(&rules.removed.default_from) => {
                    let source = rules.removed.default_from.as_deref().unwrap_or_default();
                    self.stays(at, &format!("`{source}` applies only when the object is created"));
                }
                None => self.removed(property, had, at, reason),
            }
        }
    }

    fn inside(&mut self, ty: &Type, sides: [&Value; 2], at: &Path, reason: Option<&str>) {
        match (self.schema.package.shape(ty), sides) {
            (Shape::Object(_, named), [Value::Object(old), Value::Object(new)]) => {
                self.members(&named.properties, [old, new], at, reason);
            }
            (Shape::List(item), [Value::List(old), Value::List(new)]) => {
                let Shape::Object(_, named) = self.schema.package.shape(item) else { return };
                for (index, has) in new.iter().enumerate() {
                    if let Some(had) = counterpart(named, has, old) {
                        self.inside(item, [had, has], &at.index(index), reason);
                    }
                }
            }
            _ => {}
        }
    }

    fn removed(&mut self, property: &Property, had: &Value, at: Path, reason: Option<&str>) {
        match (property.rules().removed.to.clone().map(Value::from), reason) {
            (Some(_), _) if at.find(self.recorded).is_none() => {}
            (Some(default), _) if !self.imported => self.found.resets.push((at, default)),
            (Some(default), _) if default == *had => {}
            (Some(_), _) => self.found.staying.push((at, "only an import has declared it so far".into())),
            (None, Some(_)) if self.schema.is_blank(&property.ty, had) => {}
            (None, reason) => self.stays(at, reason.unwrap_or(CREATION_ONLY)),
        }
    }

    fn stays(&mut self, at: Path, reason: &str) {
        if !self.imported {
            self.found.staying.push((at, reason.into()));
        }
    }
}

/// A list's item is known by its required members.
fn counterpart<'a>(ty: &NamedType, item: &Value, among: &'a [Value]) -> Option<&'a Value> {
    let member = |of: &Value, name: &String| of.as_object()?.get(name).cloned();
    among.iter().find(|other| ty.required.iter().all(|name| member(other, name) == member(item, name)))
}

impl Schema {
    /// Takes out of a refreshed input the members that the program left to the cloud. The next
    /// preview would otherwise find them removed.
    pub(super) fn drop_undeclared(self, ty: &Type, refreshed: &mut Value, declared: &Value) {
        match (self.package.shape(ty), refreshed, declared) {
            (Shape::Object(_, named), Value::Object(members), Value::Object(declared)) => {
                members.retain(|name, member| match (named.properties.get(name), declared.get(name)) {
                    (Some(property), Some(declared)) => {
                        self.drop_undeclared(&property.ty, member, declared);
                        true
                    }
                    (property, _) => property.is_none_or(|it| it.rules().unset != Unset::Keep),
                });
            }
            (Shape::List(ty), Value::List(items), Value::List(declared)) => {
                let Shape::Object(_, named) = self.package.shape(ty) else { return };
                for item in items {
                    if let Some(declared) = counterpart(named, item, declared) {
                        self.drop_undeclared(ty, item, declared);
                    }
                }
            }
            _ => {}
        }
    }
}
