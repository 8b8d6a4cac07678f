name: azure-gallery
description: An image version that is usable in one region while it replicates to others
runtime: python
