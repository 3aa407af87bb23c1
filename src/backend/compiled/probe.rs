//! A model that every GPU can run, to learn before the first case whether there is one.

use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};

type Table = WIPOffset<TableFinishedWIPOffset>;

/// `y = relu(x)`, on four floats. The numbers are field positions in TFLite's schema.
pub fn model() -> Vec<u8> {
    const RELU: u8 = 19;
    let b = &mut FlatBufferBuilder::new();
    let tensors = ["x", "y"].map(|name| {
        let fields = [(0, b.create_vector(&[1, 4]).value()), (3, b.create_string(name).value())];
        table(b, &fields, None)
    });
    let [x, y] = [0, 1].map(|tensor| b.create_vector(&[tensor]).value());
    let op = table(b, &[(1, x), (2, y)], None);
    let fields =
        [(0, b.create_vector(&tensors).value()), (1, x), (2, y), (3, b.create_vector(&[op]).value())];
    let parts = [(1, table(b, &[], Some(RELU))), (2, table(b, &fields, None)), (4, table(b, &[], None))];
    let fields = parts.map(|(field, only)| (field, b.create_vector(&[only]).value()));
    let start = b.start_table();
    b.push_slot_always(4, 3u32);
    let root = finish(b, start, &fields);
    b.finish(root, Some("TFL3"));
    b.finished_data().to_vec()
}

fn table(b: &mut FlatBufferBuilder, offsets: &[(u16, u32)], first_field: Option<u8>) -> Table {
    let start = b.start_table();
    first_field.into_iter().for_each(|byte| b.push_slot_always(4, byte));
    finish(b, start, offsets)
}

fn finish(
    b: &mut FlatBufferBuilder,
    start: WIPOffset<flatbuffers::TableUnfinishedWIPOffset>,
    offsets: &[(u16, u32)],
) -> Table {
    for (field, offset) in offsets {
        b.push_slot_always(4 + 2 * field, Table::new(*offset));
    }
    b.end_table(start)
}
