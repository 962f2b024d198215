use super::*;
use crate::Format;

const NESTED: &str = concat!(
    r#"{"id":1,"tags":["a",null],"at":{"x":1.5,"path":[[1,2],[]]},"stops":[{"n":"é"},{"n":null}],"ok":true}"#,
    "\n",
    r#"{"id":null,"tags":[],"at":null,"stops":null,"ok":false}"#,
    "\n",
);

#[test]
fn digits_survive_every_format() {
    let csv = "zip,code,price,big,small\n00420,4E21,12345678.10,18446744073709551617,0.00001\n";
    for format in Format::NAMES {
        assert_eq!(convert("", "csv", convert("", format, csv).unwrap()).unwrap(), csv, "{format}");
    }
}

#[test]
fn whole_numbers_among_fractions_keep_their_spelling() {
    let json = r#"[{"pointed":7.0,"plain":7,"at":{"n":1,"xy":[-6,53.5]}},{"pointed":9.25,"plain":9.25,"at":null}]"#;
    for formats in [["avro", "parquet"], ["parquet", "avro"]] {
        let stored = formats.iter().fold(Bytes::from(json), |input, format| convert("", format, input).unwrap());
        assert_eq!(convert("", "json", stored).unwrap(), json, "{formats:?}");
    }
}

#[test]
fn nested_records_survive_each_compression() {
    let many = NESTED.repeat(2000);
    for (format, own) in [("avro", ["bzip2", "xz"]), ("parquet", ["lz4", "brotli"])] {
        for compression in ["none", "snappy", "zstd", "gzip"].iter().chain(&own) {
            let written =
                convert("", &format!(r#"{{"format":"{format}","compression":"{compression}"}}"#), &many).unwrap();
            assert!(convert("", "jsonl", written).unwrap() == many, "{format} with {compression}");
        }
    }
}

#[test]
fn nothing_is_rounded_unless_asked() {
    let float = |more: &str| format!(r#"{{"format":"avro","fields":{{"a":"float"}}{more}}}"#);
    check(&[("", &float(""), r#"{"a":53.349805123}"#, "!field `a`: a float would round `53.349805123`")]);
    let rounded = convert("", &float(r#","round":true"#), r#"{"a":53.349805123}"#).unwrap();
    assert_eq!(convert("", "json", rounded).unwrap(), r#"[{"a":53.349804}]"#);
}

#[test]
fn mixed_values_and_odd_names() {
    let json = r#"[{"a b":1,"a_b":{}},{"a b":"x","a_b":{}}]"#;
    let back = |format| convert("", "json", convert("", format, json).unwrap()).unwrap();
    assert_eq!(back("avro"), r#"[{"a_b_1":1,"a_b":{}},{"a_b_1":"x","a_b":{}}]"#);
    assert_eq!(back("parquet"), r#"[{"a b":"1","a_b":"{}"},{"a b":"x","a_b":"{}"}]"#);
}

#[test]
fn bare_avro_is_bounded() {
    let reader = |ty: &str| {
        let schema = format!(r#"{{"type":"record","name":"r","fields":[{{"name":"a","type":{ty}}}]}}"#);
        serde_json::json!({"format": "avro", "schema": schema}).to_string()
    };
    let cases: [(&str, &[u8], &str); 6] = [
        (r#""string""#, b"\x02x\x00", r#"[{"a":"x"},{"a":""}]"#),
        (r#""string""#, b"\x02x\x04y", "!record 2: field `a`: the Avro data ends too soon"),
        (r#""string""#, b"\xFE\xFF\xFF\xFF\x0F", "!larger than 32 MiB"),
        (r#"{"type":"array","items":"null"}"#, b"\xFE\xFF\xFF\xFF\x0F", "!larger than 32 MiB"),
        (r#"["null","r"]"#, &[2; 1000], "!nested more than 200 deep"),
        (r#""null""#, b"x", "!does not fit"),
    ];
    for (ty, input, expected) in cases {
        assert_eq!(difference(convert(&reader(ty), "json", input), expected), None);
    }
}

#[test]
fn a_damaged_file_is_refused_or_read_but_never_retried() {
    for format in ["avro", "parquet"] {
        let (sound, (reader, _)) = (convert("", format, NESTED).unwrap(), ends(format, "").unwrap());
        let read = |bytes: Vec<u8>| reader.open(&FlowFile::new(bytes)).and_then(crate::Records::count_rest);
        let mut random = fastrand::Rng::with_seed(3);
        for at in 0..sound.len() {
            assert!(matches!(read(sound[..at].to_vec()), Ok(0) | Err(Fault::Bad(_))), "{format} cut at {at}");
            let mut damaged = sound.to_vec();
            damaged[at] = random.u8(..);
            assert!(!matches!(read(damaged), Err(Fault::Unavailable { .. })), "{format} changed at {at}");
        }
    }
}
