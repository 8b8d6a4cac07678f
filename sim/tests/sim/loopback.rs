use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;
use steady_sim::google::ACCESS_TOKEN;
use steady_sim::{Fault, Selector, Server};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

async fn ask(address: &str, name: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let head = format!(
        "GET /v1/{name} HTTP/1.1\r\nAuthorization: Bearer {ACCESS_TOKEN}\r\nConnection: close\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

async fn received(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).await.unwrap();
    text
}

fn binary(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_steady-sim"));
    command.env_clear().args(arguments);
    command
}

#[tokio::test]
async fn connections_really_drop_break_off_and_hang() {
    let sim = with_key();
    let server = Server::start(sim.clone(), 0).await.unwrap();
    let address = server.address().to_string();
    let whole = sim.get(KEY).ok().to_string();

    sim.inject(Selector::any(), Fault::AppliedThenDropped);
    assert_eq!(received(ask(&address, KEY).await).await, "");

    sim.inject(Selector::any(), Fault::AppliedThenTruncated);
    let truncated = received(ask(&address, KEY).await).await;
    assert!(truncated.contains(&format!("content-length: {}\r\n", whole.len())), "{truncated}");
    assert!(truncated.ends_with(&whole[..whole.len() / 2]), "{truncated}");

    sim.inject(Selector::matching("GET", "/cryptoKeyVersions/"), Fault::NoAnswer);
    let hanging = ask(&address, &version(1)).await;
    assert!(received(ask(&address, KEY).await).await.ends_with(&whole));
    assert_eq!(hanging.try_read(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    assert_eq!(sim.request_count(), 4);
}

#[tokio::test]
async fn the_binary_serves_where_it_says_until_its_input_ends() {
    let mut child = binary(&["--json", "--exit-with-stdin"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let variables: Value = line.parse().unwrap();
    let address = variables["GCE_METADATA_HOST"].as_str().unwrap();
    let port = address.strip_prefix("127.0.0.1:").unwrap();
    assert_eq!(variables["GOOGLE_KMS_CUSTOM_ENDPOINT"], format!("http://{address}/v1/"));
    assert!(received(ask(address, &format!("{LOCATION}/keyRings")).await).await.starts_with("HTTP/1.1 200"));

    let second = binary(&["--port", port, "--exit-with-stdin"]).output().unwrap();
    assert!(!second.status.success());
    assert!(String::from_utf8_lossy(&second.stderr).contains(&format!("cannot listen on {address}")));

    drop(child.stdin.take());
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_binary_prints_lines_for_a_shell() {
    let output = String::from_utf8(binary(&["--exit-with-stdin"]).output().unwrap().stdout).unwrap();
    assert!(output.lines().all(|line| line.starts_with("export ")), "{output}");
    assert!(output.contains(&format!("export GOOGLE_OAUTH_ACCESS_TOKEN='{ACCESS_TOKEN}'\n")));
}
