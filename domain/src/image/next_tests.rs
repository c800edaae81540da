use proptest::prelude::*;

use super::*;
use crate::testing::{digest, seeded};

const DEFAULT: TagRule = TagRule { channel: None, variant: None, pattern: None };

fn names(tags: &str) -> Vec<ListedTag> {
    tags.split_whitespace().map(|name| ListedTag { name: name.into(), pushed_at: None, digest: None }).collect()
}

/// Tags pushed in the order given.
fn pushed(tags: &str) -> Vec<ListedTag> {
    let with_time = |(at, tag)| ListedTag { pushed_at: DateTime::from_timestamp(at, 0), ..tag };
    (1..).zip(names(tags)).map(with_time).collect()
}

fn next(rule: TagRule, current: &str, listed: &[ListedTag]) -> Option<String> {
    rule.next(current, listed).map(|tag| tag.name.clone())
}

#[test]
fn a_release_moves_to_the_highest_final_release_of_its_variant() {
    let listed = names(
        "v0.5.9-cu130 v0.5.10-cu130 v0.5.10.post1-cu130 v0.5.11rc0-cu130 v0.6.0 v0.6.0-cu130-runtime latest-cu130",
    );
    assert_eq!(next(DEFAULT, "v0.5.9-cu130", &listed).unwrap(), "v0.5.10.post1-cu130");
    assert_eq!(next(DEFAULT, "v0.5.10.post1-cu130", &listed), None);
    assert_eq!(next(DEFAULT, "v0.5.10rc1-cu130", &listed).unwrap(), "v0.5.11rc0-cu130");
}

#[test]
fn a_dated_nightly_keeps_its_cuda_or_rocm_variant() {
    let listed = names(
        "nightly-dev-20260430-aaaaaaaa nightly-dev-cu13-20260429-12345678 dev-cu13 v9.0-cu130 \
         v0.5.13-rocm720-mi35x-20260615 v0.5.13-rocm720-mi30x-20260616",
    );
    assert_eq!(
        next(DEFAULT, "nightly-dev-cu13-20260427-977830e9", &listed).unwrap(),
        "nightly-dev-cu13-20260429-12345678"
    );
    assert_eq!(next(DEFAULT, "v0.5.12-rocm720-mi35x-20260528", &listed).unwrap(), "v0.5.13-rocm720-mi35x-20260615");
}

#[test]
fn commit_nightlies_are_ordered_by_push_time_or_not_at_all() {
    let tags = "nightly-fffffff nightly-ccccccc nightly-aaaaaaa cu129-nightly-bbbbbbb nightly nightly-x86_64";
    assert_eq!(next(DEFAULT, "nightly-fffffff", &pushed(tags)).unwrap(), "nightly-aaaaaaa");
    assert_eq!(next(DEFAULT, "nightly-aaaaaaa", &pushed(tags)), None);
    assert_eq!(next(DEFAULT, "nightly-0000000", &pushed(tags)).unwrap(), "nightly-aaaaaaa", "ours was deleted");
    assert_eq!(next(DEFAULT, "nightly-ccccccc", &names(tags)), None);
}

#[test]
fn a_commit_is_never_read_as_a_number() {
    let pattern = "nightly-[0-9a-f]+".parse().unwrap();
    assert_eq!(next(DEFAULT, "v0.5.16", &names("4815162")), None);
    assert_eq!(
        next(TagRule { pattern: Some(&pattern), ..DEFAULT }, "nightly-3f2a1bc", &names("nightly-98765ab")),
        None
    );
}

#[test]
fn build_numbers_are_compared_as_numbers() {
    let listed = names("server-b9222 server-b10001 server-cuda-b10002 server");
    assert_eq!(next(DEFAULT, "server-b6191", &listed).unwrap(), "server-b10001");
}

#[test]
fn a_channel_and_variant_lead_off_a_one_off_tag() {
    let listed = pushed("v0.5.18-cu130 deepseek-v4-b300 v0.5.19-cu130 v0.5.19 nightly-dev-cu13-20260901-abcdef12");
    let rule = |channel| TagRule { channel: Some(channel), variant: Some("cu130"), pattern: None };
    assert_eq!(next(DEFAULT, "deepseek-v4-b300", &listed), None);
    assert_eq!(next(rule(Channel::Release), "deepseek-v4-b300", &listed).unwrap(), "v0.5.19-cu130");
    assert_eq!(
        next(rule(Channel::Nightly), "deepseek-v4-b300", &listed).unwrap(),
        "nightly-dev-cu13-20260901-abcdef12"
    );
    assert_eq!(next(rule(Channel::Off), "v0.5.18-cu130", &listed), None);
}

#[test]
fn tags_that_share_a_digest_share_a_variant() {
    let mut listed = names("v0.20.0 v0.20.0-cu130 v0.21.0-cu130 v0.22.0-cu129");
    listed[0].digest = Some(digest('a'));
    listed[1].digest = Some(digest('a'));
    assert_eq!(next(DEFAULT, "v0.20.0", &listed).unwrap(), "v0.21.0-cu130");
}

#[test]
fn a_pattern_must_match_the_whole_tag() {
    let pattern = r"ci_\d+".parse().unwrap();
    let rule = TagRule { pattern: Some(&pattern), ..DEFAULT };
    assert_eq!(next(rule, "ci_9", &names("ci_8 ci_10 ci_11-debug v2")).unwrap(), "ci_10");
    assert!("a)(b".parse::<TagPattern>().is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn following_the_next_tag_never_goes_round_in_a_circle(
        tags in prop::collection::btree_set(r"(v[01]\.[0-2](rc1|\.post1)?|b100[0-3]|nightly-2026010[1-3]-[a-b]{7})(-cu130)?", 1..12),
    ) {
        let listed = pushed(&Vec::from_iter(tags).join(" "));
        let mut seen = vec![listed[0].name.clone()];
        while let Some(tag) = next(DEFAULT, seen.last().unwrap(), &listed) {
            prop_assert!(!seen.contains(&tag));
            prop_assert_eq!(tag.ends_with("-cu130"), seen[0].ends_with("-cu130"));
            seen.push(tag);
        }
    }

    #[test]
    fn no_tag_is_newer_than_itself(tag in r"[a-fvr0-9é._-]{0,30}") {
        let rule = TagRule { channel: Some(Channel::Any), ..DEFAULT };
        prop_assert_eq!(next(rule, &tag, &pushed(&tag)), None);
    }
}
