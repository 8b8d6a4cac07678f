"""Imports an OVA into a new content library. The download follows `https_proxy` and `no_proxy`."""

import pulumi
from pulumi_steady import vsphere

config = pulumi.Config()

datastore = vsphere.get_datastore(name=config.require("datastore"))
library = vsphere.ContentLibrary("images", storage_backings=[datastore.id])
appliance = vsphere.ContentLibraryItem(
    "appliance",
    library_id=library.id,
    file_url=config.require("imageUrl"),
    checksum=config.get("imageChecksum"),
)

pulumi.export("templateId", appliance.id)
