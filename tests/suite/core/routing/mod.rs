//! Which way requests go. `tests/e2e/core/test_network.py` has a real proxy and real TLS.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use steady_core::context::Severity;
use steady_core::lifecycle::Provider;
use steady_core::net::{Request, Response, Route, Transport, TransportError};
use steady_core::platform::Platform;
use steady_provider::doctor;
use steady_sim::Simulator;
use steady_tests::kit::engine::Stack;

use crate::gcp::kms::rotating;
use crate::support::assert_has;

const URL: &str = "https://images.example.com/";

#[derive(Default)]
struct Recorder(Mutex<Option<Route>>);

#[async_trait]
impl Transport for Recorder {
    async fn exchange(&self, request: Request) -> Result<Response, TransportError> {
        *self.0.lock().unwrap() = request.extensions().get().cloned();
        Ok(Response::default())
    }
}

fn provider(recorder: Arc<Recorder>, variables: &[(&str, &str)]) -> Provider {
    let environment = variables.iter().copied().collect();
    let platform = Platform { environment, transport: Some(recorder), clock: Arc::new(Default::default) };
    Provider::new(steady_provider::catalog(), platform)
}

/// The route of a request to `url`, if one is sent, and what `doctor` says of it.
async fn follow(url: &str, settings: &[&str], variables: &[(&str, &str)]) -> (Option<Route>, String) {
    let recorder = Arc::new(Recorder::default());
    let settings: Vec<_> = settings.iter().map(|pair| pair.to_string()).collect();
    let findings = doctor::examine(
        &provider(recorder.clone(), variables),
        &doctor::Options { subject: Some(url.into()), config: settings, ..Default::default() },
    )
    .await;
    (recorder.0.lock().unwrap().take(), findings.unwrap().to_string())
}

async fn proxy_of(url: &str, settings: &[&str], variables: &[(&str, &str)]) -> String {
    let route = follow(url, settings, variables).await.0.unwrap();
    route.proxy().map_or("direct".into(), ToString::to_string)
}

#[tokio::test]
async fn every_case_of_the_no_proxy_table_holds() {
    for line in include_str!("no-proxy.tsv").lines().skip(1) {
        let [list, url, expected, why] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let way = proxy_of(url, &[], &[("all_proxy", "proxy"), ("NO_PROXY", list)]).await;
        assert_eq!(way.trim_end_matches(":80"), expected, "{why}");
    }
}

#[tokio::test]
async fn the_setting_comes_first_then_the_schemes_variables_then_all_proxy() {
    let all = [("all_proxy", "c:1"), ("ALL_PROXY", "d:1")];
    for (url, lower, upper, other) in [
        (URL, "https_proxy", "HTTPS_PROXY", "http_proxy"),
        ("http://a.example/", "http_proxy", "HTTP_PROXY", "https_proxy"),
    ] {
        let mut variables = [(lower, "a:1"), (upper, "b:1"), all[0], all[1], (other, "socks5://unused")];
        assert_eq!(proxy_of(url, &["proxy=http://set:1"], &variables).await, "set:1");
        for (index, expected) in ["a:1", "b:1", "c:1", "d:1", "direct"].into_iter().enumerate() {
            assert_eq!(proxy_of(url, &[], &variables).await, expected);
            variables[index].1 = " ";
        }
    }
}

#[tokio::test]
async fn both_lists_count_unless_the_setting_replaces_them() {
    let variables = [("https_proxy", "p:1"), ("no_proxy", "a.example"), ("NO_PROXY", "b.example")];
    for url in ["https://a.example", "https://b.example"] {
        assert_eq!(proxy_of(url, &[], &variables).await, "direct");
        assert_eq!(proxy_of(url, &["noProxy=c.example"], &variables).await, "p:1");
    }
    assert_eq!(proxy_of("https://c.example", &["noProxy=c.example"], &variables).await, "direct");
}

#[tokio::test]
async fn a_login_works_escaped_or_not_and_is_never_shown() {
    for (text, login) in [
        (r"DOM\user:hunter2@x#/@p:1", r"DOM\user:hunter2@x#/"),
        (" HTTP://DOM%5Cuser:hunter2%40%25@p:1/ ", r"DOM\user:hunter2@%"),
        ("user:hunter2://x@p:1", "user:hunter2://x"),
    ] {
        let (route, said) = follow(URL, &[], &[("https_proxy", text), ("no_proxy", text)]).await;
        let header = route.unwrap().proxy().unwrap().login.clone().unwrap();
        assert_eq!(header, format!("Basic {}", BASE64_STANDARD.encode(login)));
        assert_has(&said, "through the proxy p:1 from https_proxy");
        assert!(!said.contains("hunter2"), "{said}");
    }
}

#[tokio::test]
async fn an_unusable_proxy_is_an_error_and_never_a_direct_connection() {
    for text in [
        "socks5://p:1",
        "http://",
        "p:port",
        "p:99999",
        "p q:1",
        "http://${PROXY}:1",
        "{{proxy}}",
        "http://p/proxy.pac",
        "u:hunter2@",
        "u:hunter2",
    ] {
        let (route, said) = follow(URL, &[], &[("HTTPS_PROXY", text)]).await;
        assert!(route.is_none() && !said.contains("hunter2"), "{text}: {said}");
        assert_has(&said, "FAILED: HTTPS_PROXY does not name a usable proxy");
    }
}

#[tokio::test]
async fn every_kind_of_malformed_entry_is_named() {
    let entries = [
        "0.2.1",
        "10.0.0.0/33",
        "vc*.a",
        "10.*.1",
        "1.2.3.4.*",
        "a..b",
        "a:b",
        "http://a",
        "[a]",
        ".",
        "<local>",
    ];
    let (_, said) = follow(URL, &[], &[("https_proxy", "p:1"), ("no_proxy", &entries.join(","))]).await;
    for entry in entries {
        assert_has(&said, &format!("no_proxy has `{entry}`, which is not"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_malformed_entry_is_warned_about_once_in_a_run() {
    let mut stack = Stack::new(&Simulator::new());
    stack.setup.config = json!({"proxy": "http://p:1"});
    stack
        .setup
        .environment
        .extend(["no_proxy", "NO_PROXY"].map(|name| (name.into(), "192.168.0./16".into())));
    stack.up(&rotating()).await.unwrap();
    assert_eq!(stack.said(Severity::Warning).matches("192.168.0./16").count(), 1);
}

#[tokio::test]
async fn doctor_asks_nobody_where_no_cloud_is_configured() {
    let recorder = Arc::new(Recorder::default());
    let findings =
        doctor::examine(&provider(recorder.clone(), &[("https_proxy", "p:1")]), &Default::default()).await;
    assert_has(&findings.err().unwrap().message, "no cloud is configured");
    assert!(recorder.0.lock().unwrap().is_none());
}
