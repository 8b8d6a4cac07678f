"""A gallery, an image definition, and a version of the managed image in `sourceImageId`."""

import pulumi
from pulumi_steady import azure

group = azure.core.ResourceGroup("group", name="images", location="westeurope")
gallery = azure.compute.SharedImageGallery(
    "gallery", name="machines", resource_group_name=group.name
)

image = azure.compute.SharedImage(
    "image",
    name="base",
    resource_group_name=group.name,
    gallery_name=gallery.name,
    os_type="Linux",
    identifier={"publisher": "acme", "offer": "base", "sku": "stable"},
)

version = azure.compute.SharedImageVersion(
    "version",
    name="1.0.0",
    resource_group_name=group.name,
    gallery_name=gallery.name,
    image_name=image.name,
    managed_image_id=pulumi.Config().require("sourceImageId"),
    target_regions=[
        {"name": "westeurope", "regional_replica_count": 2},
        {"name": "japaneast", "regional_replica_count": 1},
    ],
    # Machines here can start while Japan's copy goes on. `pulumi refresh` shows how far it is.
    wait_for_regions=["westeurope"],
)

pulumi.export("versionId", version.id)
pulumi.export("replication", version.replication_statuses)
