//! The plugin: the clouds that it is made of, and the commands beside the provider.

pub mod doctor;
pub mod export;
mod pulumi;
pub mod repair;
mod schema;
pub mod settings;
pub mod takeover;

use std::sync::LazyLock;

use steady_core::catalog::{Catalog, Cloud};

pub use self::schema::unpack;

pub fn clouds() -> Vec<Cloud> {
    vec![steady_azure::cloud(), steady_aws::cloud(), steady_gcp::cloud(), steady_vsphere::cloud()]
}

pub fn catalog() -> &'static Catalog {
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| Catalog::new(unpack, clouds()));
    &CATALOG
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn everything_in_the_schema_is_implemented() {
        let (package, mut tokens) = (catalog().package().unwrap(), catalog().tokens());
        tokens.iter_mut().for_each(|tokens| tokens.sort());
        let [resources, functions, lists] = tokens;
        assert!(package.resources.keys().eq(resources));
        assert!(package.functions.keys().eq(functions));
        let listable = package.resources.iter().filter(|(_, resource)| resource.list_inputs.is_some());
        assert!(listable.map(|(token, _)| token).eq(lists));
    }

    #[test]
    fn the_binary_has_the_schema_as_it_is_published() {
        assert!(catalog().schema_json().unwrap() == include_str!("../../../schema/schema.json"));
    }

    #[test]
    fn the_name_of_a_format_means_the_same_in_every_cloud() {
        let mut seen = HashMap::new();
        for (name, format) in clouds().iter().flat_map(|cloud| cloud.formats) {
            assert_eq!(*seen.entry(name).or_insert((format.type_name)()), (format.type_name)());
        }
    }
}
