// Runs `up` or `preview` on the compiled program of the project in the working directory, through
// the Automation API, which needs no language host. Prints the engine's count of each operation.

const path = require("node:path");
const { LocalWorkspace } = require("@pulumi/pulumi/automation");

async function main(command, stackName) {
    const workDir = process.cwd();
    const program = async () => ({ ...require(path.join(workDir, "bin")) });
    const stack = await LocalWorkspace.selectStack({ stackName, projectName: "kms-typescript", program }, { workDir });
    const result = await stack[command]();
    console.log(JSON.stringify(result.changeSummary ?? result.summary.resourceChanges));
}

main(...process.argv.slice(2));
