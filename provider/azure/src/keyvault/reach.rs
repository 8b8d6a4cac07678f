//! Reaching a vault. Its URL follows from its name, so no call needs a list, and Resource Manager
//! is asked only before a first write and when the vault does not answer.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use steady_core::context::Context;
use steady_core::error::{Error, Kind, Result};
use steady_core::net::{Effect, retry};
use steady_core::resource::Return;
use steady_core::sync::lock;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::call::{AzureCall, Reply};
use crate::document::Document;
use crate::errors::{
    AUTHORIZATION_FAILED, FIREWALL, NO_POLICY, NO_ROLE, NOT_PUBLIC, RECOVERABLE, UNANSWERED, UNEXPLAINED,
    not_visible_yet,
};
use crate::formats::AzureDate;
use crate::recent::LONGEST_LAG;
use crate::{Azure, ResourceId, arm, tags};

/// The code of a not-found that is about the vault itself.
pub const VAULT_GONE: &str = "VaultGone";

/// A refusal looks the same whether the grant is on its way or was never made.
const ROLE_PATIENCE: Duration = Duration::from_mins(5);
const POLICY_PATIENCE: Duration = Duration::from_mins(1);

/// How long a change that this run has made may take to reach the vault.
const NEW_GRANT_LAG: Duration = Duration::from_mins(5);
const NEW_FIREWALL_LAG: Duration = Duration::from_mins(1);

const DNS_PATIENCE: Duration = Duration::from_mins(5);
const YOUTH: Duration = Duration::from_mins(15);
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// Whether a call may be the first to use a new grant.
#[derive(Clone, Copy, PartialEq)]
pub enum Grant {
    Awaited,
    Established,
    /// The caller does without the answer, so no refusal is waited out.
    Optional,
}

#[derive(Clone, Copy)]
enum Standing {
    Gone,
    /// Too new for its host to be sure to resolve.
    Young,
    /// Older, or not to be read by this principal.
    Other,
}

/// What a run's calls share about one vault.
#[derive(Default)]
pub struct Vault {
    /// Held while the vault or its access policies are written. Azure refuses writes that overlap.
    pub writing: tokio::sync::Mutex<()>,
    recovered: AtomicBool,
    /// By the codes of refusals: until when they may be older than a change that this run has made.
    lagging: Mutex<HashMap<&'static str, Instant>>,
    /// Set once the name is known to be this vault's. Holds the date that it was deleted on, if an
    /// earlier run recovered it.
    verified: OnceCell<Option<AzureDate>>,
    /// What Resource Manager last said, and when it was asked.
    standing: tokio::sync::Mutex<Option<(Instant, Standing)>>,
}

impl Vault {
    pub fn note_new_grants(&self) {
        lock(&self.lagging).extend([NO_POLICY, NO_ROLE].map(|code| (code, Instant::now() + NEW_GRANT_LAG)));
    }

    pub fn note_new_firewall(&self) {
        lock(&self.lagging)
            .extend([FIREWALL, NOT_PUBLIC].map(|code| (code, Instant::now() + NEW_FIREWALL_LAG)));
    }

    fn may_lag(&self, refusal: &Error) -> bool {
        lock(&self.lagging).iter().any(|(code, until)| refusal.has_code(code) && Instant::now() < *until)
    }

    pub fn note_recovered(&self) {
        self.recovered.store(true, Ordering::Relaxed);
    }

    /// Whether this run brought the vault back, and with it whatever it held.
    pub fn was_recovered(&self) -> bool {
        self.recovered.load(Ordering::Relaxed)
    }

    /// When an item came back with the vault, if nobody has written it since.
    pub fn brought_back(&self, item: &Document) -> Option<Return> {
        if self.was_recovered() {
            return Some(Return::ThisRun);
        }
        let (deleted, written) = ((*self.verified.get()?)?, item.get::<i64>("/attributes/updated")?);
        (written <= deleted.as_second()).then_some(Return::EarlierRun)
    }
}

#[derive(Default)]
struct Vaults(Mutex<HashMap<String, Arc<Vault>>>);

impl Azure {
    pub(super) fn vault_state(&self, id: &ResourceId) -> Arc<Vault> {
        lock(&self.extensions.get::<Vaults>().0).entry(id.to_string().to_lowercase()).or_default().clone()
    }
}

impl Azure {
    /// Makes sure that the name still belongs to the vault in `id`: once purged, anyone can take it.
    pub(super) async fn verify_vault(&self, cx: &Context, id: &ResourceId) -> Result<()> {
        retry(cx, || async { self.confirm_vault(cx, id).await.map_err(not_visible_yet) }).await
    }

    /// The same, with no wait for a vault that is not found.
    pub(super) async fn confirm_vault(&self, cx: &Context, id: &ResourceId) -> Result<()> {
        let verify = async || match self.call(cx, &arm::reading(id)).await {
            // Rights inside a vault need none in Resource Manager.
            Err(error) if error.has_code(AUTHORIZATION_FAILED) => Ok(None),
            other => other.map(|reply| tags::deletion_date(&reply.body)),
        };
        cx.until_stopped(self.vault_state(id).verified.get_or_try_init(verify)).await?.map(drop)
    }

    /// Makes a call to a vault that is safe to repeat.
    pub(super) async fn call_vault(
        &self,
        cx: &Context,
        id: &ResourceId,
        call: &AzureCall,
        grant: Grant,
    ) -> Result<Reply> {
        retry(cx, || async { self.attempt_vault(cx, id, call, grant).await.map_err(passing) }).await
    }

    /// Sends a call to a vault once.
    pub(super) async fn attempt_vault(
        &self,
        cx: &Context,
        id: &ResourceId,
        call: &AzureCall,
        grant: Grant,
    ) -> Result<Reply> {
        let error = match self.attempt(cx, call).await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        if grant != Grant::Optional && error.has_code(NO_ROLE) && self.recent.has_grant_on(id) {
            return Err(error.with_kind(Kind::NotVisibleYet).with_patience(LONGEST_LAG));
        }
        if grant != Grant::Optional && self.vault_state(id).may_lag(&error) {
            return Err(error.with_kind(Kind::NotVisibleYet).with_patience(NEW_GRANT_LAG));
        }
        for (code, patience) in [(NO_ROLE, ROLE_PATIENCE), (NO_POLICY, POLICY_PATIENCE)] {
            if error.has_code(code) && grant == Grant::Awaited {
                return Err(error.with_kind(Kind::NotVisibleYet).with_patience(patience));
            }
        }
        let silent = error.has_code(UNANSWERED) && error.kind == Kind::Transient;
        if !silent && !error.has_code(UNEXPLAINED) {
            return Err(error);
        }
        Err(match self.standing(cx, id).await {
            Standing::Gone => Error::new(Kind::Gone, format!("{id} does not exist")).with_code(VAULT_GONE),
            Standing::Young if error.patience.is_some() => error.with_patience(DNS_PATIENCE),
            _ => error,
        })
    }

    /// Calls that find a vault silent together share one question.
    async fn standing(&self, cx: &Context, id: &ResourceId) -> Standing {
        let (vault, failed) = (self.vault_state(id), Instant::now());
        let Ok(mut known) = cx.until_stopped(vault.standing.lock()).await else { return Standing::Other };
        if let Some((_, standing)) = known.filter(|(asked, _)| *asked >= failed) {
            return standing;
        }
        let (asked, now) = (Instant::now(), (self.credentials.issuer.clock)());
        let is_young = |created: Timestamp| now.duration_since(created).unsigned_abs() < YOUTH;
        let standing = match self.get(cx, id).await {
            Ok(None) => Standing::Gone,
            Ok(Some(live))
                if arm::is_busy(&live) || live.get("/systemData/createdAt").is_some_and(is_young) =>
            {
                Standing::Young
            }
            _ => Standing::Other,
        };
        known.insert((asked, standing)).1
    }

    /// Waits until a new vault's host gives any answer, so that whatever comes next can use it.
    pub(super) async fn await_host(&self, cx: &Context, id: &ResourceId) -> Result<()> {
        let url = self.cloud(cx).await?.vault(&id.name())?;
        let probe = || async {
            let request = http::Request::get(format!("{url}secrets"))
                .body(Default::default())
                .map_err(Error::permanent)?;
            let reply = self.network.send(cx, request, Effect::Read, PROBE_TIMEOUT).await;
            reply.map_err(|error| error.during("the vault's DNS is not ready").with_patience(DNS_PATIENCE))
        };
        if let Err(error) = retry(cx, probe).await {
            cx.ensure_running()?;
            cx.report.warn(format!("{id} exists, but cannot be reached from here: {error}"));
        }
        Ok(())
    }
}

/// A vault's conflicts end by themselves, except that with a soft-deleted object.
pub fn passing(error: Error) -> Error {
    match error.kind {
        Kind::Conflict if !error.has_code(RECOVERABLE) => error.with_kind(Kind::Transient),
        _ => error,
    }
}
