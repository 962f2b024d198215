use millrace_formats::{ElementPath, ScalarType, XmlToJson};
use millrace_sdk::prelude::*;

use crate::document::{self, JSON, MIME_TYPE, fault};

/// Converts XML of any size to JSON.
///
/// An element with only text is a string, and an empty one is `""`. An attribute is `@name`, and text beside
/// attributes or children is `#text`. Children of one name make an array. Names keep their prefixes, and `xmlns`
/// declarations are left out. A DTD's entities are not expanded.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConvertXmlToJson {
    /// Whether the result is wrapped in an object named after the root element.
    #[serde(default = "keep_root")]
    keep_root: bool,
    /// Elements that are always arrays, and `[]` when absent. Write `fleet/bus`, `fleet.bus` or `$.fleet.bus`; a lone
    /// name matches at any depth.
    #[serde(default)]
    lists: Vec<String>,
    /// The type of an element or attribute, such as `bus/@id: integer`. All other values are strings.
    #[serde(default)]
    types: IndexMap<String, ScalarType>,
}

fn keep_root() -> bool {
    true
}

routes! {
    /// The FlowFile, as JSON.
    Success = "success",
}

struct Converter(XmlToJson);

impl Definition for ConvertXmlToJson {
    const INFO: Info = Info::new("ConvertXMLToJSON", ROUTES)
        .listed(Category::JsonAndText, "xml parse soap rss feed")
        .writes(&[attr::MIME_TYPE])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        let path = |field: &str, path: &str| path.parse::<ElementPath>().map_err(|error| Invalid::new(field, error));
        let lists = self.lists.iter().map(|list| path("lists", list)).collect::<Result<_, _>>()?;
        let types = self.types.iter().map(|(typed, scalar)| Ok((path("types", typed)?, *scalar)));
        Ok(Processor::transform(Converter(XmlToJson::new(self.keep_root, lists, types.collect::<Result<_, _>>()?))))
    }
}

impl Transform for Converter {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let json = match file.content.in_memory() {
            Some(xml) => document::store(self.0.convert(xml).map_err(fault)?, out)?,
            None => {
                let (scratch, mut writer) = (tempfile::tempfile_in(out.spool().directory())?, out.writer());
                self.0.stream(file.content.reader()?, scratch, &mut writer).map_err(fault)?;
                writer.finish()?
            }
        };
        Ok(out.send(Route::Success, file.with_content(json).with(MIME_TYPE, JSON)))
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "text stays text",
        "{}",
        r#"<r><zip>00420</zip><speed unit="kn">12</speed><note/></r>"#,
        r##"success (mime.type=application/json): {"r":{"zip":"00420","speed":{"@unit":"kn","#text":"12"},"note":""}}"##,
    ),
    example(
        "a list of one, two or none",
        "{keep_root: false, lists: [f/bus]}",
        "<f><bus>a</bus></f> | <f><bus>a</bus><bus>b</bus></f> | <f/>",
        r#"success: {"bus":["a"]} | success: {"bus":["a","b"]} | success: {"bus":[]}"#,
    ),
    example(
        "declared types",
        "types: {lat: number, bus/@live: boolean}",
        r#"<bus live="1"><lat>53.10</lat></bus> | <bus><lat>north</lat></bus>"#,
        r#"success: {"bus":{"@live":true,"lat":53.10}} | failure: `north` is not a number"#,
    ),
    example("cut short", "{}", "<r><a>1</a>", "failure: the document ends before `</r>`"),
    rejected("a path that is not made of names", "lists: ['$.a[0]']", "give element names"),
];
