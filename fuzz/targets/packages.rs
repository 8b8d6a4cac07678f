//! What an image host serves: an OVA, or a descriptor and then, after a NUL byte, its manifest.
#![no_main]

use std::sync::{Arc};

use async_trait::{async_trait};
use serde_json::{json};
use steady_proto::pulumirpc::{CreateRequest};
use steady_proto::pulumirpc::resource_provider_server::{ResourceProvider};
use steady_core::net::{Request, Response, Transport, TransportError};

const VCENTER: [(&str, &str); 3] =
    [("VSPHERE_SERVER", "vcenter.example"), ("VSPHERE_USER", "user"), ("VSPHERE_PASSWORD", "password")];

struct Hosts {
    source: Vec<u8>,
    manifest: Vec<u8>,
}

#[async_trait]
impl Transport for Hosts {
    async fn exchange(&self, request: Request) -> Result<Response, TransportError> {
        let body: &[u8] = match (request.uri().host(), request.uri().path()) {
            (Some("vcenter.example"), "/api/session") => br#""login""#,
            (Some("vcenter.example"), "/api/content/library/1") => br#"{"name": "", "storage_backings": []}"#,
            (Some("vcenter.example"), _) if request.uri().query() == Some("action=find") => b"[]",
            // The package has been accepted.
            (Some("vcenter.example"), _) => return Ok(steady_fuzz::refusal()),
            (Some("images.example"), "/package/app.ovf") => &self.source,
            (Some("images.example"), "/package/app.mf") => &self.manifest,
            (Some("images.example"), path) if path.starts_with("/package/") => b"disk",
            _ => panic!("{} is outside the package", request.uri()),
        };
        Ok(Response::new(body.to_vec().into()))
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let end = data.iter().position(|byte| *byte == 0).filter(|_| data.starts_with(b"<"));
    let (source, manifest) = end.map_or((data, &[][..]), |end| (&data[..end], &data[end + 1..]));
    let hosts = Hosts { source: source.into(), manifest: manifest.into() };

    steady_fuzz::with_transport(&VCENTER, Arc::new(hosts), async |plugin| {
        let inputs =
            json!({"name": "app", "libraryId": "1", "fileUrl": "https://images.example/package/app.ovf"});
        let create = CreateRequest {
            urn: "urn:pulumi:dev::app::steady:vsphere:ContentLibraryItem::app".into(),
            properties: serde_json::from_value(inputs).unwrap(),
            ..Default::default()
        };
        let status = plugin.create(tonic::Request::new(create)).await.unwrap_err();
        assert!(
            ["cannot import", "cannot create item"].iter().any(|end| status.message().contains(end)),
            "{status}"
        );
    });
});
