//! What `doctor` checks for vSphere.

use steady_core::error::{Error, Result};
use steady_core::examination::Examination;
use steady_core::net::Network;

use super::Vcenter;
use crate::types::Settings;

pub fn is_configured(exam: &Examination) -> bool {
    exam.has_setting("vsphere")
}

pub async fn examine(exam: &mut Examination) -> Result<()> {
    let (run, cx) = (exam.run.clone(), exam.cx.clone());
    let vcenter = run.service::<Vcenter>()?;
    let origin = run.variable_behind(Settings::VSPHERE_PASSWORD).unwrap_or("`vspherePassword`");
    exam.note("credentials", format!("the password in {origin}"));
    exam.note("identity", &vcenter.user);
    exam.note("endpoint", &vcenter.server);
    if run.settings::<Settings>()?.vsphere_allow_unverified_ssl == Some(true) {
        exam.note("certificate", "not verified");
    }
    let uri = vcenter.server.0.as_str().parse().map_err(Error::permanent)?;
    if exam.check("route", run.service::<Network>()?.route(&cx, &uri)) {
        let login = vcenter.log_in(&cx).await;
        if let Ok(login) = &login {
            vcenter.log_out(&cx, login).await;
        }
        exam.check("connection", login.map(|login| format!("works (logged in on /{})", login.dialect)));
    }
    Ok(())
}
