//! What `doctor` checks for AWS.

use serde_json::json;
use steady_core::context::in_words;
use steady_core::error::{Error, Result};
use steady_core::examination::Examination;
use url::Url;

use super::Aws;
use super::endpoints::Product;
use super::identity::Caller;

pub fn is_configured(exam: &Examination) -> bool {
    exam.has_setting("aws") || exam.run.service::<Aws>().is_ok_and(|aws| aws.chain.is_named())
}

pub async fn examine(exam: &mut Examination) -> Result<()> {
    let (aws, cx) = (exam.run.service::<Aws>()?, exam.cx.clone());
    exam.note("region", aws.region(&cx, None).await?);
    exam.note("credentials", aws.chain.source().await?);
    let credentials = aws.chain.fetch(&cx).await.map(|issued| match issued.lifetime {
        Some(lifetime) => format!("issued for {}", in_words(lifetime)),
        None => "found, with no expiry known".into(),
    });
    let mut ready = exam.check("keys", credentials);

    let mut tried = Vec::new();
    for product in [
        Product::Sts,
        Product::Iam,
        Product::Ec2,
        Product::AutoScaling,
        Product::Kms,
        Product::SecretsManager,
    ] {
        let url = Url::parse(&aws.address(&cx, product, None).await?.url).map_err(Error::permanent)?;
        if !tried.contains(&url) {
            exam.note("endpoint", &url);
            ready &= exam.connect(&url).await?;
            tried.push(url);
        }
    }
    if ready {
        let caller = aws.sts(&cx).attempt::<Caller>("GetCallerIdentity", &json!({})).await;
        exam.check("identity", caller.and_then(|caller| aws.ensure_allowed(&caller).map(|()| caller.arn)));
    }
    Ok(())
}
