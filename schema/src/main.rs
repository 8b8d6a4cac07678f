//! Writes `schema.json` from the declarations beside it.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    match write_schema(Path::new(env!("CARGO_MANIFEST_DIR"))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn write_schema(root: &Path) -> Result<(), Box<dyn Error>> {
    let json = steady_schema::assemble(root)?.to_json()?;
    Ok(std::fs::write(root.join("schema.json"), json)?)
}
