use std::error::Error;
use std::path::PathBuf;

use steady_schema::Package;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let types = steady_sdk_gen::rust::generate(&Package::parse(include_str!("../schema/schema.json"))?)?;
    Ok(std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("types.rs"), types)?)
}
