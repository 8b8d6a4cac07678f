//! A key ring. It holds nothing of its own and costs nothing, so it is reused and never deleted.

use steady_core::context::Context;
use steady_core::error::{OrGone, Result};
use steady_core::net::create_once;
use steady_core::resource::{
    Deletion, Facts, Lead, Op, Prior, Reading, Resource, Roles, State, StateOf, generated,
};

use super::Kms;
use crate::errors::ALREADY_EXISTS;
use crate::formats::ProjectId;
use crate::formats::kms::KeyRingName;
use crate::types::Settings;
use crate::types::gcp_kms::{KeyRingInputs, KeyRingOutputs};

pub struct KeyRing;

impl Resource for KeyRing {
    type Inputs = KeyRingInputs;
    type Api = Kms;
    type Id = KeyRingName;

    const ROLES: Roles<Self> = Roles::NONE.prerequisite();

    fn parse_id(text: &str, settings: &Settings) -> Result<KeyRingName> {
        KeyRingName::parse(text, settings)
    }

    async fn create(op: &Op<'_, Self>, want: &KeyRingInputs) -> Result<StateOf<Self>> {
        let id = &name(want, op.settings())?;
        let find = |cx: Context| async move { op.api.ring(&cx, id).await.or_gone() };
        match create_once(op.cx, id, Self::TIMING.read_lag, || op.api.create_ring(op.cx, id), find).await {
            Err(error) if error.has_code(ALREADY_EXISTS) => {
                op.cx.report.info(format!("{id} exists, and is reused"))
            }
            other => drop(other?),
        }
        Ok(state(id))
    }

    async fn locate(op: &Op<'_, Self>, want: &KeyRingInputs) -> Result<Vec<Lead>> {
        Ok(vec![Lead::at(name(want, op.settings())?)])
    }

    async fn read(
        op: &Op<'_, Self>,
        id: &KeyRingName,
        _prior: Option<&Prior>,
    ) -> Result<Reading<StateOf<Self>>> {
        Ok(op.api.ring(op.cx, id).await.or_gone()?.map_or(Reading::Absent, |_| Reading::Live(state(id))))
    }

    async fn delete(op: &Op<'_, Self>, id: &KeyRingName, _prior: &Prior) -> Result<Deletion> {
        op.cx
            .report
            .info(format!("{id} remains in the project, free of charge; the next `pulumi up` reuses it"));
        Ok(Deletion::Done)
    }
}

fn name(want: &KeyRingInputs, settings: &Settings) -> Result<KeyRingName> {
    let project = ProjectId::or_default(want.project.as_ref(), settings)?;
    Ok(KeyRingName { project, location: want.location.clone(), ring: generated(&want.name)? })
}

fn state(id: &KeyRingName) -> StateOf<KeyRing> {
    let outputs =
        KeyRingOutputs { project: id.project.clone(), location: id.location.clone(), name: id.ring.clone() };
    State { id: id.clone(), outputs, facts: Facts::default() }
}
