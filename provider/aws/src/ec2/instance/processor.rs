//! What an instance type offers: its architectures, and the CPU options that it can be given.

use serde::Deserialize;
use serde_json::json;
use steady_core::error::{Error, Result};

use crate::client::Client;
use crate::optional::Optional;
use crate::types::aws_ec2::InstanceCpuOptions as CpuOptions;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    instance_type: String,
    processor_info: Processor,
    #[serde(default)]
    v_cpu_info: Layouts,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Processor {
    supported_architectures: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Layouts {
    default_cores: Option<i64>,
    default_threads_per_core: Option<i64>,
    valid_cores: Vec<i64>,
    valid_threads_per_core: Vec<i64>,
}

/// `None` for a caller who may not ask, and finds out from the change instead.
pub async fn offer(ec2: &Client<'_>, kind: &str) -> Result<Option<Offer>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        instance_type_set: Vec<Offer>,
    }
    let reply = ec2.call::<Reply>("DescribeInstanceTypes", json!({"InstanceType": [kind]})).await;
    let reply = reply.optional(false).map_err(|error| error.advise("The instance was not stopped."))?;
    Ok(reply.and_then(|mut reply| reply.instance_type_set.pop()))
}

/// The cores and the threads per core.
pub type Layout = [Option<i64>; 2];

pub fn layout(options: Option<&CpuOptions>) -> Layout {
    options.map_or([None; 2], |it| [it.core_count, it.threads_per_core])
}

/// `declared`, with `rest` for what it leaves out.
pub fn completed(declared: Layout, rest: Layout) -> Layout {
    [declared[0].or(rest[0]), declared[1].or(rest[1])]
}

impl Offer {
    pub fn ensure_runs(&self, architecture: &str) -> Result<()> {
        if self.processor_info.supported_architectures.iter().any(|it| it == architecture) {
            return Ok(());
        }
        Err(Error::permanent(format!(
            "{} cannot run this instance's {architecture} image",
            self.instance_type
        ))
        .advise("Nothing was touched. Change `ami` as well, which replaces the instance."))
    }

    pub fn default_layout(&self) -> Layout {
        [self.v_cpu_info.default_cores, self.v_cpu_info.default_threads_per_core]
    }

    /// A type with only one layout refuses to be told even that one.
    pub fn has_choices(&self) -> bool {
        !(self.v_cpu_info.valid_cores.is_empty() && self.v_cpu_info.valid_threads_per_core.is_empty())
    }

    pub fn ensure_allows(&self, [cores, threads]: Layout) -> Result<()> {
        let it = &self.v_cpu_info;
        for (name, wanted, usual, valid) in [
            ("coreCount", cores, it.default_cores, &it.valid_cores),
            ("threadsPerCore", threads, it.default_threads_per_core, &it.valid_threads_per_core),
        ] {
            let allowed = if valid.is_empty() { usual.as_slice() } else { valid.as_slice() };
            if let Some(wanted) = wanted.filter(|wanted| !allowed.is_empty() && !allowed.contains(wanted)) {
                let kind = &self.instance_type;
                return Err(Error::permanent(format!(
                    "{kind} cannot have a `cpuOptions.{name}` of {wanted}"
                ))
                .advise(format!("Nothing was touched. Give it one of {allowed:?}.")));
            }
        }
        Ok(())
    }
}
