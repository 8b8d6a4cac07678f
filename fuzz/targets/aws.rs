//! What AWS sends about an object that is imported and then deleted.
#![no_main]

use steady_fuzz::Cloud;

const IDENTITY: &str = "<GetCallerIdentityResponse><Account>1</Account><Arn>arn:aws:iam::1:root</Arn>\
    <UserId>1</UserId></GetCallerIdentityResponse>";

const AWS: Cloud = Cloud {
    variables: &[
        ("AWS_ACCESS_KEY_ID", "key"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ],
    sign_in: |request| request.uri().host()?.starts_with("sts.").then_some(IDENTITY),
    objects: &[
        ("aws/iam:Role", "app"),
        ("aws/ec2:Instance", "i-1"),
        ("aws/ec2:LaunchTemplate", "lt-1"),
        ("aws/kms:Key", "k"),
        ("aws/iam:Policy", "arn:aws:iam::1:policy/p"),
        ("aws/ec2:LaunchConfiguration", "lc"),
        ("aws/kms:Alias", "alias/a"),
    ],
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| AWS.play(data));
