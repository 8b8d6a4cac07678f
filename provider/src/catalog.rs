//! The implementation behind each token of the schema.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use crate::aws;
use crate::azure;
use crate::gcp::kms;
use crate::resource::erased::{AnyFunction, AnyList, AnyResource, Erased};
use crate::resource::{Function, Listable, Resource};
use crate::types::Declared;
use crate::vsphere;

#[derive(Default)]
pub struct Catalog {
    pub(crate) resources: BTreeMap<&'static str, Box<dyn AnyResource>>,
    pub(crate) functions: BTreeMap<&'static str, Box<dyn AnyFunction>>,
    pub(crate) lists: BTreeMap<&'static str, Box<dyn AnyList>>,
}

impl Catalog {
    pub fn standard() -> Self {
        Self::default()
            .resource::<azure::core::ResourceGroup>()
            .resource::<azure::keyvault::KeyVault>()
            .resource::<azure::keyvault::AccessPolicy>()
            .resource::<azure::keyvault::Secret>()
            .resource::<azure::keyvault::Key>()
            .resource::<azure::compute::SharedImageGallery>()
            .resource::<azure::compute::SharedImage>()
            .resource::<azure::compute::SharedImageVersion>()
            .function::<azure::core::GetClientConfig>()
            .function::<azure::core::GetResourceGroup>()
            .function::<azure::keyvault::GetAccessPolicy>()
            .function::<azure::keyvault::GetKey>()
            .function::<azure::keyvault::GetKeyVault>()
            .function::<azure::keyvault::GetSecret>()
            .function::<azure::keyvault::GetSecrets>()
            .function::<azure::compute::GetSharedImage>()
            .function::<azure::compute::GetSharedImageGallery>()
            .function::<azure::compute::GetSharedImageVersion>()
            .function::<azure::compute::GetSharedImageVersions>()
            .resource::<aws::ec2::Instance>()
            .resource::<aws::ec2::LaunchConfiguration>()
            .resource::<aws::ec2::LaunchTemplate>()
            .resource::<aws::iam::InstanceProfile>()
            .resource::<aws::iam::Policy>()
            .resource::<aws::iam::Role>()
            .resource::<aws::iam::RolePolicy>()
            .resource::<aws::iam::RolePolicyAttachment>()
            .resource::<aws::kms::Alias>()
            .resource::<aws::kms::Key>()
            .function::<aws::GetCallerIdentity>()
            .function::<aws::ec2::GetAmi>()
            .function::<aws::iam::GetInstanceProfile>()
            .function::<aws::iam::GetPolicyDocument>()
            .resource::<kms::KeyRing>()
            .resource::<kms::CryptoKey>()
            .resource::<kms::CryptoKeyVersion>()
            .resource::<kms::KeyRingIamMember>()
            .resource::<kms::KeyRingIamBinding>()
            .resource::<kms::CryptoKeyIamMember>()
            .resource::<kms::CryptoKeyIamBinding>()
            .resource::<kms::SecretCiphertext>()
            .list::<kms::KeyRing>()
            .list::<kms::CryptoKey>()
            .list::<kms::CryptoKeyVersion>()
            .function::<kms::functions::GetKeyRing>()
            .function::<kms::functions::GetKeyRings>()
            .function::<kms::functions::GetCryptoKey>()
            .function::<kms::functions::GetCryptoKeys>()
            .function::<kms::functions::GetVersion>()
            .function::<kms::functions::GetVersions>()
            .function::<kms::functions::GetLatestVersion>()
            .function::<kms::functions::GetKeyRingIamPolicy>()
            .function::<kms::functions::GetCryptoKeyIamPolicy>()
            .function::<kms::functions::GetSecret>()
            .function::<kms::functions::GetSecretAsymmetric>()
            .function::<kms::functions::GetSecretCiphertext>()
            .resource::<vsphere::ContentLibrary>()
            .resource::<vsphere::ContentLibraryItem>()
            .function::<vsphere::GetContentLibrary>()
            .function::<vsphere::GetContentLibraryItem>()
            .function::<vsphere::GetDatacenter>()
            .function::<vsphere::GetDatastore>()
    }

    /// Replaces any earlier implementation of the same token.
    pub fn resource<R: Resource>(mut self) -> Self {
        self.resources.insert(R::Inputs::TOKEN, Box::new(Erased::<R>(PhantomData)));
        self
    }

    pub fn list<R: Listable>(mut self) -> Self {
        self.lists.insert(R::Inputs::TOKEN, Box::new(Erased::<R>(PhantomData)));
        self
    }

    pub fn function<F: Function>(mut self) -> Self {
        self.functions.insert(F::Args::TOKEN, Box::new(Erased::<F>(PhantomData)));
        self
    }
}

#[cfg(test)]
mod tests {
    use steady_schema::{Package, SCHEMA_JSON};

    use super::*;

    #[test]
    fn everything_in_the_schema_is_implemented() {
        let (package, catalog) = (Package::parse(SCHEMA_JSON).unwrap(), Catalog::standard());
        assert!(package.resources.keys().eq(catalog.resources.keys()));
        assert!(package.functions.keys().eq(catalog.functions.keys()));
        let listable = package.resources.iter().filter(|(_, resource)| resource.list_inputs.is_some());
        assert!(listable.map(|(token, _)| token).eq(catalog.lists.keys()));
    }
}
