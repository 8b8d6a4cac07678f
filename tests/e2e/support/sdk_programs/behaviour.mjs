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

test("the indexes export every value that they declare", async () => {
    const require = createRequire(import.meta.url);
    const ts = require("typescript");
    const entries = ["pulumi-steady", "@acme/odd"].flatMap((name) =>
        Object.keys(require(`${name}/package.json`).exports)
            .filter((path) => !["./*", "./package.json", "./config"].includes(path))
            .map((path) => name + path.slice(1)),
    );
    const declarations = entries.map((entry) => require.resolve(entry).replace(/js$/, "d.ts"));
    const program = ts.createProgram(declarations, { noLib: true, types: [], module: ts.ModuleKind.CommonJS });
    const checker = program.getTypeChecker();
    for (const [index, entry] of entries.entries()) {
        const module = checker.getSymbolAtLocation(program.getSourceFile(declarations[index]));
        const declared = checker.getTypeOfSymbol(module).getProperties().map(({ name }) => name);
        const loaded = await import(entry);
        assert.deepEqual(Object.keys(loaded.default).sort(), declared.sort(), entry);
        assert.deepEqual(declared.filter((name) => !loaded[name]), [], entry);
    }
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

test("an unknown input is refused by name, wherever it is given", () => {
    const given = { location: "global", role: "r", zone: "hunter2" };
    const uses = [
        () => new KeyRing("ring", given),
        () => KeyRing.get("ring", "id", given),
        () => KeyRing.exists("id", given),
        () => new Provider("provider", given),
        () => new odd.lambda.Function("function", given),
        () => iam.getURLsOfRole(given),
        () => iam.getURLsOfRoleOutput(given),
        () => odd.cloud.getIdentity(given),
        () => odd.cloud.getIdentityOutput(given, {}),
    ];
    for (const use of uses) {
        assert.throws(use, ({ message }) => /has no input 'zone'$/.test(message) && !message.includes("hunter2"));
    }
    assert.throws(() => new Provider("provider", { protect: false }), /has no input 'protect'/);
    assert.throws(() => odd.cloud.getIdentity({ version: "1.0.0" }, {}), /has no input 'version'/);
});

test("a near miss gets a suggestion", () => {
    assert.throws(() => new gcp.kms.CryptoKey("key", { key_ring: "r" }), /'key_ring'; did you mean 'keyRing'\?/);
    assert.throws(() => new odd.Provider("provider", { name: "a" }), /has no input 'name'$/);
    assert.throws(() => new Provider("provider", { defaultLabels: {} }), /did you mean 'gcpDefaultLabels'\?/);
});

test("an input of the established provider is refused with the reason", () => {
    const widget = (args) => () => new odd.Widget("widget", { class: "a", ...args });
    assert.throws(widget({ oldStyle: false }), /does not support the input 'oldStyle': It ends a "string"/);
    const children = [{ nodeName: "b" }, { nodeName: "c", leaf: { leafName: "d", veinCount: 0 } }];
    assert.throws(widget({ tree: { nodeName: "a", children } }), /'tree.children.leaf.veinCount': Nobody counts/);
});

test("what is undefined or null is unset, whatever its name", async () => {
    const tree = { nodeName: "a", children: [{ nodeName: "b", leaf: { leafName: "c", veinCount: undefined } }] };
    const { object } = await sent(new odd.Widget("unset", { class: "a", zone: undefined, oldStyle: null, tree }));
    assert.deepEqual(Object.keys(object).sort(), ["class", "count", "ratio", "size", "tree"]);
    assert.deepEqual(object.tree.children, [{ nodeName: "b", leaf: { leafName: "c" } }]);
    await odd.delete({ why: "because", zone: undefined });
    assert.deepEqual(calls.at(-1).args, { why: "because" });
});

test("inputs may be one output, and a function without any takes a resource's options", async () => {
    assert.deepEqual((await sent(new KeyRing("lifted", pulumi.output({ location: "us" })))).object, { location: "us" });
    await odd.cloud.getIdentity({ provider: new odd.Provider("chosen"), protect: true });
    assert.match(calls.at(-1).provider, /odd::chosen/);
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
