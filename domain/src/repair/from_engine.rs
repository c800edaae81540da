//! Repairs that follow from the engine's refusal of an argument.

use super::{Edit, Evidence, Repair, Source, settings, successors::successors};
use crate::{
    family::Arg,
    help::{self, Mention, Objection, Refusal, is_same_flag},
};

/// Best first.
pub(super) fn repairs(evidence: &Evidence) -> Vec<Repair> {
    let Some(refusal) = help::refusal(evidence.log).or_else(|| help::refusal(&evidence.triage.cause)) else {
        return Vec::new();
    };
    let passed = settings::passed(evidence.family);
    let mut refused: Vec<&str> = Vec::new();
    for named in [&refusal.flag].into_iter().chain(&refusal.others) {
        let flag = passed.iter().map(|(flag, _)| flag.as_str()).find(|flag| is_same_flag(flag, named));
        refused.extend(flag.filter(|flag| !refused.contains(flag)));
    }
    let mut options = refused.into_iter().map(|flag| match refusal.objection {
        Objection::Unknown | Objection::Ambiguous | Objection::Removed => replacements(flag, &refusal, evidence),
        Objection::Value => values(flag, &refusal, evidence),
        Objection::Required => Vec::new(),
    });
    // argparse refuses every unknown flag at once, and one repair answers for them all.
    let mut repairs = options.next().unwrap_or_default();
    for more in options.filter_map(|more| more.into_iter().find(|repair| repair.apply(evidence.family).is_ok())) {
        for repair in &mut repairs {
            repair.edits.extend(more.edits.clone());
            repair.alternatives.extend(more.alternatives.clone());
            repair.reason = format!("{} {}", repair.reason, more.reason);
        }
    }
    repairs
}

fn replacements(flag: &str, refusal: &Refusal, evidence: &Evidence) -> Vec<Repair> {
    let found = successors(flag, refusal, evidence);
    let fate = match refusal.objection {
        Objection::Ambiguous => "is now ambiguous",
        Objection::Removed => "has been removed",
        _ => "is unknown to the engine",
    };
    let mut repairs = Vec::new();
    for successor in &found {
        let mut edits = edits_for(flag, &successor.flags, evidence);
        // The recipe may pass the new flag already, beside the old one.
        if successor
            .flags
            .iter()
            .all(|new| new.value.is_none() && !settings::values_of(evidence.family, &new.name).is_empty())
        {
            edits = vec![Edit::remove(flag)];
        }
        let others = found.iter().filter(|other| other.flags != successor.flags);
        repairs.push(Repair {
            alternatives: others.flat_map(|other| &other.flags).map(|other| other.name.clone()).collect(),
            ..repair(edits, format!("{flag} {fate}; {}.", successor.why))
        });
    }
    if found.is_empty() && refusal.objection != Objection::Ambiguous {
        repairs.push(repair(vec![Edit::remove(flag)], format!("{flag} {fate}, and no flag has taken its place.")));
    }
    repairs
}

fn edits_for(flag: &str, successors: &[Mention], evidence: &Evidence) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (position, Mention { name, value }) in successors.iter().enumerate() {
        if position == 0 && settings::values_of(evidence.family, name).is_empty() {
            edits.push(Edit::rename(flag, name));
        } else if position == 0 {
            edits.push(Edit::remove(flag));
        }
        edits.extend(value.as_deref().map(|value| Edit::set(name, value)));
    }
    edits
}

/// A switch that now needs a value, or a value that is now spelled another way.
fn values(flag: &str, refusal: &Refusal, evidence: &Evidence) -> Vec<Repair> {
    let listed = evidence.new_help.and_then(|help| help.flag(flag)).map(|flag| flag.choices()).unwrap_or_default();
    let choices: Vec<&str> = refusal.choices.iter().map(String::as_str).chain(listed).collect();
    let plain = |word: &str| word.to_ascii_lowercase().replace(['-', '_'], "");
    let respelled = |old: &Arg| match old {
        Arg::Switch(_) => {
            choices.iter().find(|choice| ["on", "true", "1", "enabled"].contains(&plain(choice).as_str()))
        }
        Arg::Value(old) if !choices.contains(&old.as_str()) => {
            choices.iter().find(|choice| plain(choice) == plain(old))
        }
        _ => None,
    };
    let set = |old: Arg| {
        let new = *respelled(&old)?;
        let edit = Edit::Set { flag: flag.to_owned(), value: Arg::Value(new.to_owned()), from: Some(old) };
        Some(repair(vec![edit], format!("The engine now spells this setting `{flag} {new}`.")))
    };
    settings::values_of(evidence.family, flag).into_iter().filter_map(set).collect()
}

fn repair(edits: Vec<Edit>, reason: String) -> Repair {
    Repair { edits, source: Source::Engine, reason, alternatives: Vec::new() }
}
