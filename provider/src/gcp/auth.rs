//! Google credentials.

use secrecy::SecretString;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::run::{Run, Service};

pub struct Credentials {
    access_token: Option<SecretString>,
}

impl Service for Credentials {
    fn start(run: &Run) -> Result<Self> {
        Ok(Self { access_token: run.settings.gcp_access_token.as_deref().map(|token| token.trim().into()) })
    }
}

impl Credentials {
    pub async fn token(&self, _cx: &Context) -> Result<SecretString> {
        self.access_token.clone().ok_or_else(|| {
            Error::permanent("no Google credentials were found").advise("Set GOOGLE_OAUTH_ACCESS_TOKEN.")
        })
    }

    /// Takes note that the API refused a token, and says whether another attempt can help.
    pub async fn refused(&self, _token: &SecretString, error: Error) -> Error {
        error.advise("An access token cannot be renewed; supply a new one.")
    }
}
