//! Packs the schema for the binary: whole, for Pulumi's tools, and in slices, for the plugin itself.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use miniz_oxide::deflate::compress_to_vec;
use steady_schema::Package;

const SCHEMA: &str = "../../schema/schema.json";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SCHEMA}");
    let (json, out) = (fs::read_to_string(SCHEMA)?, PathBuf::from(env::var("OUT_DIR")?));
    let (slices, mut files) = (Package::parse(&json)?.slices()?, 0..);
    let mut pack = |text: &str| {
        let file = out.join(format!("{}.deflate", files.next().unwrap_or_default()));
        fs::write(&file, compress_to_vec(text.as_bytes(), 9)).map(|()| format!("include_bytes!({file:?})"))
    };
    let mut code =
        format!("const WHOLE: &[u8] = {};\nconst BASE: &[u8] = {};\n", pack(&json)?, pack(&slices.base)?);
    code += "const BY_TOKEN: &[(&str, &[u8])] = &[\n";
    for (token, slice) in &slices.by_token {
        code += &format!("({token:?}, {}),\n", pack(slice)?);
    }
    Ok(fs::write(out.join("schema.rs"), code + "];\n")?)
}
