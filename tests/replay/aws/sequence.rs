//! Brings the simulated AWS to the state that a recorded call met, by following the recording.

use serde_json::json;
use steady_sim::Simulator;
use steady_sim::aws::IMAGE;

use super::super::cloud::Cloud;
use super::super::exchange::{members, text};
use super::super::stage::Stage;
use super::scene::{Scene, new_policy, new_role};
use super::{Aws, action};
use crate::cases::aws::READ_ONLY;
use crate::kit::values::{texts, with};
use crate::replay::recording::Exchange;

/// The parameters that name the objects of a call.
const SUBJECTS: [&str; 12] = [
    "AliasName",
    "IamInstanceProfile",
    "InstanceId",
    "InstanceProfileName",
    "KeyId",
    "LaunchConfigurationName",
    "LaunchTemplateId",
    "LaunchTemplateName",
    "PolicyArn",
    "RoleName",
    "TargetKeyId",
    "VolumeId",
];

/// A call about the recording's own objects is made as it was. Any other gets an account to itself.
pub fn prepare(stage: &mut Stage, entry: &Exchange) -> Result<Exchange, String> {
    let is_not_found = Aws.refusal(entry).is_not_found;
    if entry.request.is_object() && (is_not_found || can_follow(stage, entry)?) {
        return Ok(Exchange::of_action(action(entry), entry.request.clone()));
    }
    let aside = stage.aside.insert(Box::new(Stage { cloud: stage.cloud, ..Stage::new(Simulator::new()) }));
    Ok(Exchange::of_action(action(entry), Scene { stage: aside, is_empty: is_not_found }.request(entry)?))
}

/// Whether the simulator has the objects that the call names. A stand-in will do for a write, but
/// would not read like the real one.
fn can_follow(stage: &mut Stage, entry: &Exchange) -> Result<bool, String> {
    let created = action(entry).split_once(":Create").map(|(_, kind)| format!("{kind}Name"));
    let removes = [":Delete", ":Detach", ":Remove"].iter().any(|verb| action(entry).contains(verb));
    let named = members(&entry.request).into_iter().chain(members(&entry.response["Aliases"]));
    let named = named.flat_map(|(kind, value)| texts(value).into_iter().map(move |name| (kind, name)));
    for (kind, name) in named {
        if entry.succeeded() {
            borrow_surroundings(stage, &name)?;
        }
        let mark = format!("stand-in for {name}");
        let is_there = if !SUBJECTS.contains(&kind.trim_end_matches('s')) {
            true
        } else if entry.succeeded() && created.as_deref() == Some(kind) {
            stage.meet(&name);
            true
        } else if stage.met.contains(&mark) {
            !Aws.is_read(entry)
        } else if stage.met.contains(&name.to_lowercase()) || stage.renames.contains_key(&name) {
            true
        } else {
            let may_stand_in = entry.succeeded() && !Aws.is_read(entry) && !removes;
            may_stand_in && make_stand_in(stage, kind, &name)? && stage.met.insert(mark)
        };
        if !is_there {
            return Ok(false);
        }
    }
    Ok(true)
}

fn make_stand_in(stage: &mut Stage, kind: &str, name: &str) -> Result<bool, String> {
    let make = |action, params| stage.seed(&Exchange::of_action(action, params));
    let short = name.rsplit('/').next().unwrap_or_default();
    let role = |name: &str| make("iam:CreateRole", with(&new_role(&json!({})), &json!({"RoleName": name})));
    let own = match kind {
        "RoleName" => return role(name).map(|_| true),
        "InstanceProfileName" => return make("iam:CreateInstanceProfile", json!({kind: name})).map(|_| true),
        "IamInstanceProfile" => {
            let (profile, holder) = (json!({"InstanceProfileName": short}), format!("{short}-stand-in"));
            let made = make("iam:CreateInstanceProfile", profile.clone())?;
            role(&holder)?;
            make("iam:AddRoleToInstanceProfile", with(&profile, &json!({"RoleName": holder})))?;
            if name == short { name.into() } else { made["InstanceProfile"]["Arn"].clone() }
        }
        "PolicyArn" => {
            let policy = with(&new_policy(&json!({})), &json!({"PolicyName": short}));
            make("iam:CreatePolicy", policy)?["Policy"]["Arn"].clone()
        }
        "KeyId" | "TargetKeyId" => make("kms:CreateKey", json!({}))?["KeyMetadata"]["KeyId"].clone(),
        _ => return Ok(false),
    };
    stage.renames.insert(name.into(), text(&own).into());
    Ok(true)
}

/// Lets the simulator's image, network and AWS policy stand for those that the account already had.
fn borrow_surroundings(stage: &mut Stage, name: &str) -> Result<(), String> {
    let first = |action, at| {
        let list = stage.seed(&Exchange::of_action(action, json!({})))?;
        Ok::<_, String>(list.pointer(at).map(text).unwrap_or_default().to_owned())
    };
    let own = match name.split_once('-').unwrap_or_default().0 {
        _ if stage.renames.contains_key(name) => return Ok(()),
        "ami" => IMAGE.into(),
        "subnet" => first("ec2:DescribeSubnets", "/Subnets/0/SubnetId")?,
        "sg" => first("ec2:DescribeSecurityGroups", "/SecurityGroups/0/GroupId")?,
        "vpc" => first("ec2:DescribeVpcs", "/Vpcs/0/VpcId")?,
        _ if name.starts_with("arn:") && name.contains(":iam::aws:policy/") => READ_ONLY.into(),
        _ => return Ok(()),
    };
    stage.renames.insert(name.into(), own);
    Ok(())
}
