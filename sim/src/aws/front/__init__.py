"""The front of moto: it adds time and lag, and corrects what moto gets wrong about AWS."""

import os
from pathlib import Path

# moto reads these as it is imported. Nothing here may look for real credentials.
os.environ.update(
    AWS_CONFIG_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    MOTO_AMIS_PATH=str(Path(__file__).with_name("images.json")),
    MOTO_ENABLE_AMI_VALIDATION="true",
)
