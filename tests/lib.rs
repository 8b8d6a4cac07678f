//! What the suite and the commands are made of.

pub mod cases;
pub mod kit;
pub mod live;
pub mod released;
pub mod replay;
