//! A cloud that says whatever the fuzzer has written.

use std::sync::{Arc};
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::{async_trait};
use steady_proto::pulumirpc::resource_provider_server::{ResourceProvider};
use steady_proto::pulumirpc::{DeleteRequest, DiffRequest, ReadRequest};
use steady_core::net::{Request, Response, Transport, TransportError};

#[derive(Clone, Copy)]
pub struct Cloud {
    pub variables: &'static [(&'static str, &'static str)],
    /// The reply to a request that only signs in.
    pub sign_in: fn(&Request) -> Option<&'static str>,
    /// Tokens and IDs.
    pub objects: &'static [(&'static str, &'static str)],
}

struct Script {
    cloud: Cloud,
    replies: Vec<Response>,
    given: AtomicUsize,
}

#[async_trait]
impl Transport for Script {
    async fn exchange(&self, request: Request) -> Result<Response, TransportError> {
        if let Some(body) = (self.cloud.sign_in)(&request) {
            return Ok(Response::new(body.into()));
        }
        let next = self.replies.get(self.given.fetch_add(1, Ordering::Relaxed));
        Ok(next.cloned().unwrap_or_else(crate::refusal))
    }
}

impl Cloud {
    /// Imports, diffs and deletes an object. The first line is a letter that chooses it, and each
    /// further line is a reply: a status, a space and a body.
    pub fn play(self, data: &[u8]) {
        let mut lines = data.split(|byte| *byte == b'\n');
        let Some([letter]) = lines.next() else { return };
        let Some((token, id)) = self.objects.get(usize::from(letter.wrapping_sub(b'a'))) else { return };
        let reply = |line: &[u8]| {
            let (status, body) = line.split_at_checked(3)?;
            http::Response::builder().status(status).body(body.trim_ascii_start().to_vec().into()).ok()
        };
        let replies: Vec<Response> = lines.filter_map(reply).collect();
        let any_success = replies.iter().any(|reply| reply.status().is_success());
        let script = Script { cloud: self, replies, given: AtomicUsize::new(0) };

        crate::with_transport(self.variables, Arc::new(script), async |plugin| {
            let urn = format!("urn:pulumi:dev::app::steady:{token}::name");
            let read = ReadRequest { id: (*id).into(), urn: urn.clone(), timeout: 5.0, ..Default::default() };
            let Ok(found) = plugin.read(tonic::Request::new(read)).await else { return };
            let found = found.into_inner();
            if found.id.is_empty() {
                return;
            }
            assert!(any_success, "an object was made of refusals");
            let (id, olds, old_inputs) = (found.id, found.properties, found.inputs);
            let diff = DiffRequest {
                id: id.clone(),
                urn: urn.clone(),
                olds: olds.clone(),
                news: old_inputs.clone(),
                old_inputs: old_inputs.clone(),
                ..Default::default()
            };
            let _ = plugin.diff(tonic::Request::new(diff)).await;
            let delete = DeleteRequest { id, urn, properties: olds, old_inputs, timeout: 5.0 };
            let _ = plugin.delete(tonic::Request::new(delete)).await;
        });
    }
}
