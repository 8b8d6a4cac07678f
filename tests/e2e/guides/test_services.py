"""The example of each service's page, with all of one cloud's in one stack."""

import re

import pytest

from guides.manual import Page
from harness.images import OVA
from harness.paths import ROOT
from stories.vault import make_scale_set


@pytest.mark.parametrize("cloud", ["gcp", "azure", "aws", "vsphere"])
def test_the_examples_come_up_and_go(project, sim, cloud):
    pages = map(Page, sorted(ROOT.glob(f"docs/clouds/{cloud}*.md")))
    examples = {
        page.path.stem.replace("-", "_"): page.blocks("Example")[0].text
        for page in pages
        if "Example" in page.headings()
    }
    config = {"password": "hunter2"}
    if cloud == "azure":
        config["sourceImageId"] = "/subscriptions/s/images/built"
        config["scaleSetId"] = make_scale_set(sim)
    elif cloud == "vsphere":
        config = {"datastore": "fast", "imageUrl": "app.ova"}

    # Each is a module, so that none can lean on another's imports or variables.
    stack = project("".join(f"import {name}_page\n" for name in examples), config=config)
    for name, text in examples.items():
        stack.write(text, f"{name}_page.py")
    (stack.folder / "app.ova").write_bytes(OVA)

    declared = len(
        re.findall(rf"\b{cloud}(?:\.[a-z0-9]+)?\.[A-Z]\w+\(", "".join(examples.values()))
    )
    assert stack.up().counts == {"create": declared}
    assert stack.destroy().counts == {"delete": declared}
