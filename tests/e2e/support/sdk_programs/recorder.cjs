// Pulumi's mocks, with a record of what the engine would have been asked.

const pulumi = require("@pulumi/pulumi");
const { MockMonitor } = require("@pulumi/pulumi/runtime/mocks");

const requests = {};
const calls = [];

function plain(request, key, values) {
    // Where the program is differs between SDKs.
    return { ...request.toObject(), sourceposition: null, stacktrace: null, [key]: values?.toJavaScript() };
}

function intercept(method, record) {
    const original = MockMonitor.prototype[method];
    MockMonitor.prototype[method] = function (request, callback) {
        record(request);
        return original.call(this, request, callback);
    };
}

intercept("registerResource", (it) => (requests[it.getName()] = plain(it, "object", it.getObject())));
intercept("readResource", (it) => (requests[it.getName()] = plain(it, "properties", it.getProperties())));
intercept("invoke", (it) => calls.push(plain(it, "args", it.getArgs())));

const ready = pulumi.runtime.setMocks({
    newResource: ({ name, inputs }) => ({ id: `${name}-id`, state: { name, serialNumber: 7, ...inputs } }),
    call: ({ inputs }) => ({ accountId: "123", id: "found", urlCount: 2, ...inputs }),
});

/** The values of outputs. */
const settle = (...values) => new Promise((resolve) => pulumi.all(values).apply(resolve));

module.exports = { calls, ready, requests, settle };
