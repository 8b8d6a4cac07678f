//! What of each cloud's traffic goes into a recording. Whatever is not listed here stays out.

use http::header::{AUTHORIZATION, USER_AGENT};
use serde_json::Value as Json;
use steady_core::net::{Request, Response};
use steady_sim::Simulator;

use crate::live::Cloud;
use crate::replay::recording::Exchange;

const HEADERS: [&str; 5] = ["date", "retry-after", "location", "azure-asyncoperation", "x-ms-ratelimit-"];

/// Never true of signing in, or of a file's content.
pub fn is_about_resources(cloud: Cloud, request: &Request) -> bool {
    let path = request.uri().path();
    let is_below = |roots: &[&str]| roots.iter().any(|root| path.starts_with(root));
    let is_api = match cloud {
        Cloud::Gcp => is_below(&["/v1/projects/"]) && path.contains("/keyRings"),
        Cloud::Azure => {
            is_below(&["/subscriptions/", "/secrets", "/keys", "/deletedsecrets", "/deletedkeys"])
        }
        Cloud::Aws => {
            let signed_for = header(request, AUTHORIZATION.as_str()).split('/').nth(3);
            matches!(signed_for, Some("autoscaling" | "ec2" | "iam" | "kms")) && path == "/"
        }
        Cloud::Vsphere => is_below(&["/api/", "/rest/", "/sdk/"]) && !path.ends_with("/session"),
    };
    is_api && header(request, USER_AGENT.as_str()).starts_with("pulumi-steady/")
}

/// The members of a body that hold a secret.
pub fn secret_members(cloud: Cloud) -> &'static [&'static str] {
    match cloud {
        Cloud::Gcp => &["plaintext", "additionalAuthenticatedData", "data"],
        Cloud::Azure => &["value"],
        Cloud::Aws => &["UserData", "SecretString", "SecretBinary"],
        Cloud::Vsphere => &["password", "current_password"],
    }
}

/// In case a reply repeats one.
pub fn credentials(request: &Request) -> impl Iterator<Item = &str> {
    let bearer = header(request, AUTHORIZATION.as_str()).strip_prefix("Bearer ");
    bearer
        .into_iter()
        .chain(["x-amz-security-token", "vmware-api-session-id"].map(|name| header(request, name)))
}

/// The request's host, which may be private, and the cloud's usual one.
pub fn hosts(cloud: Cloud, request: &Request) -> Option<(String, &'static str)> {
    let authority = request.uri().authority()?.as_str();
    let origin = format!("{}://{authority}", request.uri().scheme_str()?);
    match cloud {
        Cloud::Gcp => Some((origin, "https://cloudkms.googleapis.com")),
        Cloud::Azure if request.uri().path().starts_with("/subscriptions/") => {
            Some((origin, "https://management.azure.com"))
        }
        Cloud::Azure => Some((authority.split_once('.')?.1.into(), "vault.azure.net")),
        Cloud::Aws => None,
        Cloud::Vsphere => Some((origin, "https://vcenter.example")),
    }
}

pub fn exchanges(cloud: Cloud, kept: &[(Request, Response)], prefix: &str) -> Vec<Exchange> {
    let sim = Simulator::new();
    let in_form = |(request, response): &(Request, Response)| {
        let plain = exchange(request, response);
        let Some((action, params)) = sim.aws().parse_request(request) else { return plain };
        // A body that botocore cannot read stays out, since its secrets could not be found.
        let reply = sim.aws().parse_reply(&action, plain.status, response.body());
        let (request, response) = (params.unwrap_or_default(), reply.unwrap_or_default());
        Exchange { url: None, action: Some(action), request, response, ..plain }
    };
    let mut exchanges: Vec<_> = kept.iter().map(in_form).collect();
    // These lists reach beyond the run, to the account's other vaults, keys and aliases.
    let lists: &[&str] = match cloud {
        Cloud::Azure => &["value"],
        Cloud::Aws => &["Aliases", "Keys"],
        Cloud::Gcp | Cloud::Vsphere => &[],
    };
    for exchange in &mut exchanges {
        for list in lists {
            if let Some(Json::Array(items)) = exchange.response.get_mut(list) {
                items.retain(|item| item.to_string().to_lowercase().contains(prefix));
            }
        }
    }
    exchanges
}

fn exchange(request: &Request, response: &Response) -> Exchange {
    let body = |bytes: &[u8]| match bytes {
        [] => Json::Null,
        _ => serde_json::from_slice(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into()),
    };
    let headers = response
        .headers()
        .iter()
        .filter(|(name, _)| HEADERS.iter().any(|kept| name.as_str().starts_with(kept)));
    Exchange {
        method: request.method().to_string(),
        url: Some(request.uri().to_string()),
        action: None,
        request: body(request.body()),
        status: response.status().as_u16(),
        headers: headers
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())))
            .collect(),
        response: body(response.body()),
    }
}

fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
