//! Where each service is, in every partition.

use super::formats::AwsRegion;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Product {
    AutoScaling,
    Ec2,
    Iam,
    Kms,
    SecretsManager,
    Sts,
}

impl Product {
    /// Its name in hosts and signatures.
    pub fn name(self) -> &'static str {
        match self {
            Self::AutoScaling => "autoscaling",
            Self::Ec2 => "ec2",
            Self::Iam => "iam",
            Self::Kms => "kms",
            Self::SecretsManager => "secretsmanager",
            Self::Sts => "sts",
        }
    }

    /// Its name in the shared configuration, in any case.
    pub(super) fn service_id(self) -> &'static str {
        match self {
            Self::AutoScaling => "Auto Scaling",
            Self::SecretsManager => "Secrets Manager",
            _ => self.name(),
        }
    }

    /// What comes before the action in a request's target, if the service speaks JSON.
    pub(super) fn json_target(self) -> Option<&'static str> {
        match self {
            Self::Kms => Some("TrentService"),
            Self::SecretsManager => Some(self.name()),
            _ => None,
        }
    }
}

struct Partition {
    region_prefix: &'static str,
    name: &'static str,
    domain: &'static str,
    dual_stack_domain: &'static str,
    iam_region: &'static str,
}

const fn partition(
    [region_prefix, name, domain, dual_stack_domain, iam_region]: [&'static str; 5],
) -> Partition {
    Partition { region_prefix, name, domain, dual_stack_domain, iam_region }
}

const STANDARD: Partition = partition(["", "aws", "amazonaws.com", "api.aws", "us-east-1"]);
const GOVERNMENT: &str = "aws-us-gov";
const OTHERS: [Partition; 7] = [
    partition(["cn-", "aws-cn", "amazonaws.com.cn", "api.amazonwebservices.com.cn", "cn-north-1"]),
    partition(["us-gov-", GOVERNMENT, "amazonaws.com", "api.aws", "us-gov-west-1"]),
    partition(["eusc-", "aws-eusc", "amazonaws.eu", "api.amazonwebservices.eu", "eusc-de-east-1"]),
    partition(["us-iso-", "aws-iso", "c2s.ic.gov", "api.aws.ic.gov", "us-iso-east-1"]),
    partition(["us-isob-", "aws-iso-b", "sc2s.sgov.gov", "api.aws.scloud", "us-isob-east-1"]),
    partition(["eu-isoe-", "aws-iso-e", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk", "eu-isoe-west-1"]),
    partition(["us-isof-", "aws-iso-f", "csp.hci.ic.gov", "api.aws.hci.ic.gov", "us-isof-south-1"]),
];

impl AwsRegion {
    fn lies_in(&self) -> &'static Partition {
        OTHERS.iter().find(|partition| self.0.starts_with(partition.region_prefix)).unwrap_or(&STANDARD)
    }

    pub fn partition(&self) -> &'static str {
        self.lies_in().name
    }
}

#[derive(Debug, PartialEq)]
pub struct Address {
    pub url: String,
    pub signing_region: String,
}

pub fn address(product: Product, region: &AwsRegion, fips: bool, dual_stack: bool) -> Address {
    let partition = region.lies_in();
    let is_iam = product == Product::Iam;
    // There the ordinary endpoints are the validated ones.
    let validated =
        partition.name == GOVERNMENT && (is_iam || (product.json_target().is_none() && !dual_stack));
    let flavour = if fips && !validated { "-fips" } else { "" };
    let signing_region = if is_iam { partition.iam_region } else { &region.0 };
    let place = match (partition.name, fips, dual_stack) {
        _ if !is_iam => format!("{signing_region}."),
        (GOVERNMENT, ..) => "us-gov.".into(),
        ("aws", _, true) | ("aws-cn" | "aws-eusc", false, true) => "global.".into(),
        ("aws", _, false) => String::new(),
        (_, false, false) | ("aws-iso" | "aws-iso-b", _, false) => {
            format!("{signing_region}.")
        }
        _ => String::new(),
    };
    // Its ordinary endpoints there answer over IPv6 too.
    let is_dual_already = product == Product::SecretsManager
        && matches!((partition.name, fips), ("aws" | GOVERNMENT, _) | ("aws-cn", false));
    let domain = if dual_stack && !is_dual_already { partition.dual_stack_domain } else { partition.domain };
    Address {
        url: format!("https://{}{flavour}.{place}{domain}", product.name()),
        signing_region: signing_region.to_owned(),
    }
}
