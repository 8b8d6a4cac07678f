//! Google credentials: which are used, how their tokens live, and what goes with each call.

mod executable;
mod headers;
mod precedence;
mod renewal;
mod sources;

use std::path::Path;

use serde_json::{Value as Json, json};
use steady_sim::{LogEntry, Simulator, google};
use steady_tests::kit::engine::{Rejection, Session, Setup, Stored};

const USER: &str = "ada@example.com";
const ROBOT: &str = "robot@steady-sim.iam.gserviceaccount.com";
const DEPLOYER: &str = "deployer@steady-sim.iam.gserviceaccount.com";
const AUDIENCE: &str =
    "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/ci/providers/ci";

/// A provider with these settings and variables, and no other credentials.
fn setup(sim: &Simulator, config: Json, variables: &[(&str, &str)]) -> Setup {
    let base = [("GOOGLE_PROJECT", google::PROJECT), ("GCE_METADATA_HOST", "machine.test")];
    let environment = base.iter().chain(variables).map(|(name, value)| (name.to_string(), value.to_string()));
    Setup { config, environment: environment.collect(), ..Setup::new(sim) }
}

fn with_file(sim: &Simulator, file: &Json) -> Setup {
    setup(sim, json!({ "gcpCredentials": file.to_string() }), &[])
}

fn user(sim: &Simulator) -> Json {
    sim.google().user_credentials(USER)
}

fn external(source: Json) -> Json {
    json!({
        "type": "external_account",
        "audience": AUDIENCE,
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": "https://sts.googleapis.com/v1/token",
        "credential_source": source,
    })
}

fn write(path: &Path, content: impl AsRef<[u8]>) -> String {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
    path.to_str().unwrap().into()
}

async fn create_ring(session: &Session, name: &str) -> Result<Stored, Rejection> {
    let urn = Session::urn("steady:gcp/kms:KeyRing", name);
    session.check_and_create(&urn, &json!({ "location": "global" })).await
}

/// Makes one call to KMS in a new process, and gives what the simulator saw of it.
async fn call(setup: &Setup) -> Result<LogEntry, Rejection> {
    setup.sim.clear_requests();
    create_ring(&Session::start(setup).await?, "ring").await?;
    Ok(setup.sim.requests().pop().unwrap())
}

async fn caller(setup: &Setup) -> String {
    call(setup).await.unwrap().principal.unwrap()
}

fn token_calls(sim: &Simulator) -> Vec<LogEntry> {
    sim.requests().into_iter().filter(|request| request.token_call).collect()
}
