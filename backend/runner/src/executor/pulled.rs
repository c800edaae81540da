//! The images that this runner pulled, remembered across restarts so that it prunes those and no others.

use std::{collections::BTreeSet, fs, path::PathBuf};

pub struct Pulled(pub PathBuf);

impl Pulled {
    pub fn all(&self) -> BTreeSet<String> {
        fs::read_to_string(&self.0).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn set(&self, image: &str, is_ours: bool) {
        let mut images = self.all();
        if is_ours {
            images.insert(image.to_owned())
        } else {
            images.remove(image)
        };
        if let Err(error) = fs::write(&self.0, images.into_iter().map(|image| image + "\n").collect::<String>()) {
            tracing::warn!("cannot write {}, so {image} will not be pruned: {error}", self.0.display());
        }
    }
}
