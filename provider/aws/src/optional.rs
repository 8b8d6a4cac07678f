//! Calls that a caller, a region or a partition may lack, and that not every program needs.

use steady_core::error::{Error, Result};
use steady_core::resource::Prior;
use steady_core::value::Field;

use super::errors::{is_denied, says};

pub fn is_lacking(error: &Error) -> bool {
    let unsupported = [
        "UnsupportedOperation",
        "UnsupportedOperationException",
        "InvalidAction",
        "UnknownOperationException",
    ];
    let lacks_attribute = error.has_code("InvalidParameterValue") && says(error, "for parameter attribute");
    is_denied(error) || lacks_attribute || unsupported.iter().any(|code| error.has_code(code))
}

pub trait Optional<T> {
    /// Turns the lack of a call into `None`, unless its answer is `needed`.
    fn optional(self, needed: bool) -> Result<Option<T>>;
}

impl<T> Optional<T> for Result<T> {
    fn optional(self, needed: bool) -> Result<Option<T>> {
        match self {
            Err(error) if !needed && is_lacking(&error) => Ok(None),
            other => other.map(Some),
        }
    }
}

/// Whether a read must learn this property: the program declares it, or an import is to.
pub fn needs<T>(prior: Option<&Prior>, input: Field<T>) -> bool {
    prior.is_none_or(|prior| !prior.inputs.is_unset(input))
}

/// Whether a create was refused for its tags.
pub fn refuses_tags(error: &Error) -> bool {
    match error.code.as_deref() {
        _ if is_denied(error) => says(error, ":Tag") || says(error, ":CreateTags"),
        Some(code) => code.starts_with("Tag") || (is_lacking(error) && says(error, " tag")),
        None => false,
    }
}
