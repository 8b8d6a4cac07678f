"""AWS with the real CLI: the example's story, against moto on loopback."""

from stories import profile


def test_an_instance_gets_a_new_profile_on_a_second_up(stage, sim):
    stack = profile.tell(stage)
    live = sim.control("GET", "state")["aws"]
    [policy] = (it["_policy"] for name, it in live.items() if name.startswith("role-policy/"))
    assert '"Resource": "arn:aws:iam::123456789012:role/app-' in policy

    assert stack.refresh().counts == {"same": 4}
    assert stack.destroy().counts == {"delete": 4}
    assert sim.control("GET", "state")["aws"] == {}


def test_a_replacement_that_cannot_be_created_leaves_the_old_instance(project, sim):
    stack = project(
        """
        import pulumi
        from pulumi_steady import aws

        aws.ec2.Instance("vm", ami=pulumi.Config().require("image"), instance_type="t3.micro")
        """,
        config={"image": "ami-0000000000000a001"},
    )
    stack.up()
    before = sim.control("GET", "state")["aws"]
    stack.set_config({"image": "ami-0000000000000dead"})
    assert "InvalidAMIID.NotFound" in stack.up(fails=True).output
    assert sim.control("GET", "state")["aws"] == before


def test_a_role_that_is_replaced_keeps_its_profile_and_its_policies_secret(project, sim):
    stack = project(
        """
        import pulumi
        from pulumi_steady import aws

        def allow(**parts):
            return {"Version": "2012-10-17", "Statement": {"Effect": "Allow", **parts}}

        trust = allow(Action="sts:AssumeRole", Principal={"Service": "ec2.amazonaws.com"})
        path = pulumi.Config().require("path")
        role = aws.iam.Role("role", name="app", path=path, assume_role_policy=trust)
        bucket = pulumi.Output.secret("arn:aws:s3:::hush-hush")
        aws.iam.RolePolicy("read", role=role.name, policy=allow(Action="s3:*", Resource=bucket))
        aws.iam.InstanceProfile("profile", name="web", role=role.name)
        """,
        config={"path": "/"},
    )
    stack.up()
    stack.refresh()
    assert "hush-hush" not in str(stack.export_state())

    stack.set_config({"path": "/team/"})
    stack.up()
    assert sim.control("GET", "state")["aws"]["instance-profile/web"]["role"] == "app"
    stack.refresh()
    assert stack.preview().counts == {"same": 3}


def test_an_import_and_a_get_keep_policies_and_default_tags_secret(project):
    owner = project(
        """
        import json, pulumi
        from pulumi_steady import aws

        def allow(**parts):
            return json.dumps({"Version": "2012-10-17", "Statement": {"Effect": "Allow", **parts}})

        trust = allow(Action="sts:AssumeRole", Principal={"Service": "ec2.amazonaws.com"})
        policy = pulumi.Output.secret(allow(Action="s3:*", Resource="arn:aws:s3:::hush-hush"))
        inline = [{"name": "own", "policy": policy}]
        aws.iam.Role("role", name="app", assume_role_policy=trust, inline_policies=inline)
        """
    )
    reader = project("from pulumi_steady import aws\naws.iam.Role.get('got', 'app')")
    for stack in (owner, reader):
        stack.set_config({"steady:awsDefaultTags": '{"tags": {"cost": "hunter2"}}'}, secret=True)
        stack.up()
    reader.import_resource("steady:aws/iam:Role", "imported", "app", "--generate-code=false")

    for stack in (owner, reader):
        state, revealed = str(stack.export_state()), str(stack.export_state("--show-secrets"))
        for secret in ("hush-hush", "hunter2"):
            assert secret in revealed
            assert secret not in state
