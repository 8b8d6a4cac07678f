//! The file that `pulumi stack export` writes.

pub mod json;

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::Path;

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use steady_core::error::{Error, Result};
use steady_core::urn::Urn;

use self::json::{Members, Node};

const VERSIONS: RangeInclusive<u64> = 3..=4;
/// Rewriting takes a few times the size in memory.
const LARGEST_MIB: u64 = 256;
const DEPLOYMENT: &str = "deployment";
const RESOURCES: &str = "resources";
const PENDING: &str = "pending_operations";

/// Fields that say that something other than the program and its provider defines a resource.
const DEFINED_ELSEWHERE: [&str; 3] = ["viewOf", "snippetID", "extensionRef"];

/// From this release on, the engine asks before it replaces a resource whose explicit provider changes.
const FIRST_TO_ASK: [u64; 2] = [3, 151];

pub struct Export<'a>(Node<'a>);

/// What planning needs to know of one record: a resource, or the subject of a pending operation.
/// Several share a URN while a replaced resource waits for its deletion.
pub struct Entry<'a> {
    pub urn: Urn,
    pub id: String,
    /// The provider's URN and ID.
    pub provider: String,
    pub inputs: Option<Node<'a>>,
    pub defined_elsewhere: Option<&'static str>,
    pub pending: bool,
}

impl Entry<'_> {
    /// How other entries name this one as their provider.
    pub fn reference(&self) -> String {
        format!("{}::{}", self.urn, self.id)
    }
}

/// Reads a file, or else standard input.
pub fn read(file: Option<&Path>) -> Result<Vec<u8>> {
    let (largest, mut bytes) = (LARGEST_MIB << 20, Vec::new());
    let mut fill = || -> io::Result<u64> {
        let source: Box<dyn Read> = match file.map(File::open).transpose()? {
            Some(file) if file.metadata()?.len() > largest => return Ok(u64::MAX),
            Some(file) => Box::new(file),
            None => Box::new(io::stdin()),
        };
        io::copy(&mut source.take(largest + 1), &mut bytes)
    };
    match fill().map_err(Error::permanent)? > largest {
        true => Err(Error::permanent(format!(
            "it is larger than {LARGEST_MIB} MiB, which is the most that steady reads"
        ))
        .advise("`jq --compact-output` takes an export's indentation out, which is often half of it.")),
        false => Ok(bytes),
    }
}

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (_, encoding, true) => Err(not_an_export(format!("it is not valid {}", encoding.name()))),
        (text, ..) if text.trim().is_empty() => Err(not_an_export("it is empty")),
        (text, ..) if text.contains('\r') => Ok(text.replace("\r\n", "\n").into()),
        (text, ..) => Ok(text),
    }
}

impl<'a> Export<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut root =
            Node::parse(text, &[DEPLOYMENT, RESOURCES]).map_err(|error| match error.is_data() {
                // This kind of message quotes the value, which may be secret.
                true => not_an_export(format!("line {} should hold an object or a list", error.line())),
                false => not_an_export(format!("it is not JSON: {error}")),
            })?;
        if root.member("checkpoint").is_some() {
            return Err(not_an_export("it is a backend's own checkpoint"));
        }
        // A stack that has never been brought up may have a null there.
        if root.member(DEPLOYMENT).is_none_or(|it| !it.is_null() && it.members().is_none()) {
            return Err(not_an_export("it has no `deployment`"));
        }
        match root.member("version").and_then(|version| version.read::<u64>()) {
            Some(version) if VERSIONS.contains(&version) => Ok(Self(root)),
            Some(version) => Err(Error::permanent(format!(
                "the export has version {version}, and steady reads versions {} to {}",
                VERSIONS.start(),
                VERSIONS.end()
            ))
            .advise("Use current releases of Pulumi and steady.")),
            None => Err(not_an_export("its `version` is missing or not an integer")),
        }
    }

    /// The resources in order, then the pending operations.
    pub fn entries(&mut self) -> Result<Vec<Entry<'a>>> {
        let mut entries = Vec::new();
        for section in [RESOURCES, PENDING] {
            for (index, record) in self.records_of(section)?.into_iter().enumerate() {
                let entry = entry(record, section == PENDING);
                entries.push(entry.map_err(|why| not_an_export(format!("in `{section}[{index}]`, {why}")))?);
            }
        }
        Ok(entries)
    }

    /// Goes by the release of Pulumi that wrote the state last.
    pub fn survives_a_new_provider(&mut self) -> bool {
        let version = self.section("manifest").and_then(|it| it.member("version")?.read::<String>());
        let version = version.unwrap_or_default();
        let numbers = version.trim_start_matches('v').split('.').map_while(|part| part.parse::<u64>().ok());
        numbers.take(2).ge(FIRST_TO_ASK)
    }

    /// Visits the record behind each of [`Self::entries`], with its index.
    pub fn edit(&mut self, mut visit: impl FnMut(usize, &mut Members<'a>)) -> Result<()> {
        let mut indices = 0..;
        for section in [RESOURCES, PENDING] {
            for (record, index) in self.records_of(section)?.into_iter().zip(&mut indices) {
                visit(index, record);
            }
        }
        Ok(())
    }

    pub fn resources(&mut self) -> Option<&mut Vec<Node<'a>>> {
        self.section(RESOURCES)?.items()
    }

    fn section(&mut self, name: &str) -> Option<&mut Node<'a>> {
        self.0.member(DEPLOYMENT)?.member(name).filter(|section| !section.is_null())
    }

    /// Indented as Pulumi does it, so that a diff of the two files shows only what changed.
    pub fn to_json(&self) -> Result<String> {
        let mut writer = Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(b"    "));
        self.0.serialize(&mut writer).map_err(Error::bug)?;
        Ok(String::from_utf8(writer.into_inner()).map_err(Error::bug)? + "\n")
    }

    fn records_of(&mut self, section: &str) -> Result<Vec<&mut Members<'a>>> {
        let Some(list) = self.section(section) else { return Ok(Vec::new()) };
        let records = list.items().and_then(|items| {
            let records = items.iter_mut().map(|item| match section {
                PENDING => item.member("resource")?.members(),
                _ => item.members(),
            });
            records.collect()
        });
        records.ok_or_else(|| not_an_export(format!("`{section}` is not a list of resources")))
    }
}

fn entry<'a>(record: &Members<'a>, pending: bool) -> Result<Entry<'a>, String> {
    let field = |name: &str| record.get(name).filter(|value| !value.is_null());
    let text = |name: &str| match field(name) {
        Some(value) => value.read::<String>().ok_or_else(|| format!("`{name}` is not a string")),
        None => Ok(String::new()),
    };
    let urn: Urn = text("urn")?.parse().map_err(|_| "`urn` is not a URN")?;
    if text("type")? != urn.token {
        return Err("`type` is not the type in the URN".into());
    }
    Ok(Entry {
        urn,
        id: text("id")?,
        provider: text("provider")?,
        inputs: field("inputs").cloned(),
        defined_elsewhere: DEFINED_ELSEWHERE.into_iter().find(|name| text(name) != Ok(String::new())),
        pending,
    })
}

pub fn not_an_export(why: impl Display) -> Error {
    Error::permanent(format!("the input is not an exported stack: {why}"))
        .advise("Give this command what `pulumi stack export` prints.")
}
