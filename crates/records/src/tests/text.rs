use super::*;

#[test]
fn with_no_writer_the_shape_is_kept() {
    let kept = [
        r#"{"a":1.50,"b":"x y"}"#,
        r#"[{"a":4E21}]"#,
        "{\"a\":1}\n{\"b\":2}\n",
        "[]",
        r#"<?xml version="1.0" encoding="UTF-8"?><buses><bus id="007"><line>46A</line></bus></buses>"#,
        r#"<?xml version="1.0" encoding="UTF-8"?><order><n>1</n><t unit="C">a &amp; b</t></order>"#,
    ];
    check(&kept.map(|input| ("", "", input, input)));
}

#[test]
fn the_content_decides_the_format() {
    let cases = [
        ("text/csv", "a.csv", r#"{"a":1}"#, r#"[{"a":1}]"#),
        ("application/json", "a.json", "a,b\n1,2", r#"[{"a":1,"b":2}]"#),
        ("text/csv", "a.csv", "<r><a>1</a></r>", r#"[{"a":1}]"#),
        ("text/csv", "a.csv", "[1,2]", "!record 1 is not a JSON object"),
        ("text/csv; charset=utf-8", "", "a\n1", r#"[{"a":1}]"#),
        ("", "A.CSV", "[id],b\n1,2", r#"[{"[id]":1,"b":2}]"#),
        ("", "", "// a, b\n{\"a\":1,\"b\":2}", "!invalid JSON at line 1"),
        ("", "", "a\n1", "!set `reader`"),
        ("", "a.csv", "PK\x03\x04,\n,", "!a workbook"),
        ("", "", "\0\0\0\0\x01", "!binary"),
    ];
    for (mime_type, name, input, expected) in cases {
        let file = FlowFile::new(input).with(attr::MIME_TYPE, mime_type).with(attr::FILENAME, name);
        assert_eq!(difference(convert_file("", "json", &file), expected), None, "{input}");
    }
}

#[test]
fn json() {
    let nested = r#"{"n":2,"in":{"items":[{"a":1},{"a":2}]}}"#;
    check(&[
        ("", "jsonl", "\u{feff}[ {\"a\" : \"x \\\" y\"} ]\r\n[{}]", "{\"a\":\"x \\\" y\"}\n{}\n"),
        (r#"{"path":"$.in.items"}"#, "", nested, r#"[{"a":1},{"a":2}]"#),
        (r#"{"path":"$..items[?(@.a > 1)]"}"#, "", nested, r#"[{"a":2}]"#),
        (r#"{"find":"items"}"#, "", nested, r#"[{"a":1},{"a":2}]"#),
        (r#"{"select":{"last":"$.in.items[1].a","no":"$.x"}}"#, "", nested, r#"{"last":2,"no":null}"#),
        ("", r#"{"nulls":"omit"}"#, r#"{"a":null,"b":{"c":null}}"#, r#"{"b":{}}"#),
        ("", "", "{\"a\":1}\n\n{\"a\":}", "!line 3"),
        (
            r#"{"fields":{"a":"int[]"}}"#,
            "",
            "[{\"a\":1},\n{\"a\":[1,\n2.5]}]",
            "!line 2: field `a[1]`: `2.5` is not an int",
        ),
        ("", "", &format!("{}1{}", r#"{"a":"#.repeat(5000), "}".repeat(5000)), "!nested more than 200 deep"),
    ]);
}

#[test]
fn xml() {
    check(&[
        (
            "",
            "json",
            "<f><b><z>00420</z><n>1.50</n></b><b><z>10115</z><n/></b></f>",
            r#"[{"z":"00420","n":1.50},{"z":"10115","n":null}]"#,
        ),
        ("", "json", "<f><b><t>a</t></b><b><t>b</t><t>c</t></b></f>", r#"[{"t":["a"]},{"t":["b","c"]}]"#),
        ("", "json", "<f xmlns='x'/>", "[]"),
        ("", "json", "<o><c><n>A</n></c><sum>5</sum></o>", r#"[{"c":{"n":"A"},"sum":5}]"#),
        (
            r#"{"element":"b","strip_prefixes":true}"#,
            "json",
            "<f>x<g><p:b p:id='1'/></g><b id='2'/></f>",
            r#"[{"@id":1},{"@id":2}]"#,
        ),
        (r#"{"attribute_prefix":""}"#, "json", "<b id='1'><id>2</id></b>", "!field `id`: two attributes or elements"),
        (
            r#"{"fields":{"n":"int"}}"#,
            "json",
            "<f>\n<b><n>1</n></b>\n<b><n>x</n></b></f>",
            "!line 3: field `n`: `x` is not an int",
        ),
        (r#"{"level":"children"}"#, "json", "<f><b><n>1</n></b>", "!the document ends inside an element"),
        (r#"{"level":"children"}"#, "json", "<f/><f/>", "!second root"),
        ("", "json", "<!DOCTYPE f [<!ENTITY e 'x'>]><f><a>&e;</a></f>", "!undefined entity"),
        (
            "",
            r#"{"format":"xml","declaration":""}"#,
            r#"{"a b":"<\r","1":[1,2],"@x":"\""}"#,
            r#"<records><record x="&quot;"><a_b>&lt;&#13;</a_b><_1>1</_1><_1>2</_1></record></records>"#,
        ),
        (
            "",
            r#"{"format":"xml","declaration":"","root":"","array_item":"i","pretty":true}"#,
            r#"{"a":[1]}"#,
            "<record>\n  <a>\n    <i>1</i>\n  </a>\n</record>",
        ),
        ("", "xml", r#"{"a":"\u0001"}"#, "!field `a`: XML cannot hold the character U+0001"),
        ("", "xml", r#"{"fare €":1,"fare $":2}"#, "!two fields would be named `fare__`"),
    ]);
}

#[test]
fn times() {
    let dublin = r#"{"timestamp_format":"dd/MM/yyyy HH:mm","zone":"Europe/Dublin"}"#;
    check(&[
        (dublin, "", r#"{"t":"01/07/2025 08:00","u":"x"}"#, r#"{"t":"2025-07-01T07:00:00Z","u":"x"}"#),
        (dublin, r#"{"timestamp_format":"millis"}"#, r#"{"t":["01/01/1970 01:01"]}"#, r#"{"t":[60000]}"#),
        (
            r#"{"fields":{"t":"timestamp"}}"#,
            dublin,
            r#"{"t":"2025-07-01T09:00:00+02:00"}"#,
            r#"{"t":"01/07/2025 08:00"}"#,
        ),
        (
            r#"{"fields":{"t":"timestamp","d":"date"}}"#,
            "",
            r#"{"t":-1,"d":"9999-12-31"}"#,
            r#"{"t":"1969-12-31T23:59:59.999Z","d":"9999-12-31"}"#,
        ),
        (
            r#"{"fields":{"t":"timestamp-millis"}}"#,
            "",
            r#"{"t":"2025-07-01T09:00:00.0001Z"}"#,
            "!is not a timestamp in millis",
        ),
        (r#"{"fields":{"d":"date"}}"#, "", r#"{"d":"2025-07-01T09:00:00Z"}"#, "!is not a date"),
        ("", r#"{"fields":{"t":"long"}}"#, r#"{"t":"1970-01-01T00:01:00Z"}"#, r#"{"t":60000}"#),
        ("", r#"{"fields":{"t":"long"}}"#, r#"{"t":"1970-01-01T00:01:00.0001Z"}"#, "!is not a long"),
        (r#"{"fields":{"t":"long"}}"#, "", r#"{"t":"1970-01-01T00:01:00Z"}"#, "!is not a long"),
        (r#"{"fields":{"d":"date"}}"#, "", r#"{"d":"01/02/2024"}"#, "!is not a date"),
    ]);
}

/// Small XML is held as records, and large XML is read again.
#[test]
fn xml_gives_the_same_types_and_lines_at_any_size() {
    for padding in [String::new(), " ".repeat(300 << 10)] {
        let input = format!("<r>\n<b><n>1</n><c>7</c></b>{padding}\n<b><n>2</n><c>€</c></b>\n</r>");
        check(&[
            ("", "json", &input, r#"[{"n":1,"c":"7"},{"n":2,"c":"€"}]"#),
            ("", r#"{"format":"csv","encoding":"iso-8859-2"}"#, &input, "!line 3: ISO-8859-2 has no `€`"),
        ]);
    }
}
