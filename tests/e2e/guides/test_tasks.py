"""The commands of the guides to each task, on the Cloud KMS key that they use as their example."""

import pytest

from guides.manual import Page, Reader, assert_explained, guide, patched
from support.incumbent import install_incumbent
from support.killing import kill_at

MIGRATION, RENAMING, CI = guide("migration"), guide("histories"), guide("ci")
(PROGRAM,) = (it.text for it in guide("first-program").blocks("Write it in Python")[1:])


@pytest.fixture
def reader_of(project, tmp_path):
    """Makes the project `orders` with the stack `dev`."""

    def make(program, **options):
        folder = tmp_path / "orders"
        folder.mkdir()
        (folder / "Pulumi.yaml").write_text("name: orders\nruntime: python\n")
        (folder / "__main__.py").write_text(program)
        return Reader(project(folder, **options))

    return make


@pytest.fixture
def migrant(reader_of, sim):
    """A reader whose stack pulumi-gcp has made."""
    (program,) = MIGRATION.blocks("Before you start")
    reader = reader_of(program.text, config={"gcp:project": "chosen"})
    install_incumbent(reader.stack)
    reader.stack.up()
    sim.clear_requests()
    return reader


def versions(sim):
    """The state of every version of every key."""
    keys = sim.control("GET", "state")["google"]["keys"].values()
    return [version["state"] for key in keys for version in key["versions"].values()]


def packages(stack):
    return {name: it["type"].partition(":")[0] for name, it in stack.resources().items()}


def test_the_takeover_in_the_readme_keeps_the_key(migrant, sim):
    migrant.follow(Page("README.md"), "Taking resources over")
    assert packages(migrant.stack) == {"ring": "gcp", "key": "steady"}
    assert (sim.writes(), versions(sim)) == ([], ["ENABLED"])


@pytest.mark.scale
def test_switching_the_program_and_going_back_touch_nothing(migrant, sim):
    stack, before = migrant.stack, migrant.program
    stack.write(patched(before, MIGRATION.blocks("Switch the program")[1].text))
    assert_explained(stack.preview(fails=True).output, "A setting has not been copied")
    stack.write(before)

    migrant.follow(MIGRATION, "Switch the program")
    assert packages(stack) == {"ring": "steady", "key": "steady"}
    migrant.follow(MIGRATION, "Going back")
    assert packages(stack) == {"ring": "steady", "key": "gcp"}
    assert (sim.writes(), versions(sim)) == ([], ["ENABLED"])


@pytest.mark.scale
def test_a_stuck_destroy_is_finished(migrant, sim):
    sim.kms("POST", f"{migrant.stack.outputs()['keyId']}/cryptoKeyVersions/1:destroy", {})
    assert "DESTROY_SCHEDULED" in migrant.stack.destroy(fails=True).output
    migrant.follow(MIGRATION, "Finish a stuck destroy")
    assert migrant.stack.resources() == {}


def test_renaming_and_moving_touch_nothing(reader_of, sim):
    reader = reader_of(RENAMING.blocks("The program")[0].text)
    stack, before = reader.stack, reader.program
    stack.write("")
    stack.run("stack", "init", "keys", "--no-select")
    stack.up("--stack=keys")
    stack.write(before)
    stack.up()
    stack.write(before.replace('"key"', '"orders-key"'))
    assert_explained(stack.up(fails=True).output, "The name is taken")
    stack.write(before)
    sim.clear_requests()

    steps = ("Rename a resource", "Move it into a component", "Move it to another stack")
    reader.follow(RENAMING, *steps)
    assert (sim.writes(), stack.resources()) == ([], {})
    assert stack.resources("--stack=keys")["orders-key"]["parent"].endswith("::storage")
    stack.destroy("--stack=keys")
    assert versions(sim) == ["DESTROY_SCHEDULED"]


def test_ci_tests_against_a_simulator_of_its_own(reader_of, sim):
    reader = reader_of(PROGRAM)
    reader.follow(CI, "Test against the simulator")
    assert reader.stack.outputs()["primary"].endswith("/cryptoKeyVersions/2")
    # The job's own variables lead to this one, as they might to a real cloud.
    assert sim.requests() == []


def test_ci_deploys_and_doctor_says_what_the_guide_shows(reader_of, sim):
    reader = reader_of(PROGRAM)
    reader.follow(guide("configuration"), "Finding a fault")
    reader.follow(CI, "Deploy")
    assert versions(sim) == ["ENABLED"]


@pytest.mark.scale
def test_a_destroy_is_undone_from_the_backends_history(reader_of, sim):
    reader = reader_of(PROGRAM)
    stack = reader.stack
    stack.up()
    before = stack.outputs()
    stack.destroy()
    stack.env["BACKEND"] = stack.env["PULUMI_BACKEND_URL"].removeprefix("file://")
    reader.follow(guide("restore"), "Getting an earlier export", "Bring it back")
    assert (versions(sim), stack.outputs()) == (["ENABLED"], before)


@pytest.mark.scale
def test_a_killed_run_is_recovered(project, sim):
    stack = project(PROGRAM)
    assert kill_at(stack, sim, method="POST", path="cryptoKeys")
    refusal = stack.steady("recover", "--yes", fails=True).stderr
    assert_explained(refusal, "An update is in progress")
    assert "record" in Reader(stack).follow(guide("recover"), "Recover the stack")
    assert (versions(sim), stack.resources().keys()) == (["ENABLED"], {"ring", "key"})
