//! The permissions that the schema declares are enough for a whole life.

use std::collections::BTreeSet;

use steady_tests::kit::conformance::Trial;

use super::for_each_case;

fn permissions_of(resource: &steady_schema::Resource) -> BTreeSet<String> {
    resource.language.steady.permissions.values().flatten().cloned().collect()
}

/// The simulator's log names AWS's calls, and its Google can deny what only other resources declare.
#[test]
fn a_life_needs_only_what_is_declared() {
    let resources = steady_provider::catalog().package().unwrap().resources.values();
    let all: BTreeSet<_> = resources.flat_map(permissions_of).collect();
    for_each_case(async |case| {
        let (declared, mut trial) = (permissions_of(case.declared()), Trial::new(case));
        assert!(!declared.is_empty());
        trial.sim.configure(|settings| {
            settings.google.denied_permissions = all.difference(&declared).cloned().collect()
        });
        trial.up(&case.inputs).await.unwrap();
        trial.up(&case.fully_updated()).await.unwrap();
        trial.stack.refresh().await.unwrap();
        trial.stack.destroy().await.unwrap();
        for request in trial.sim.requests() {
            assert_ne!(request.status, Some(403), "{}", request.path);
            let is_aws = case.is_among("aws") && request.service != "sts";
            if let Some(action) = request.action.filter(|_| is_aws) {
                assert!(
                    declared.contains(&format!("{}:{action}", request.service)),
                    "{action} is not declared"
                );
            }
        }
    });
}
