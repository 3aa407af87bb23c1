//! The cache of downloaded models, shared with ONNX's own tools. An entry is either whole or absent.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Download;
use super::folder::Folder;
use super::settings::MODEL;
use crate::cases::Limits;
use crate::util::files::folder_of;
use crate::util::text::printable;

const TRIES: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);

/// The folder in which a model is, or would be.
pub fn entry(model_name: &str) -> Result<PathBuf> {
    ensure!(
        stays_inside(model_name) && !model_name.contains(['/', '\\']),
        "the model_name {model_name:?} is not the name of a folder; give a plain one"
    );
    let named_by = |variable| {
        let path = PathBuf::from(std::env::var_os(variable).filter(|value| !value.is_empty())?);
        path.strip_prefix("~").map_or(Some(path.clone()), |rest| Some(std::env::home_dir()?.join(rest)))
    };
    let home = || named_by("ONNX_HOME").or_else(|| Some(std::env::home_dir()?.join(".onnx")));
    let models = named_by("ONNX_MODELS").or_else(|| Some(home()?.join("models")));
    Ok(models.context("there is no home folder to cache models in; set ONNX_MODELS")?.join(model_name))
}

/// Downloads and unpacks a model, unless it is there already.
pub fn fill(model_name: &str, url: &str, download: &dyn Download, limits: Limits) -> Result<()> {
    let entry = entry(model_name)?;
    if is_whole(&entry) {
        return Ok(());
    }
    let by_hand = format!("unpack it into {} yourself", folder_of(&entry).display());
    ensure!(download.is_allowed(), "--offline forbids downloading {url}; leave that out, or {by_hand}");
    log::info!("downloading {}", printable(url));
    let mut tries = 1;
    loop {
        let draft = draft_beside(&entry)?;
        let (file, unpacked) = (draft.path().join("download"), draft.path().join("unpacked"));
        match download.download(url, &file).and_then(|()| unpack(&file, model_name, &unpacked, limits)) {
            Ok(()) => return install(&unpacked, &entry),
            Err(error) => ensure!(
                tries < TRIES,
                "{url} failed {TRIES} times: {error:#}\nmend the url or the network, or {by_hand}"
            ),
        }
        std::thread::sleep(PAUSE * tries);
        tries += 1;
    }
}

fn is_whole(entry: &Path) -> bool {
    entry.join(MODEL).is_file()
}

fn stays_inside(path: &str) -> bool {
    !path.is_empty() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// On the entry's file system, so that one rename can put it in place.
fn draft_beside(entry: &Path) -> Result<tempfile::TempDir> {
    let models = folder_of(entry);
    fs::create_dir_all(models)
        .and_then(|()| tempfile::Builder::new().prefix(".draft-").tempdir_in(models))
        .with_context(|| format!("cannot write to {}; set ONNX_MODELS to another folder", models.display()))
}

/// Writes the plain files of the archive's folder `model_name`. Archives list no links or devices.
fn unpack(file: &Path, model_name: &str, to: &Path, limits: Limits) -> Result<()> {
    let whole = Folder::open_as(file, "the download", limits)?;
    let folder = whole.inner(&format!("{model_name}/"));
    if let Some(stray) = whole.files().chain(folder.files()).find(|name| !stays_inside(name)) {
        bail!("the download has the entry {stray:?}, which leads out of its folder");
    }
    ensure!(folder.has(MODEL), "the download has no {}", folder.name_of(MODEL));
    let mut room = limits.inflate_limit();
    for name in folder.files() {
        let content = folder.read(name)?;
        room = room
            .checked_sub(content.len() as u64)
            .context("the download unpacks to more than the limit; --max_entry_size raises it")?;
        let path = to.join(name);
        fs::create_dir_all(folder_of(&path))?;
        let mut file = File::create_new(&path)?;
        file.write_all(&content)?;
        file.sync_all()?;
    }
    Ok(())
}

/// Whatever is in the way is kept as `NAME.old.N`, as ONNX's own runner does.
fn install(unpacked: &Path, entry: &Path) -> Result<()> {
    // Another run may get there first, at any moment.
    let place =
        || fs::rename(unpacked, entry).or_else(|error| if is_whole(entry) { Ok(()) } else { Err(error) });
    let make_room = |refusal| {
        let mut old = (0..).map(|number| entry.with_added_extension(format!("old.{number}")));
        fs::rename(entry, old.find(|path| !path.exists()).ok_or(refusal)?)
    };
    place()
        .or_else(|refusal| make_room(refusal).and_then(|()| place()))
        .with_context(|| format!("cannot write {}", entry.display()))
}
