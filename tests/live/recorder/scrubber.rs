//! Replaces what is secret or personal. One text always gets one stand-in, of the same form, so a
//! scrubbed recording still replays.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex_lite::{Captures, Regex};
use serde_json::Value as Json;
use steady_core::machine::Environment;

use crate::replay::recording::Exchange;

/// A shorter secret would be found inside other words.
const SHORTEST_SECRET: usize = 6;

/// Other parameters may be signatures, as those of Azure's polling URLs are.
const PARAMETERS: [&str; 18] = [
    "$expand",
    "$filter",
    "$top",
    "action",
    "api-version",
    "cryptoKeyId",
    "filter",
    "keyRingId",
    "library_id",
    "library_item_id",
    "monitor",
    "options.requestedPolicyVersion",
    "pageSize",
    "skipInitialVersionCreation",
    "update_session_id",
    "updateMask",
    "version",
    "~action",
];

const DOMAINS: [&str; 8] = [
    "amazon.com",
    "azure.com",
    "example",
    "example.com",
    "google.com",
    "googleapis.com",
    "microsoft.com",
    "vault.azure.net",
];

static URL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(https?://)(?:[^\s/?#"]*@)?([\w.\-\[\]:]*[\w\]])([^\s?"'<>]*)(?:\?([^\s"'<>]*))?"#)
});

/// An alternative's first group is context that stays, and its second is replaced. `%3A` and the
/// like count as boundaries, as IAM encodes its policies.
static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"()(?<guid>(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}))",
        r"()(?<token>eyJ[\w-]+\.[\w-]+\.[\w-]*)",
        r"(authorization failure message: )(?<encoded>\S+)",
        r"(:(?:user|assumed-role|federated-user)/)(?<principal>[\w+=,.@/-]*\w)",
        r"()(?<address>[\w.+#-]+@[\w-]+(?:\.[\w-]+)+)",
        r"((?:%[0-9A-F]{2}|\b)A(?:KIA|SIA|IDA|ROA|IPA|NPA))(?<unique>[A-Z0-9]{12,})",
        r"(projects?[/ ])(?<project>\d{6,})\b",
        r"(%[0-9A-F]{2}|\b)(?<account>\d{11,13})\b",
        r"(^|[^\w/.])(?<ip>\d{1,3}(?:\.\d{1,3}){3})\b",
    ];
    pattern(&kinds.join("|"))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Default)]
pub struct Scrubber {
    /// In lower case, the longest first, each with its stand-in.
    known: BTreeMap<(Reverse<usize>, String), String>,
    numbers: HashMap<String, usize>,
    /// The patterns are slow, and most texts come many times.
    scrubbed: HashMap<String, String>,
}

impl Scrubber {
    pub fn replace(&mut self, text: &str, stand_in: &str) {
        self.known.insert((Reverse(text.len()), text.to_ascii_lowercase()), stand_in.into());
        self.scrubbed.clear();
    }

    pub fn conceal(&mut self, secret: &str) {
        if secret.len() >= SHORTEST_SECRET {
            self.replace(secret, "scrubbed");
        }
    }

    pub fn conceal_variables(&mut self, environment: &Environment) {
        let secret = pattern(
            "^(ARM|AWS|AZURE|GCLOUD|GOOGLE|VSPHERE)_.*(SECRET|PASSWORD|TOKEN|KEY|KEY_ID|CREDENTIALS|CERTIFICATE)$",
        );
        environment
            .iter()
            .filter(|(name, _)| secret.is_match(name))
            .for_each(|(_, value)| self.conceal(value));
        if let Some(home) = environment.get("HOME").filter(|home| home.len() >= SHORTEST_SECRET) {
            self.replace(&format!("{home}/"), "~/");
        }
    }

    pub fn recording(&mut self, exchanges: &mut [Exchange], secret_members: &[&str]) {
        // First, as an error may repeat a secret that only a later body shows to be one.
        for body in exchanges.iter_mut().flat_map(|exchange| [&mut exchange.request, &mut exchange.response])
        {
            self.secrets(body, secret_members);
        }
        for exchange in exchanges {
            for text in exchange.url.iter_mut().chain(exchange.headers.values_mut()) {
                *text = self.text(text);
            }
            self.texts(&mut exchange.request);
            self.texts(&mut exchange.response);
        }
    }

    pub fn text(&mut self, text: &str) -> String {
        if let Some(scrubbed) = self.scrubbed.get(text) {
            return scrubbed.clone();
        }
        let plain = self.without_known(text);
        let plain = URL.replace_all(&plain, |found: &Captures| self.url(found));
        let plain = PERSONAL.replace_all(&plain, |found: &Captures| self.personal(found)).into_owned();
        self.scrubbed.insert(text.into(), plain.clone());
        plain
    }

    fn texts(&mut self, value: &mut Json) {
        match value {
            Json::String(text) => *text = self.text(text),
            Json::Array(items) => items.iter_mut().for_each(|item| self.texts(item)),
            Json::Object(members) => members.values_mut().for_each(|member| self.texts(member)),
            _ => {}
        }
    }

    /// The stand-ins are base64, which suits the members that must be and those that need not.
    fn secrets(&mut self, value: &mut Json, names: &[&str]) {
        for name in names {
            // EC2 wraps an attribute.
            let place =
                if value[name]["Value"].is_string() { format!("/{name}/Value") } else { format!("/{name}") };
            let Some(Json::String(secret)) = value.pointer_mut(&place).filter(|secret| **secret != "") else {
                continue;
            };
            let stand_in = format!("secret {}", self.number(secret));
            let decoded =
                BASE64_STANDARD.decode(&*secret).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            decoded.iter().chain([&*secret]).for_each(|secret| self.conceal(secret));
            *secret = BASE64_STANDARD.encode(&stand_in);
            if let Some(checksum) = value.get_mut(format!("{name}Crc32c")) {
                *checksum = crc32c::crc32c(stand_in.as_bytes()).to_string().into();
            }
        }
        match value {
            Json::Array(items) => items.iter_mut().for_each(|item| self.secrets(item, names)),
            Json::Object(members) => members.values_mut().for_each(|member| self.secrets(member, names)),
            _ => {}
        }
    }

    fn without_known(&self, text: &str) -> String {
        let (mut text, mut lower) = (text.to_owned(), text.to_ascii_lowercase());
        for ((_, known), stand_in) in &self.known {
            let places: Vec<_> =
                lower.match_indices(known).map(|(start, _)| start..start + known.len()).collect();
            for place in places.into_iter().rev() {
                text.replace_range(place.clone(), stand_in);
                // Nothing is looked for inside a stand-in.
                lower.replace_range(place, &"\0".repeat(stand_in.len()));
            }
        }
        text
    }

    fn url(&mut self, found: &Captures) -> String {
        let is_public =
            DOMAINS.iter().any(|domain| format!(".{}", &found[2]).ends_with(&format!(".{domain}")));
        let host =
            if is_public { found[2].into() } else { format!("host{}.example", self.number(&found[2])) };
        let parameter = |pair: &str| match pair.split_once('=') {
            Some((name, _)) if PARAMETERS.contains(&&*name.replace("%24", "$").replace("%7E", "~")) => {
                pair.into()
            }
            Some((name, value)) => format!("{name}=scrubbed{}", self.number(value)),
            None => format!("scrubbed{}", self.number(pair)),
        };
        let query =
            found.get(4).map(|query| query.as_str().split('&').map(parameter).collect::<Vec<_>>().join("&"));
        format!(
            "{}{host}{}{}",
            &found[1],
            &found[3],
            query.map(|query| format!("?{query}")).unwrap_or_default()
        )
    }

    fn personal(&mut self, found: &Captures) -> String {
        let mut groups = PERSONAL
            .capture_names()
            .zip(found.iter())
            .skip(1)
            .filter_map(|(kind, group)| Some((kind, group?.as_str())));
        let (Some((_, context)), Some((Some(kind), text))) = (groups.next(), groups.next()) else {
            unreachable!("each alternative has two groups")
        };
        let number = self.number(&text.to_lowercase());
        let is_local = |ip: Ipv4Addr| ip.is_private() || ip.is_loopback() || ip.is_unspecified();
        let stand_in = match kind {
            "guid" => format!("{number:08x}-0000-4000-8000-00000000000a"),
            "address" if text.ends_with(".gserviceaccount.com") => {
                format!("robot{number}@example-project.iam.gserviceaccount.com")
            }
            "address" => format!("user{number}@example.com"),
            "unique" | "account" | "project" => format!("{number:0width$}", width = text.len()),
            "ip" if text.parse().ok().is_none_or(is_local) => text.into(),
            "ip" => format!("192.0.2.{}", number % 256),
            _ => format!("scrubbed{number}"),
        };
        format!("{context}{stand_in}")
    }

    fn number(&mut self, text: &str) -> usize {
        let next = self.numbers.len() + 1;
        *self.numbers.entry(text.into()).or_insert(next)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_real_clouds_say_of_people_and_signatures_is_replaced() {
        let mut scrubber = Scrubber::default();
        scrubber.replace("acme-prod", "example-project");
        for (text, private) in [
            (
                "User: arn:aws:sts::987654321098:assumed-role/Admin/jo is not authorized",
                "987654321098 Admin /jo",
            ),
            (
                "%22arn%3Aaws%3Aiam%3A%3A987654321098%3Aroot%22%2C%22AROA6ODU7HSFEXAMPLE12%22",
                "987654321098 6ODU7",
            ),
            ("Encoded authorization failure message: c2VjcmV0-x", "c2Vj"),
            (
                "Caller 'live.com#jo@corp.test' with oid=ABCDEF01-2345-4678-9abc-def012345678",
                "jo@ corp ABCDEF",
            ),
            ("Client address: 198.51.100.77, token eyJhbGc.eyJzdWI.c2ln", "198.51 eyJ"),
            ("KMS is disabled in project 4815162342 (ACME-prod)", "4815162342 ACME"),
            ("see https://jo:hunter2@files.corp.test:8443/a.ova?sig=c2ln&api-version=1", "hunter2 corp c2ln"),
        ] {
            let scrubbed = scrubber.text(text);
            private.split(' ').for_each(|part| assert!(!scrubbed.contains(part), "{part} is in {scrubbed}"));
        }
        let polled = scrubber.text("https://management.azure.com/operations/1?api-version=2025-04-01&s=c2ln");
        assert!(
            polled.starts_with("https://management.azure.com/operations/1?api-version=2025-04-01&s=scrubbed")
        );
        let guid = "abcdef01-2345-4678-9abc-def012345678";
        assert_eq!(scrubber.text(guid), scrubber.text(&guid.to_uppercase()));
        assert_eq!(scrubber.text("/sdk/vim25/8.0.1.0/SearchIndex"), "/sdk/vim25/8.0.1.0/SearchIndex");
    }

    #[test]
    fn a_secret_keeps_its_checksum_and_leaves_the_errors_that_repeat_it() {
        let sent = json!({"plaintext": BASE64_STANDARD.encode("correct horse"), "plaintextCrc32c": "1"});
        let exchange =
            json!({"method": "POST", "status": 400, "request": sent, "response": "not `correct horse`"});
        let mut exchanges = [serde_json::from_value::<Exchange>(exchange).unwrap()];
        Scrubber::default().recording(&mut exchanges, &["plaintext"]);
        let [Exchange { request, response, .. }] = exchanges;
        let plaintext = BASE64_STANDARD.decode(request["plaintext"].as_str().unwrap()).unwrap();
        assert_eq!(request["plaintextCrc32c"], crc32c::crc32c(&plaintext).to_string());
        assert_eq!((&*plaintext, response), (&b"secret 1"[..], json!("not `scrubbed`")));
    }
}
