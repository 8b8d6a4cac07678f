//! All the settings of a version, whether or not steady models them, as a request would give them.
//! `SourceVersion` is no way to keep them: it cannot express a removal, and it forgets snapshots.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value as Json};
use steady_core::xml::Element;

use super::names;

type Members = Map<String, Json>;

/// What only a reply has, by the block that holds it.
const READ_ONLY: [(&str, &str); 4] = [
    ("metadataOptions", "state"),
    ("operator", "managed"),
    ("operator", "hiddenByDefault"),
    ("ipv6AddressesSet", "isPrimaryIpv6"),
];

/// A setting, and one beside it that takes its place when the program starts to declare it.
const DISPLACED_BY: [(&str, &str); 22] = [
    ("groupName", "groupId"),
    ("groupId", "groupName"),
    ("hostId", "hostResourceGroupArn"),
    ("hostResourceGroupArn", "hostId"),
    ("capacityReservationTarget", "capacityReservationPreference"),
    ("capacityReservationPreference", "capacityReservationTarget"),
    ("capacityReservationId", "capacityReservationResourceGroupArn"),
    ("capacityReservationResourceGroupArn", "capacityReservationId"),
    ("privateIpAddresses", "secondaryPrivateIpAddressCount"),
    ("secondaryPrivateIpAddressCount", "privateIpAddresses"),
    ("ipv6Addresses", "ipv6AddressCount"),
    ("ipv6AddressCount", "ipv6Addresses"),
    ("ipv4Prefix", "ipv4PrefixCount"),
    ("ipv4PrefixCount", "ipv4Prefix"),
    ("ipv6Prefix", "ipv6PrefixCount"),
    ("ipv6PrefixCount", "ipv6Prefix"),
    ("instanceRequirements", "instanceType"),
    ("noDevice", "ebs"),
    ("noDevice", "virtualName"),
    ("ebs", "virtualName"),
    ("name", "arn"),
    ("arn", "name"),
];

/// An element of a reply.
#[derive(Default)]
pub struct Settings {
    text: String,
    children: Vec<(String, Settings)>,
}

impl Settings {
    /// Every scalar is text.
    pub fn to_request(&self) -> Json {
        self.as_part_of("")
    }

    /// Under the schema's names, beside `more`. The profile and the tags need more than renaming.
    pub fn as_outputs(&self, more: impl Iterator<Item = Element>) -> Element {
        let mut request = self.to_request();
        for name in ["iamInstanceProfile", "tagSpecification"] {
            request.as_object_mut().map(|members| members.shift_remove(name));
        }
        let interfaces = request.get_mut("networkInterface").and_then(Json::as_array_mut);
        for interface in interfaces.into_iter().flatten().filter_map(Json::as_object_mut) {
            interface.entry("deviceIndex").or_insert("0".into());
        }
        Element::new("", "", members("", &request).chain(more).collect())
    }

    fn as_part_of(&self, block: &str) -> Json {
        if self.children.is_empty() {
            return self.text.as_str().into();
        }
        let mut members = Members::new();
        for (name, child) in &self.children {
            // An empty `noDevice` is how a device is left out.
            let is_blank = child.children.is_empty() && child.text.trim().is_empty() && name != "noDevice";
            if is_blank || READ_ONLY.contains(&(block, name.as_str())) {
                continue;
            }
            let value = match name.ends_with("Set") || child.children.iter().any(|(name, _)| name == "item") {
                true => child.children.iter().map(|(_, item)| item.as_part_of(name)).collect(),
                false => child.as_part_of(name),
            };
            members.insert(request_name(block, name).into(), value);
        }
        members.into()
    }
}

fn members<'a>(block: &'a str, request: &'a Json) -> impl Iterator<Item = Element> + 'a {
    request.as_object().into_iter().flatten().map(move |(requested, value)| {
        let (name, wrapper) = names::in_schema(block, requested);
        let element = |value: &Json| {
            let text = if name == "noDevice" { "true" } else { value.as_str().unwrap_or_default() };
            Element::new(name, text, members(name, value).collect::<Vec<_>>())
        };
        let unwrapped = |item: &Json| element(if wrapper.is_empty() { item } else { &item[wrapper] });
        value.as_array().map_or_else(
            || element(value),
            |items| Element::new(name, "", items.iter().map(unwrapped).collect()),
        )
    })
}

fn request_name<'a>(block: &str, name: &'a str) -> &'a str {
    match (block, name) {
        (_, "groupSet") => "securityGroupId",
        (_, "licenseSet") => "licenseSpecification",
        ("secondaryInterfaceSet", "privateIpAddressesSet") => "privateIpAddress",
        _ => name.strip_suffix("Set").unwrap_or(name),
    }
}

/// Adds to `new` what the block `held` has beyond `modelled`, which is steady's reading of it.
pub fn keep_the_rest(new: &mut Json, held: &Json, modelled: &Json) {
    let is_block = new.is_object() || new.is_null();
    for (name, held) in held.as_object().filter(|_| is_block).into_iter().flatten() {
        let displaces = |by: &str| !new[by].is_null() && modelled[by].is_null();
        if DISPLACED_BY.iter().any(|(setting, by)| setting == name && displaces(by)) {
            continue;
        }
        match (&mut new[name], held, &modelled[name]) {
            // Any part of it would still ask for a spot instance.
            (Json::Null, ..) if name == "instanceMarketOptions" => {}
            (new, Json::Object(_), modelled) => keep_the_rest(new, held, modelled),
            (Json::Array(new), Json::Array(held), Json::Array(modelled)) => {
                keep_in_items(new, held, modelled)
            }
            (new @ Json::Null, _, Json::Null) => new.clone_from(held),
            _ => {}
        }
    }
}

/// A mapping is known by its device's name, and an interface by its index. Interfaces on several
/// network cards share one, so an unchanged item comes first.
fn keep_in_items(new: &mut [Json], held: &[Json], modelled: &[Json]) {
    let mut unpaired: Vec<_> = held.iter().zip(modelled).collect();
    for item in new {
        let is_namesake = |old: &Json| {
            ["deviceName", "deviceIndex"].iter().any(|key| !old[key].is_null() && old[key] == item[key])
        };
        let unchanged = unpaired.iter().position(|(_, old)| *old == &*item);
        let Some(index) = unchanged.or_else(|| unpaired.iter().position(|(_, old)| is_namesake(old))) else {
            continue;
        };
        let (held, old) = unpaired.remove(index);
        keep_the_rest(item, held, old);
        if !item["privateIpAddress"].is_null() && item["privateIpAddress"] != old["privateIpAddress"] {
            drop_primary_address(item);
        }
    }
}

/// Makes way for an interface's `privateIpAddress`, as only one address can be the primary one.
pub fn drop_primary_address(interface: &mut Json) {
    if let Some(Json::Array(addresses)) = interface.get_mut("privateIpAddresses") {
        addresses.retain(|address| address["primary"] != "true");
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(element: D) -> Result<Self, D::Error> {
        element.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Settings {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an element")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self { text: text.into(), ..self })
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut children: A) -> Result<Self, A::Error> {
        while let Some(child) = children.next_entry()? {
            self.children.push(child);
        }
        Ok(self)
    }
}
