//! The rules that leave faults out of a report.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use ferrocl_check::record::Kind;
use ferrocl_check::settings::Suppression;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

/// The first word, and the rest.
fn split(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// The place comes last, since a path may have spaces.
pub fn parse(rule: &str) -> Result<Suppression> {
    let (kind, rest) = split(rule.trim());
    let (kernel, place) = split(rest);
    ensure!(!kind.is_empty(), "the rule is empty");
    let named = || Kind::deserialize(StrDeserializer::<Error>::new(kind));
    let kind =
        (kind != "*").then(named).transpose().map_err(|error| anyhow!(error.to_string().replace("variant", "kind")))?;
    let or_any = |pattern: &str| if pattern.is_empty() { "*" } else { pattern }.to_owned();
    Ok(Suppression { kind, kernel: or_any(kernel), place: or_any(place) })
}

pub fn read(path: &Path) -> Result<Vec<Suppression>> {
    let content = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut rules = Vec::new();
    for (number, line) in (1..).zip(ferrocl_text::decode(&content).lines()) {
        let rule = line.split('#').next().unwrap_or_default();
        if !rule.trim().is_empty() {
            rules.push(parse(rule).with_context(|| format!("{}:{number}", path.display()))?);
        }
    }
    Ok(rules)
}
