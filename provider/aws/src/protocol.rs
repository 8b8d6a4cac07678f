//! The Query, EC2 and JSON protocols.

use http::header::CONTENT_TYPE;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use steady_core::typed::{self, Misfit};
use steady_core::xml::{Element, uncapitalised};
use url::form_urlencoded::Serializer;

use super::endpoints::Product;

/// A request's headers and body. Names get a capital first letter, so the schema's types serve as
/// parameters where AWS uses the same words. Nulls and empty lists are left out.
pub fn encode(product: Product, action: &str, params: &Json) -> (Vec<(&'static str, String)>, String) {
    let params = renamed(params, capitalised);
    let (version, infix) = match product {
        Product::AutoScaling => ("2011-01-01", ".member"),
        Product::Ec2 => ("2016-11-15", ""),
        Product::Iam => ("2010-05-08", ".member"),
        Product::Sts => ("2011-06-15", ".member"),
        Product::Kms | Product::SecretsManager => {
            let target = product.json_target().unwrap_or_default();
            let content_type = (CONTENT_TYPE.as_str(), "application/x-amz-json-1.1".into());
            return (vec![content_type, ("x-amz-target", format!("{target}.{action}"))], params.to_string());
        }
    };
    let mut form = Serializer::new(String::new());
    form.append_pair("Action", action).append_pair("Version", version);
    flatten(&mut form, "", &params, infix);
    let content_type = "application/x-www-form-urlencoded; charset=utf-8";
    (vec![(CONTENT_TYPE.as_str(), content_type.into())], form.finish())
}

fn flatten(form: &mut Serializer<'_, String>, name: &str, value: &Json, infix: &str) {
    match value {
        Json::Object(members) => {
            for (key, member) in members {
                flatten(form, format!("{name}.{key}").trim_start_matches('.'), member, infix);
            }
        }
        Json::Array(items) => {
            for (number, item) in (1..).zip(items) {
                flatten(form, &format!("{name}{infix}.{number}"), item, infix);
            }
        }
        Json::String(text) => drop(form.append_pair(name, text)),
        Json::Null => {}
        scalar => drop(form.append_pair(name, &scalar.to_string())),
    }
}

fn capitalised(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

fn renamed(value: &Json, rename: fn(&str) -> String) -> Json {
    match value {
        Json::Object(members) => {
            let present = members.iter().filter(|(_, member)| !member.is_null());
            present.map(|(key, member)| (rename(key), renamed(member, rename))).collect()
        }
        Json::Array(items) => items.iter().map(|item| renamed(item, rename)).collect(),
        scalar => scalar.clone(),
    }
}

/// The body of a success. Its errors name the place and never quote the reply, which may hold a
/// secret.
pub fn decode<T: DeserializeOwned>(product: Product, action: &str, body: &[u8]) -> Result<T, String> {
    let read = match parse(product, action, body)? {
        Reply::Json(json) => typed::read(&json),
        Reply::Xml(root) => T::deserialize(result_in(&root, action)),
    };
    read.map_err(odd)
}

enum Reply {
    Json(Json),
    Xml(Element),
}

fn parse(product: Product, action: &str, body: &[u8]) -> Result<Reply, String> {
    if product.json_target().is_some() {
        let json = if body.is_empty() { Ok(Json::Null) } else { serde_json::from_slice(body) };
        return Ok(Reply::Json(renamed(&json.map_err(|_| "the reply is not JSON")?, uncapitalised)));
    }
    let root = Element::parse(body).filter(|root| root.name == format!("{}Response", uncapitalised(action)));
    Ok(Reply::Xml(root.ok_or("the reply is not one of AWS's")?))
}

fn result_in<'a>(root: &'a Element, action: &str) -> &'a Element {
    root.find(&format!("{}Result", uncapitalised(action))).unwrap_or(root)
}

fn odd(place: Misfit) -> String {
    format!("the reply is not what AWS sends (at `{place}`)")
}
