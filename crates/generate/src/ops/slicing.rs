//! Ops that cut parts out of a tensor. The result is drawn first, and the input is made to hold it.

use super::prelude::*;

pub fn slice(d: &mut Draw) {
    let size = d.shape_or_scalar(1..=5);
    let spare = spare(d, size.len());
    let shape = Vec::from_iter(size.iter().zip(&spare).map(|(size, spare)| size + spare));
    let (x, index_type) = (d.input(&shape, ANY), d.index_type());
    // A size of -1 takes all that is left.
    let to_end = (!size.is_empty() && d.flag("to_end")).then(|| d.random.below(size.len()));
    let mut written = signed::<i64>(&size);
    if let Some(axis) = to_end {
        written[axis] = -1;
        d.resizable(x, axis);
    }
    let begin = d.varying_parameter("begin", index_type, &[size.len()], move |random| {
        let begin = |(axis, spare): (usize, &usize)| {
            let skipped = if to_end == Some(axis) { *spare } else { random.between(0, *spare) };
            skipped as i64
        };
        spare.iter().enumerate().map(begin).collect()
    });
    let (size, y) = (d.parameter("size", index_type, &[size.len()], written), d.output_like(x));
    d.apply(&[x, begin, size], &[y]);
}

/// How many elements of each axis are left out.
fn spare(d: &mut Draw, rank: usize) -> Vec<usize> {
    let mut spare = vec![0; rank];
    for axis in d.random.subset(if d.scenario.size == Size::VeryLong { 1 } else { 2 }, rank) {
        spare[axis] = d.random.between(1, 3);
    }
    spare
}

/// What one entry of a strided slice says.
#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Range,
    OpenBegin,
    OpenEnd,
    /// Both ends lie outside the axis, and are moved in.
    Beyond,
    Shrink,
    NewAxis,
    Ellipsis,
}

pub fn strided_slice(d: &mut Draw) {
    let mask = d.option(
        "mask",
        &["none", "begin", "end", "shrink", "new_axis", "ellipsis", "offset", "beyond", "short"],
    );
    let size = d.shape(1..=if matches!(mask, "shrink" | "new_axis") { 4 } else { 5 });
    let strides = d.option("strides", &["one", "one", "wide", "negative"]);
    let is_from_end = mask != "offset" && d.flag("negative_indices");

    let (is_reversed, is_short) = (d.is_beyond(Beyond::Empty), mask == "short");
    let mut entries = Vec::from_iter(size.iter().map(|length| (Entry::Range, *length)));
    let at = d.random.below(size.len());
    match mask {
        "begin" => entries[at].0 = Entry::OpenBegin,
        "end" => entries[at].0 = Entry::OpenEnd,
        "shrink" => entries.insert(at, (Entry::Shrink, 1)),
        "new_axis" => entries.insert(at, (Entry::NewAxis, 1)),
        "ellipsis" => entries[at].0 = Entry::Ellipsis,
        "beyond" => entries[at].0 = Entry::Beyond,
        _ => {}
    }
    let (mut shape, mut lists) = (Vec::new(), [(); 3].map(|()| Vec::new()));
    let (spare, strided) = (spare(d, entries.len()), d.random.subset(2, entries.len()));
    for (position, (entry, length)) in entries.iter().copied().enumerate() {
        let stride: i64 = match strides {
            _ if !strided.contains(&position) || entry == Entry::Shrink => 1,
            "wide" => d.random.one_of(&[2, 3]),
            "negative" => d.random.one_of(&[-1, -2]),
            _ => 1,
        };
        let reach = (length as i64 - 1).max(0) * stride.abs() + length.min(1) as i64;
        let axis_length = reach + if entry == Entry::Range { spare[position] } else { 2 } as i64;
        let low = d.random.whole(0, (axis_length - reach).into()) as i64;
        // A masked end must be one whose value would make a difference.
        let low = if matches!(entry, Entry::OpenBegin | Entry::OpenEnd) { 1 } else { low };
        // An offset cannot say "before the first element", since -1 means the last.
        let (low, axis_length) =
            if mask == "offset" && stride < 0 { (low + 1, axis_length + 1) } else { (low, axis_length) };
        let [begin, end] = if stride > 0 { [low, low + reach] } else { [low + reach - 1, low - 1] };
        // A range whose end lies before its start is empty.
        let [begin, end] =
            if is_reversed && entry == Entry::Range && end >= 0 { [end, begin] } else { [begin, end] };
        let written = |index: i64| match entry {
            Entry::Beyond if (index == begin) == (stride > 0) => -axis_length - 5,
            Entry::Beyond => i32::MAX.into(),
            _ if index < 0 || is_from_end && index < axis_length => index - axis_length,
            _ => index,
        };
        lists[0].push(written(begin));
        lists[1].push(if mask == "offset" { end - begin } else { written(end) });
        lists[2].push(stride);
        match entry {
            Entry::NewAxis => {}
            Entry::Ellipsis if size.len() < 5 => shape.extend([d.few().min(2), length]),
            Entry::Ellipsis => shape.push(length),
            _ => shape.push(axis_length as usize),
        }
    }
    let bits = |wanted| (0..).zip(&entries).map(|(bit, (entry, _))| i32::from(*entry == wanted) << bit).sum();
    let options = StridedSliceOptions {
        begin_mask: bits(Entry::OpenBegin),
        end_mask: bits(Entry::OpenEnd),
        ellipsis_mask: bits(Entry::Ellipsis),
        new_axis_mask: bits(Entry::NewAxis),
        shrink_axis_mask: bits(Entry::Shrink),
        offset: mask == "offset",
    };
    let x = d.input(&shape, ANY);
    d.resizable(x, 0);
    // The axes that have no entry are taken whole.
    let listed = if is_short { entries.len().div_ceil(2) } else { entries.len() };
    let [begin, end, strides] =
        lists.map(|list| d.parameter("range", Int32, &[listed], list[..listed].into()));
    let y = d.output_like(x);
    d.apply_with(options, &[x, begin, end, strides], &[y]);
}

pub fn split(d: &mut Draw) {
    let part = d.shape(1..=5);
    let ((axis, written), parts) = (d.axis(part.len()), d.option("parts", &[2, 2, 3, 4, 1]));
    let x = d.input(&with_axis(&part, axis, parts * part[axis]), ANY);
    if part.len() > 1 {
        d.resizable(x, (axis + 1) % part.len());
    }
    let axis = d.parameter("axis", Int32, &[], vec![written.into()]);
    let outputs = Vec::from_iter((0..parts).map(|_| d.output_like(x)));
    d.apply_with(SplitOptions { num_splits: parts as i32 }, &[axis, x], &outputs);
}

pub fn split_v(d: &mut Draw) {
    let part = d.shape(1..=5);
    let ((axis, written), parts) = (d.axis(part.len()), d.option("parts", &[2, 2, 3, 4, 1]));
    let mut lengths = Vec::from_iter((0..parts).map(|number| if number == 0 { part[axis] } else { d.few() }));
    if d.is_beyond(Beyond::Empty) {
        lengths[parts - 1] = 0;
    }
    let x = d.input(&with_axis(&part, axis, lengths.iter().sum()), ANY);
    lengths.rotate_left(d.pick("place", &[0, 0, 1]) % parts);
    let mut lengths = signed::<i64>(&lengths);
    if d.flag("inferred") {
        lengths[d.random.below(parts)] = -1;
        d.resizable(x, axis);
    }
    let inputs = [
        x,
        d.parameter("lengths", d.pick("type of lengths", &[Int32, Int32, Int64]), &[parts], lengths),
        d.parameter("axis", Int32, &[], vec![written.into()]),
    ];
    let outputs = Vec::from_iter((0..parts).map(|_| d.output_like(x)));
    d.apply_with(SplitVOptions { num_splits: parts as i32 }, &inputs, &outputs);
}

pub fn unpack(d: &mut Draw) {
    let part = d.shape(0..=4);
    let ((axis, written), parts) = (d.axis(part.len() + 1), d.option("parts", &[2, 2, 3, 4, 1]));
    let x = d.input(&with_new_axis(&part, axis, parts), ANY);
    if !part.is_empty() {
        d.resizable(x, (axis + 1) % (part.len() + 1));
    }
    let outputs = Vec::from_iter((0..parts).map(|_| d.output_like(x)));
    d.apply_with(UnpackOptions { num: parts as i32, axis: written }, &[x], &outputs);
}
