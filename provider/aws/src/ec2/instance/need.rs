//! The reads that follow DescribeInstances. A region or a role may lack any of them, and the state
//! then keeps what it had.

use steady_core::error::Result;

use crate::client::Client;
use crate::errors::is_denied;
use crate::known::Known;
use crate::optional::{Optional, is_lacking};

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// The program declares what the read shows, so a denial would hide drift.
    Declared,
    /// The generated code will be incomplete without it.
    Import,
    Nothing,
}

impl Need {
    /// `inputs` are what the program declares.
    pub fn of(inputs: &Known, is_declared: bool) -> Self {
        match is_declared {
            true => Self::Declared,
            false if inputs.is_import() => Self::Import,
            false => Self::Nothing,
        }
    }
}

pub fn unless_lacking<T>(ec2: &Client<'_>, answer: Result<T>, need: Need) -> Result<Option<T>> {
    if let Some(error) = answer.as_ref().err().filter(|error| need == Need::Import && is_lacking(error)) {
        ec2.cx.report.warn(format!("the import leaves out what it could not read: {error}"));
    }
    // No permission brings a call that the region lacks.
    let needed = need == Need::Declared && answer.as_ref().is_err_and(is_denied);
    answer.optional(needed)
}
