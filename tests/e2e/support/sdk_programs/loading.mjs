// Prints the files of the SDK that are loaded after each step, with `require` or with `import`.

import { createRequire } from "node:module";

import { deserializeProperty, specialResourceSig, specialSigKey } from "@pulumi/pulumi/runtime/rpc.js";
import { ready, settle } from "./recorder.cjs";

const require = createRequire(import.meta.url);
const seen = new Set();
const steps = {};

function note(step) {
    const files = Object.keys(require.cache).flatMap((path) => path.split("/pulumi-steady/dist/").slice(1));
    steps[step] = files.filter((file) => !seen.has(file)).sort();
    files.forEach((file) => seen.add(file));
}

await ready;
const { gcp } = process.argv[2] === "import" ? await import("pulumi-steady") : require("pulumi-steady");
note("package");

await settle(new gcp.kms.CryptoKey("key", { keyRing: "ring" }).urn);
note("key");

// Made without the SDK, as by a component in another language.
const { CustomResource, ProviderResource } = require("@pulumi/pulumi");
const others = [new CustomResource("steady:aws/iam:Role", "role", {}), new ProviderResource("steady", "provider")];
const urns = await settle(...others.map((it) => it.urn));
const rebuilt = urns.map((urn) => deserializeProperty({ [specialSigKey]: specialResourceSig, urn, id: "id" }));
note("reference");

const { Provider, aws } = require("pulumi-steady");
const [name] = await settle(rebuilt[0].name);
console.log(JSON.stringify({ steps, rebuilt: [rebuilt[0] instanceof aws.iam.Role, name, rebuilt[1] instanceof Provider] }));
