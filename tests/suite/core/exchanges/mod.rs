//! Replays exchanges recorded from the real CLI, and expects the recorded replies. They hold state
//! as it was written then, so a change of the state's format fails here.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use steady_sim::Simulator;
use steady_tests::kit::engine::{Served, Session, Setup};
use steady_tests::kit::values::rewrite;
use tonic::Request;

#[tokio::test(start_paused = true)]
async fn the_oldest_cli_gets_the_recorded_replies() {
    replay(include_str!("oldest.jsonl"), &["supportsAutonamingConfiguration"]).await;
}

#[tokio::test(start_paused = true)]
async fn the_newest_cli_gets_the_recorded_replies() {
    replay(include_str!("newest.jsonl"), &[]).await;
}

/// A CLI records only those fields of a reply that it knows.
async fn replay(recording: &str, unknown_fields: &[&str]) {
    // Google pads a time's fraction with zeros and steady does not, which one placeholder cannot match.
    let setup = Setup::new(&Simulator::starting_at("2026-01-01T00:00:00.123456789Z".parse().unwrap()));
    let (mut session, mut varying) = (Session::unconfigured(&setup), Varying::default());
    for (number, line) in (1..).zip(recording.lines()) {
        let line: Json = serde_json::from_str(line).unwrap();
        let Some(method) = line["method"].as_str() else {
            // Each command starts its own provider.
            session = Session::unconfigured(&setup);
            continue;
        };
        let request = varying.fill(&line["request"]);
        let [mut reply, recorded] = call(&*session.plugin, method, request, &line["response"]).await;
        reply.as_object_mut().unwrap().retain(|field, _| !unknown_fields.contains(&field.as_str()));
        varying.learn(&recorded, &reply);
        assert_eq!(
            reply,
            varying.fill(&recorded),
            "{method} on line {number}. If the change is meant, and existing state stays readable, \
             run `make record-exchanges`"
        );
    }
    assert!(setup.sim.requests().iter().any(|request| request.path.ends_with(":destroy")));
}

/// Gives the reply and the recorded one, both as our messages spell them.
async fn call(plugin: &Served, method: &str, request: Json, recorded: &Json) -> [Json; 2] {
    macro_rules! dispatch {
        ($($name:literal => $handler:ident),+) => {
            match method {
                $($name => {
                    let reply = plugin.$handler(Request::new(serde_json::from_value(request).unwrap())).await;
                    let reply = reply.unwrap_or_else(|status| panic!("{method}: {}", status.message()));
                    [reply.into_inner(), serde_json::from_value(recorded.clone()).unwrap()]
                        .map(|message| json!(message))
                })+
                _ => panic!("{method} is recorded, but not replayed"),
            }
        };
    }
    dispatch!(
        "Handshake" => handshake, "GetPluginInfo" => get_plugin_info, "Cancel" => cancel,
        "CheckConfig" => check_config, "DiffConfig" => diff_config, "Configure" => configure,
        "Check" => check, "Diff" => diff, "Create" => create, "Read" => read, "Update" => update,
        "Delete" => delete
    )
}

/// This run's values for the recorded strings that end in `<nonce N>` or `<time N>`.
#[derive(Default)]
struct Varying(BTreeMap<String, String>);

impl Varying {
    /// Takes each value from the first reply that has it, if what precedes it is as recorded.
    fn learn(&mut self, recorded: &Json, reply: &Json) {
        match (recorded, reply) {
            (Json::String(recorded), Json::String(reply))
                if recorded.split_once('<').is_some_and(|(fixed, _)| reply.starts_with(fixed)) =>
            {
                self.0.entry(recorded.clone()).or_insert_with(|| reply.clone());
            }
            (Json::Array(items), _) => {
                items.iter().enumerate().for_each(|(i, item)| self.learn(item, &reply[i]))
            }
            (Json::Object(members), _) => {
                members.iter().for_each(|(key, member)| self.learn(member, &reply[key]))
            }
            _ => {}
        }
    }

    fn fill(&self, recorded: &Json) -> Json {
        rewrite(recorded, &|part| self.0.get(part.as_str()?).map(|value| json!(value)))
    }
}
