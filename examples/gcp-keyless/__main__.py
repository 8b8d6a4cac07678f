"""The jobs of one repository act as a service account, without a key file.

pulumi config set repository my-org/my-app
pulumi config set --secret token
pulumi up
pulumi destroy
pulumi up
"""

import pulumi
from pulumi_steady import gcp

config = pulumi.Config()
repository = config.require("repository")

# A destroy leaves these three holding their names, and the next `up` undeletes them.
pool = gcp.iam.WorkloadIdentityPool("ci", workload_identity_pool_id="github")
provider = gcp.iam.WorkloadIdentityPoolProvider(
    "ci",
    workload_identity_pool_id=pool.workload_identity_pool_id,
    workload_identity_pool_provider_id="actions",
    oidc={"issuer_uri": "https://token.actions.githubusercontent.com"},
    attribute_mapping={
        "google.subject": "assertion.sub",
        "attribute.repository": "assertion.repository",
    },
    attribute_condition=f"assertion.repository == '{repository}'",
)
role = gcp.projects.IAMCustomRole(
    "deployer", role_id="deployer", title="Deployer", permissions=["run.services.update"]
)

# Each grant waits until IAM can see the new account, role or pool.
account = gcp.serviceaccount.Account("deployer", account_id="deployer")
gcp.serviceaccount.IAMMember(
    "jobs",
    service_account_id=account.name,
    role="roles/iam.workloadIdentityUser",
    member=pulumi.Output.concat(
        "principalSet://iam.googleapis.com/", pool.name, "/attribute.repository/", repository
    ),
)
project = gcp.organizations.get_project()
gcp.projects.IAMMember("deploy", project=project.project_id, role=role.name, member=account.member)

secret = gcp.secretmanager.Secret("token", secret_id="deploy-token", replication={"auto": {}})
gcp.secretmanager.SecretVersion(
    "token", secret=secret.id, secret_data=config.require_secret("token")
)
gcp.secretmanager.SecretIamMember(
    "token", secret_id=secret.id, role="roles/secretmanager.secretAccessor", member=account.member
)

ring = gcp.kms.KeyRing("ci", name="ci", location="global")
key = gcp.kms.CryptoKey("artifacts", name="artifacts", key_ring=ring.id)
gcp.kms.CryptoKeyIAMMember(
    "artifacts",
    crypto_key_id=key.id,
    role="roles/cloudkms.cryptoKeyEncrypter",
    member=account.member,
)

pulumi.export("workloadIdentityProvider", provider.name)
pulumi.export("serviceAccount", account.email)
