"""What can be checked by reading the manual: its links, its form and its quotations."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

import permissions
from guides.manual import Page, fragments, guide, quoted_errors
from harness.paths import ROOT, SCHEMA

# These are about a whole cloud. Every other page in docs/clouds is about a service.
CLOUDS = ("gcp", "azure", "aws")
INCUMBENT = "Differences from pulumi-{}"


def anchors(page):
    """As GitHub makes them."""
    seen = []
    for heading in page.headings():
        anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen.count(anchor)}" if anchor in seen else anchor
        seen.append(anchor)


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.path.parent / unquote(name) if name else page.path
    return target.exists() and (not anchor or anchor in anchors(Page(target)))


def test_every_relative_link_resolves():
    files = ["README.md", "CHANGELOG.md", "schema/README.md", *(ROOT / "docs").rglob("*.md")]
    links = [
        (page, link)
        for page in map(Page, files)
        for link in re.findall(r"\]\(([^)\s:]+)\)", re.sub(r"`[^`\n]*`", "", page.prose))
    ]
    assert len(links) > 300
    assert [(str(page.path), link) for page, link in links if not resolves(link, page)] == []


def test_the_readme_lists_every_guide_and_service():
    pages = [*ROOT.glob("docs/guides/*.md"), *ROOT.glob("docs/clouds/*.md")]
    readme = Page("README.md").text
    assert [it for it in pages if f"({it.relative_to(ROOT).as_posix()})" not in readme] == []


def test_every_service_page_has_the_same_form():
    services = [Page(it) for it in ROOT.glob("docs/clouds/*.md") if it.stem not in CLOUDS]
    assert services
    for page in services:
        differences = INCUMBENT.format(page.path.stem.partition("-")[0])
        assert page.headings(2) == ["Example", "Behaviour", differences, "Permissions"], page.path
        assert [block.language for block in page.blocks("Example")] == ["python"], page.path
        assert permissions.SECTION.search(page.section("Permissions")), page.path


def test_the_permissions_are_fresh_and_have_every_resource():
    pages = permissions.read_pages()
    fresh = permissions.render(pages, permissions.read_members(SCHEMA))
    assert [it.name for it in pages if pages[it] != fresh[it]] == [], "run `make generate`"
    for token in json.loads(SCHEMA.read_text("utf-8"))["resources"]:
        reference = "/".join(token.split(":")[1:])
        assert f"(../reference/{reference}.md) | " in "".join(pages.values())


@pytest.mark.parametrize(
    ("markers", "complaint"),
    [([], "no page"), (["a/b", "a/b"], "on two pages"), (["a/b a/c"], "a/c is unknown")],
)
def test_a_module_must_be_on_exactly_one_page(markers, complaint):
    pages = {
        Path(str(number)): f"<!-- permissions: {modules} -->\n<!-- end of permissions -->"
        for number, modules in enumerate(markers)
    }
    with pytest.raises(permissions.PermissionsError, match=complaint):
        permissions.render(pages, [permissions.Member("a/b", "Thing", {})])


def source_of_messages():
    """Without unit tests, and with each string on one line."""
    rust = (
        re.sub(r"\\\n\s*", "", file.read_text("utf-8").partition("#[cfg(test)]\nmod tests {")[0])
        for file in ROOT.glob("provider/*/src/**/*.rs")
    )
    python = (
        re.sub(r'"\n\s*f?"', "", file.read_text("utf-8"))
        for file in ROOT.glob("sdk-gen/templates/python/*.py.j2")
    )
    return "\n".join([*rust, *python]).splitlines()


def test_every_quoted_error_is_in_the_source():
    page, lines = guide("errors"), source_of_messages()
    assert [heading for heading in page.headings(3) if not quoted_errors(heading)] == []
    quotations = [it for heading in page.headings() for it in quoted_errors(heading)]
    # The plugin adds the prefix to a setting's name when it shows a message.
    wanted = {it: fragments(it.replace("`steady:", "`")) for it in quotations}
    missing = [
        quotation
        for quotation, parts in wanted.items()
        if not any(all(part in line for part in parts) for line in lines)
    ]
    assert missing == []
