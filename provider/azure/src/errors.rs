//! Sorts Azure's error replies into steady's vocabulary.

use std::time::Duration;

use steady_core::error::{Error, Kind, quote};
use steady_core::net::{Effect, Response, retry_after};

use super::document::Document;

pub const AUTHORIZATION_FAILED: &str = "AuthorizationFailed";
pub const CHILDREN_REMAIN: &str = "CannotDeleteResource";
pub const UNREGISTERED: &str = "MissingSubscriptionRegistration";
pub const NO_POLICY: &str = "ForbiddenByPolicy";
pub const NO_ROLE: &str = "ForbiddenByRbac";
pub const FIREWALL: &str = "ForbiddenByFirewall";
pub const NOT_PUBLIC: &str = "ForbiddenByConnection";
pub const NO_SUCH_ROLE: &str = "RoleDefinitionDoesNotExist";
const CREDENTIALS_BUSY: &str = "ConcurrentFederatedIdentityCredentialsWritesForSingleManagedIdentity";
pub const RECOVERABLE: &str = "ObjectIsDeletedButRecoverable";

// Codes of steady's own, for failures that Azure has none for.
/// No HTTP reply came.
pub const UNANSWERED: &str = "Unanswered";
/// A 404 that does not say that the object is missing.
pub const UNEXPLAINED: &str = "Unexplained";
/// The name is that of a soft-deleted vault.
pub const VAULT_IS_DELETED: &str = "VaultIsDeleted";

/// `SubscriptionNotFound` is left out: it is also what a principal without access is told.
const NOT_FOUND: [&str; 11] = [
    "ResourceNotFound",
    "ResourceGroupNotFound",
    "ParentResourceNotFound",
    "NotFound",
    "DeletedVaultNotFound",
    "SecretNotFound",
    "KeyNotFound",
    "CertificateNotFound",
    "PendingCertificateNotFound",
    "RoleAssignmentNotFound",
    NO_SUCH_ROLE,
];

/// How a call is refused that the caller may not make, or that a cloud or an old vault does not have.
const WITHHELD: [&str; 10] = [
    AUTHORIZATION_FAILED,
    NO_POLICY,
    NO_ROLE,
    "Forbidden",
    "BadParameter",
    "InvalidResourceType",
    "MethodNotAllowed",
    "NoRegisteredProviderFound",
    "NotImplemented",
    "NotSupported",
];

/// How long something that must exist may go on being missed.
pub const VISIBILITY_PATIENCE: Duration = Duration::from_secs(45);
/// How long Entra may miss a principal that another run has made.
pub const DIRECTORY_PATIENCE: Duration = Duration::from_mins(4);

pub fn classify(response: &Response, body: &Document, effect: Effect) -> Error {
    let (http, error) = (response.status().as_u16(), body.part("/error").unwrap_or_default());
    let codes = ["/innererror/code", "/innerError/code", "/code"].map(|at| error.text(at));
    let code = match codes.into_iter().find(|code| !code.is_empty()).unwrap_or_default() {
        // Only the message tells this from a clash between two writes.
        "ConflictError" if error.text("/message").contains("deleted state") => VAULT_IS_DELETED,
        "AccessDenied" => NO_POLICY,
        code if http == 404 && !NOT_FOUND.contains(&code) => UNEXPLAINED,
        code => code,
    };
    let message = match error.text("/code") {
        "" => format!("HTTP {}, in a reply that is not from Azure's API", response.status()),
        named => {
            let ids = [("request", "x-ms-request-id"), ("correlation", "x-ms-correlation-request-id")];
            let id = |(label, header)| {
                Some(format!(", {label} {}", response.headers().get::<&str>(header)?.to_str().ok()?))
            };
            let named = if codes.contains(&code) { code } else { named };
            format!(
                "{} (HTTP {http} {}{})",
                describe(&error),
                quote(named),
                ids.into_iter().filter_map(id).collect::<String>()
            )
        }
    };
    let foreign = error.text("/code").is_empty();
    let error = Error::permanent(message).with_code(code).with_retry_after(retry_after(response.headers()));
    match (http, code) {
        (429, _) => error.with_kind(Kind::Throttled),
        (408 | 500 | 502..=504, _) => error.with_kind(effect.unclear()),
        _ if foreign => error.advise("Check the cloud and proxy settings."),
        // Only the message tells that Entra does not have a new identity yet.
        _ if error.message.contains("MS Graph resource not found") => {
            error.with_kind(Kind::NotVisibleYet).with_patience(DIRECTORY_PATIENCE)
        }
        (404, UNEXPLAINED) => error,
        (404, _) => error.with_kind(Kind::Gone),
        (409, "ConflictError" | "AnotherOperationInProgress" | CREDENTIALS_BUSY) => {
            error.with_kind(Kind::Transient)
        }
        (409, "ScopeLocked") => error.advise("Remove the management lock first."),
        (409, _) => error.with_kind(Kind::Conflict),
        (403, FIREWALL) => error.advise("Admit this machine in the vault's `networkAcls`."),
        (403, NOT_PUBLIC) => error.advise("Run this where the vault's private endpoint can be reached."),
        (403, AUTHORIZATION_FAILED | NO_ROLE | NO_POLICY) => {
            error.advise("Grant that permission to the identity in use.")
        }
        _ => error,
    }
}

/// The message of an `error` object, with those of its details.
pub fn describe(error: &Document) -> String {
    let details = error.items("/details").map(|detail| format!(" {}", detail.text("/message")));
    quote(&format!("{}{}", error.text("/message"), details.collect::<String>()))
}

/// For a read that a resource can do without.
pub fn is_withheld(error: &Error) -> bool {
    WITHHELD.iter().any(|code| error.has_code(code))
}

/// For a call about something that must exist, so that not-found means lag, or a typo.
pub fn not_visible_yet(error: Error) -> Error {
    match error.kind {
        Kind::Gone => error.with_kind(Kind::NotVisibleYet).or_patience(VISIBILITY_PATIENCE),
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn sort(http: u16, body: Json) -> Error {
        let response = http::Response::builder().status(http).header("x-ms-request-id", "r-1");
        classify(&response.body(Default::default()).unwrap(), &Document(body), Effect::Read)
    }

    #[test]
    fn only_a_missing_object_is_gone() {
        assert_eq!(sort(404, json!({"error": {"code": "SecretNotFound"}})).kind, Kind::Gone);
        for body in [json!(null), json!({}), json!({"error": {"code": "SubscriptionNotFound"}})] {
            assert_eq!(sort(404, body).kind, Kind::Permanent);
        }
    }

    #[test]
    fn the_inner_code_decides_and_the_message_has_the_request_id() {
        let body =
            json!({"error": {"code": "Conflict", "message": "Held.", "innerError": {"code": RECOVERABLE}}});
        let error = sort(409, body);
        assert!(error.has_code(RECOVERABLE));
        assert_eq!(error.message, "Held. (HTTP 409 ObjectIsDeletedButRecoverable, request r-1)");
    }
}
