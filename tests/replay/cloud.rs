//! What a replay needs to know of each cloud. None of it comes from the provider, which it judges.

use serde_json::{Value as Json, json};
use steady_sim::Simulator;

use super::stage::Stage;
use crate::replay::recording::Exchange;

pub struct Entry {
    /// In its file.
    pub index: usize,
    pub cloud: &'static dyn Cloud,
    pub exchange: Exchange,
}

/// Something to import.
#[derive(Clone)]
pub struct Object {
    pub token: String,
    pub id: String,
    pub config: Json,
    /// By route. The first holds what was recorded, and the others stand in for what that is part of.
    pub replies: Vec<(String, Json)>,
    /// It is on its way out, so steady may take it for gone.
    pub ending: bool,
}

impl Object {
    pub fn new(kind: &str, id: impl ToString, route: impl ToString, reply: &Json) -> Self {
        let replies = vec![(route.to_string(), reply.clone())];
        Self {
            token: format!("steady:{kind}"),
            id: id.to_string(),
            config: json!({}),
            replies,
            ending: false,
        }
    }

    pub fn within(mut self, route: impl ToString, stand_in: Json) -> Self {
        self.replies.push((route.to_string(), stand_in));
        self
    }
}

pub struct Refusal {
    pub code: String,
    pub message: String,
    /// It says, beyond doubt, that an object does not exist.
    pub is_not_found: bool,
}

pub trait Cloud: Sync {
    /// Goes by the path, since a recording may have been made through any host. Signing in is no cloud's.
    fn owns(&self, call: &Exchange) -> bool;

    /// Undoes what scrubbing has broken, or says why the entry is no evidence.
    fn admit(&self, _sim: &Simulator, _entry: &mut Exchange) -> Result<(), String> {
        Ok(())
    }

    /// The same for calls that ask the same thing, their bodies aside.
    fn route(&self, call: &Exchange) -> String;

    fn is_read(&self, call: &Exchange) -> bool {
        call.method == "GET"
    }

    /// The objects that a successful reply shows.
    fn objects(&self, entry: &Exchange) -> Vec<Object>;

    fn refusal(&self, entry: &Exchange) -> Refusal;

    /// The object that a refusal is about, with the refusal as the reply to its read.
    fn subject(&self, entry: &Exchange) -> Option<Object>;

    /// The reply to a read that the recording lacks.
    fn emptiest(&self, call: &Exchange, object: &Object) -> Option<(u16, Json)>;

    /// Whether the entry is from before the API had this member.
    fn predates(&self, _entry: &Exchange, _member: &str) -> bool {
        false
    }

    /// Whether a member that only the simulator sends is a difference even if steady does not read it.
    fn has_own_simulator(&self) -> bool {
        true
    }

    /// Brings the simulator into the state that the entry met, and gives the call to make.
    fn prepare(&self, stage: &mut Stage, entry: &Exchange) -> Result<Exchange, String>;

    /// Whether the simulator's reply says that it does not have the call.
    fn is_not_simulated(&self, reply: &Exchange) -> bool;
}
