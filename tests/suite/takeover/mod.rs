//! Taking resources over from the established provider. `test_takeover.py` has the real CLI's part.

mod alias;
pub mod export;
mod providers;
mod rewrite;
mod settings;
