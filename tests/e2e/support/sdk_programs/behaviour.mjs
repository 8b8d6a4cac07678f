// What the TypeScript SDKs do under Pulumi's mocks, loaded as ES modules.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";

import * as pulumi from "@pulumi/pulumi";
import * as odd from "@acme/odd";
import { Provider, aws, azure, gcp, vsphere } from "pulumi-steady";
import { KeyRing } from "pulumi-steady/gcp/kms";
import { calls, ready, requests, settle } from "./recorder.cjs";

await ready;
const { iam } = odd.cloud;
const incumbent = (name) => new pulumi.ProviderResource(name, name);
const component = (...providers) => new pulumi.ComponentResource("test:index:Part", "part", {}, { providers });
const ring = (opts) => new gcp.kms.KeyRing("ring", { location: "global" }, opts);

async function sent(resource) {
    const [urn] = await settle(resource.urn);
    return requests[urn.split("::").pop()];
}

test("CommonJS and ES modules get the same classes", () => {
    assert.equal(createRequire(import.meta.url)("pulumi-steady").gcp.kms.KeyRing, KeyRing);
    assert.equal(gcp.kms.KeyRing, KeyRing);
});

test("a resource carries its version, alias and secret outputs", async () => {
    const key = new gcp.kms.CryptoKey("key", { keyRing: "r" }, { aliases: [{ name: "old" }] });
    const request = await sent(key);
    assert.equal(request.version, createRequire(import.meta.url)("pulumi-steady/package.json").pulumi.version);
    assert.deepEqual(request.object, { keyRing: "r", purpose: "ENCRYPT_DECRYPT" });
    assert.deepEqual(request.aliasesList.map(({ spec }) => spec.type || spec.name), [
        "old",
        "gcp:kms/cryptoKey:CryptoKey",
    ]);
    assert.ok(request.additionalsecretoutputsList.includes("effectiveLabels"));
});

test("a missing input is named", () => {
    assert.throws(() => new gcp.kms.KeyRing("ring", {}), /Missing required property 'location'/);
    assert.throws(() => iam.getURLsOfRole({}), /Missing required property 'role'/);
});

test("an empty secret stays a secret, and zero is not unset", async () => {
    process.env.ODD_COUNT = "0";
    const { object } = await sent(new odd.Widget("falsy", { class: "", password: "", ratio: 0 }));
    assert.deepEqual([object.password.value, object.ratio, object.count], ["", 0, 0]);
    process.env.ODD_COUNT = "many";
    assert.throws(() => new odd.Widget("bad", { class: "" }), /ODD_COUNT must hold a number/);
    delete process.env.ODD_COUNT;
});

test("get keeps secrets", async () => {
    const { properties } = await sent(odd.Widget.get("found", "id", { password: "a" }));
    assert.equal(properties.password.value, "a");
});

test("exists needs a newer runtime, and gives it the parent's provider and the secrets", async () => {
    assert.throws(() => odd.Widget.exists("id"), /needs a newer @pulumi\/pulumi/);
    const ours = new odd.Provider("asked");
    pulumi.runtime.existsResource = (...given) => given;
    const [token, id, state, opts] = odd.Widget.exists("id", { password: "a" }, { parent: component(ours) });
    assert.throws(() => KeyRing.exists("id", {}, { provider: incumbent("gcp") }), /was given a provider/);
    delete pulumi.runtime.existsResource;
    assert.deepEqual([token, id, opts.provider === ours], ["odd:index:Widget", "id", true]);
    assert.ok(opts.version && (await pulumi.isSecret(state.password)));
});

test("no default hides a variable from the plugin", async () => {
    assert.deepEqual((await sent(new odd.Provider("provider"))).object, { retries: "2" });
});

test("a resource of either package stands for its name", async () => {
    const ours = new iam.Role("ours");
    const theirs = new pulumi.CustomResource("legacy:iam/role:Role", "theirs", { name: undefined });
    const policy = new pulumi.CustomResource("legacy:iam/policy:Policy", "policy", { policyArn: "arn" });
    const others = pulumi.output([ours, "text", Promise.resolve(theirs)]);
    const request = await sent(new iam.Attachment("attachment", { role: theirs, others, policyArn: policy }));
    assert.deepEqual(request.object, { role: "theirs", others: ["ours", "text", "theirs"], policyArn: "arn" });
    assert.equal(request.dependenciesList.length, 3);

    await iam.getURLsOfRole({ role: ours });
    assert.deepEqual(calls.at(-1).args, { role: "ours" });
    assert.throws(() => new iam.Attachment("wrong", { role: policy }), /'role' takes .* not legacy:iam\/policy/);
});

test("an incumbent's provider is an error that names the fix", () => {
    const fix = (verb, name) => new RegExp(`${verb} a provider of the package '${name}'.*Create a \\w+\\.Provider`);
    const provider = incumbent("gcp");
    assert.throws(() => ring({ provider }), fix("was given", "gcp"));
    assert.throws(() => KeyRing.get("ring", "id", {}, { provider }), fix("was given", "gcp"));
    assert.throws(() => ring({ parent: component(provider) }), fix("inherits", "gcp"));
    assert.throws(() => ring({ providers: { gcp: provider } }), fix("inherits", "gcp"));

    const legacy = incumbent("legacy");
    assert.throws(() => odd.cloud.getIdentity({ provider: legacy }), fix("was given", "legacy"));
    assert.throws(() => odd.cloud.getIdentityOutput({}, { parent: component(legacy) }), fix("inherits", "legacy"));
});

test("an incumbent's provider is harmless beside ours, or for another cloud", async () => {
    const theirs = incumbent("gcp");
    const ours = new Provider("ours", {}, { parent: component(theirs) });
    assert.match((await sent(ring({ parent: component(theirs, ours) }))).provider, /providers:steady::ours/);
    assert.match((await sent(ring({ parent: component(theirs), provider: ours }))).provider, /steady::ours/);
    const elsewhere = new odd.Widget("elsewhere", { class: "a" }, { parent: component(incumbent("legacy")) });
    assert.equal((await sent(elsewhere)).provider, "");
});

test("an uncopied setting stops what relies on it, and nothing else", async () => {
    const clouds = { aws, azure, gcp, vsphere };
    for (const row of JSON.parse(readFileSync("uncopied.json", "utf-8"))) {
        const { config, secrets = [], env = {}, member, args = {}, id, explicit, remedies = [] } = row;
        pulumi.runtime.setAllConfig(config, secrets);
        Object.assign(process.env, env);
        const opts = explicit ? { parent: component(new Provider("explicit")) } : {};
        const found = member.split(".").reduce((module, name) => module[name], clouds);
        const use = () => (id ? found.get("it", id) : found.get ? new found("it", args, opts).urn : found(args, opts));
        if (remedies.length) {
            const listed = (error) => error.message.split("\n").slice(1, -1).map((line) => line.trim());
            assert.throws(use, (error) => assert.deepEqual(listed(error), remedies) ?? !error.message.includes("hunter2"));
        } else {
            await settle(use());
        }
        Object.keys(env).forEach((name) => delete process.env[name]);
    }
    pulumi.runtime.setAllConfig({}, []);
});

test("a reference to a resource becomes an object of its class", async () => {
    const [role] = await settle(new odd.Widget("holder", { class: "a", anything: new iam.Role("held") }).anything);
    assert.ok(role instanceof iam.Role);
    assert.deepEqual(await settle(role.name), ["held"]);
});

test("a function can have a reserved word for a name", async () => {
    await odd.delete({ why: "because" });
    assert.deepEqual([calls.at(-1).tok, calls.at(-1).args], ["odd:index:delete", { why: "because" }]);
});
