"""A secret with a fixed name, which a second `up` brings back after a destroy.

pulumi config set --secret password
pulumi up
pulumi destroy
pulumi up
"""

from collections.abc import Mapping

import pulumi
from pulumi_steady import aws


def allow(*statements: Mapping[str, object]) -> dict[str, object]:
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **it} for it in statements]}


key = aws.kms.Key("database", description="encrypts the login of the database")
secret = aws.secretsmanager.Secret("database", name="app/database", kms_key_id=key.arn)
aws.secretsmanager.SecretVersion(
    "database", secret_id=secret.id, secret_string=pulumi.Config().require_secret("password")
)

trust = allow({"Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"})
role = aws.iam.Role("app", assume_role_policy=trust)
aws.iam.RolePolicy(
    "app", role=role.name, policy=allow({"Action": "kms:Decrypt", "Resource": key.arn})
)

# AWS refuses a new role as a principal for a while. The policy is written the moment it stops.
read = {"Principal": {"AWS": role.arn}, "Action": "secretsmanager:GetSecretValue", "Resource": "*"}
aws.secretsmanager.SecretPolicy("database", secret_arn=secret.arn, policy=allow(read))

pulumi.export("secretArn", secret.arn)
