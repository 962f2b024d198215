//! GeoJSON text for people and for diffs: each feature starts a line, and long ones are wrapped between positions.

use millrace_formats::{Value, write_string};

use super::geometry::place;

/// A line is broken at the next chance past this.
const WIDTH: usize = 76;

pub fn lay_out(collection: &Value) -> String {
    let mut page = Page::default();
    page.value(collection, 0);
    page.text + "\n"
}

#[derive(Default)]
struct Page {
    text: String,
    line_start: usize,
}

impl Page {
    fn value(&mut self, value: &Value, depth: usize) {
        match value {
            Value::Object(members) => {
                self.text.push('{');
                for (index, (key, member)) in members.iter().enumerate() {
                    self.separate(index, key == "geometry");
                    write_string(&mut self.text, key);
                    self.text.push_str(": ");
                    match member {
                        Value::Array(features) if depth == 0 && key == "features" => self.features(features),
                        _ => self.value(member, depth + 1),
                    }
                }
                self.text.push('}');
            }
            Value::Array(items) => {
                self.text.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.separate(index, self.text.len() - self.line_start > WIDTH && place(item).is_some());
                    self.value(item, depth + 1);
                }
                self.text.push(']');
            }
            scalar => scalar.write(&mut self.text),
        }
    }

    fn features(&mut self, features: &[Value]) {
        self.text.push('[');
        for (index, feature) in features.iter().enumerate() {
            self.text.extend((index > 0).then_some(','));
            self.new_line("  ");
            self.value(feature, 1);
        }
        self.new_line("");
        self.text.push(']');
    }

    fn separate(&mut self, index: usize, breaks: bool) {
        self.text.extend((index > 0).then_some(','));
        if breaks {
            self.new_line("    ");
        } else if index > 0 {
            self.text.push(' ');
        }
    }

    fn new_line(&mut self, indent: &str) {
        self.text.push('\n');
        self.line_start = self.text.len();
        self.text.push_str(indent);
    }
}
