//! Keeps a command away from the real clouds: it gets none of their credentials, and a proxy that
//! forwards nothing.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// How the variables begin that hold a cloud's credentials, or say where it is.
const WITHHELD: [&str; 18] = [
    "ACTIONS_ID_TOKEN_",
    "ARM_",
    "AWS_",
    "AZURE_",
    "AZURESUBSCRIPTION_",
    "CLOUDSDK_",
    "GCE_",
    "GCLOUD_",
    "GOOGLE_",
    "GOVC_",
    "IDENTITY_",
    "IMDS_",
    "MSI_",
    "SYSTEM_ACCESSTOKEN",
    "SYSTEM_OIDC",
    "USER_PROJECT_OVERRIDE",
    "VSPHERE_",
    "STEADY_CA_",
];

pub fn is_withheld(variable: &OsStr) -> bool {
    let name = variable.to_string_lossy().to_uppercase();
    name.ends_with("_PROXY") || WITHHELD.iter().any(|start| name.starts_with(start))
}

pub struct Fence {
    address: SocketAddr,
    /// Stands in for the folders in which the clouds' own tools keep their logins.
    empty: TempDir,
    task: JoinHandle<()>,
}

impl Fence {
    pub async fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, empty) = (listener.local_addr()?, TempDir::with_prefix("steady-sim-")?);
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(refuse)),
                );
            }
        });
        Ok(Self { address, empty, task })
    }

    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let proxies = ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
        let logins =
            ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG"];
        let mut variables = vec![("PULUMI_SKIP_UPDATE_CHECK", "true".to_owned())];
        variables.extend(proxies.map(|name| (name, format!("http://{}", self.address))));
        variables
            .extend(["no_proxy", "NO_PROXY"].map(|name| (name, "127.0.0.1,localhost,.localhost".into())));
        variables.extend(logins.map(|name| (name, self.empty.path().join(name).display().to_string())));
        variables
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn refuse(request: Request<Incoming>) -> http::Result<Response<Full<Bytes>>> {
    let text = format!(
        "steady-sim: refused a request to {}, which is not simulated\n",
        request.uri().host().unwrap_or("a host")
    );
    let _ = io::stderr().write_all(text.as_bytes());
    Response::builder().status(StatusCode::FORBIDDEN).body(text.into())
}
