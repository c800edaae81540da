//! Finding the host's GPUs.

use std::{fs, path::Path, process::Command};

/// Devices of one vendor, by the ids that its runtime takes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gpus {
    pub vendor: Vendor,
    pub ids: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Vendor {
    #[default]
    Nvidia,
    Amd,
}

impl Gpus {
    /// The host's GPUs, or those of them that the vendor's usual variable names.
    pub fn detect() -> Self {
        let listing = Command::new("nvidia-smi").args(["--query-gpu=index", "--format=csv,noheader"]).output();
        let listing =
            listing.ok().filter(|output| output.status.success()).map(|output| output.stdout).unwrap_or_default();
        let found =
            match String::from_utf8_lossy(&listing).lines().filter(|line| line.trim().parse::<u32>().is_ok()).count() {
                0 => Self::first(Vendor::Amd, amd_gpus(Path::new("/sys/class/kfd/kfd/topology/nodes"))),
                count => Self::first(Vendor::Nvidia, count),
            };
        match std::env::var(found.vendor.variable()) {
            _ if found.ids.is_empty() => Self::default(),
            Ok(visible) => Self {
                ids: visible.split(',').map(str::trim).filter(|id| !["", "-1"].contains(id)).map(Into::into).collect(),
                ..found
            },
            Err(_) => found,
        }
    }

    pub fn first(vendor: Vendor, count: usize) -> Self {
        Self { vendor, ids: (0..count).map(|index| index.to_string()).collect() }
    }

    /// The variable that limits a process to these devices; `None` where there are none.
    pub(crate) fn visibility(&self) -> Option<(&'static str, String)> {
        (!self.ids.is_empty()).then(|| (self.vendor.variable(), self.ids.join(",")))
    }
}

impl Vendor {
    fn variable(self) -> &'static str {
        match self {
            Self::Nvidia => "CUDA_VISIBLE_DEVICES",
            Self::Amd => "ROCR_VISIBLE_DEVICES",
        }
    }
}

/// The kernel driver lists CPUs as nodes too, without SIMD units.
fn amd_gpus(nodes: &Path) -> usize {
    let properties = fs::read_dir(nodes)
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|node| fs::read_to_string(node.path().join("properties")));
    properties
        .filter(|text| {
            text.lines().filter_map(|line| line.strip_prefix("simd_count ")).any(|count| count.trim() != "0")
        })
        .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_nodes_are_not_amd_gpus() {
        let nodes = tempfile::tempdir().unwrap();
        for (node, simd) in [("0", 0), ("1", 1216), ("2", 1216)] {
            fs::create_dir(nodes.path().join(node)).unwrap();
            fs::write(nodes.path().join(node).join("properties"), format!("cpu_cores_count 0\nsimd_count {simd}\n"))
                .unwrap();
        }
        assert_eq!((amd_gpus(nodes.path()), amd_gpus(&nodes.path().join("absent"))), (2, 0));
    }
}
