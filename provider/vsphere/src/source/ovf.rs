//! The two text files of an OVF package: its descriptor and its manifest.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use steady_core::error::{Error, Result};
use steady_core::xml::Element;

use super::path::PackagePath;
use crate::checksum::Checksum;

/// The `href` of each file that a descriptor needs, once and in order.
pub fn references(descriptor: &str) -> Result<IndexSet<String>> {
    let root = Element::parse(descriptor.as_bytes()).filter(|root| root.name == "envelope");
    let root = root.ok_or_else(|| {
        Error::permanent("it is not an OVF descriptor, which is well-formed XML with an `Envelope`")
            .advise("If it is a web page, the address may need a login.")
    })?;
    let files = root.children("references").flat_map(|list| list.children("file"));
    Ok(files.filter_map(|file| file.attribute("href")).map(String::from).collect())
}

pub type Manifest = BTreeMap<PackagePath, Checksum>;

/// Reads lines of the form `SHA256(name)= hex`.
pub fn manifest(text: &str) -> Result<Manifest> {
    let lines = text
        .lines()
        .enumerate()
        .flat_map(|(index, line)| line.split('\r').map(move |line| (index + 1, line)));
    let mut manifest = Manifest::new();
    for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
        let (name, checksum) = entry(line).ok_or_else(|| {
            Error::permanent(format!(
                "line {number} is not `SHA256(name)= hex`, nor that with SHA1 or SHA512"
            ))
        })?;
        let earlier = manifest.insert(PackagePath::new(name)?, checksum.clone());
        if earlier.is_some_and(|earlier| earlier.algorithm == checksum.algorithm && earlier != checksum) {
            return Err(Error::permanent(format!("line {number} gives {name} a second checksum")));
        }
    }
    Ok(manifest)
}

fn entry(line: &str) -> Option<(&str, Checksum)> {
    let (label, rest) = line.split_once('(')?;
    let (name, digest) = rest.rsplit_once(')')?;
    Some((name.trim(), Checksum::new(Some(label), digest.trim_start().strip_prefix('=')?)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_found_under_any_prefix_and_nowhere_else() {
        let descriptor = r#"<?xml version="1.0"?><!-- <File href="no"/> --><o:Envelope xmlns:o="x"><o:References>
            <o:File o:href="a &amp; b.vmdk"/><File href='c.iso'></File><File href='c.iso'/></o:References>
            <File href="elsewhere"/></o:Envelope>"#;
        assert_eq!(Vec::from_iter(references(descriptor).unwrap()), ["a & b.vmdk", "c.iso"]);
        let bottomless = format!("<Envelope>{}", "<a>".repeat(1_000_000));
        for other in ["<Envelope><References>", "<html/>", &bottomless] {
            assert!(references(other).is_err());
        }
    }

    #[test]
    fn a_manifest_reads_the_same_however_it_was_written() {
        let hex = "ab".repeat(32);
        let plain = manifest(&format!("SHA256(disk (1).vmdk)= {hex}\n")).unwrap();
        assert_eq!(plain.keys().next().unwrap().name(), "disk (1).vmdk");
        for text in [
            format!("\r\nSHA2-256 (./disk (1).vmdk) = {} \r\n", hex.to_uppercase()),
            format!("sha256(disk (1).vmdk)={hex}\r\r"),
        ] {
            assert_eq!(manifest(&text).unwrap(), plain);
        }
        assert!(manifest(&format!("\nSHA1(a)= {hex}")).unwrap_err().message.starts_with("line 2 "));
    }
}
