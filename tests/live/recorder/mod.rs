//! Records a run's traffic from outside the plugin, which has no switch for that.

mod proxy;
mod scrubber;
mod traffic;

use std::net::Ipv4Addr;
use std::sync::Arc;

use serde_json::json;
use steady_core::net::basic_login;
use steady_sim::Authority;
use steady_vsphere::types::Settings;
use tokio::net::TcpListener;

use self::proxy::{Failure, Proxy};
use self::scrubber::Scrubber;
use super::clouds::Cloud;
use super::host::{Host, random_word};
use super::journal::Journal;
use crate::kit::engine::Setup;
use crate::kit::values::with;
use crate::replay::recording::Exchange;

pub struct Recorder {
    cloud: Cloud,
    proxy: Arc<Proxy>,
    url: String,
    authority_file: String,
}

impl Recorder {
    pub async fn start(cloud: Cloud, host: &Host, journal: &Journal) -> Result<Self, Failure> {
        let (socket, password) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, random_word(20));
        let (authority, file) =
            (Authority::new("steady's recorder")?, host.scratch.path().join("authority.pem"));
        std::fs::write(&file, authority.pem())?;
        let settings = host.settings::<Settings>();
        let unverified =
            settings.vsphere_server.as_ref().filter(|_| settings.vsphere_allow_unverified_ssl == Some(true));
        let proxy = Arc::new(Proxy {
            network: host.provider.service().map_err(|error| error.to_string())?,
            authority,
            login: basic_login(b"steady", password.as_bytes()).map_err(|error| error.to_string())?,
            unverified: unverified.map(|server| server.0.origin()),
            journal: journal.clone(),
            is_kept: Box::new(move |request| traffic::is_about_resources(cloud, request)),
            kept: Default::default(),
            reachable: Default::default(),
        });
        let url = format!("http://steady:{password}@{}", socket.local_addr()?);
        tokio::spawn(proxy.clone().serve(socket));
        Ok(Self { cloud, proxy, url, authority_file: file.display().to_string() })
    }

    pub fn attach(&self, mut setup: Setup) -> Setup {
        // The user's exemptions apply on the far side, so here the list names no real host.
        let route = json!({"proxy": self.url, "noProxy": "none.invalid", "caBundle": self.authority_file});
        setup.config = with(&setup.config, &route);
        if self.cloud == Cloud::Azure {
            // `az` is handed the proxy but not its authority, and trusts one bundle only.
            setup.environment.retain(|name, _| !name.eq_ignore_ascii_case("no_proxy"));
            let for_az = [("REQUESTS_CA_BUNDLE", &*self.authority_file), ("no_proxy", "169.254.169.254")];
            setup.environment.extend(for_az.map(|(name, value)| (name.into(), value.into())));
        }
        setup
    }

    /// The recording, and the scrubber that has cleaned it, for other text to match.
    pub fn finish(self, host: &Host, private: &[(String, &str)]) -> (Scrubber, Vec<Exchange>) {
        let kept = std::mem::take(&mut *self.proxy.kept.lock().unwrap());
        let mut scrubber = Scrubber::default();
        private.iter().for_each(|(text, stand_in)| scrubber.replace(text, stand_in));
        scrubber.conceal_variables(&host.provider.platform.environment);
        for (request, _) in &kept {
            traffic::credentials(request).for_each(|credential| scrubber.conceal(credential));
            traffic::hosts(self.cloud, request)
                .iter()
                .for_each(|(host, usual)| scrubber.replace(host, usual));
        }
        let mut recording = traffic::exchanges(self.cloud, &kept, &host.prefix);
        scrubber.recording(&mut recording, traffic::secret_members(self.cloud));
        (scrubber, recording)
    }
}
