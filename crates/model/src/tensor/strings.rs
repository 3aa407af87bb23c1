//! TFLite's string buffer: a little-endian int32 count, count + 1 offsets, then the bytes.

/// The strings in a buffer, or `None` if its offsets do not fit it.
pub fn unpack(buffer: &[u8]) -> Option<Vec<&[u8]>> {
    if buffer.is_empty() {
        return Some(Vec::new());
    }
    let words = buffer.as_chunks::<4>().0;
    let word = |index: usize| usize::try_from(i32::from_le_bytes(*words.get(index)?)).ok();
    let count = word(0)?;
    let header = (count + 2).checked_mul(4).filter(|size| *size <= buffer.len())?;
    (1..=count).map(|i| buffer.get(word(i).filter(|start| *start >= header)?..word(i + 1)?)).collect()
}

pub fn pack(strings: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut offset = (strings.len() + 2) * 4;
    let mut buffer = Vec::from((strings.len() as i32).to_le_bytes());
    buffer.extend((offset as i32).to_le_bytes());
    for string in strings {
        offset += string.as_ref().len();
        buffer.extend((offset as i32).to_le_bytes());
    }
    strings.iter().for_each(|string| buffer.extend(string.as_ref()));
    buffer
}
