//! A sample of the sweep, and proof that it can fail. `make sweep` runs all of it.

use serde_json::json;
use steady_core::error::{OrGone, Result};
use steady_core::net::retry;
use steady_core::resource::{Deletion, Facts, Lead, Op, Prior, Reading, Resource, State, StateOf};
use steady_gcp::formats::kms::VersionName;
use steady_gcp::kms::Kms;
use steady_gcp::kms::wire::Version;
use steady_gcp::types::Settings;
use steady_gcp::types::gcp_kms::CryptoKeyVersionInputs;
use steady_tests::cases;
use steady_tests::kit::conformance::Case;
use steady_tests::kit::conformance::sweep::{Report, Selection, sweep};
use steady_tests::kit::engine::with_stand_in;

#[test]
fn a_sample_of_the_sweep_has_no_failures() {
    let cases = cases::all();
    let report = sweep(&cases, &Selection::default().sharing(300, &cases));
    assert!(report.failures.is_empty(), "{}", report.failures.join("\n\n"));
    assert!(cases.iter().all(|case| report.by_case[case.name].0 > 0));
}

/// These read an object again in mid-operation, and a sample seldom hits that read.
#[test]
fn secrets_and_certificates_survive_a_stale_read_at_every_request() {
    let names = ["gcp/Secret", "gcp/SecretVersion", "azure/Certificate", "azure/Certificate+imported"];
    let mut cases = cases::all();
    cases.retain(|case| names.contains(&case.name));
    let report = sweep(&cases, &Selection { trouble: Some("stale-read".into()), ..Selection::default() });
    assert_eq!((report.failures, report.by_case.len()), (vec![], names.len()));
}

const NO_FLAW: u8 = 0;
const RESENDS_CREATE: u8 = 1;
const NO_PARTIAL_STATE: u8 = 2;
const ANY_ERROR_MEANS_GONE: u8 = 3;
const DELETE_TRUSTS_THE_REPLY: u8 = 4;
const DELETE_SWALLOWS_ERRORS: u8 = 5;
const DELETE_TAKES_A_NEIGHBOUR: u8 = 6;
const NEVER_RETRIES: u8 = 7;

/// A key version with one mistake that providers commonly make.
struct Careless<const FLAW: u8>;

impl<const FLAW: u8> Careless<FLAW> {
    fn state(id: &VersionName, version: &Version) -> StateOf<Self> {
        let outputs = json!({
            "cryptoKey": id.key.to_string(), "name": id.to_string(), "state": version.state,
            "algorithm": "", "protectionLevel": "", "generateTime": "",
        });
        State { id: id.clone(), outputs: serde_json::from_value(outputs).unwrap(), facts: Facts::default() }
    }

    fn sweep(fault: &str) -> Report {
        let sound = cases::all().into_iter().find(|case| case.name == "gcp/CryptoKeyVersion").unwrap();
        let case = Case { catalog: with_stand_in::<Self>(), updates: vec![], replacements: vec![], ..sound };
        sweep(&[case], &Selection { trouble: Some(fault.into()), ..Selection::default() })
    }

    #[track_caller]
    fn assert_caught(fault: &str, said: &str) {
        assert_eq!(Careless::<NO_FLAW>::sweep(fault).failures, [""; 0]);
        let failures = Self::sweep(fault).failures.join("\n");
        assert!(failures.contains(said), "`{said}` is not in: {failures}");
        assert!(
            failures.contains(&format!(
                "make sweep SWEEP='--case gcp/CryptoKeyVersion --fault {fault} --request "
            ))
        );
    }
}

impl<const FLAW: u8> Resource for Careless<FLAW> {
    type Inputs = CryptoKeyVersionInputs;
    type Api = Kms;
    type Id = VersionName;

    fn parse_id(text: &str, settings: &Settings) -> Result<VersionName> {
        VersionName::parse(text, settings)
    }

    async fn create(op: &Op<'_, Self>, want: &Self::Inputs) -> Result<StateOf<Self>> {
        let (key, body) = (want.crypto_key.resolve(op.settings())?, json!({}));
        let version = match FLAW {
            RESENDS_CREATE => retry(op.cx, || op.api.create_version(op.cx, &key, &body)).await?,
            NEVER_RETRIES => op.api.create_version(op.cx, &key, &body).await?,
            _ => op.api.add_version(op.cx, &key, &body, &drop).await?,
        };
        let id = key.version(version.number);
        if FLAW != NO_PARTIAL_STATE {
            op.exists(&Self::state(&id, &version))?;
        }
        Ok(Self::state(&id, &op.api.settled(op.cx, &id, None).await?))
    }

    async fn locate(op: &Op<'_, Self>, want: &Self::Inputs) -> Result<Vec<Lead>> {
        let key = want.crypto_key.resolve(op.settings())?;
        let newest = op.api.census(op.cx, &key, |_| false).await?.living.filter(|it| it.number > 1);
        Ok(Vec::from_iter(newest.map(|it| Lead::at(key.version(it.number)))))
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &VersionName,
        _prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        Ok(match op.api.version(op.cx, id).await.or_gone() {
            Err(error) if FLAW == ANY_ERROR_MEANS_GONE => Reading::Ended(error.to_string().into()),
            read => match read? {
                None => Reading::Absent,
                Some(version) if version.is_dead() => Reading::Ended(version.state.into()),
                Some(version) => Reading::Live(Self::state(id, &version)),
            },
        })
    }

    async fn delete(op: &Op<'_, Self>, id: &VersionName, _prior: &Prior) -> Result<Deletion> {
        let ended = match FLAW {
            DELETE_TRUSTS_THE_REPLY => op.api.destroy_version(op.cx, id).await.map(drop),
            _ => op.api.end_version(op.cx, id).await.map(drop),
        };
        match FLAW {
            DELETE_SWALLOWS_ERRORS => {}
            DELETE_TAKES_A_NEIGHBOUR if ended.is_err() => {
                drop(op.api.end_version(op.cx, &id.key.version(1)).await?)
            }
            _ => ended?,
        }
        Ok(Deletion::Done)
    }
}

#[test]
fn the_sweep_catches_careless_resources() {
    Careless::<RESENDS_CREATE>::assert_caught("applied-500", "is live, but not in the state");
    Careless::<NO_PARTIAL_STATE>::assert_caught("cancel", "is live, but not in the state");
    Careless::<ANY_ERROR_MEANS_GONE>::assert_caught("403", "is live, but not in the state");
    Careless::<NEVER_RETRIES>::assert_caught("429", "cannot add a version");
    Careless::<DELETE_SWALLOWS_ERRORS>::assert_caught("403", "is live, but not in the state");
    Careless::<DELETE_TAKES_A_NEIGHBOUR>::assert_caught("403", "the bystander");
}

#[test]
fn the_lifecycle_judges_a_delete_by_the_state_that_it_reached() {
    assert_eq!(Careless::<DELETE_TRUSTS_THE_REPLY>::sweep("applied-dropped").failures, [""; 0]);
}

/// One that stays keeps its fork of moto, and a whole sweep has thousands.
#[tokio::test(start_paused = true)]
async fn a_simulator_with_a_ctrl_c_hook_ends_with_its_trial() {
    let case = steady_tests::cases::all().remove(0);
    let (mut trial, witness) = (super::Trial::new(&case), std::sync::Arc::new(()));
    let (interrupt, held) = (trial.stack.interrupter(), witness.clone());
    trial.sim.before(steady_sim::Selector::action("NeverSent"), move |_, _| {
        let _ = &held;
        interrupt();
    });
    trial.up(&case.inputs).await.unwrap();
    drop(trial);
    assert_eq!(std::sync::Arc::strong_count(&witness), 1);
}
