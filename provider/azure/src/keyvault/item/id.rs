//! The IDs of secrets and keys, and the way from one to its vault.

use std::fmt::{self, Display};
use std::future::ready;
use std::pin::pin;

use futures_util::TryStreamExt;
use steady_core::context::Context;
use steady_core::error::{Error, Result};
use steady_core::resource::Prior;
use steady_core::value::Field;
use url::Url;

use super::{Collection, Item};
use crate::call::AzureCall;
use crate::document::Document;
use crate::errors::is_withheld;
use crate::formats::{VaultItemName, VaultName};
use crate::ids::VaultId;
use crate::{Azure, ResourceId, ids};

const VAULT_ID: Field<VaultId> = Field::new("keyVaultId");

#[derive(Clone)]
enum Home {
    Url(Url, VaultName),
    Vault(ResourceId),
}

/// State holds the URL. An import may give the Resource Manager ID instead, which needs no search.
#[derive(Clone)]
pub struct ItemId {
    home: Home,
    collection: &'static Collection,
    name: VaultItemName,
    version: Option<VaultItemName>,
}

impl ItemId {
    pub fn parse(text: &str, collection: &'static Collection) -> Result<Self> {
        let id = |home, path: &[&str]| {
            let (name, version) = match (&home, path) {
                (_, [_, name]) => (name, None),
                (Home::Url(..), [_, name, version]) | (Home::Vault(_), [_, name, "versions", version]) => {
                    (name, Some(version.parse().ok()?))
                }
                _ => return None,
            };
            path[0].eq_ignore_ascii_case(collection.name).then_some(Self {
                home,
                collection,
                name: name.parse().ok()?,
                version,
            })
        };
        let by_url = || {
            let url = Url::parse(text.trim()).ok().filter(|url| url.scheme() == "https")?;
            let home = Home::Url(url.join("/").ok()?, url.host_str()?.split('.').next()?.parse().ok()?);
            // The path as written: a URL parser would resolve `..` to another item.
            let path = text.trim().splitn(4, '/').nth(3)?;
            id(home, &path.trim_matches('/').split('/').collect::<Vec<_>>())
        };
        let by_vault =
            || ResourceId::begin(text, &ids::VAULT).and_then(|(vault, rest)| id(Home::Vault(vault), &rest));
        by_url().or_else(by_vault).ok_or_else(|| {
            let (name, vault) = (collection.name, ids::VAULT.form());
            Error::permanent(format!("the ID must have the form https://VAULT.vault.azure.net/{name}/NAME[/VERSION] or {vault}/{name}/NAME"))
        })
    }

    /// Takes the vault from the state, if there is one.
    pub async fn locate<'a>(
        &self,
        azure: &'a Azure,
        cx: &Context,
        prior: Option<&Prior>,
    ) -> Result<Item<'a>> {
        let vault = match &self.home {
            Home::Vault(vault) => vault.clone(),
            Home::Url(url, name) => {
                let expected = azure.cloud(cx).await?.vault(name)?;
                if *url != expected {
                    return Err(Error::permanent(format!(
                        "{self} is not in the provider's cloud, where that vault would be {expected}"
                    ))
                    .advise("Check `azureEnvironment` and `azureMetadataHost`."));
                }
                match prior.and_then(|prior| prior.outputs.get(VAULT_ID)) {
                    Some(VaultId(vault)) => vault,
                    None => self.search(azure, cx, name).await?,
                }
            }
        };
        Item::new(azure, cx, self.collection, &vault, &self.name).await
    }

    /// Either list can miss a live vault, so a miss is an error and never "gone".
    async fn search(&self, azure: &Azure, cx: &Context, name: &VaultName) -> Result<ResourceId> {
        let subscription = azure.credentials.subscription(cx).await?;
        let list = |path, kind: &ids::Kind| {
            AzureCall::arm(
                &subscription,
                format!("/subscriptions/{subscription}/{path}"),
                kind.api_version,
                format!("search for the vault {name}"),
            )
        };
        let filter = format!("resourceType eq 'Microsoft.KeyVault/vaults' and name eq '{name}'");
        let lists = [
            list("resources", &ids::GROUP).query("$filter", Some(filter)),
            list("providers/Microsoft.KeyVault/vaults", &ids::VAULT),
        ];
        for call in lists {
            let mut vaults =
                pin!(azure.list(cx, call).try_filter(|vault| ready(vault.is("/name", name.as_str()))));
            match vaults.try_next().await {
                Ok(Some(vault)) => return ResourceId::parse(vault.text("/id"), &ids::VAULT),
                Err(error) if !is_withheld(&error) => return Err(error),
                _ => {}
            }
        }
        Err(Error::permanent(format!(
            "subscription {subscription} lists no vault named {name} to this identity"
        ))
        .advise(format!(
            "Give the ID as {}/{}/{}, which needs no search.",
            ids::VAULT.form(),
            self.collection.name,
            self.name
        )))
    }

    /// The ID to keep for what was read. A version is kept by an import, and moved on by a refresh.
    pub fn kept(&self, item: &Item, newest: &Document, prior: Option<&Prior>) -> Self {
        match (&self.home, &self.version) {
            (_, Some(_)) if prior.is_some() => item.id(Some(newest)),
            (Home::Url(..), _) | (_, Some(_)) => Self { version: self.version.clone(), ..item.id(None) },
            (Home::Vault(_), None) => item.id(Some(newest)),
        }
    }
}

impl Item<'_> {
    /// The URL of a version, or without one of the item.
    pub fn id(&self, bundle: Option<&Document>) -> ItemId {
        ItemId {
            home: Home::Url(self.url.clone(), self.vault.name()),
            collection: self.collection,
            name: self.name.clone(),
            version: bundle.map(|bundle| self.version_of(bundle).into()),
        }
    }
}

impl Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (home, before_version) = match &self.home {
            Home::Url(url, _) => (url.to_string(), "/"),
            Home::Vault(vault) => (format!("{vault}/"), "/versions/"),
        };
        write!(f, "{home}{}/{}", self.collection.name, self.name)?;
        self.version.iter().try_for_each(|version| write!(f, "{before_version}{version}"))
    }
}
