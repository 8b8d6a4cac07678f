//! The advice for a create whose name belongs to a live object.

use super::Scope;
use crate::error::Error;
use crate::ownership::is_for;
use crate::urn::Urn;

pub(super) fn name_taken(id: &str, mark: Option<&str>, scope: &Scope<'_>) -> Error {
    let (urn, provider) = (scope.urn, scope.run.configuration.urn.as_deref());
    let irreplaceable = scope.declared.language.steady.irreplaceable;
    let mut lines = vec![
        format!("{id} already exists and is live, so steady will not take it over."),
        "- If you renamed or moved this resource, give it the `aliases` option.".into(),
        match irreplaceable {
            true => "- If you are replacing it, or two resources declare it, give this one another name.".into(),
            false => "- If you are replacing it under the same name, give it the `deleteBeforeReplace` option. If two \
                      resources declare it, give this one another name."
                .into(),
        },
    ];
    if !irreplaceable {
        lines.push(
            "- If its resource has left the program, delete that first with `pulumi destroy --target`."
                .into(),
        );
    }
    let has_our_urn = mark.is_some_and(|mark| is_for(mark, urn));
    if has_our_urn {
        lines.push(
            "- Its owner mark was made for this URN. Unless this stack or another of the same name holds it, \
             an interrupted run probably left it, and `pulumi-resource-steady recover` puts it in the state."
                .into(),
        );
    }
    lines.push("- Only if no stack holds it, import it:".into());
    lines.push(format!("    {}", import_command(id, urn, provider, &[])));
    if urn.has_parent {
        lines.push("  Before the `--`, add `--parent` with the URN of this resource's parent.".into());
    }
    if provider.is_none() {
        lines.push(
            "  If the resource has a provider of its own, add `--provider NAME=URN` before the `--`.".into(),
        );
    }
    Error::permanent(lines.join("\n"))
}

/// `options` are further words for the CLI.
pub fn import_command(id: &str, urn: &Urn, provider: Option<&str>, options: &[String]) -> String {
    let provider = provider.and_then(|text| text.parse::<Urn>().ok());
    let explicit = provider.filter(|provider| !provider.is_default_provider());
    let mut words =
        ["pulumi", "import", "--protect=false", "--generate-code=false"].map(String::from).to_vec();
    words.extend(
        explicit.into_iter().flat_map(|provider| ["--provider".into(), format!("provider={provider}")]),
    );
    words.extend_from_slice(options);
    words.extend(["--", &urn.token, &urn.name, id].map(String::from));
    words.iter().map(|word| shell_quote(word)).collect::<Vec<_>>().join(" ")
}

/// Quotes a word for a POSIX shell, where it needs it.
pub fn shell_quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_=:/.@,+".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_import_command_keeps_names_as_data() {
        let urn = "urn:pulumi:dev::app::steady:gcp/kms:CryptoKey::-it's $(x)".parse().unwrap();
        assert_eq!(
            import_command("a/b", &urn, Some("urn:pulumi:dev::app::pulumi:providers:steady::eu"), &[]),
            "pulumi import --protect=false --generate-code=false \
             --provider provider=urn:pulumi:dev::app::pulumi:providers:steady::eu \
             -- steady:gcp/kms:CryptoKey '-it'\\''s $(x)' a/b"
        );
    }
}
