//! The settings that hold a service's name. Edits have no registry to ask, so a test holds these to the real types.

const FOR_ANY_TYPE: &[&str] =
    &["service", "registry", "fences.service", "cache.service", "database.service", "http.service"];
/// Each also takes a format's name, so it names only a service of its own type. Given as a map, it has a `registry`.
const FOR_RECORDS: &[(&str, &str)] = &[
    ("RecordReader", "reader"),
    ("RecordReader", "key_reader"),
    ("RecordReader", "reply_reader"),
    ("RecordReader", "enrichment_reader"),
    ("RecordReader", "file.reader"),
    ("RecordWriter", "writer"),
    ("RecordWriter", "invalid_writer"),
];

/// The paths at which a processor or a service may name a service. One whose type is unknown may be meant by any.
pub(crate) fn paths_naming(service_type: Option<&str>) -> Vec<Vec<&'static str>> {
    let own = FOR_RECORDS.iter().filter(|(wanted, _)| service_type.is_none_or(|given| given == *wanted));
    let direct = FOR_ANY_TYPE.iter().chain(own.map(|(_, path)| path)).map(|path| path.split('.').collect());
    direct.chain(FOR_RECORDS.iter().map(|(_, path)| path.split('.').chain(["registry"]).collect())).collect()
}
