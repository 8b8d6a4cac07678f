//! Finds and reads the recordings.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use steady_provider::takeover::{self, Selection};

use crate::replay::recording::Exchange;

pub enum Content {
    Traffic(Vec<Exchange>),
    State(Json),
}

/// Reads them all first, so that a bad file is reported at once.
pub fn load(path: &Path) -> Result<Vec<(String, Content)>, String> {
    let files = find(path)?;
    if files.is_empty() {
        return Err(format!("{} holds no .json file", path.display()));
    }
    let load = |file: PathBuf| {
        let content = read(&file).map_err(|why| format!("{}: {why}", file.display()))?;
        Ok((file.display().to_string(), content))
    };
    files.into_iter().map(load).collect()
}

fn find(path: &Path) -> Result<Vec<PathBuf>, String> {
    let unreadable = |error| format!("cannot read {}: {error}", path.display());
    if !fs::metadata(path).map_err(unreadable)?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for child in fs::read_dir(path).map_err(unreadable)? {
        let child = child.map_err(unreadable)?.path();
        if child.is_dir() || child.extension().is_some_and(|extension| extension == "json") {
            files.extend(find(&child)?);
        }
    }
    files.sort();
    Ok(files)
}

fn read(file: &Path) -> Result<Content, String> {
    let bytes = fs::read(file).map_err(|error| error.to_string())?;
    let json: Json = serde_json::from_slice(&bytes).map_err(|error| format!("it is not JSON: {error}"))?;
    if file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("state-")) {
        takeover::rewrite(&bytes, &Selection::default()).map_err(|error| error.to_string())?;
        return Ok(Content::State(json));
    }
    match json {
        Json::Array(items) if items.is_empty() => Err("it holds no exchange".into()),
        Json::Array(items) => {
            let parse = |(index, item)| exchange(item).map_err(|why| format!("entry {index}: {why}"));
            items.into_iter().enumerate().map(parse).collect::<Result<_, _>>().map(Content::Traffic)
        }
        _ => Err("it is not a list of exchanges, and an exported stack must be named state-*.json".into()),
    }
}

fn exchange(item: Json) -> Result<Exchange, String> {
    let mut exchange: Exchange = serde_json::from_value(item).map_err(|error| error.to_string())?;
    exchange.headers =
        exchange.headers.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect();
    exchange.method.parse::<http::Method>().map_err(|_| "`method` is not one of HTTP's")?;
    http::StatusCode::from_u16(exchange.status).map_err(|_| "`status` is not one of HTTP's")?;
    match (&exchange.url, &exchange.action) {
        (Some(url), None) if url.parse::<http::Uri>().is_ok_and(|url| url.scheme().is_some()) => Ok(exchange),
        (None, Some(action)) if action.contains(':') => Ok(exchange),
        _ => Err("it needs either a whole `url` or an `action` such as `iam:GetRole`".into()),
    }
}
