//! Placeholders such as `{port}`. Other braces, as in JSON or `${HOME}`, are text; `{{port}}` is the text `{port}`.

use std::collections::BTreeMap;

use strum::VariantNames;

use crate::{job::JobSpec, point::Topology};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum Placeholder {
    Model,
    Port,
    Tp,
    Ep,
    Pp,
    Conc,
    Isl,
    Osl,
    MaxModelLen,
    Image,
    Tag,
}

#[derive(Debug, PartialEq, Eq)]
enum Piece<'a> {
    Text(&'a str),
    Known(Placeholder),
    Secret(&'a str),
    Unknown(&'a str),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the recipe needs the secret {0}: set that variable for the runner, and start it with `--allow-secret {0}`")]
pub struct MissingSecret(pub String);

/// What placeholders stand for in one job.
pub(super) struct Values<'a> {
    pub job: &'a JobSpec,
    pub port: u16,
    pub secrets: &'a BTreeMap<String, String>,
}

/// Room for a chat template around the prompt, as InferenceX leaves.
pub(super) const CONTEXT_MARGIN: u32 = 256;

impl Values<'_> {
    /// One pass, so braces inside a value stay text.
    pub fn fill(&self, template: &str) -> Result<String, MissingSecret> {
        let text = |piece: Piece| match piece {
            Piece::Text(text) => Ok(text.to_owned()),
            Piece::Known(placeholder) => Ok(self.value(placeholder)),
            Piece::Secret(name) => self.secrets.get(name).cloned().ok_or_else(|| MissingSecret(name.to_owned())),
            Piece::Unknown(name) => Ok(format!("{{{name}}}")),
        };
        pieces(template).into_iter().map(text).collect()
    }

    fn value(&self, placeholder: Placeholder) -> String {
        let JobSpec { image, model, task, point, .. } = self.job;
        let (isl, osl) = task.lengths();
        let (Topology::Aggregated(workers) | Topology::Disaggregated { prefill: workers, .. }) = point.key().topology;
        match placeholder {
            Placeholder::Model => model.clone(),
            Placeholder::Port => self.port.to_string(),
            Placeholder::Tp => workers.tp.to_string(),
            Placeholder::Ep => workers.ep.to_string(),
            Placeholder::Pp => workers.pp.to_string(),
            Placeholder::Conc => task.concurrency().to_string(),
            Placeholder::Isl => isl.to_string(),
            Placeholder::Osl => osl.to_string(),
            Placeholder::MaxModelLen => (isl + osl + CONTEXT_MARGIN).to_string(),
            Placeholder::Image => image.to_string(),
            Placeholder::Tag => image.short().to_owned(),
        }
    }
}

/// Why a template cannot be filled in, if so.
pub(super) fn check(template: &str, allows_secrets: bool) -> Result<(), String> {
    if template.contains('\0') {
        return Err("a command or its environment cannot hold a NUL character".to_owned());
    }
    pieces(template).into_iter().try_for_each(|piece| match piece {
        Piece::Unknown(name) => Err(format!(
            "unknown placeholder `{{{name}}}`: use one of {}, or write `{{{{{name}}}}}` for the text itself",
            Placeholder::VARIANTS.join(", ")
        )),
        Piece::Secret(_) if !allows_secrets => {
            Err("secrets belong in `env`: every user of the host can read a command line".to_owned())
        }
        _ => Ok(()),
    })
}

pub(super) fn uses_port(template: &str) -> bool {
    pieces(template).contains(&Piece::Known(Placeholder::Port))
}

fn pieces(template: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some(open) = rest.find('{') {
        let (before, from_brace) = rest.split_at(open);
        let (piece, length) = match (leading_name(from_brace), leading_name(&from_brace[1..])) {
            (Some(name), _) => match (name.parse(), name.strip_prefix("secret:")) {
                (Ok(placeholder), _) => (Piece::Known(placeholder), name.len() + 2),
                (_, Some(secret)) => (Piece::Secret(secret), name.len() + 2),
                // A script's own variable.
                _ if before.ends_with('$') => (Piece::Text("{"), 1),
                _ => (Piece::Unknown(name), name.len() + 2),
            },
            (None, Some(name)) if from_brace[name.len() + 3..].starts_with('}') => {
                (Piece::Text(&from_brace[1..name.len() + 3]), name.len() + 4)
            }
            _ => (Piece::Text("{"), 1),
        };
        pieces.extend([Piece::Text(before), piece]);
        rest = &from_brace[length..];
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// The `name` of a text that starts with `{name}`.
fn leading_name(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('{')?;
    let word = inside.strip_prefix("secret:").unwrap_or(inside);
    let after = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
    let is_name =
        inside.starts_with(|c: char| c.is_ascii_lowercase()) && after.len() < word.len() && after.starts_with('}');
    is_name.then(|| &inside[..inside.len() - after.len()])
}
