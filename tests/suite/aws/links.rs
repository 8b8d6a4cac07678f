//! Dependents, and parents that are created again under the same name.

use steady_tests::kit::engine::Flags;

use super::*;

fn profile(path: &str) -> Declaration {
    declare("iam:InstanceProfile", "profile", json!({"name": "web", "path": path, "role": "${role.name}"}))
}

fn inline(role: &str) -> Declaration {
    declare("iam:RolePolicy", "inline", json!({"role": role, "name": "p", "policy": allowing("s3:*")}))
}

fn attachment(role: &str) -> Declaration {
    declare("iam:RolePolicyAttachment", "attached", json!({"role": role, "policyArn": READ_ONLY}))
}

fn elsewhere(declaration: Declaration) -> Declaration {
    Declaration { provider: 1, ..declaration }
}

fn without_links(stack: &mut Stack) {
    for entry in &mut stack.entries {
        entry.stored.outputs["__steady"].as_object_mut().unwrap().remove("link");
    }
}

fn associated_profile(sim: &Simulator) -> String {
    let listed = ec2(sim, "DescribeIamInstanceProfileAssociations", json!({}));
    listed["IamInstanceProfileAssociations"][0]["IamInstanceProfile"]["Arn"].as_str().unwrap().into()
}

#[tokio::test(start_paused = true)]
async fn an_old_copy_of_the_state_takes_nothing_from_its_successor() {
    let program = [
        role(json!({})),
        inline("${role.name}"),
        elsewhere(attachment("${role.name}")),
        profile("/"),
        declare("kms:Key", "key", json!({})),
        declare("kms:Alias", "alias", json!({"name": "alias/app", "targetKeyId": "${key.id}"})),
    ];
    for refresh in [false, true] {
        let (sim, mut stack) = deployed(&program).await;
        let mut copy = Stack::new(&sim);
        copy.entries = stack.entries.clone();
        stack.destroy().await.unwrap();
        stack.up(&program).await.unwrap();
        let before = sim.snapshot().aws;
        if refresh {
            copy.refresh().await.unwrap();
        }
        copy.destroy().await.unwrap();
        assert_eq!(sim.snapshot().aws, before);
        assert_settled(&mut stack, &program).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_old_copy_does_not_overwrite_its_successors_policy() {
    let program = [role(json!({})), inline("${role.name}")];
    let (sim, mut stack) = deployed(&program).await;
    let mut copy = Stack::new(&sim);
    copy.entries = stack.entries.clone();
    stack.destroy().await.unwrap();
    stack.up(&program).await.unwrap();
    let [parent, mut changed] = program;
    changed.inputs["policy"] = json!(allowing("sqs:*"));
    sim.clear_requests();
    copy.up(&[parent, changed]).await.unwrap_err().assert_says("app:p ended with app");
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn the_next_up_gives_a_profile_the_role_whose_replacement_was_interrupted() {
    let program = |path| [role(json!({"path": path})), elsewhere(profile("/"))];
    for (action, linked) in [("CreateRole", true), ("CreateRole", false), ("AddRoleToInstanceProfile", true)]
    {
        let (sim, mut stack) = deployed(&program("/")).await;
        if !linked {
            without_links(&mut stack);
        }
        sim.inject(Selector::action(action), Fault::Forbidden);
        stack.up(&program("/team/")).await.unwrap_err();
        assert!(the(&sim, "instance-profile")["role"].is_null());
        assert_eq!(stack.preview(&program("/team/")).await.unwrap().0[1], Step::Update);
        assert_eq!(stack.up(&program("/team/")).await.unwrap()[1], Step::Update);
        assert_eq!(the(&sim, "instance-profile")["role"], "app");
        assert_settled(&mut stack, &program("/team/")).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_replaced_role_returns_to_a_profile_outside_the_stack() {
    let (sim, mut stack) = deployed(&[role(json!({}))]).await;
    Stack::new(&sim).up(&[declare("iam:InstanceProfile", "profile", json!({"role": "app"}))]).await.unwrap();
    stack.up(&[role(json!({"path": "/team/"}))]).await.unwrap();
    assert_eq!(the(&sim, "instance-profile")["role"], "app");
}

#[tokio::test(start_paused = true)]
async fn an_instance_follows_its_profile_to_a_new_path() {
    let program = |path| {
        [
            role(json!({})),
            profile(path),
            elsewhere(instance(json!({"iamInstanceProfile": "${profile.name}"}))),
        ]
    };
    for trouble in ["none", "stopped", "unlinked", "crash", "refusal", "lost reply"] {
        let (sim, mut stack) = deployed(&program("/")).await;
        let replace = Selector::action("ReplaceIamInstanceProfileAssociation");
        match trouble {
            "stopped" => drop(ec2(&sim, "StopInstances", json!({"InstanceIds": [stack.get("vm").id]}))),
            "unlinked" => without_links(&mut stack),
            "crash" => {
                let flags = Flags { crash_after: Some(2), ..Flags::default() };
                stack.up_with(&program("/team/"), &flags).await.into_result().unwrap_err();
            }
            "refusal" => {
                sim.inject(replace, Fault::Forbidden);
                stack.up(&program("/team/")).await.unwrap_err();
            }
            "lost reply" => sim.inject(replace, Fault::AppliedThenDropped),
            _ => {}
        }
        assert_eq!(stack.preview(&program("/team/")).await.unwrap().0[2], Step::Update, "{trouble}");
        assert_eq!(stack.up(&program("/team/")).await.unwrap()[2], Step::Update, "{trouble}");
        assert_has(&associated_profile(&sim), "instance-profile/team/web");
        assert_settled(&mut stack, &program("/team/")).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_finds_that_another_stack_has_replaced_an_instances_profile() {
    let (sim, mut theirs) = deployed(&[role(json!({})), profile("/")]).await;
    let (mut stack, program) = (Stack::new(&sim), [instance(json!({"iamInstanceProfile": "web"}))]);
    stack.up(&program).await.unwrap();
    theirs.up(&[role(json!({})), profile("/team/")]).await.unwrap();
    assert_eq!(stack.refresh().await.unwrap(), [Step::Update]);
    assert_eq!(stack.up(&program).await.unwrap(), [Step::Update]);
    assert_has(&associated_profile(&sim), "instance-profile/team/web");
    assert_settled(&mut stack, &program).await;
}

#[tokio::test(start_paused = true)]
async fn policies_that_only_name_their_role_are_given_to_its_replacement() {
    let program =
        |path| [role(json!({"path": path, "forceDetachPolicies": true})), inline("app"), attachment("app")];
    let (sim, mut stack) = deployed(&program("/")).await;
    assert_eq!(stack.up(&program("/team/")).await.unwrap(), [Step::Replace, Step::Update, Step::Update]);
    assert_eq!((objects(&sim, "role-policy").len(), objects(&sim, "attachment").len()), (1, 1));
    assert_settled(&mut stack, &program("/team/")).await;
    stack.up(&program("/team/")[..1]).await.unwrap();
    assert_eq!((objects(&sim, "role-policy").len(), objects(&sim, "attachment").len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn policies_need_neither_a_link_nor_the_right_to_read_their_role() {
    for denied in [true, false] {
        let (sim, mut stack) = world();
        make_role(&sim, "app");
        set(&sim, |aws| aws.denied_actions.extend(denied.then(|| "iam:GetRole".into())));
        let program = [inline("app"), attachment("app")];
        stack.up(&program).await.unwrap();
        without_links(&mut stack);
        assert_eq!(stack.up(&program).await.unwrap(), [Step::Same; 2]);
        stack.destroy().await.unwrap();
        assert_eq!((objects(&sim, "role-policy").len(), objects(&sim, "attachment").len()), (0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn an_attachment_that_was_there_is_neither_taken_nor_detached_in_silence() {
    for was_there in [true, false] {
        let (sim, mut stack) = world();
        make_role(&sim, "app");
        if was_there {
            outside(&sim, "iam", "AttachRolePolicy", json!({"RoleName": "app", "PolicyArn": READ_ONLY}));
        }
        sim.inject(Selector::action("AttachRolePolicy"), Fault::AppliedThenDropped);
        stack.up(&[attachment("app")]).await.unwrap();
        assert_eq!(stack.said(Severity::Warning).contains("`retainOnDelete`"), was_there);
        stack.refresh().await.unwrap();
        stack.destroy().await.unwrap();
        assert_eq!(stack.said(Severity::Warning).contains("attach it again"), was_there);
        assert!(objects(&sim, "attachment").is_empty());
    }
}

fn listing(inline: Json, attached: Json) -> Declaration {
    role(json!({"name": null, "namePrefix": "app-", "inlinePolicies": inline, "managedPolicyArns": attached}))
}

#[tokio::test(start_paused = true)]
async fn policies_move_into_their_role_and_out_again() {
    let inside = [listing(json!([{"name": "p", "policy": allowing("s3:*")}]), json!([READ_ONLY]))];
    for (provider, rest) in [(0, Json::Null), (1, Json::Null), (1, json!([]))] {
        let [inline, attached] =
            [inline("${role.name}"), attachment("${role.name}")].map(|it| Declaration { provider, ..it });
        let outside = [listing(rest.clone(), rest.clone()), inline, attached];
        let (sim, mut stack) = deployed(&outside).await;
        for program in [&inside[..], &outside[..], &inside[..], &outside[..]] {
            stack.up(program).await.unwrap();
            assert!(!stack.said(Severity::Warning).contains("already"), "nothing was another's");
            assert_eq!((objects(&sim, "role-policy").len(), objects(&sim, "attachment").len()), (1, 1));
        }
        if rest.is_null() {
            assert_eq!(calls(&sim, "DeleteRolePolicy") + calls(&sim, "DetachRolePolicy"), 0);
            assert_settled(&mut stack, &outside).await;
        }
        stack.destroy().await.unwrap();
        assert_eq!(sim.snapshot().aws, Default::default());
    }
}

#[tokio::test(start_paused = true)]
async fn a_role_does_not_remove_an_attachment_that_has_moved_out_ahead_of_it() {
    let (sim, mut stack) = deployed(&[role(json!({"managedPolicyArns": [READ_ONLY]}))]).await;
    stack.up(&[elsewhere(attachment("app")), role(json!({"managedPolicyArns": []}))]).await.unwrap();
    assert_eq!(objects(&sim, "attachment").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_the_role_still_lists_is_not_overwritten() {
    let listed = role(json!({"inlinePolicies": [{"name": "p", "policy": allowing("sqs:*")}]}));
    let (sim, mut stack) = deployed(std::slice::from_ref(&listed)).await;
    stack.up(&[listed, inline("${role.name}")]).await.unwrap_err().assert_says("app:p already exists");
    assert_eq!(writes(&sim), 0);
}

#[tokio::test(start_paused = true)]
async fn a_role_is_not_deleted_around_a_policy_that_the_program_keeps() {
    for kept in [inline("app"), inline("APP"), elsewhere(attachment("app"))] {
        let (sim, mut stack) =
            deployed(&[role(json!({"name": "app", "forceDetachPolicies": true})), kept.clone()]).await;
        let before = sim.snapshot().aws;
        stack.up(&[kept]).await.unwrap_err().assert_says("would end with it");
        assert_eq!(sim.snapshot().aws, before);
        stack.destroy().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_that_spells_the_role_in_another_case_keeps_its_policy() {
    let named = role(json!({"name": "app"}));
    let (sim, mut stack) = deployed(&[named.clone(), inline("app")]).await;
    let moved = Declaration { import: Some("APP:p".into()), ..inline("APP").renamed("moved") };
    stack.up(&[named, moved]).await.unwrap();
    assert_eq!(writes(&sim), 0);
}
