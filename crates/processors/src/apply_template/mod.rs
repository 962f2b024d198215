mod context;
mod escape;

use escape::OutputType;
use handlebars::Handlebars;
use millrace_sdk::prelude::*;

use crate::document::{self, MIME_TYPE};

/// Replaces the content with a Handlebars template, filled in from the attributes and the JSON content.
///
/// `{{name}}` is a top-level field of the content, or else an attribute. `attributes` and `content` name those two
/// themselves, as in `{{#each content}}`; content that is not JSON is text. `{{json value}}` writes a value as JSON.
/// `eq`, `ne`, `gt`, `gte`, `lt` and `lte` compare numbers by value. `{{{name}}}` is not escaped.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyTemplate {
    /// The Handlebars template.
    #[schemars(extend("format" = "template", "multiline" = true))]
    template: String,
    /// What the template makes, which decides how values are escaped and sets `mime.type`. By default it is `json`
    /// if the template is an object or array, `html` if it has a tag, `csv` if it has `}},{{`, and otherwise `text`.
    output: Option<OutputType>,
    /// A name that has no value sends the FlowFile to `failure`, in place of giving empty text.
    #[serde(default)]
    strict: bool,
    /// Larger inputs go to `failure`, because the document is held in memory.
    #[serde(default = "limits::in_memory")]
    max_input: ByteSize,
}

routes! {
    /// The FlowFile, with the filled template as its content.
    Success = "success",
}

const NAME: &str = "template";

struct Renderer {
    handlebars: Handlebars<'static>,
    output: OutputType,
    max_input: ByteSize,
}

impl Definition for ApplyTemplate {
    const INFO: Info = Info::new("ApplyTemplate", ROUTES)
        .listed(Category::JsonAndText, "handlebars mustache format render html csv message")
        .writes(&[attr::MIME_TYPE])
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        let mut handlebars = Handlebars::new();
        handlebars.set_strict_mode(self.strict);
        handlebars.set_prevent_indent(true);
        handlebars.register_escape_fn(escape::mark);
        context::register_helpers(&mut handlebars);
        handlebars.register_template_string(NAME, &self.template).map_err(|error| {
            let place = error.pos().map(|(line, column)| format!("line {line}, column {column}: "));
            Invalid::new("template", format!("{}{}", place.unwrap_or_default(), error.reason()))
        })?;
        let output = self.output.unwrap_or_else(|| OutputType::of(&self.template));
        Ok(Processor::transform(Renderer { handlebars, output, max_input: self.max_input }))
    }
}

impl Transform for Renderer {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let context = context::of(file, &document::load(file, self.max_input)?)?;
        let marked = self.handlebars.render_with_context(NAME, &context).map_err(Fault::bad)?;
        let content = document::store(self.output.finish(&marked)?, out)?;
        Ok(out.send(Route::Success, file.with_content(content).with(MIME_TYPE, self.output.mime_type())))
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "fields and attributes",
        "template: '{{name}} paid {{price}} at {{geofence.name}}'",
        r#"(geofence.name=Bray) {"name":"A&B","price":12345678.10}"#,
        "success (mime.type=text/plain): A&B paid 12345678.10 at Bray",
    ),
    example(
        "a page",
        "template: '<ul>{{#each content}}<li>{{this}}</li>{{/each}}</ul>'",
        r#"["<b>",4E21]"#,
        "success (mime.type=text/html): <ul><li>&lt;b&gt;</li><li>4E21</li></ul>",
    ),
    example(
        "JSON, inside quotes and outside them",
        r#"template: '{"text": "Hi {{name}}", "id": {{id}}, "tags": {{json tags}}, "name": {{name}}}'"#,
        r#"{"name":"a\",\"b","id":18446744073709551617,"tags":[1.50]}"#,
        r#"success: {"text": "Hi a\",\"b", "id": 18446744073709551617, "tags": [1.50], "name": "a\",\"b"}"#,
    ),
    example(
        "CSV with no live formula",
        r#"{output: csv, template: '{{a}},{{b}},"{{c}}",to {{c}}'}"#,
        r#"{"a":"=1+1","b":-6.50,"c":"x,\"y"}"#,
        r#"success (mime.type=text/csv): '=1+1,-6.50,"x,""y","to x,""y""#,
    ),
    example(
        "comparing numbers",
        "template: '{{#if (gt speed limit)}}fast{{else}}slow{{/if}}'",
        r#"(limit=80) {"speed":100.50} | (limit=80) {"speed":9}"#,
        "success: fast | success: slow",
    ),
    example("content that is not JSON", "template: 'got {{content}}'", "hello", "success: got hello"),
    example("JSON that is cut short", "template: '{{a}}'", r#"{"a":1"#, "failure: invalid JSON"),
    example(
        "a template that makes bad JSON",
        "{output: json, template: '[{{a}},]'}",
        "(a=1) x",
        "failure: trailing comma",
    ),
    example("a name with no value", "{template: '{{nope}}', strict: true}", "{}", "failure: nope"),
    rejected("an unclosed block", "template: '{{#if a}}'", "line 1"),
];
