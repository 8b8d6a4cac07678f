//! How the simulated vCenter and image host behave.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{DATACENTER, DATASTORE, MACHINE, MACHINE_UUID};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// False for a vCenter that has `/rest` only.
    pub serves_api: bool,
    #[serde(rename = "loginIdleSeconds", with = "crate::seconds")]
    pub login_idle: Duration,
    #[serde(rename = "loginLifetimeSeconds", with = "crate::seconds")]
    pub login_lifetime: Duration,
    /// Whether the search for machines takes the REST API's login, as from vCenter 8.0 Update 3 on.
    pub shares_logins: bool,
    pub remembers_client_tokens: bool,
    /// The host in upload addresses.
    pub upload_host: String,
    /// How long vCenter takes over a file that it downloads itself.
    #[serde(rename = "pullSeconds", with = "crate::seconds")]
    pub pull_time: Duration,
    /// How long each step of a subscribed library's first sync takes: its items appear, they list
    /// their files, and unless it is on demand, the files arrive.
    #[serde(rename = "syncStepSeconds", with = "crate::seconds")]
    pub sync_step: Duration,
    /// The thumbprint of each host whose certificate is from an authority that vCenter does not know.
    pub private_certificates: BTreeMap<String, String>,
    /// Whether an error says so when a certificate is its cause.
    pub names_certificates: bool,
    /// An update session ends as `DONE`, and its item stays empty.
    pub loses_files: bool,
    /// Whether the image host honours `Range`.
    pub serves_ranges: bool,
    pub datacenters: Vec<Datacenter>,
    pub machines: Vec<Machine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Datacenter {
    pub id: String,
    pub name: String,
    pub datastores: Vec<Datastore>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Datastore {
    pub id: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    pub id: String,
    pub uuid: String,
    /// Its capture fails.
    #[serde(default)]
    pub running: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let datastores = [(DATASTORE, "fast"), ("datastore-12", "slow")];
        let datastores = datastores.map(|(id, name)| Datastore { id: id.into(), name: name.into() }).into();
        let machines = [(MACHINE, MACHINE_UUID), ("vm-43", "4210f0a3-6c1e-4b7d-9a02-5eed00000043")];
        Self {
            serves_api: true,
            login_idle: Duration::from_mins(30),
            login_lifetime: Duration::from_hours(48),
            shares_logins: true,
            remembers_client_tokens: true,
            upload_host: "vcenter.internal.example:443".into(),
            pull_time: Duration::from_secs(2),
            sync_step: Duration::from_secs(10),
            private_certificates: BTreeMap::new(),
            names_certificates: true,
            loses_files: false,
            serves_ranges: true,
            datacenters: vec![Datacenter { id: DATACENTER.into(), name: "lab".into(), datastores }],
            machines: machines
                .map(|(id, uuid)| Machine { id: id.into(), uuid: uuid.into(), running: false })
                .into(),
        }
    }
}
