//! EC2, and the launch configurations of Auto Scaling.

mod images;
mod instance;
mod launch_configuration;
mod launch_template;

use serde_json::{Value as Json, json};
use steady_core::error::Result;
use steady_core::format::{Base64, Text};
use steady_core::resource::Problems;
use steady_core::value::{Field, Properties};

pub use self::images::GetAmi;
pub use self::instance::Instance;
pub use self::launch_configuration::LaunchConfiguration;
pub use self::launch_template::LaunchTemplate;
use super::client::Client;
use super::formats::UserData;
use super::known::Known;
use super::tags::{self, Edit, Tags};

const USER_DATA: Field<UserData> = Field::new("userData");
const USER_DATA_BASE64: Field<Base64> = Field::new("userDataBase64");

fn is_id(text: &str, prefix: &str) -> bool {
    text.strip_prefix(prefix)
        .is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric()))
}

fn is_burstable(instance_type: &str) -> bool {
    instance_type.strip_prefix('t').is_some_and(|rest| rest.starts_with(|c: char| ('2'..='9').contains(&c)))
}

/// Whether a root device, such as `/dev/sda1`, is a partition of the disk at `mapped`.
fn is_partition_of(root_device: &str, mapped: &str) -> bool {
    root_device.trim_end_matches(|c: char| c.is_ascii_digit()) == mapped
}

/// `false` cannot undo the encryption of a snapshot or an account, and only gets a launch refused.
fn encryption(declared: Option<bool>) -> Option<bool> {
    declared.filter(|encrypted| *encrypted)
}

/// EC2 refuses a specification with no tags.
fn tag_specification(resource_type: &str, tags: &Tags) -> Option<Json> {
    (!tags.is_empty()).then(|| json!({"ResourceType": resource_type, "Tag": tags::to_wire(tags)}))
}

async fn retag(ec2: &Client<'_>, id: &str, edit: Edit) -> Result<()> {
    if !edit.remove.is_empty() {
        let keys: Vec<_> = edit.remove.iter().map(|key| json!({"Key": key})).collect();
        ec2.write("DeleteTags", json!({"ResourceId": [id], "Tag": keys})).await?;
    }
    if !edit.set.is_empty() {
        ec2.write("CreateTags", json!({"ResourceId": [id], "Tag": tags::to_wire(&edit.set)})).await?;
    }
    Ok(())
}

fn check_user_data(inputs: &Properties, problems: &mut Problems) {
    problems.if_both(inputs, USER_DATA, USER_DATA_BASE64);
}

/// The user data that one of its two inputs gives.
fn user_data(text: Option<&UserData>, encoded: Option<&Base64>) -> Option<Base64> {
    text.map(UserData::encoded).or(encoded.cloned())
}

/// User data as the two outputs: in the one that held it before, or else as text if it is text.
fn shown_user_data(live: Option<Base64>, known: &Known) -> (Option<UserData>, Option<Base64>) {
    let Some(data) = live.filter(|data| !data.0.is_empty()) else { return (None, None) };
    let in_base64 = data.to_string().parse::<UserData>().ok();
    if let Some(text) = known.get(USER_DATA).filter(|text| in_base64.is_some_and(|live| live.same(text))) {
        return (Some(text), None);
    }
    match UserData::decode(&data).filter(|_| known.get(USER_DATA_BASE64).is_none()) {
        Some(text) => (Some(text), None),
        None => (None, Some(data)),
    }
}
