name: vsphere-python
description: An OVA imported by URL into a vSphere content library
runtime: python
