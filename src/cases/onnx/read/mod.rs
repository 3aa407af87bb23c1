//! A case's folder to a [`Case`]: the model, and one invoke for each data set.

mod external;
mod model;
mod npz;
mod proto;
mod value;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;

use self::model::Model;
use super::cache;
use super::folder::Folder;
use super::settings::{MODEL, ModelSource, Settings, is_data_set};
use crate::cases::archive::Archive;
use crate::cases::{Case, Invoke, Limits, Step, by_position};
use crate::tensor::{Value, npy};

pub fn case(folder: &Folder) -> Result<Case> {
    let Settings { tolerance, source } = Settings::read(folder)?;
    let (model, steps) = match source {
        ModelSource::Here => with_data_sets(folder)?,
        ModelSource::Light(file) => light(&folder.beside_parent("light")?, &file)?,
        ModelSource::Url { model_name, .. } => {
            let entry = cache::entry(&model_name)?;
            with_data_sets(&Folder::open(&entry, folder.limits)?).map_err(|why| {
                anyhow!("{why:#}\nremove {} to download it again", crate::cases::shown(&entry))
            })?
        }
    };
    Ok(Case::from_steps(model.bytes, tolerance, steps))
}

fn with_data_sets(folder: &Folder) -> Result<(Model, Vec<Step>)> {
    let model = parse_file(folder, MODEL, |bytes| Model::parse(bytes, folder))?;
    let data_set = |file| match str::split_once(file, '/') {
        Some((name, _)) => Some(name).filter(|name| is_data_set(name)),
        None => Some(file).filter(|file| file.starts_with("test_data_") && file.ends_with(".npz")),
    };
    // Shorter names first, so that 2 comes before 10.
    let names: BTreeSet<(usize, &str)> =
        folder.files().filter_map(data_set).map(|name| (name.len(), name)).collect();
    ensure!(!names.is_empty(), "{} is missing, so nothing is checked", folder.name_of("test_data_set_0"));
    let step = |(_, name): (usize, &str)| {
        let values = |kind: &str, ports: &[proto::ValueInfo]| match folder.has(name) {
            true => parse_file(folder, name, |file| {
                npz::rows(file, &format!("{kind}s"), ports.len(), folder.limits)
            }),
            false => numbered(&folder.inner(&format!("{name}/")), &format!("{kind}_"), ports),
        };
        invoke(&model, values("input", &model.inputs)?, values("output", &model.outputs)?, folder, name)
    };
    let steps = names.into_iter().map(step).collect::<Result<_>>()?;
    Ok((model, steps))
}

fn light(folder: &Folder, file: &str) -> Result<(Model, Vec<Step>)> {
    let model = parse_file(folder, file, |bytes| Model::parse(bytes, folder))?;
    let prefix = format!("{}_output_", file.strip_suffix(".onnx").unwrap_or(file));
    let outputs = numbered(folder, &prefix, &model.outputs)?;
    let step = invoke(&model, model.ramp_inputs(folder.limits)?, outputs, folder, file)?;
    Ok((model, vec![step]))
}

/// Reads `PREFIX0.pb`, `PREFIX1.pb` and so on. A gap is a missing file.
fn numbered(folder: &Folder, prefix: &str, ports: &[proto::ValueInfo]) -> Result<Vec<Value>> {
    let number = |file: &str| file.strip_prefix(prefix)?.strip_suffix(".pb")?.parse::<usize>().ok();
    let tensor = proto::Type::default();
    let read = |position: usize| {
        let kind = ports.get(position).map_or(&tensor, |port| &port.kind);
        parse_file(folder, &format!("{prefix}{position}.pb"), |bytes| value::read(bytes, kind, folder))
    };
    (0..folder.files().filter_map(number).count()).map(read).collect()
}

fn invoke(
    model: &Model,
    inputs: Vec<Value>,
    outputs: Vec<Value>,
    folder: &Folder,
    name: &str,
) -> Result<Step> {
    model.check_inputs(&inputs).map_err(|why| anyhow!("{} {why:#}", folder.name_of(name)))?;
    ensure!(!outputs.is_empty(), "{} has no expected output, so it checks nothing", folder.name_of(name));
    Ok(Step::Invoke(Invoke {
        id: Some(name.into()),
        inputs: by_position(inputs),
        outputs: by_position(outputs),
        lists_every_output: true,
        ..Invoke::default()
    }))
}

fn parse_file<T>(folder: &Folder, file: &str, parse: impl FnOnce(Bytes) -> Result<T>) -> Result<T> {
    parse(folder.read(file)?).map_err(|why| anyhow!("{} {why:#}", folder.name_of(file)))
}

/// For fuzzing: gives `bytes` to each reader of ONNX data, and returns how many took them.
#[cfg_attr(not(fuzzing), allow(dead_code, reason = "only fuzzers and tests call it"))]
pub fn read_as_every_format(bytes: &[u8]) -> usize {
    /// Has these bytes under every name, so that external data is found.
    struct Everywhere(Bytes);
    impl Archive for Everywhere {
        fn entries(&self) -> Result<Vec<String>> {
            Ok(Vec::new())
        }

        fn read(&self, _: &str) -> Result<Bytes> {
            Ok(self.0.clone())
        }
    }
    let (bytes, limits) = (
        Bytes::copy_from_slice(bytes),
        Limits { entry_size: 1 << 20, tensor_size: 1 << 20, ..Limits::default() },
    );
    let folder = Folder::new(Arc::new(Everywhere(bytes.clone())), [].into(), limits);
    let as_value = |kind| value::read(bytes.clone(), &kind, &folder).is_ok();
    let taken = [
        as_value(proto::Type::default()),
        as_value(proto::Type { sequence: Some(()), ..Default::default() }),
        as_value(proto::Type { optional: Some(()), ..Default::default() }),
        Model::parse(bytes.clone(), &folder)
            .and_then(|model| model.check_inputs(&model.ramp_inputs(limits)?))
            .is_ok(),
        npz::rows(bytes.clone(), "inputs", 8, limits).is_ok(),
        npy::read(&bytes).is_ok(),
        Settings::parse(&bytes, false).is_ok(),
    ];
    taken.into_iter().filter(|taken| *taken).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use prost::Message;

    use super::*;

    fn small_tensor() -> Vec<u8> {
        proto::Tensor { dimensions: vec![3], data_type: 22, int32s: vec![0x21, 3], ..Default::default() }
            .encode_to_vec()
    }

    #[test]
    fn deep_nesting_is_refused_without_running_out_of_stack() {
        assert_eq!(read_as_every_format(&small_tensor()), 1);
        // Sequences in sequences; then graph, node and attribute, over and over, in a model.
        for (outermost, tags) in [(5, [5, 5, 5]), (7, [5, 1, 6])] {
            let readers_at = |depth| {
                let mut bytes = b"\x0a\x08location".to_vec();
                for tag in tags.into_iter().cycle().take(depth).chain([outermost]) {
                    prost::encoding::bytes::encode(tag, &std::mem::take(&mut bytes), &mut bytes);
                }
                read_as_every_format(&bytes)
            };
            assert!(readers_at(2999) < readers_at(29));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(1024))]

        #[test]
        fn a_damaged_tensor_never_panics(at in 0..9usize, byte: u8, tail in prop::collection::vec(0..128u8, 0..8)) {
            let mut bytes = [small_tensor(), tail].concat();
            bytes[at] = byte;
            prop_assert!(read_as_every_format(&bytes) <= 4);
        }
    }
}
