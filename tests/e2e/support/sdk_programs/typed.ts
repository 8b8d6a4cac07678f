// For `tsc --strict`, which also fails if a line marked as wrong has no error.

import * as pulumi from "@pulumi/pulumi";
import * as odd from "@acme/odd";
import { config, gcp, types } from "pulumi-steady";
import { KeyRing } from "pulumi-steady/gcp/kms";
import * as inputs from "pulumi-steady/types/input";

/** Stands for a resource of another package. */
declare class LegacyRole extends pulumi.CustomResource {
    readonly name: pulumi.Output<string>;
}
declare const legacyRole: LegacyRole;

const ring = new KeyRing("ring", { location: "global" });
const versionTemplate: inputs.gcp.kms.CryptoKeyVersionTemplate = { algorithm: gcp.kms.Algorithm.HmacSha256 };
const key = new gcp.kms.CryptoKey("key", {
    keyRing: ring.id,
    purpose: "MAC",
    rotationPeriod: ring.name.apply((name) => name || undefined),
    labels: { ring: ring.name },
    versionTemplate,
});
const known: gcp.kms.CryptoKeyVersionState = { state: gcp.kms.CryptoKeyVersionState.Enabled };
gcp.kms.CryptoKeyVersion.get("found", "id", known);
const role = new odd.cloud.iam.Role("role");
new odd.cloud.iam.Attachment("objects", { role: legacyRole, others: [role, "name", role.name] });

export const primaries: pulumi.Output<types.output.gcp.kms.CryptoKeyPrimary[]> = key.primaries;
export const ownerMark: boolean = config.ownerMark;
export const count: pulumi.Output<number> = odd.cloud.iam.getURLsOfRoleOutput({ role }).urlCount;
export const calls = [odd.delete(), odd.cloud.getIdentity({ parent: role }), odd.cloud.getIdentity({}, {})];

// @ts-expect-error: no inputs
new gcp.kms.KeyRing("ring");
// @ts-expect-error: a required input is missing
new gcp.kms.KeyRing("ring", { name: "a" });
// @ts-expect-error: a wrong type
new gcp.kms.KeyRing("ring", { location: 1 });
// @ts-expect-error: an output of a wrong type
new gcp.kms.KeyRing("ring", { location: key.importOnly });
// @ts-expect-error: an unknown input
new gcp.kms.KeyRing("ring", { location: "global", colour: "red" });
// @ts-expect-error: a required property of a nested object is missing
new gcp.kms.CryptoKey("key", { keyRing: "r", versionTemplate: {} });
// @ts-expect-error: a wrong type in a map
new gcp.kms.CryptoKey("key", { keyRing: "r", labels: { a: 1 } });
// @ts-expect-error: not a value of the enum
new odd.Widget("widget", { class: "a", size: "tiny" });
// @ts-expect-error: a plain input takes no output
new odd.Widget("widget", { class: "a", fixed: key.importOnly });
// @ts-expect-error: a resource without the output that stands for it
new odd.cloud.iam.Attachment("objects", { role: new odd.lambda.Function("function") });
// @ts-expect-error: the plain form takes no output
void odd.cloud.iam.getURLsOfRole({ role: role.name });
// @ts-expect-error: the output may be absent
export const period: pulumi.Output<string> = key.rotationPeriod;
// @ts-expect-error: outputs cannot be assigned
key.name = ring.name;
