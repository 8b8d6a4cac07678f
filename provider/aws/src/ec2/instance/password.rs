//! The administrator's password of a Windows instance, which takes minutes to appear.

use serde::Deserialize;
use serde_json::json;
use steady_core::error::Result;
use steady_core::net::{Progress, wait_until};
use steady_core::resource::Review;

use super::api::Described;
use super::{Inputs, Outputs};
use crate::client::Client;

pub fn review(review: &mut Review<'_>) {
    if review.differs(Inputs::GET_PASSWORD_DATA) {
        review.require_update("`passwordData` follows `getPasswordData`", &[Outputs::PASSWORD_DATA.name]);
    }
}

pub async fn fetch(ec2: &Client<'_>, live: &Described, want: &Inputs) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        #[serde(default)]
        password_data: String,
    }
    if !want.get_password_data {
        return Ok(String::new());
    }
    if !live.platform.eq_ignore_ascii_case("windows") {
        ec2.cx.report.warn("`passwordData` stays empty, because only Windows makes a password");
        return Ok(String::new());
    }
    let look = || async {
        let reply: Reply = ec2.call_existing("GetPasswordData", json!({"InstanceId": ec2.subject})).await?;
        Ok(match reply.password_data.trim() {
            "" => Progress::Waiting("Windows to make its password".into()),
            data => Progress::Done(data.to_owned()),
        })
    };
    wait_until(&ec2.cx, look).await
}
