//! Taking resources over from the established provider. `tests/e2e/gcp/test_takeover.py` has the real CLI's part.

pub mod export;
mod providers;
mod rewrite;
mod settings;
