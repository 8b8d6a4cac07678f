"""Pulumi's mocks, with a record of what the engine would have been asked."""

import json

import pulumi
from google.protobuf.json_format import MessageToDict
from pulumi.runtime.mocks import MockMonitor

# Where the program is, which differs between SDKs.
INCIDENTAL = ("sourcePosition", "stackTrace")


class Echo(pulumi.runtime.Mocks):
    def new_resource(self, args):
        outputs = {name: _as_output(value) for name, value in args.inputs.items()}
        return f"{args.name}-id", {"name": args.name, "serialNumber": 7, **outputs}

    def call(self, args):
        return {"accountId": "123", "id": "found", "urlCount": 2, **args.args}


class Recorder(MockMonitor):
    def __init__(self):
        super().__init__(Echo())
        self.requests = {}
        self.calls = []
        pulumi.runtime.set_mocks(self.mocks, monitor=self)

    def RegisterResource(self, request):
        self.requests[request.name] = _plain(request)
        return super().RegisterResource(request)

    def ReadResource(self, request):
        self.requests[request.name] = _plain(request)
        return super().ReadResource(request)

    def Invoke(self, request):
        self.calls.append(_plain(request))
        return super().Invoke(request)


def _as_output(value):
    """The provider gives a policy back as text."""
    return json.dumps(value) if isinstance(value, dict) and "Statement" in value else value


def _plain(request):
    return {key: value for key, value in MessageToDict(request).items() if key not in INCIDENTAL}


def settle(*values):
    """The values of outputs, once everything that has been started has ended."""
    known = []
    pulumi.runtime.test(lambda: pulumi.Output.all(*values).apply(known.extend))()
    return known
