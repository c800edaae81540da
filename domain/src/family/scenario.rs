//! The workloads of a family, and the shapes to try under each.

use std::{collections::BTreeMap, iter::successors};

use serde::{Deserialize, Serialize};

use super::{Arg, is_default};
use crate::point::{Workers, Workload};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields, expecting = "`fixed-seq-len` or `agentic-coding`")]
pub struct Scenarios {
    #[serde(skip_serializing_if = "is_default")]
    pub fixed_seq_len: Vec<FixedScenario>,
    #[serde(skip_serializing_if = "is_default")]
    pub agentic_coding: Vec<AgenticScenario>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "`isl`, `osl` and `search-space`")]
pub struct FixedScenario {
    pub isl: u32,
    pub osl: u32,
    pub search_space: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a `search-space`")]
pub struct AgenticScenario {
    #[serde(default, skip_serializing_if = "is_default")]
    pub dram_utilization: Option<f64>,
    pub search_space: Vec<Entry>,
}

/// One shape and its concurrencies: `tp` on one node, or `prefill` and `decode` on several.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(
    default,
    rename_all = "kebab-case",
    deny_unknown_fields,
    expecting = "a shape, such as `{ tp: 8, conc-list: [4] }`"
)]
pub struct Entry {
    #[serde(skip_serializing_if = "is_default")]
    pub tp: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub pp: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub ep: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub dcp_size: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub pcp_size: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub dp_attn: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub prefill: Option<Role>,
    #[serde(skip_serializing_if = "is_default")]
    pub decode: Option<Role>,
    #[serde(skip_serializing_if = "is_default")]
    pub spec_decoding: Speculation,
    #[serde(skip_serializing_if = "is_default")]
    pub conc_list: Option<Vec<u32>>,
    #[serde(skip_serializing_if = "is_default")]
    pub conc_start: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub conc_end: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub kv_offloading: Option<KvOffloading>,
    #[serde(skip_serializing_if = "is_default")]
    pub kv_offload_backend: Option<Component>,
    #[serde(skip_serializing_if = "is_default")]
    pub router: Option<Component>,
    #[serde(skip_serializing_if = "is_default")]
    pub kv_p2p_transfer: Option<String>,
    /// Laid over the family's.
    #[serde(skip_serializing_if = "is_default")]
    pub args: BTreeMap<String, Arg>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
}

/// The prefill or the decode side of a multi-node shape. No decode worker means aggregated serving.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "`num-worker`, `tp`, `ep` and `dp-attn`")]
pub struct Role {
    pub num_worker: u32,
    pub tp: u32,
    pub ep: u32,
    pub dp_attn: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pp: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dcp_size: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pcp_size: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hardware: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub additional_settings: Vec<String>,
}

/// A router or an offload backend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `name` and a `version`")]
pub struct Component {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Speculation {
    #[default]
    None,
    Mtp,
    DraftModel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KvOffloading {
    None,
    Dram,
}

impl Scenarios {
    /// Every entry with its workload, in the file's order.
    pub fn entries(&self) -> impl Iterator<Item = (Workload, &Entry)> {
        let fixed = self.fixed_seq_len.iter().map(|s| (Workload::Fixed { isl: s.isl, osl: s.osl }, &s.search_space));
        let agentic = self.agentic_coding.iter().map(|scenario| (Workload::Agentic, &scenario.search_space));
        fixed.chain(agentic).flat_map(|(workload, entries)| entries.iter().map(move |entry| (workload, entry)))
    }
}

impl Entry {
    /// Rising. A range doubles from its start, and always includes its end.
    pub fn concurrencies(&self) -> Vec<u32> {
        let mut all = match (&self.conc_list, self.conc_start, self.conc_end) {
            (Some(list), _, _) => list.clone(),
            (None, Some(start @ 1..), Some(end)) => successors(Some(start), |conc| conc.checked_mul(2))
                .take_while(|conc| *conc < end)
                .chain([end])
                .collect(),
            _ => Vec::new(),
        };
        all.sort_unstable();
        all.dedup();
        all
    }

    /// A single-node entry's one engine.
    pub(super) fn workers(&self) -> Workers {
        let [tp, ep, pp, dcp, pcp] =
            [self.tp, self.ep, self.pp, self.dcp_size, self.pcp_size].map(|size| size.unwrap_or(1));
        Workers { count: 1, tp, ep, pp, dcp, pcp, dp_attention: self.dp_attn }
    }
}

impl Role {
    pub(super) fn workers(&self) -> Workers {
        let [pp, dcp, pcp] = [self.pp, self.dcp_size, self.pcp_size].map(|size| size.unwrap_or(1));
        Workers { count: self.num_worker, tp: self.tp, ep: self.ep, pp, dcp, pcp, dp_attention: self.dp_attn }
    }
}
