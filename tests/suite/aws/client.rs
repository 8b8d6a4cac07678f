//! Endpoints, regions and signatures. The simulator checks the signature and the encoding of every
//! request in every test.

use steady_aws::endpoints::{Product, address};
use steady_sim::aws::ACCESS_KEY;

use super::*;

#[tokio::test(start_paused = true)]
async fn every_partition_has_the_endpoints_that_botocore_gives() {
    let sim = Simulator::new();
    let regions = "eu-west-1 cn-northwest-1 us-gov-east-1 eusc-de-east-1 us-iso-west-1 us-isob-east-1 \
        eu-isoe-west-1 us-isof-east-1";
    for region in regions.split(' ') {
        for product in [
            Product::AutoScaling,
            Product::Ec2,
            Product::Iam,
            Product::Kms,
            Product::SecretsManager,
            Product::Sts,
        ] {
            for (fips, dual_stack) in [(false, false), (true, false), (false, true), (true, true)] {
                let ours = address(product, &region.parse().unwrap(), fips, dual_stack);
                let theirs = sim.aws().in_region(region).endpoint(product.name(), fips, dual_stack).unwrap();
                assert_eq!(
                    json!({"url": ours.url, "signingRegion": ours.signing_region}),
                    theirs,
                    "{region}"
                );
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_signature_and_an_unknown_property_are_refused() {
    let (sim, mut stack) = world();
    stack.setup.config = json!({"awsAccessKey": ACCESS_KEY, "awsSecretKey": "wrong"});
    stack.up(&[role(json!({}))]).await.unwrap_err().assert_says("SignatureDoesNotMatch");
    stack.up(&[instance(json!({"tenant": "host"}))]).await.unwrap_err().assert_says("tenant");
    assert_eq!(sim.request_count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_setting_wins_over_a_services_variable_which_wins_over_the_general_one() {
    let variables = [
        ("AWS_ENDPOINT_URL", "http://all.test"),
        ("AWS_ENDPOINT_URL_AUTO_SCALING", "http://scaling.test"),
        ("AWS_ENDPOINT_URL_IAM", "http://lost.test"),
    ];
    if !in_own_process("endpoints", &variables) {
        return;
    }
    let (sim, mut stack) = world();
    stack.setup.config = json!({"awsEndpoints": r#"[{"iam": "http://set.test:81"}]"#});
    stack.up(&[role(json!({})), launch_configuration("")]).await.unwrap();
    let mut hosts: Vec<_> = sim.requests().into_iter().map(|request| request.host).collect();
    hosts.dedup();
    assert_eq!(hosts, ["all.test", "set.test:81", "scaling.test"]);
}

#[tokio::test(start_paused = true)]
async fn a_region_that_is_not_awss_troubles_only_aws() {
    let (_sim, mut stack) = world();
    stack.setup.environment.insert("AWS_REGION".into(), "auto".into());
    stack.up(&[crate::gcp::kms::ring()]).await.unwrap();
    stack.up(&[role(json!({}))]).await.unwrap_err().assert_says("must be a region such as");
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_is_far_off_costs_one_request() {
    for minutes in [-40, 40] {
        let (sim, mut stack) = world();
        stack.setup.clock_error = jiff::SignedDuration::from_mins(minutes);
        stack.up(&[role(json!({})), instance(json!({}))]).await.unwrap();
        assert_eq!(sim.requests().iter().filter(|request| request.status != Some(200)).count(), 1);
    }
}
