"""All that our .proto files declare is as in the descriptors of Pulumi's own Python package."""

import subprocess

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.rpc import status_pb2
from pulumi.runtime.proto import engine_pb2, plugin_pb2, provider_pb2

from harness.paths import built

OFFICIAL = [
    FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
    for module in (engine_pb2, plugin_pb2, provider_pb2, status_pb2)
]


def declarations(files):
    """What matters on the wire about each declaration, by its full name."""
    found = {}
    for file in files:
        for service in file.service:
            for method in service.method:
                found[f"{file.package}.{service.name}/{method.name}"] = (
                    method.input_type,
                    method.output_type,
                    method.client_streaming,
                    method.server_streaming,
                )
        found.update(types(file.package, file.message_type, file.enum_type))
    return found


def types(scope, messages, enums):
    for enum in enums:
        # An enum must be whole: a value that we lack would be read as the first.
        yield f"{scope}.{enum.name}", {value.name: value.number for value in enum.value}
    for message in messages:
        name = f"{scope}.{message.name}"
        yield name, message.options.map_entry
        for field in message.field:
            oneof = field.HasField("oneof_index") and message.oneof_decl[field.oneof_index].name
            shape = field.number, field.type, field.type_name, field.label, oneof
            yield f"{name}.{field.name}", shape
        yield from types(name, message.nested_type, message.enum_type)


def test_our_protocol_is_a_subset_of_the_official_one():
    printed = subprocess.run([built("examples/descriptors")], capture_output=True, check=True)
    files = FileDescriptorSet.FromString(printed.stdout).file
    ours = declarations(file for file in files if file.package != "google.protobuf")
    official = declarations(OFFICIAL)

    assert ours == {name: official.get(name) for name in ours}
    assert ours.keys() >= {
        "pulumirpc.ResourceProvider/List",
        "pulumirpc.Engine/Log",
        "pulumirpc.CheckRequest.AutonamingOptions.Mode",
        "pulumirpc.ErrorResourceInitFailed.reasons",
        "google.rpc.Status.details",
    }
