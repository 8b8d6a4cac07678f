"""An instance first, and its profile on a second `up`.

pulumi up
pulumi config set withProfile true
pulumi up
"""

import pulumi
from pulumi_steady import aws

image = aws.ec2.get_ami(
    most_recent=True,
    owners=["137112412989"],  # Amazon Linux
    filters=[{"name": "name", "values": ["al2023-ami-*-x86_64"]}],
)

profile = None
if pulumi.Config().get_bool("withProfile"):
    trust = {
        "Effect": "Allow",
        "Principal": {"Service": "ec2.amazonaws.com"},
        "Action": "sts:AssumeRole",
    }
    role = aws.iam.Role("app", assume_role_policy={"Version": "2012-10-17", "Statement": [trust]})
    read_own_role = {"Effect": "Allow", "Action": "iam:GetRole", "Resource": role.arn}
    aws.iam.RolePolicy(
        "app", role=role.name, policy={"Version": "2012-10-17", "Statement": [read_own_role]}
    )
    profile = aws.iam.InstanceProfile("app", role=role.name).name

# EC2 refuses a new profile for seconds or minutes. The update goes on the moment it stops.
server = aws.ec2.Instance(
    "server",
    ami=image.id,
    instance_type="t3.micro",
    iam_instance_profile=profile,
    opts=pulumi.ResourceOptions(ignore_changes=["ami"]),
)

pulumi.export("instanceId", server.id)
pulumi.export("profile", server.iam_instance_profile)
