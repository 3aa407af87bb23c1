//! Ops that cut parts out of a tensor.

use super::prelude::*;

pub const SLICE: Definition = Definition::one(slice, Steps::NONE);

/// A size of -1 reaches to the end of its axis.
fn slice(node: &Node) -> Result<Array> {
    let (x, begin, sizes) = (node.input(0)?, node.indices(1)?, node.indices(2)?);
    require!(
        begin.len() == x.rank() && sizes.len() == x.rank(),
        "its start and its size must have {} numbers",
        x.rank()
    );
    let length = |axis: usize| {
        let rest = x.shape[axis] as i64 - begin[axis];
        require!(begin[axis] >= 0 && sizes[axis] <= rest, "the slice reaches outside axis {axis}");
        shape::size(if sizes[axis] == -1 { rest } else { sizes[axis] })
    };
    let shape = (0..x.rank()).map(length).collect::<Result<Vec<_>>>()?;
    node.pick(x, &shape, None, &|axis, at| begin[axis] + at)
}

/// The coordinates that a slice takes along one axis.
struct Span {
    start: i64,
    stride: i64,
    length: usize,
}

pub const STRIDED_SLICE: Definition = Definition::one(strided_slice, Steps::NONE);

/// Python's `x[begin:end:stride, ...]`. Bit `i` of each mask is about entry `i` of the slice.
fn strided_slice(node: &Node) -> Result<Array> {
    let (x, options) = (node.input(0)?, node.options::<StridedSliceOptions>());
    let (begin, end, strides) = (node.indices(1)?, node.indices(2)?, node.indices(3)?);
    let entries = begin.len();
    require!(
        entries < 32 && end.len() == entries && strides.len() == entries,
        "its begin, end and strides differ in length"
    );
    let has = |mask: i32, entry: usize| mask >> entry & 1 == 1;
    let (mut spans, mut shape) = (Vec::new(), Vec::new());
    let take_whole_axes = |up_to: usize, spans: &mut Vec<Span>, shape: &mut Vec<usize>| {
        for length in x.shape.iter().take(up_to).skip(spans.len()) {
            spans.push(Span { start: 0, stride: 1, length: *length });
            shape.push(*length);
        }
    };
    for entry in 0..entries {
        if has(options.ellipsis_mask, entry) {
            let later_axes = (entry + 1..entries).filter(|later| !has(options.new_axis_mask, *later)).count();
            take_whole_axes(x.rank().saturating_sub(later_axes), &mut spans, &mut shape);
            continue;
        } else if has(options.new_axis_mask, entry) {
            shape.push(1);
            continue;
        }
        require!(spans.len() < x.rank() && strides[entry] != 0, "it has too many entries, or a stride of 0");
        let (length, stride) = (x.shape[spans.len()] as i64, strides[entry]);
        let from_end = |at: i64| if at < 0 { at + length } else { at };
        let (first, last) = if stride > 0 { (0, length) } else { (length - 1, -1) };
        let clamped = |at: i64| from_end(at).clamp(first.min(last), first.max(last));
        let start = if has(options.begin_mask, entry) { first } else { clamped(begin[entry]) };
        if has(options.shrink_axis_mask, entry) {
            let start = if has(options.begin_mask, entry) { first } else { from_end(begin[entry]) };
            shape::index(start, length as usize)?;
            spans.push(Span { start, stride: 1, length: 1 });
            continue;
        }
        let stop = if has(options.end_mask, entry) {
            last
        } else {
            clamped(end[entry] + if options.offset { start } else { 0 })
        };
        let length =
            (((stop - start) * stride.signum()).max(0) as u64).div_ceil(stride.unsigned_abs()) as usize;
        spans.push(Span { start, stride, length });
        shape.push(length);
    }
    take_whole_axes(x.rank(), &mut spans, &mut shape);
    let lengths = Vec::from_iter(spans.iter().map(|span| span.length));
    node.pick(x, &lengths, None, &|axis, at| spans[axis].start + at * spans[axis].stride)?.reshaped(&shape)
}

pub const SPLIT: Definition = Definition::many(split, Steps::NONE);

/// The inputs are the axis and the tensor.
fn split(node: &Node) -> Result<Vec<Array>> {
    let (x, parts) = (node.input(1)?, node.op.outputs.len());
    let axis = shape::axis(node.index(0)?, x.rank())?;
    require!(
        parts > 0 && x.shape[axis] % parts == 0,
        "an axis of {} cannot be split in {parts}",
        x.shape[axis]
    );
    cut(node, x, axis, &vec![x.shape[axis] / parts; parts])
}

pub const SPLIT_V: Definition = Definition::many(split_v, Steps::NONE);

/// The inputs are the tensor, the lengths of its parts and the axis. A length of -1 takes what is left.
fn split_v(node: &Node) -> Result<Vec<Array>> {
    let (x, lengths) = (node.input(0)?, node.indices(1)?);
    let axis = shape::axis(node.index(2)?, x.rank())?;
    require!(lengths.len() == node.op.outputs.len(), "it must have one length for each output");
    let rest = x.shape[axis] as i64 - lengths.iter().filter(|length| **length != -1).sum::<i64>();
    let lengths = lengths.iter().map(|length| shape::size(if *length == -1 { rest } else { *length }));
    cut(node, x, axis, &lengths.collect::<Result<Vec<_>>>()?)
}

pub const UNPACK: Definition = Definition::many(unpack, Steps::NONE);

fn unpack(node: &Node) -> Result<Vec<Array>> {
    let x = node.input(0)?;
    let axis = shape::axis(node.options::<UnpackOptions>().axis, x.rank())?;
    let parts = cut(node, x, axis, &vec![1; node.op.outputs.len()])?;
    parts.iter().map(|part| part.reshaped(&shape::without_axis(&x.shape, axis))).collect()
}

pub fn cut(node: &Node, x: &Array, axis: usize, lengths: &[usize]) -> Result<Vec<Array>> {
    let total: u64 = lengths.iter().map(|length| *length as u64).sum();
    require!(total == x.shape[axis] as u64, "its parts do not add up to an axis of {}", x.shape[axis]);
    let mut end = 0;
    let part = |length: &usize| {
        let start = end;
        end += *length as i64;
        node.pick(x, &shape::with_axis(&x.shape, axis, *length), None, &|along, at| {
            if along == axis { start + at } else { at }
        })
    };
    lengths.iter().map(part).collect()
}
