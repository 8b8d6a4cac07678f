//! Which of steady's resource types answers to an established provider's.

use steady_schema::Resource;

use super::Schema;
use crate::urn::Urn;

impl Schema {
    /// Each established provider's token, with steady's.
    pub fn successions(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.package.resources.iter().flat_map(|(own, declared)| {
            declared.aliases.iter().map(move |alias| (alias.token.as_str(), own.as_str()))
        })
    }

    pub fn successor(self, incumbent: &str) -> Option<(&'static str, &'static Resource)> {
        let (_, own) = self.successions().find(|(known, _)| *known == incumbent)?;
        Some((own, self.package.resources.get(own)?))
    }

    /// For an entry that still has an established provider's type, the URN that it will have in
    /// the switched program. Marks and holds go by that, so they mean the same before and after.
    pub(super) fn switched(self, urn: &Urn) -> Option<Urn> {
        self.successor(&urn.token)?;
        let types = urn.types().split('$').map(|token| self.successor(token).map_or(token, |(own, _)| own));
        Some(urn.sibling(&types.collect::<Vec<_>>().join("$"), &urn.name))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::lifecycle::fixture::schema_of;

    #[test]
    fn only_an_incumbents_entry_changes_its_urn() {
        let package = json!({"name": "t", "resources": {
            "t:m:Ring": {"aliases": [{"type": "old:m:Ring"}]},
            "t:m:Key": {"aliases": [{"type": "old:m:Key"}]},
        }});
        let schema = schema_of(Box::leak(serde_json::from_value(package).unwrap()));
        let switched = |types: &str| {
            let urn = format!("urn:pulumi:dev::app::{types}::a::b").parse().unwrap();
            schema.switched(&urn).map(|urn| urn.to_string())
        };
        assert_eq!(
            switched("x:y:Z$old:m:Ring$old:m:Key").unwrap(),
            "urn:pulumi:dev::app::x:y:Z$t:m:Ring$t:m:Key::a::b"
        );
        // Marks in the clouds hold the hash of such a URN as it is.
        assert_eq!(switched("old:m:Ring$t:m:Key"), None);
    }
}
