// Prints what one program sends and gets through the SDKs that are installed beside it.

const pulumi = require("@pulumi/pulumi");
const odd = require("@acme/odd");
const steady = require("pulumi-steady");
const { calls, ready, requests, settle } = require("./recorder.cjs");

async function main() {
    await ready;
    pulumi.runtime.setAllConfig({ "odd:retries": "5", "odd:tags": '{"a":"b"}', "steady:gcpProject": "demo" });

    const provider = new steady.Provider("provider", {
        gcpAccessToken: "token",
        gcpDefaultLabels: { a_b: "c" },
        ownerMark: false,
    });
    const { kms } = steady.gcp;
    const ring = new kms.KeyRing("ring", { location: "global" }, { provider });
    const key = new kms.CryptoKey(
        "key",
        { keyRing: ring.id, labels: { a: ring.name }, versionTemplate: { algorithm: kms.Algorithm.HmacSha256 } },
        { aliases: [{ name: "old" }], additionalSecretOutputs: ["rotationPeriod"], ignoreChanges: ["keyRing"] },
    );
    const found = kms.KeyRing.get("found", "some-id", { location: "us" });

    const other = new odd.Provider("odd", { size: odd.Size.X_large, leaf: { leafName: "a" }, token: "token" });
    const widget = new odd.Widget("widget", {
        class: "a",
        default: "b",
        level: odd.Level.High,
        password: "c",
        grid: [[1, 2]],
        leaves: { key_one: { leafName: "d", in: "e" } },
        tree: { nodeName: "f", next: pulumi.output({ nodeName: "g" }), children: [{ nodeName: "h" }] },
        oneOrMany: ["i"],
    });
    const plain = await odd.cloud.iam.getURLsOfRole({ role: "r", filters: [{ fieldName: "f" }] });
    const identity = await odd.cloud.getIdentity({ provider: other });
    const lifted = odd.cloud.iam.getURLsOfRoleOutput({ role: widget.class, from: "x" });

    const results = await settle(
        key.versionTemplate,
        key.rotationPeriod,
        found.location,
        widget.serialNumber,
        widget.tree,
        pulumi.isSecret(widget.password),
        [plain, identity, lifted],
        [kms.KeyRing.isInstance(ring), kms.KeyRing.isInstance(key), steady.Provider.isInstance(provider)],
        [odd.config.retries, odd.config.tags, steady.config.gcpProject, steady.config.ownerMark],
    );
    console.log(JSON.stringify({ requests, calls, results }));
}

main();
