//! The models in a `.litertlm` file, which is a header and then sections.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;

use super::flatbuffer::{File, Slot, Table};

pub const MARK: &[u8] = b"LITERTLM";
const KNOWN_VERSION: u32 = 1;
/// The mark, three numbers of the version, padding, and where the header ends come before the header.
const HEADER_START: usize = 32;
const TFLITE_SECTION: u8 = 3;
/// The union's code for a string.
const TEXT_VALUE: u8 = 9;

/// Each model, with what it is for if the file says that. An error is written to follow the file's name.
pub fn models(file: &Bytes) -> Result<Vec<(Option<String>, Bytes)>> {
    let damaged = || format!("is cut short or damaged ({} bytes); download or copy it again", file.len());
    let start: &[u8; HEADER_START] = file.first_chunk().with_context(damaged)?;
    let version = u32::from_le_bytes(start[8..12].try_into()?);
    ensure!(
        version == KNOWN_VERSION,
        "has version {version} of its format, and this runner reads only {KNOWN_VERSION}"
    );
    let header_end = usize::try_from(u64::from_le_bytes(start[24..].try_into()?))?;
    let header = File::new(file.get(HEADER_START..header_end).with_context(damaged)?, None);

    let read_section = |section: Table| {
        let [start, end] = [1, 2].map(|slot| usize::try_from(section.scalar(Slot::<u64>::at(slot))?).ok());
        let content = file.slice_ref(file.get(start?..end?)?);
        let is_model = section.scalar(Slot::<u8>::at(3))? == TFLITE_SECTION;
        let purposes = section.list(Slot::<Vec<()>>::at(0), |item| Some(purpose(item)))?;
        Some(is_model.then(|| (purposes.into_iter().flatten().next(), content)))
    };
    let sections = header.root().and_then(|root| root.child(1)?.list(Slot::<Vec<()>>::at(0), read_section));
    Ok(sections.with_context(damaged)?.into_iter().flatten().collect())
}

/// An item is a key, the type of its value, and the value.
fn purpose(item: Table) -> Option<String> {
    let is_purpose = item.text(Slot::at(0))? == "model_type" && item.scalar(Slot::<u8>::at(1))? == TEXT_VALUE;
    item.child(2).filter(|_| is_purpose)?.text(Slot::at(0))
}
