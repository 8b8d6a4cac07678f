//! What is done to every message, once its secrets are out.

/// Longer than any ID, and shorter than most documents.
const LONGEST_WORD: usize = 600;
const LONGEST_QUOTATION: usize = 300;
const KEPT: usize = 80;

/// Gives each setting in backticks the prefix that it has in a stack's configuration.
pub fn with_prefixes(text: &str, is_setting: impl Fn(&str) -> bool) -> String {
    let name = |part: &str| part.split(|c: char| !c.is_ascii_alphanumeric()).next().is_some_and(&is_setting);
    let parts = text.split('`').enumerate().map(|(index, part)| match index % 2 == 1 && name(part) {
        true => format!("steady:{part}"),
        false => part.into(),
    });
    parts.collect::<Vec<_>>().join("`")
}

fn beginning(text: &str, longest: usize) -> String {
    match text.len() > longest {
        true => {
            format!("{}... ({} characters)", &text[..text.floor_char_boundary(KEPT)], text.chars().count())
        }
        false => text.into(),
    }
}

/// Keeps only the beginning of a document or a long input that a message repeats.
pub fn abridged(text: &str) -> String {
    let line = |line: &str| {
        let braces = line
            .find('{')
            .zip(line.rfind('}'))
            .filter(|(first, last)| first < last && line[*first..*last].contains('"'));
        let line = match braces {
            Some((first, last)) => {
                [&line[..first], &beginning(&line[first..=last], LONGEST_QUOTATION), &line[last + 1..]]
                    .concat()
            }
            None => line.into(),
        };
        let words = |part: &str| {
            part.split(' ').map(|word| beginning(word, LONGEST_WORD)).collect::<Vec<_>>().join(" ")
        };
        let last = line.matches('`').count();
        let parts = line.split('`').enumerate().map(|(index, part)| match index % 2 == 1 && index < last {
            true => beginning(part, LONGEST_WORD),
            false => words(part),
        });
        parts.collect::<Vec<_>>().join("`")
    };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_settings_get_the_prefix_and_only_once() {
        let text =
            with_prefixes("set `proxy` or `proxy.a`, not proxy or `proxyless` or `steady:proxy`", |it| {
                it == "proxy"
            });
        assert_eq!(
            text,
            "set `steady:proxy` or `steady:proxy.a`, not proxy or `proxyless` or `steady:proxy`"
        );
    }

    #[test]
    fn a_long_quotation_is_cut_and_what_follows_stays() {
        for long in [
            format!(r#"{{"a": "{}"}}"#, "é ".repeat(200)),
            "é".repeat(400),
            format!("`{}`", "é ".repeat(400)),
        ] {
            let text = abridged(&format!("bad {long} (request 7). Mend it."));
            assert!(text.len() < 140 && text.ends_with(" (request 7). Mend it."), "{text}");
        }
        assert_eq!(abridged("use `{}` or {\"a\": 1}\n  as it is"), "use `{}` or {\"a\": 1}\n  as it is");
    }
}
