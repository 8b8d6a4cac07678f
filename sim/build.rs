//! Lists the files of moto's front, so that the binary carries them.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const FRONT: &str = "src/aws/front";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={FRONT}");
    let mut entries = Vec::new();
    for entry in fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join(FRONT))? {
        let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        entries.extend(path.is_file().then(|| format!("({name:?}, include_str!({path:?})),")));
    }
    entries.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("front.rs"), format!("&[{}]", entries.concat()))?)
}
