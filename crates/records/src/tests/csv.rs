use std::{env, fs};

use millrace_formats::Value;

use super::*;

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let expected = r#"[{"town":"Bray","n":1},{"town":"Zürich","n":2}]"#;
    let saved = [
        "town,n\nBray,1\nZürich,2",
        "\u{feff}town,n\r\nBray,1\r\nZürich,2\r\n",
        "town,n\rBray,1\rZürich,2\r",
        "town;n\nBray;1\nZürich;2\n",
        "town\tn\nBray\t1\nZürich\t2\n",
        "town|n\nBray|1\nZürich|2\n",
        "sep=;\r\ntown;n\r\nBray;1\r\nZürich;2\r\n",
        "\"town\",\"n\"\n\"Bray\",\"1\"\n\"Zürich\",\"2\"\n",
        "\n,\ntown,n\nBray,1\n\n,\n , \nZürich,2\n,\n",
        "Towns\ntown,n\nBray,1\nZürich,2\n",
        "Towns,\nSaved today,\n,\ntown,n\nBray,1\nZürich,2\n",
        "Towns, by size\n\ntown;n\nBray;1\nZürich;2\n",
        "town,n,,\nBray,1,,\nZürich,2,,\n",
        "town, \"n\"\nBray, 1\nZürich, \"2\"\n",
        " town , n\nBray,1\nZürich,2\n",
    ];
    check(&saved.map(|input| ("", "json", input, expected)));
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let wide: Vec<_> = "\u{feff}town\tn\r\nBray\t1\r\nZürich\t2\r\n".encode_utf16().flat_map(bytes).collect();
        assert_eq!(convert("", "json", wide).unwrap(), expected);
    }
    let latin = b"town,n\nBray,1\nZ\xFCrich,2\n";
    assert_eq!(convert(r#"{"encoding":"windows-1252"}"#, "json", latin).unwrap(), expected);
    assert_eq!(
        difference(convert("", "json", latin), "!line 3, column 2: the bytes are not UTF-8; set `encoding`"),
        None
    );
}

#[test]
fn units_and_totals_are_refused_or_skipped() {
    let clean = r#"[{"id":1,"town":"Bray","km":7},{"id":2,"town":"Cork","km":9.5}]"#;
    let cases = [
        (",,km\n", "", "!line 2: this looks like a row of units; set `units_and_totals`"),
        ("-,,furlongs\n", "", "!line 2: this looks like a row of units"),
        ("number,name,[nmi]\n", "", "!line 2: this looks like a row of units"),
        ("--,----,--\n", "", "!line 2: this looks like a row of units"),
        ("", "Total,,16.5\n", "!line 4: this looks like a row of totals; set `units_and_totals`"),
        ("", ",,\nGRAND TOTAL:,2,\"1,650\"\n\n", "!line 5: this looks like a row of totals"),
        ("", ",,16.5\n", "!line 4: this looks like a row of totals"),
        ("", ",Total,16.5\n", "!line 4: this looks like a row of totals"),
        ("number,name,distance\n", "", "!line 2: this looks like a second row of headings; to make it the header"),
        (",,km/h\n", ",,16.5", "!line 2: this looks like a row of units"),
    ];
    for (above, below, refusal) in cases {
        let input = format!("id,town,km\n{above}1,Bray,7\n2,Cork,9.5\n{below}");
        check(&[
            ("", "json", &input, refusal),
            (r#"{"types":"text","units_and_totals":"fail"}"#, "json", &input, refusal),
            (r#"{"units_and_totals":"skip"}"#, "json", &input, clean),
        ]);
    }
    check(&[("", "json", "a;b\nx;1,5\ny;2\nSumme;3,5", "!line 4: this looks like a row of totals")]);
}

#[test]
fn a_header_of_two_rows_is_refused_with_the_setting_that_reads_it() {
    let clean = r#"[{"first":"Ann","last":"Lee","town":"Bray","n":1}]"#;
    for groups in ["Name,,Place,Count", "Name,Name,Place,Count"] {
        let input = format!("{groups}\nfirst,last,town,n\nAnn,Lee,Bray,1\n");
        check(&[("", "json", &input, "!set `skip_lines` to 1"), (r#"{"skip_lines":1}"#, "json", &input, clean)]);
    }
}

#[test]
fn subtotals_are_refused_or_skipped() {
    let clean = "area,n\nEast,1\nEast,2\nWest,4\n";
    let cases = [
        "area,n\nEast,1\nEast,2\nEast Total,3\nWest,4\nWest Total,4\nGrand Total,7\n",
        "area,n\nEast,1\nEast,2\nTotal East:,3\nWest,4\nTotal West:,4\n,7\n",
        "area,n\nEast,1\nEast,2\nZwischensumme,3\nWest,4\n",
        "area,n\nEast,1\nEast,2\nSUBTOTAL,3\nWest,4\nSum,7\n",
    ];
    for input in cases {
        let refusal = "!line 4: this looks like a row of totals";
        check(&[("", "csv", input, refusal), (r#"{"units_and_totals":"skip"}"#, "csv", input, clean)]);
    }
    check(&[
        ("", "csv", "a;b\nx;1.000,5\ny;€ 200\nTotal;1.200,5\nSource: a survey;", "!line 4: this looks like"),
        ("", "csv", "a;b\nx;1,000\ny;200.25\nTotal;1,200.25\nSource: a survey;", "!line 4: this looks like"),
    ]);
}

#[test]
fn records_that_resemble_units_or_totals_are_kept() {
    let cases = [
        ("", "a,b\nx,n/a\ny,1\nz,2\n"),
        ("", "a,size\nx,M\ny,10\nz,12\n"),
        ("", "a,b,c\nx,N/A,unknown\ny,1,2\n"),
        ("", "a,b,c\nx,soon,soon\ny,1,2\n"),
        ("", "brand,price\nShell,1.8\nBP,1.7\nTotal,1.9\nEsso,1.6\n"),
        ("", "a,unit\nx,kg\ny,m\n"),
        ("", "a,b,c\n,x,\ny,z,1\n"),
        ("", "a,b\nx,1\ny,2\n,4\n"),
        ("", "a,b\nx,1\n,2\n,3\n"),
        ("", "a,b\nTotal,3\n"),
        ("", "brand,price\nTotal,1.8\nBP,1.7\nTotal,1.9\n"),
        ("", "brand,town,price\nShell,Bray,1.8\nBP,Cork,1.7\nTotal,Metz,1.9\n"),
        (r#"{"units_and_totals":"keep"}"#, "a,b\n,kg\nx,1\ny,2\nTotal,3\n"),
        (r#"{"types":"by_value"}"#, "a,b\n,kg\nx,1\ny,2\nTotal,3\n"),
    ];
    check(&cases.map(|(reader, input)| (reader, "csv", input, input)));
}

#[test]
fn reading() {
    check(&[
        ("", "json", "a;b\n1,5;2\n2,25;3", r#"[{"a":"1,5","b":2},{"a":"2,25","b":3}]"#),
        (
            "",
            "json",
            "a,b,c,d\n4E21,+1,-0,TRUE\n7,2,1,false",
            r#"[{"a":"4E21","b":"+1","c":"-0","d":true},{"a":"7","b":"2","c":"1","d":false}]"#,
        ),
        ("", "json", "Who,,Much,\nid,name,net,tax\n1,A,2,3", r#"[{"id":1,"name":"A","net":2,"tax":3}]"#),
        ("", "json", ",n,m\na,b,c\nd,e,2", r#"[{"column_1":"a","n":"b","m":"c"},{"column_1":"d","n":"e","m":"2"}]"#),
        ("", "json", "// a, b\n[\n  {\"a\": 1, \"b\": 2}\n]", "!invalid JSON at line 1"),
        ("", "json", "a,a,,a_2\n1,2,3,4", r#"[{"a":1,"a_3":2,"column_3":3,"a_2":4}]"#),
        ("", "json", "a,b\n\"\",\nx,1", r#"[{"a":"","b":null},{"a":"x","b":1}]"#),
        ("", "json", "a,b\n5\" nail,C:\\new", r#"[{"a":"5\" nail","b":"C:\\new"}]"#),
        (r#"{"escape":"\\"}"#, "json", "a,b\nx\\,\\é,\"\\\"\\\\\"", r#"[{"a":"x,\\é","b":"\"\\"}]"#),
        (r#"{"header":false}"#, "json", "1,x\n2,y", r#"[{"column_1":1,"column_2":"x"},{"column_1":2,"column_2":"y"}]"#),
        (
            r#"{"header":false,"skip_lines":1,"fields":{"a":"string","b":"int"}}"#,
            "json",
            "\"x\n1,02",
            r#"[{"a":"1","b":2}]"#,
        ),
        (
            r##"{"comment":"#","null_texts":["NA"],"trim":true}"##,
            "json",
            "# x\na,b\n#,\"\n NA, \"y\"",
            r#"[{"a":null,"b":"y"}]"#,
        ),
        (r#"{"fields":{"b":"string"}}"#, "json", "a,b\n1,2", r#"[{"a":1,"b":"2"}]"#),
        (r#"{"types":"by_value"}"#, "json", "a,b\n1,2\nx,3", r#"[{"a":1,"b":2},{"a":"x","b":3}]"#),
        ("csv", "json", "a\n1\n\n2", r#"[{"a":1},{"a":2}]"#),
        ("csv", "csv", "a,b\n", "a,b\n"),
        ("csv", "json", "", "[]"),
    ]);
}

#[test]
fn faults_name_the_line_and_field() {
    check(&[
        ("", "json", "a,b\n\"x\r\ny\",1\n2", "!line 4: field `b`: the row has 1 values, not 2"),
        ("", "json", "a,b\r1,2\r1,2,3", "!line 3: the row has 3 values, not 2"),
        ("", "json", "a,b\n1,2\n3,\"x\n4,5", "!line 3: field `b`: its quote is never closed"),
        ("", "json", "a,b\n1,\"x\"y", "!line 2: field `b`: text follows the closing quote"),
        ("", "json", "a,b;c\n1,2;3", "!the separator could be `,` or `;`"),
        ("csv", "json", "name\nSmith, John\nDoe, Jane", "!line 2: the row has 2 values, not 1"),
        ("csv", "json", "price\n1,5\n2,5", "!line 2: the row has 2 values, not 1"),
        ("csv", "json", &",".repeat(200_000), "!more than 100000 columns"),
        (r#"{"format":"json","separator":";"}"#, "", "", "!reader.separator: does not apply to json"),
    ]);
}

#[test]
fn writing() {
    let formulas = r#"{"=a":"=1+1","b":"-5","c":-5,"d":"@x","e":" +A1","f":"-1,5"}"#;
    check(&[
        ("", "csv", formulas, "'=a,b,c,d,e,f\n'=1+1,-5,-5,'@x,\"' +A1\",\"-1,5\"\n"),
        ("", r#"{"format":"csv","allow_formulas":true}"#, r#"{"a":"=1"}"#, "a\n=1\n"),
        ("", "csv", r#"[{"a":"x\"y","b":""},{"c":[1,2],"a":null}]"#, "a,b,c\n\"x\"\"y\",\"\",\n,,\"[1,2]\"\n"),
        ("", "csv", r#"[{"a":null}]"#, "a\n\"\"\n"),
        ("", "", "a;b\r\n1,5;x\r\n", "a;b\r\n1,5;x\r\n"),
        (
            "",
            r#"{"format":"csv","quoting":"text","separator":"tab","header":false}"#,
            r#"{"a":1,"b":"x"}"#,
            "1\t\"x\"\n",
        ),
        ("", r#"{"format":"csv","quoting":"never"}"#, r#"{"a":"x,y"}"#, "!line 1: field `a`: the value needs quotes"),
        (
            "",
            r#"{"format":"csv","encoding":"latin1"}"#,
            "{\"a\":\"é\"}\n{\"a\":\"東\"}",
            "!line 2: windows-1252 has no `東`",
        ),
        ("", r#"{"format":"csv","byte_order_mark":true}"#, r#"{"a":1}"#, "\u{feff}a\n1\n"),
    ]);
}

/// Long enough that rows, quotes and line breaks fall across every refill of the window.
#[test]
fn any_text_survives_a_round_trip() {
    let (mut random, pieces) =
        (fastrand::Rng::with_seed(1), ["x", "é東", ",", ";", "\"", "\r", "\n", "\r\n", " ", "\\", "long enough"]);
    let mut text =
        || Value::from((0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>());
    let json: String = (0..10_000).map(|n| format!("{{\"n\":{n},\"a\":{},\"b\":{}}}\n", text(), text())).collect();
    for options in [r#"{"format":"csv"}"#, r#"{"format":"csv","escape":"\\","separator":";"}"#] {
        assert!(convert(options, "jsonl", convert("", options, &json).unwrap()).unwrap() == json, "{options}");
    }
}

#[test]
fn any_input_is_read_or_refused() {
    let (mut random, pieces) =
        (fastrand::Rng::with_seed(2), ["a", "é", "1", ",", ";", "\"", "\r", "\n", " ", "\\", "#", "sep="]);
    let (reader, _) = ends(r##"{"format":"csv","escape":"\\","comment":"#","trim":true}"##, "").unwrap();
    let mut read = |_: &usize| {
        let text: String = (0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        reader.open(&FlowFile::new(text)).and_then(crate::Records::count_rest).is_ok_and(|count| count > 0)
    };
    assert!((0..20_000).filter(|case| read(case)).count() > 1000);
}

#[test]
fn csv_spectrum() {
    let suite = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/conformance/csv-spectrum");
    let Ok(files) = fs::read_dir(suite.join("csvs")) else {
        assert!(env::var_os("CI").is_none(), "{} is missing", suite.display());
        return eprintln!("skipped: {} is missing", suite.display());
    };
    let compare = |path: std::path::PathBuf| {
        let expected = fs::read(suite.join("json").join(path.with_extension("json").file_name().unwrap())).unwrap();
        let read = convert(r#"{"types":"text"}"#, "json", fs::read(&path).unwrap()).unwrap();
        assert_eq!(Value::parse(&read).unwrap(), Value::parse(&expected).unwrap(), "{}", path.display());
    };
    assert!(files.map(|file| compare(file.unwrap().path())).count() > 10);
}
