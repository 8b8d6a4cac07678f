// Runs `up` on programs whose blocks have an unknown key, and prints how they failed.

const { LocalWorkspace } = require("@pulumi/pulumi/automation");
const { Provider, aws, gcp } = require("pulumi-steady");

const print = (error) => console.log(error.message);
const programs = [
    async () => {
        await aws.iam.getPolicyDocument({ statements: [{ verbs: ["a"] }] }).catch(print);
        const versionTemplate = { algorithm: "GOOGLE_SYMMETRIC_ENCRYPTION", keySize: 1 };
        new gcp.kms.CryptoKey("key", { keyRing: "global/ring", versionTemplate });
    },
    async () => void new Provider("provider", { awsDefaultTags: { tagList: [] } }),
];

async function main(stackName) {
    const stack = await LocalWorkspace.selectStack({ stackName, workDir: process.cwd() });
    for (const program of programs) {
        await stack.up({ program }).catch(print);
    }
}

main(process.argv[2]);
