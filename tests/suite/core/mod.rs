//! What holds whatever the cloud.

mod conformance;
mod exchanges;
mod histories;
mod protocol;
mod recordings;
mod released;
mod retries;
mod round_trips;
mod routing;
mod takeover;
