//! XML as records.

use std::{borrow::Cow, mem};

use millrace_formats::{Map, Number, Value, Wanted, XmlElement, XmlElements};
use millrace_sdk::prelude::*;
use smol_str::format_smolstr;

use super::{ATTRIBUTE_PREFIX, TEXT_FIELD};
use crate::{
    Format, Layout, Schema, Type, Unfit,
    read::{Opened, Source, fault},
    row::Row,
    scalar::{self, Spelling},
    settings::{Level, ReaderOptions, Typing},
};

/// How many of the root's children are compared, to tell a list from one record.
const COMPARED_CHILDREN: usize = 100;

pub struct Xml {
    content: Content,
    wanted: Wanted,
    elements: XmlElements<Box<dyn Reader>>,
    naming: Naming,
}

/// How an element becomes a record.
#[derive(Clone)]
struct Naming {
    attribute_prefix: Option<Text>,
    text_field: Text,
    strips_prefixes: bool,
    types_each_value: bool,
    given: Option<Schema>,
}

pub fn open(content: &Content, options: &ReaderOptions, given: Option<&Schema>) -> Result<Opened, Fault> {
    let wanted = match (&options.element, options.level) {
        (Some(name), _) => Wanted::Named(name.clone()),
        (None, Some(Level::Children)) => Wanted::Children,
        (None, None) if is_list(content)? => Wanted::Children,
        (None, _) => Wanted::Root,
    };
    let mut first = elements(content, wanted.clone())?;
    let element = first.next_element().map_err(fault)?.map(|element| element.name.into());
    let single = wanted == Wanted::Root;
    let layout =
        Layout { single, root: first.root().filter(|_| !single).map(Text::from), element, ..Format::Xml.into() };
    let naming = Naming {
        attribute_prefix: (!options.skip_attributes)
            .then(|| options.attribute_prefix.as_deref().unwrap_or(ATTRIBUTE_PREFIX).into()),
        text_field: options.text_field.as_deref().unwrap_or(TEXT_FIELD).into(),
        strips_prefixes: options.strip_prefixes,
        types_each_value: options.types == Some(Typing::ByValue) && given.is_none(),
        given: given.cloned(),
    };
    Ok((
        Box::new(Xml { content: content.clone(), elements: elements(content, wanted.clone())?, wanted, naming }),
        layout,
    ))
}

fn elements(content: &Content, wanted: Wanted) -> Result<XmlElements<Box<dyn Reader>>, Fault> {
    XmlElements::new(content.reader()?, wanted).map_err(fault)
}

/// Whether the root's children all have one name, and fields of their own. An empty root is an empty list.
fn is_list(content: &Content) -> Result<bool, Fault> {
    let (mut children, mut shared, mut have_fields) = (elements(content, Wanted::Children)?, None::<Text>, false);
    for _ in 0..COMPARED_CHILDREN {
        let Some(XmlElement { name, json }) = children.next_element().map_err(fault)? else { break };
        have_fields |= json.starts_with('{');
        if *shared.get_or_insert_with(|| name.into()) != name || !(json.starts_with('{') || json == r#""""#) {
            return Ok(false);
        }
    }
    if shared.is_some() {
        return Ok(have_fields);
    }
    let mut roots = elements(content, Wanted::Root)?;
    Ok(roots.next_element().map_err(fault)?.is_none_or(|root| !root.json.starts_with('{')))
}

impl Source for Xml {
    fn next(&mut self) -> Result<Option<Row<'_>>, Fault> {
        let Some(XmlElement { name, json }) = self.elements.next_element().map_err(fault)? else { return Ok(None) };
        let record = match Value::parse(json.as_bytes()).map_err(fault)? {
            Value::Object(fields) => self.naming.record(fields, self.naming.given.as_ref()),
            Value::String(text) if text.trim().is_empty() && self.wanted != Wanted::Root => Ok(Map::default()),
            _ => Err(Unfit::new(format!("`<{name}>` has no attributes or children, so it is not a record"))),
        };
        let record = record.map_err(|unfit| Fault::Bad(format!("line {}: {unfit}", self.elements.line())))?;
        Ok(Some(Row::Map(Cow::Owned(record))))
    }

    fn again(&self) -> Result<Box<dyn Source>, Fault> {
        let (content, wanted, naming) = (self.content.clone(), self.wanted.clone(), self.naming.clone());
        Ok(Box::new(Self { elements: elements(&content, wanted.clone())?, content, wanted, naming }))
    }

    fn line(&self) -> Option<u64> {
        Some(self.elements.line())
    }
}

impl Naming {
    fn record(&self, mut fields: Map, schema: Option<&Schema>) -> Result<Map, Unfit> {
        if self.strips_prefixes || fields.keys().any(|key| key.starts_with(ATTRIBUTE_PREFIX) || key == TEXT_FIELD) {
            for (key, value) in mem::take(&mut fields) {
                let Some(name) = self.name(&key) else { continue };
                if fields.insert(name.clone(), value).is_some() {
                    return Err(Unfit::new("two attributes or elements get this name").within(&name));
                }
            }
        }
        for (name, value) in &mut fields {
            let declared = schema.and_then(|schema| schema.field(name)).map(|field| &field.ty);
            self.settle(value, declared).map_err(|unfit| unfit.within(name))?;
        }
        Ok(fields)
    }

    fn name(&self, key: &Text) -> Option<Text> {
        let local = |name| if self.strips_prefixes { str::rsplit(name, ':').next().unwrap_or(name) } else { name };
        match key.strip_prefix(ATTRIBUTE_PREFIX) {
            Some(name) => self.attribute_prefix.as_ref().map(|prefix| format_smolstr!("{prefix}{}", local(name))),
            None if key == TEXT_FIELD => Some(self.text_field.clone()),
            None => Some(if self.strips_prefixes { local(key).into() } else { key.clone() }),
        }
    }

    fn settle(&self, value: &mut Value, declared: Option<&Type>) -> Result<(), Unfit> {
        let item = declared.map(|ty| if let Type::Array(item) = ty.non_null() { item } else { ty });
        match value {
            Value::Array(elements) => return elements.iter_mut().try_for_each(|each| self.settle(each, item)),
            Value::Object(fields) => {
                let record = self.record(mem::take(fields), item.and_then(|ty| ty.non_null().as_record()).as_ref())?;
                *value = match record.get(&self.text_field) {
                    Some(text) if record.len() == 1 => text.clone(),
                    _ if record.is_empty() => Value::Null,
                    _ => Value::Object(record),
                };
            }
            Value::String(text) if text.is_empty() && item != Some(&Type::String) => *value = Value::Null,
            Value::String(text) if self.types_each_value => match scalar::spelling(text) {
                Spelling::Number => *value = Number::exact(text).map_or(Value::Null, Value::Number),
                Spelling::Boolean => *value = (scalar::boolean(text) == Some(true)).into(),
                Spelling::Text => {}
            },
            _ => {}
        }
        Ok(())
    }
}
