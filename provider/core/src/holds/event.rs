//! What the processes of a deployment tell each other.
//!
//! Pulumi sends a delete to the release that is named in the state, so two releases can share a
//! journal. An event's name, fields and hashes never change. A reader skips what it does not know.

use serde::{Deserialize, Serialize};

use super::{Name, Standing};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event {
    /// The resource is to get an object, by a create or an import. It lets go of any that it held.
    Wants { urn: String, token: String, irreplaceable: bool },
    /// The resource's create has begun, so nothing more is deleted to make way for it.
    Creates { urn: String },
    /// What the resource imports is not as declared. Older engines fail it for that, without a word to the provider.
    Differs { urn: String },
    /// The resource has the object, and keeps it.
    Holds { urn: String, object: Name },
    /// The object would end with this parent.
    Inside { object: Name, parent: Name },
    /// The resource is to get another object in place of this one.
    Replaces { urn: String, object: Name },
    /// The object is to be deleted ahead of something that it depends on, and made again.
    Doomed { object: Name },
    /// The resource's create, import or update has failed.
    Failed { urn: String },
    /// The resource declares a grant that others can declare too.
    #[serde(rename = "claims")]
    DeclaresGrant { urn: String, grant: Name },
    /// A parent's inputs have stopped declaring this grant, which a resource of its own may take over.
    Releases { grant: Name },
    /// This access has just been given, and the cloud may not honour it yet.
    Granted { access: Name },
    /// What the dependents of an object that is held need to know. `new` says that it was just created.
    Stands { object: Name, standing: Standing, new: bool },
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::holds::{Designation, Life};

    #[test]
    fn the_lines_are_those_that_other_releases_read() {
        let (urn, name) = (|| "u".to_owned(), || Name::new("a", None, None));
        let in_a_home = Designation { text: "a".into(), home: [None, Some("b".into())] };
        let events = [
            Event::Wants { urn: urn(), token: "t".into(), irreplaceable: true },
            Event::Creates { urn: urn() },
            Event::Differs { urn: urn() },
            Event::Holds { urn: urn(), object: Name::new("a", Some("b"), Some("c")) },
            Event::Inside { object: name(), parent: Name::of_object("t", &in_a_home, None, None, Some("c")) },
            Event::Replaces { urn: urn(), object: name() },
            Event::Doomed { object: name() },
            Event::Failed { urn: urn() },
            Event::DeclaresGrant { urn: urn(), grant: name() },
            Event::Releases { grant: name() },
            Event::Granted { access: name() },
            Event::Stands {
                object: name(),
                standing: Standing { life: Life::of_identity("l"), protected: true },
                new: true,
            },
        ];
        let lines = events.each_ref().map(|event| serde_json::to_string(event).unwrap());
        assert_eq!(lines.each_ref().map(|line| serde_json::from_str::<Event>(line).unwrap()), events);
        assert_eq!(
            lines,
            [
                r#"{"event":"wants","urn":"u","token":"t","irreplaceable":true}"#,
                r#"{"event":"creates","urn":"u"}"#,
                r#"{"event":"differs","urn":"u"}"#,
                r#"{"event":"holds","urn":"u","object":{"hash":"ca978112ca1bbdca","account":"3e23e8160039594a","scope":"2e7d2c03a9507ae2"}}"#,
                r#"{"event":"inside","object":{"hash":"ca978112ca1bbdca"},"parent":{"hash":"12209ae1377307dc","signs":[null,"3e23e8160039594a","2e7d2c03a9507ae2"]}}"#,
                r#"{"event":"replaces","urn":"u","object":{"hash":"ca978112ca1bbdca"}}"#,
                r#"{"event":"doomed","object":{"hash":"ca978112ca1bbdca"}}"#,
                r#"{"event":"failed","urn":"u"}"#,
                r#"{"event":"claims","urn":"u","grant":{"hash":"ca978112ca1bbdca"}}"#,
                r#"{"event":"releases","grant":{"hash":"ca978112ca1bbdca"}}"#,
                r#"{"event":"granted","access":{"hash":"ca978112ca1bbdca"}}"#,
                r#"{"event":"stands","object":{"hash":"ca978112ca1bbdca"},"standing":{"life":"l","protected":true},"new":true}"#,
            ]
        );
    }
}
