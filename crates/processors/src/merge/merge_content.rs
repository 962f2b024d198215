use millrace_sdk::prelude::*;

use super::{
    bins::{Format, MERGE_COUNT, RELATIONSHIPS, Rules},
    joiner::{Frame, Joiner},
};

/// Joins FlowFiles' contents end to end. They wait in bins, on disk if need be.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeContent {
    #[serde(flatten)]
    rules: Rules,
    /// Text before the first.
    #[serde(default)]
    header: String,
    /// Text between each and the next, such as `"\n"`.
    #[serde(default)]
    demarcator: String,
    /// Text after the last.
    #[serde(default)]
    footer: String,
}

struct AsIs;

impl Definition for MergeContent {
    const INFO: Info = Info::new("MergeContent", RELATIONSHIPS)
        .listed(Category::Merge, "batch combine join concatenate bundle")
        .writes(&[MERGE_COUNT, attr::FILENAME])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        self.rules.build(Frame { header: self.header, separator: self.demarcator, footer: self.footer }, AsIs)
    }
}

impl Format for AsIs {
    fn count(&self, _: &FlowFile) -> Result<u64, Fault> {
        Ok(1)
    }

    fn add(&self, content: &Content, joiner: &mut Joiner) -> Result<(), Fault> {
        Ok(joiner.add(content.reader()?)?)
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "pairs by key, and the rest at max_age",
        "{max_count: 2, max_age: 1m, by: '${k}', demarcator: ','}",
        "(k=a) 1 | (k=b) 2 | (k=a) 3",
        "original: 1 | original: 3 | merged (k=a; merge.count=2): 1,3 | original: 2 | merged (k=b): 2",
    ),
    example(
        "fragments out of order",
        "defragment: true",
        "(fragment.identifier=x; fragment.count=2; fragment.index=1) b | \
         (fragment.identifier=x; fragment.count=2; fragment.index=0) a",
        "original: b | original: a | merged: ab",
    ),
    example(
        "a fragment that never comes",
        "{defragment: true, max_age: 1m}",
        "(fragment.identifier=x; fragment.count=2; fragment.index=0) a",
        "failure: only 1 of its fragments came in time",
    ),
    example("not a fragment", "defragment: true", "a", "failure: it has no `fragment.identifier`"),
    rejected("counts that cannot both hold", "{min_count: 5, max_count: 2}", "is more than max_count"),
];
