//! `PATH_tests.txt`: the steps of an op case, with ports by signature key or, in the older form, by position.

pub(crate) mod bounds;
mod syntax;
#[cfg(test)]
mod tests;
pub(super) mod tolerance;

use std::borrow::Cow;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use syntax::{Body, Field, SpecError};

use super::{Data, Invoke, Port, Step};
use crate::compare::Tolerance;
use crate::tensor::text::decode_shape;
use crate::util::text::{self, did_you_mean, excerpt};

#[derive(Debug, PartialEq)]
pub struct Spec {
    /// Relative to the spec.
    pub model: String,
    /// Only where the spec names one.
    pub tolerance: Option<Tolerance>,
    pub steps: Vec<Step>,
    /// For each invoke, the text of the bounds of each output that has them.
    pub bounds: Vec<Vec<(Port, String)>>,
    /// One for each name of a field that was ignored.
    pub warnings: Vec<String>,
}

/// A spec that is all unknown fields would otherwise bury the run in warnings.
const MOST_WARNINGS: usize = 5;

/// Values stay as slices of `bytes`. An error starts with the line number.
pub fn parse(bytes: &Bytes) -> Result<Spec> {
    let source = match text::decode(bytes) {
        Cow::Borrowed(text) => bytes.slice_ref(text.as_bytes()),
        Cow::Owned(text) => Bytes::from(text),
    };
    syntax::parse(&source).and_then(|fields| read_spec(&fields, &source)).map_err(|SpecError(at, message)| {
        anyhow!("line {}: {message}", memchr::memchr_iter(b'\n', &source[..at]).count() + 1)
    })
}

fn read_spec(fields: &[Field], source: &Bytes) -> Result<Spec, SpecError> {
    let (mut model, mut tolerance, mut steps, mut bounds) = (None, None, Vec::new(), Vec::new());
    for field in fields {
        match field.name {
            b"load_model" if model.is_some() => {
                return Err(field.error("is given twice; a case has one model"));
            }
            b"load_model" => model = Some(field.string()?),
            b"init_state" => {
                let list = field.string()?;
                let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
                steps.push(Step::ZeroState(names.map(String::from).collect()));
            }
            b"reshape" => steps.push(Step::Reshape(bindings(field.block()?, b"input", decode_shape)?)),
            b"invoke" => {
                steps.push(Step::Invoke(read_invoke(field.block()?, source)?));
                bounds.push(bindings(field.block()?, bounds::FIELD.as_bytes(), |text| {
                    Ok(String::from_utf8_lossy(text).into())
                })?);
            }
            name if name == tolerance::FIELD.as_bytes() => {
                tolerance = Some(tolerance::parse(&field.string()?).map_err(|why| field.error(why))?);
            }
            _ => {}
        }
    }
    let model =
        model.ok_or_else(|| SpecError(0, "the spec has no load_model, so it names no model".into()))?;
    let mut warnings = Vec::new();
    warn_of_unknown(
        fields,
        &["load_model", "init_state", "reshape", "invoke", tolerance::FIELD],
        &mut warnings,
    );
    Ok(Spec { model, tolerance, steps, bounds, warnings })
}

/// Upstream ignores a field that it does not know. So do we, but it may be a misspelt check.
fn warn_of_unknown(fields: &[Field], known: &[&str], warnings: &mut Vec<String>) {
    for field in fields {
        if known.iter().any(|name| name.as_bytes() == field.name) {
            let inner: &[&str] = match field.name {
                b"reshape" => &["input"],
                b"invoke" => &["id", "input", "output", "output_shape", bounds::FIELD],
                _ => &["key", "value"],
            };
            if let Body::Block(fields) = &field.body {
                warn_of_unknown(fields, inner, warnings);
            }
        } else if warnings.len() < MOST_WARNINGS {
            let hint = did_you_mean(&String::from_utf8_lossy(field.name), known.iter().copied());
            let warning =
                format!("the spec's field {} is unknown, and was ignored{hint}", excerpt(field.name));
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }
}

fn read_invoke(fields: &[Field], source: &Bytes) -> Result<Invoke, SpecError> {
    let data = |text: &[u8]| Ok(Data::Text(source.slice_ref(text)));
    Ok(Invoke {
        id: fields.iter().find(|field| field.name == b"id").map(Field::string).transpose()?,
        inputs: bindings(fields, b"input", data)?,
        outputs: bindings(fields, b"output", data)?,
        output_shapes: bindings(fields, b"output_shape", decode_shape)?,
        lists_every_output: false,
    })
}

/// Every field called `name`, as `name: "value"` or `name { key: "…" value: "…" }`.
fn bindings<T>(
    fields: &[Field],
    name: &[u8],
    read: impl Fn(&[u8]) -> Result<T>,
) -> Result<Vec<(Port, T)>, SpecError> {
    let binding = |(position, field): (usize, &Field)| {
        let (port, text) = match field.body {
            Body::Text(text) => (Port::Position(position), text),
            Body::Block(_) => (Port::Name(field.only("key")?.string()?), field.only("value")?.text()?),
        };
        Ok((port, read(text).map_err(|why| SpecError(field.at, format!("{why:#}")))?))
    };
    fields.iter().filter(|field| field.name == name).enumerate().map(binding).collect()
}

impl<'a> Field<'a> {
    fn error(&self, what: &str) -> SpecError {
        SpecError(self.at, format!("{} {what}", excerpt(self.name)))
    }

    fn text(&self) -> Result<&'a [u8], SpecError> {
        match self.body {
            Body::Text(text) => Ok(text),
            Body::Block(_) => Err(self.error("takes a value, not a block")),
        }
    }

    fn string(&self) -> Result<String, SpecError> {
        Ok(String::from_utf8_lossy(self.text()?).into_owned())
    }

    fn block(&self) -> Result<&[Field<'a>], SpecError> {
        match &self.body {
            Body::Block(fields) => Ok(fields),
            Body::Text(_) => Err(self.error("takes a block in braces, not a value")),
        }
    }

    /// The one field of this block that has this name.
    fn only(&self, name: &str) -> Result<&Field<'a>, SpecError> {
        let mut named = self.block()?.iter().filter(|field| field.name == name.as_bytes());
        match (named.next(), named.next()) {
            (Some(field), None) => Ok(field),
            _ => Err(self.error(&format!("needs exactly one {name}"))),
        }
    }
}
