"""Identities and secrets with the real CLI, and as Google's own clients and documents see them."""

import base64

import pytest
from google.oauth2.credentials import Credentials
from google_auth_httplib2 import AuthorizedHttp
from googleapiclient.discovery import build
from googleapiclient.errors import HttpError
from httplib2 import Http

from harness.paths import ROOT
from support.discovery import check_replies, check_requests

PROJECT = "projects/steady-sim"


@pytest.fixture
def client(sim):
    def of(service):
        token = Credentials(sim.env["GOOGLE_OAUTH_ACCESS_TOKEN"])
        http = AuthorizedHttp(token, Http(proxy_info=None))
        return build(
            service,
            "v1",
            http=http,
            client_options={"api_endpoint": sim.url + "/"},
            static_discovery=True,
        ).projects()

    return of


def test_the_example_goes_up_and_down_and_up_again(project, sim, client):
    stack = project(ROOT / "examples" / "gcp-keyless", config={"repository": "my-org/my-app"})
    stack.set_config({"token": "hunter2"}, secret=True)
    sim.control("PATCH", "settings", {"google": {"identityLagSeconds": 3}})
    assert stack.up().counts == {"create": 12}
    assert stack.refresh().counts == {"same": 12}
    stack.destroy()
    again = stack.up()
    assert (again.counts, stack.preview().counts) == ({"create": 12}, {"same": 12})
    assert "has been undeleted" in again.output
    assert "hunter2" not in str(stack.export_state()) + again.output
    check_requests(sim.requests())
    check_replies(sim.requests())

    latest = f"{PROJECT}/secrets/deploy-token/versions/latest"
    value = client("secretmanager").secrets().versions().access(name=latest).execute()
    assert base64.b64decode(value["payload"]["data"]) == b"hunter2"


def test_updates_fit_the_documents(project, sim):
    stack = project(
        """
        import pulumi
        from pulumi_steady import gcp

        n = pulumi.Config().require("n")
        on = n == "2"
        gcp.iam.WorkloadIdentityPool(
            "mesh", workload_identity_pool_id="mesh", mode="TRUST_DOMAIN", disabled=on,
            attestation_rules=[{"google_cloud_resource": n}],
            inline_certificate_issuance_config={"use_default_shared_ca": on, "lifetime": "90000s"},
            inline_trust_config={"additional_trust_bundles": [
                {"trust_domain": n, "trust_anchors": [{"pem_certificate": n}]}
            ]},
        )
        pool = gcp.iam.WorkloadIdentityPool("jobs", workload_identity_pool_id="jobs", description=n)
        gcp.iam.WorkloadIdentityPoolProvider(
            "ci", workload_identity_pool_id=pool.workload_identity_pool_id,
            workload_identity_pool_provider_id="oidc", attribute_mapping={"google.subject": n},
            oidc={"issuer_uri": "https://ci.test", "allowed_audiences": [n], "jwks_json": "{}"},
        )
        gcp.projects.IAMCustomRole("my-role", title=n, permissions=[f"a.b.c{n}"], stage="BETA")
        gcp.serviceaccount.Account("My_Account", description=n, disabled=on)
        secret = gcp.secretmanager.Secret(
            "secret", labels={"n": n}, annotations={"n": n}, ttl=f"{n}00000s", topics=[{"name": n}],
            rotation={"next_rotation_time": "2090-01-01T00:00:00Z", "rotation_period": f"{n}0000s"},
            version_aliases={"live": "1"}, version_destroy_ttl=f"{n}00000s",
            replication={"user_managed": {"replicas": [
                {"location": "us-east1", "customer_managed_encryption": {"kms_key_name": n}}
            ]}},
        )
        gcp.secretmanager.SecretVersion("value", secret=secret.name, secret_data=n)
        """,
        config={"n": "1"},
    )
    stack.up()
    stack.set_config({"n": "2"})
    counts = stack.up().counts
    assert (counts["update"], counts["replace"]) == (6, 1)
    stack.refresh()
    assert stack.preview().counts == {"same": 7}
    stack.destroy()
    check_requests(sim.requests())
    check_replies(sim.requests())


def test_googles_client_deletes_and_undeletes(sim, client):
    iam = client("iam")
    pools = iam.locations().workloadIdentityPools()
    made = pools.create(
        parent=f"{PROJECT}/locations/global", workloadIdentityPoolId="jobs", body={}
    ).execute()
    while not pools.operations().get(name=made["name"]).execute().get("done"):
        pass
    pool = made["name"].partition("/operations/")[0]
    pools.delete(name=pool).execute()
    assert pools.get(name=pool).execute()["state"] == "DELETED"

    role = (
        iam.roles()
        .create(parent=PROJECT, body={"roleId": "own", "role": {"title": "Own"}})
        .execute()
    )
    assert iam.roles().delete(name=role["name"]).execute()["deleted"]
    with pytest.raises(HttpError, match="marked for deletion"):
        iam.roles().create(parent=PROJECT, body={"roleId": "own", "role": {}}).execute()

    accounts, projects = iam.serviceAccounts(), client("cloudresourcemanager")
    account = accounts.create(name=PROJECT, body={"accountId": "runner"}).execute()
    member = f"serviceAccount:{account['email']}"
    policy = {"bindings": [{"role": "roles/viewer", "members": [member]}]}
    projects.setIamPolicy(resource="steady-sim", body={"policy": policy}).execute()
    accounts.delete(name=account["name"]).execute()
    [binding] = projects.getIamPolicy(resource="steady-sim", body={}).execute()["bindings"]
    assert binding["members"] == [f"deleted:{member}?uid={account['uniqueId']}"]
    accounts.undelete(name=f"{PROJECT}/serviceAccounts/{account['uniqueId']}", body={}).execute()
    assert (
        projects.getIamPolicy(resource="steady-sim", body={}).execute()["bindings"]
        == policy["bindings"]
    )
    check_replies(sim.requests())
