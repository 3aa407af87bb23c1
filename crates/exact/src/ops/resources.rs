//! Variables and hash tables, which last from one invoke to the next. Input 0 is the handle of one.

use std::collections::BTreeMap;

use bytes::Bytes;
use tflite_model::tensor::Freedom;

use super::prelude::*;
use crate::shape::PADDING;

pub const VAR_HANDLE: Definition = Definition::one(var_handle, Steps::NONE);

/// Handles with the same names are the same variable, in any subgraph.
fn var_handle(node: &Node) -> Result<Array> {
    let VarHandleOptions { container, shared_name } = node.options();
    node.budget.spend(&[container.len() + shared_name.len(), 32])?;
    let names = &mut node.context.state.borrow_mut().variable_names;
    let next = names.len();
    Ok(Array::scalar(Int::exact(*names.entry((container, shared_name)).or_insert(next))))
}

pub const ASSIGN_VARIABLE: Definition = Definition::many(assign_variable, Steps::NONE);

fn assign_variable(node: &Node) -> Result<Vec<Array>> {
    let (handle, value) = (node.index(0)?, node.input(1)?.clone());
    let mut state = node.context.state.borrow_mut();
    state.is_in_doubt |= node.is_in_doubt();
    state.variables.insert(handle, Array { freedom: Freedom::None, ..value });
    state.check_size(node.budget).map(|()| Vec::new())
}

pub const READ_VARIABLE: Definition = Definition::one(read_variable, Steps::NONE);

fn read_variable(node: &Node) -> Result<Array> {
    let (handle, state) = (node.index(0)?, node.context.state.borrow());
    node.doubt_if(state.is_in_doubt);
    state.variables.get(&handle).cloned().ok_or_else(|| Error::invalid("the variable has no value yet"))
}

pub const HASHTABLE: Definition = Definition::one(hashtable, Steps::NONE);

fn hashtable(node: &Node) -> Result<Array> {
    Ok(Array::vector([Int::exact(node.options::<HashtableOptions>().table_id)]))
}

pub const HASHTABLE_IMPORT: Definition = Definition::many(hashtable_import, Steps::NONE);

/// A table is filled once. Later imports change nothing.
fn hashtable_import(node: &Node) -> Result<Vec<Array>> {
    let (handle, [_, keys, values]) = (node.index(0)?, node.inputs()?);
    require!(keys.len() == values.len(), "its keys and its values differ in number");
    let mut state = node.context.state.borrow_mut();
    state.is_in_doubt |= node.is_in_doubt() || !keys.is_certain();
    state.tables.entry(handle).or_insert_with(|| [keys.clone(), values.clone()]);
    state.check_size(node.budget).map(|()| Vec::new())
}

pub const HASHTABLE_FIND: Definition = Definition::one(hashtable_find, Steps::NONE);

/// The inputs after the handle are the keys to find, and the value for one that is missing.
fn hashtable_find(node: &Node) -> Result<Array> {
    let [_, wanted, default] = node.inputs()?;
    let [keys, values] = table(node)?.ok_or_else(|| Error::invalid("the table has not been filled"))?;
    let default = default.take(&[], &[0], None)?;
    values.take(&wanted.shape, &find_keys(node, &keys, wanted)?, Some(&default))
}

pub const HASHTABLE_SIZE: Definition = Definition::one(hashtable_size, Steps::NONE);

fn hashtable_size(node: &Node) -> Result<Array> {
    let size = table(node)?
        .map(|[keys, _]| positions_by_key(node, &keys).map(|positions| positions.len()))
        .transpose()?;
    Ok(Array::vector([Int::exact(size.unwrap_or(0))]))
}

fn table(node: &Node) -> Result<Option<[Array; 2]>> {
    let (handle, state) = (node.index(0)?, node.context.state.borrow());
    node.doubt_if(state.is_in_doubt);
    Ok(state.tables.get(&handle).cloned())
}

/// For each wanted key, its position among `keys`, or [`PADDING`].
pub fn find_keys(node: &Node, keys: &Array, wanted: &Array) -> Result<Vec<usize>> {
    node.doubt_if(!wanted.is_certain() || !keys.is_certain());
    let positions = positions_by_key(node, keys)?;
    Ok(key_bytes(node, wanted)?.iter().map(|key| positions.get(key).copied().unwrap_or(PADDING)).collect())
}

/// Of equal keys, the first counts.
fn positions_by_key(node: &Node, keys: &Array) -> Result<BTreeMap<Bytes, usize>> {
    Ok(key_bytes(node, keys)?.into_iter().enumerate().rev().map(|(position, key)| (key, position)).collect())
}

/// The keys in a form that can be compared. It charges the budget for the comparisons that follow.
fn key_bytes(node: &Node, keys: &Array) -> Result<Vec<Bytes>> {
    node.budget.spend(&[keys.len(), 1024])?;
    if let Ok(strings) = Bytes::all_of(keys) {
        strings.iter().try_for_each(|string| node.budget.spend(&[string.len(), 4]))?;
        return Ok(strings.into());
    }
    Ok(keys.ints()?.iter().map(|key| Bytes::copy_from_slice(&key.value.to_le_bytes())).collect())
}
