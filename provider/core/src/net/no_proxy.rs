//! The entries of a no-proxy list.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use url::Host;

pub struct Entry {
    hosts: Hosts,
    port: Option<u16>,
}

enum Hosts {
    All,
    Addresses(IpNet),
    Domain { name: String, itself: bool },
}

impl Entry {
    /// `None` for a malformed entry. Guessing at its meaning could send traffic the wrong way.
    pub fn parse(text: &str) -> Option<Self> {
        // The colons of a bare IPv6 address or range mark no port.
        let (hosts, port) = match text.rsplit_once(':') {
            Some((hosts, port)) if hosts.ends_with(']') || !hosts.contains(':') => {
                (hosts, Some(port.parse().ok()?))
            }
            _ => (text, None),
        };
        Some(Self { hosts: Hosts::parse(hosts.strip_suffix('.').unwrap_or(hosts))?, port })
    }

    /// A name is never resolved in order to compare it with addresses.
    pub fn covers(&self, host: &Host, port: u16) -> bool {
        let covers_host = match (&self.hosts, host) {
            (Hosts::All, _) => true,
            (Hosts::Addresses(range), Host::Ipv4(address)) => range.contains(&IpAddr::V4(*address)),
            (Hosts::Addresses(range), Host::Ipv6(address)) => range.contains(&IpAddr::V6(*address)),
            (Hosts::Domain { name, itself }, Host::Domain(host)) => {
                let front = host.strip_suffix('.').unwrap_or(host).strip_suffix(name);
                front.is_some_and(|front| front.ends_with('.') || (front.is_empty() && *itself))
            }
            _ => false,
        };
        covers_host && self.port.is_none_or(|only| only == port)
    }
}

impl Hosts {
    fn parse(text: &str) -> Option<Self> {
        if text == "*" {
            return Some(Self::All);
        }
        if let Some(range) = addresses(text) {
            return Some(Self::Addresses(range));
        }
        let subdomains = text.strip_prefix("*.");
        let Ok(Host::Domain(name)) = Host::parse(subdomains.or(text.strip_prefix('.')).unwrap_or(text))
        else {
            return None;
        };
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        name.split('.').all(is_label).then_some(Self::Domain { name, itself: subdomains.is_none() })
    }
}

fn addresses(text: &str) -> Option<IpNet> {
    if let Some(bracketed) = text.strip_prefix('[') {
        return Some(IpAddr::from(bracketed.strip_suffix(']')?.parse::<Ipv6Addr>().ok()?).into());
    }
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from)).or_else(|| starred(text))
}

/// Whole octets and then stars: `10.*` is 10.0.0.0/8.
fn starred(text: &str) -> Option<IpNet> {
    let given = text.strip_suffix(".*").filter(|_| text.split('.').count() <= 4)?.trim_end_matches(".*");
    let octets = given.split('.').count();
    let first: Ipv4Addr = format!("{given}{}", ".0".repeat(4 - octets)).parse().ok()?;
    IpNet::new(first.into(), 8 * u8::try_from(octets).ok()?).ok()
}
