//! Making one edit in a family that has had others: a three-way merge of what approvals change.

use std::collections::BTreeMap;

use super::{Family, Serve};

impl Family {
    /// This family with the edit that leads from `before` to `after`.
    ///
    /// An approval moves the image and repairs the recipe without touching the family file, so what an edit leaves of
    /// those stays as it is here.
    pub fn with_edit(&self, before: &Self, after: &Self) -> Self {
        Self {
            image: whole(&self.image, &before.image, &after.image),
            serve: block(&self.serve, &before.serve, &after.serve),
            script: block(&self.script, &before.script, &after.script),
            scenarios: whole(&self.scenarios, &before.scenarios, &after.scenarios),
            ..after.clone()
        }
    }
}

fn whole<T: Clone + PartialEq>(ours: &T, before: &T, after: &T) -> T {
    if before == after { ours } else { after }.clone()
}

fn block(ours: &Option<Serve>, before: &Option<Serve>, after: &Option<Serve>) -> Option<Serve> {
    let (Some(ours), Some(before), Some(after)) = (ours, before, after) else { return whole(ours, before, after) };
    Some(Serve {
        command: whole(&ours.command, &before.command, &after.command),
        args: by_key(&ours.args, &before.args, &after.args),
        env: by_key(&ours.env, &before.env, &after.env),
        mounts: whole(&ours.mounts, &before.mounts, &after.mounts),
        ready_timeout: whole(&ours.ready_timeout, &before.ready_timeout, &after.ready_timeout),
        timeout: whole(&ours.timeout, &before.timeout, &after.timeout),
        engine: whole(&ours.engine, &before.engine, &after.engine),
    })
}

fn by_key<T: Clone + PartialEq>(
    ours: &BTreeMap<String, T>,
    before: &BTreeMap<String, T>,
    after: &BTreeMap<String, T>,
) -> BTreeMap<String, T> {
    let merged = |key: &String| Some((key.clone(), whole(&ours.get(key), &before.get(key), &after.get(key))?.clone()));
    ours.keys().chain(after.keys()).filter_map(merged).collect()
}
