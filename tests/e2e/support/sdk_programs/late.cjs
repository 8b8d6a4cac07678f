// Gives unknown inputs inside outputs. Prints what was registered, and the errors that would end a program.

const pulumi = require("@pulumi/pulumi");
const odd = require("@acme/odd");
const { ready, requests } = require("./recorder.cjs");

const errors = [];
process.on("unhandledRejection", ({ message }) => errors.push(message));
process.once("beforeExit", () => {
    // The runtime would report the refused resources as leaked promises.
    process.removeAllListeners("exit");
    console.log(JSON.stringify([Object.keys(requests), errors.join("\n")]));
});

const tree = (leaf) => ({ nodeName: "a", children: [Promise.resolve({ leaf: pulumi.output(leaf) })] });
ready.then(() => {
    new odd.Widget("sound", { class: "a", tree: tree({ leafName: "b" }) });
    new odd.Widget("nested", { class: "a", tree: tree({ veinCount: 1 }) });
    new odd.Widget("whole", pulumi.output({ class: "a", zone: "b" }));
});
