//! Moves an established provider's state to steady, by both routes.

use serde_json::{Value as Json, json};
use steady_core::lifecycle::Schema;
use steady_provider::takeover::{self, Selection};
use steady_schema::Resource;
use steady_sim::Simulator;

use super::exchange::{items, members, text};
use super::readers::preview;
use super::{Part, Report, Verdict};
use crate::kit::engine::{Session, Setup, Stored};
use crate::kit::values::{is_secret, rewrite, secret, texts};

pub async fn check(export: &Json, report: &mut Report) {
    let outcome = takeover::rewrite(export.to_string().as_bytes(), &Selection::default());
    let outcome = outcome.expect("it was tried when the file was read");
    let rewritten: Json = serde_json::from_str(&outcome.export).expect("an export is JSON");
    let (before, after) =
        (items(&export["deployment"]["resources"]), items(&rewritten["deployment"]["resources"]));

    for (index, resource) in before.iter().enumerate() {
        let Some((token, declared)) = successor(text(&resource["type"])) else { continue };
        let (urn, settings) = (text(&resource["urn"]), settings_of(resource, before));
        let unusable = if resource["delete"] == true || resource["external"] == true {
            Some("the program does not declare it")
        } else {
            let is_sealed =
                |it: &&Json| members(it).iter().any(|(_, it)| is_secret(it) && it["ciphertext"].is_string());
            [resource, settings].iter().any(is_sealed).then_some("it was exported without --show-secrets")
        };
        if let Some(why) = unusable {
            report.note(Part::States, index, Verdict::Unchecked(why.into()));
            continue;
        }

        let incumbent = text(&resource["type"]);
        let switched = urn.replace(&format!("{incumbent}::"), &format!("{token}::"));
        let by_alias = take_over(&switched, resource, declared, copied(incumbent, settings)).await;
        let moved = after.iter().find(|it| it["urn"] == urn && it["delete"] != true).unwrap_or(resource);
        let by_rewrite = match settings_of(moved, after) {
            twin if twin["__twinOf"].is_string() => take_over(urn, moved, declared, twin.clone()).await,
            _ => Err(format!("it stays behind: {}", reason(&outcome.report, urn))),
        };
        for (route, result) in [("an alias", by_alias), ("`takeover`", by_rewrite)] {
            let name = urn.rsplit("::").next().unwrap_or_default();
            let differs = |what| Verdict::Differs(format!("{incumbent} {name}, by {route}: {what}"));
            report.note(Part::States, index, result.map_or_else(differs, |()| Verdict::Agrees));
        }
    }
}

fn schema() -> Schema {
    Schema::of(steady_provider::catalog()).expect("the schema is valid")
}

fn successor(incumbent: &str) -> Option<(&'static String, &'static Resource)> {
    let succeeds = |declared: &Resource| declared.aliases.iter().any(|alias| alias.token == incumbent);
    schema().package.resources.iter().find(|(_, declared)| succeeds(declared))
}

fn settings_of<'a>(resource: &Json, all: &'a [Json]) -> &'a Json {
    let is_it = |it: &&Json| resource["provider"] == format!("{}::{}", text(&it["urn"]), text(&it["id"]));
    all.iter().find(is_it).map_or(&Json::Null, |provider| &provider["inputs"])
}

/// The settings as a user copies them, such as `region` to `awsRegion`.
fn copied(incumbent: &str, settings: &Json) -> Json {
    let package = incumbent.split(':').next().unwrap_or_default();
    let copy = |(name, value): (&String, &Json)| {
        let mut known = schema().package.provider.input_properties.keys();
        Some((
            known.find(|known| known.eq_ignore_ascii_case(&format!("{package}{name}")))?.clone(),
            value.clone(),
        ))
    };
    settings.as_object().into_iter().flatten().filter_map(copy).collect()
}

fn reason<'a>(report: &'a str, urn: &str) -> &'a str {
    let after = report.split_once(urn).map_or(report, |(_, rest)| rest);
    after.trim_start_matches([':', ' ', '\n']).lines().next().unwrap_or_default()
}

async fn take_over(urn: &str, resource: &Json, declared: &Resource, config: Json) -> Result<(), String> {
    let (inputs, outputs) = (opened(&resource["inputs"]), opened(&resource["outputs"]));
    let mut program = as_declared(&inputs);
    // pulumi-aws copies its output `tagsAll` into the inputs.
    let is_output =
        |name: &str| declared.properties.contains_key(name) && !declared.input_properties.contains_key(name);
    program.as_object_mut().into_iter().for_each(|inputs| inputs.retain(|name, _| !is_output(name)));

    let sim = Simulator::new();
    let session = Session::start(&Setup { config: opened(&config), ..Setup::new(&sim) }).await;
    let session = session.map_err(|refusal| format!("its provider's settings are refused: {refusal}"))?;
    preview(
        &session,
        urn,
        &Stored { id: text(&resource["id"]).into(), inputs, outputs },
        &program,
        &texts(&resource["ignoreChanges"]),
    )
    .await?;
    let write = sim.requests().into_iter().find(|request| request.write);
    write.map_or(Ok(()), |write| Err(format!("it writes: {} {}", write.method, write.path)))
}

/// Properties as the engine sends them, where an export holds a secret as text.
fn opened(properties: &Json) -> Json {
    let open = |part: &Json| Some(secret(serde_json::from_str::<Json>(part["plaintext"].as_str()?).ok()?));
    let opened = rewrite(properties, &|part| is_secret(part).then(|| open(part)).flatten());
    if opened.is_object() { opened } else { json!({}) }
}

/// Inputs without what the established provider added to them.
fn as_declared(inputs: &Json) -> Json {
    rewrite(inputs, &|part| {
        let is_added =
            |name: &str| name.starts_with("__") || items(&part["__defaults"]).contains(&name.into());
        let own = part.as_object()?.iter().filter(|(name, _)| !is_added(name));
        Some(own.map(|(name, value)| (name.clone(), as_declared(value))).collect())
    })
}
