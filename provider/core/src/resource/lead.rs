//! Where a killed create may have left its object.

use std::collections::BTreeMap;
use std::fmt::Display;

pub struct Lead {
    /// As an import takes it.
    pub id: String,
    /// It was found by the create's nonce. Otherwise its owner mark or its generated name has to prove it.
    pub is_proven: bool,
    /// What the create would have noted in the state of an unfinished object.
    pub notes: BTreeMap<String, String>,
}

impl Lead {
    pub fn at(id: impl Display) -> Self {
        Self { id: id.to_string(), is_proven: false, notes: BTreeMap::new() }
    }
}
