//! Reads the files and folders of `--input`, and sorts them into cases.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;

use super::arrays::{Array, Content};
use super::files::{files_in, has_extension, stem};
use super::media::Media;
use crate::cases::budget::Budget;
use crate::cases::{Limits, archive, shown};
use crate::tensor::npy;

const PICTURES: [&str; 3] = ["png", "jpg", "jpeg"];
const RAW: [&str; 2] = ["bin", "raw"];
/// Other files in a folder, such as its labels, are passed over.
const EXTENSIONS: [&str; 8] = ["npy", "npz", "png", "jpg", "jpeg", "wav", "bin", "raw"];

/// The arrays of one case.
#[derive(Clone, Default)]
pub struct ArraySet {
    /// The name of its file, if it has just one.
    pub name: Option<String>,
    pub arrays: Vec<Array>,
    /// The bytes of the files that they came from.
    pub file_size: usize,
}

pub enum Given {
    Set(ArraySet),
    /// A file in a folder is read only when its case runs, since there may be thousands.
    Unread(PathBuf),
}

#[derive(Default)]
pub struct InputFiles {
    /// One for each file that the user has named.
    named: Vec<ArraySet>,
    folders: Vec<Vec<PathBuf>>,
}

impl InputFiles {
    pub fn read(paths: &[PathBuf], limits: Limits) -> Result<Self> {
        let (folders, files): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| path.is_dir());
        let list = |folder: &PathBuf| {
            let files = files_in(folder, &EXTENSIONS);
            ensure!(
                !files.is_empty(),
                "{} holds no input: no file in it ends in .{}",
                shown(folder),
                EXTENSIONS.join(", .")
            );
            Ok(files)
        };
        Ok(Self {
            named: read_sets(&files, limits)?,
            folders: folders.iter().map(list).collect::<Result<_>>()?,
        })
    }

    /// An `.npz`, a picture, a sound and each file of a folder is a case. The other files together are one, and so
    /// are those that have the names of inputs. With no files there is one empty set.
    pub fn cases(&self, names_input: impl Fn(&str) -> bool, limits: Limits) -> Result<Vec<Given>> {
        let (mut named, mut cases) = (self.named.clone(), Vec::new());
        for files in &self.folders {
            match files.len() > 1 && files.iter().all(|file| names_input(&stem(file))) {
                true => cases.push(Given::Set(joined(read_sets(files, limits)?))),
                false => cases.extend(files.iter().cloned().map(Given::Unread)),
            }
        }
        let is_loose = |set: &mut ArraySet| {
            let is_media = matches!(set.arrays[..], [Array { content: Content::Media(_), .. }]);
            set.name.as_deref().is_none_or(|name| is_media && names_input(name))
        };
        let loose = joined(named.extract_if(.., is_loose));
        cases.splice(..0, named.into_iter().map(Given::Set));
        cases.extend((cases.is_empty() || !loose.arrays.is_empty()).then_some(Given::Set(loose)));
        Ok(cases)
    }
}

fn joined(sets: impl IntoIterator<Item = ArraySet>) -> ArraySet {
    sets.into_iter().fold(ArraySet::default(), |mut all, set| {
        all.arrays.extend(set.arrays);
        ArraySet { file_size: all.file_size + set.file_size, ..all }
    })
}

/// One set for each file.
pub fn read_sets(paths: &[PathBuf], limits: Limits) -> Result<Vec<ArraySet>> {
    let files = paths.iter().map(|path| Ok((path, archive::map(path).map_err(|why| unreadable(path, why))?)));
    let files = files.collect::<Result<Vec<_>>>()?;
    let mut budget = Budget::for_files_of(files.iter().map(|(_, bytes)| bytes.len()).sum(), limits);
    files.into_iter().map(|(path, bytes)| read_set(path, bytes, &mut budget)).collect()
}

fn unreadable(path: &Path, why: anyhow::Error) -> anyhow::Error {
    anyhow!("{} {why:#}", shown(path))
}

fn read_set(path: &Path, bytes: Bytes, budget: &mut Budget) -> Result<ArraySet> {
    let (name, file_size, cannot_read) = (stem(path), bytes.len(), || format!("cannot read {}", shown(path)));
    let content = if has_extension(path, &PICTURES) {
        Content::Media(Media::picture(&bytes, budget).with_context(cannot_read)?)
    } else if has_extension(path, &["wav"]) {
        Content::Media(
            Media::sound(&bytes)
                .map_err(|why| anyhow!("{why}; save it again as PCM WAV"))
                .with_context(cannot_read)?,
        )
    } else if has_extension(path, &RAW) {
        Content::Raw(bytes)
    } else if bytes.starts_with(b"PK") {
        return Ok(ArraySet {
            name: Some(name),
            arrays: read_npz(&bytes, budget).with_context(cannot_read)?,
            file_size,
        });
    } else if has_extension(path, &["npy", "npz"]) || bytes.starts_with(b"\x93NUMPY") {
        Content::Typed(npy::read(&bytes).map_err(|why| unreadable(path, why))?)
    } else {
        Content::Raw(bytes)
    };
    let case_name = matches!(content, Content::Media(_)).then(|| name.clone());
    Ok(ArraySet { name: case_name, arrays: vec![Array { name, is_keyed: false, content }], file_size })
}

/// Reads `bytes` as each kind of file, and fits a picture or a sound to a few inputs.
#[cfg(fuzzing)]
pub fn read_as_every_input(bytes: &Bytes, limits: Limits) {
    for name in ["x.npy", "x.png", "x.wav"] {
        let set = read_set(name.as_ref(), bytes.clone(), &mut Budget::for_files_of(bytes.len(), limits));
        for array in set.unwrap_or_default().arrays {
            let Content::Media(media) = array.content else { continue };
            for (shape, open) in [(&[1, 4, 5, 3][..], &[][..]), (&[1, 1, 3, 1], &[1]), (&[1, 1], &[1])] {
                let _ = media.shape_for(shape, open).and_then(|shape| media.fitted(&shape));
            }
        }
    }
}

fn read_npz(bytes: &[u8], budget: &mut Budget) -> Result<Vec<Array>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes))?;
    budget.spend_on_entries(&mut zip, "the arrays of --input")?;
    let mut arrays = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index(index)?;
        let file = entry.name()?.into_owned();
        let Some(name) = file.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/")) else {
            continue;
        };
        let content = budget.inflate(entry).with_context(|| shown(file.as_ref()))?;
        let tensor = npy::read(&content).map_err(|why| anyhow!("{} {why:#}", shown(file.as_ref())))?;
        arrays.push(Array {
            name: name.into(),
            is_keyed: !name.starts_with("arr_"),
            content: Content::Typed(tensor),
        });
    }
    ensure!(!arrays.is_empty(), "it holds no array; write it with numpy.savez");
    Ok(arrays)
}
