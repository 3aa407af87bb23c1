//! The names of a case's files, and its `data.json`: how closely it must match, and where its model is.

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;

use super::folder::Folder;
use crate::compare::Tolerance;

pub const MODEL: &str = "model.onnx";
pub const SETTINGS: &str = "data.json";
/// Where the `onnx` package keeps the models that have no real weights.
const LIGHT_MODELS: &str = "onnx/backend/test/data/light/";

pub fn is_data_set(folder_name: &str) -> bool {
    folder_name.starts_with("test_data_set")
}

pub struct Settings {
    pub tolerance: Tolerance,
    pub source: ModelSource,
}

pub enum ModelSource {
    /// The model and the data are in the case's folder.
    Here,
    /// A file of the folder `light`, with no inputs.
    Light(String),
    Url {
        model_name: String,
        url: String,
    },
}

#[derive(Deserialize)]
struct SettingsFile {
    rtol: Option<f64>,
    atol: Option<f64>,
    model_name: Option<String>,
    url: Option<String>,
}

impl Settings {
    pub fn read(folder: &Folder) -> Result<Self> {
        let text = folder.has(SETTINGS).then(|| folder.read(SETTINGS)).transpose()?;
        Self::parse(text.as_deref().unwrap_or(b"{}"), folder.has(MODEL))
            .map_err(|why| anyhow!("{} {why:#}", folder.name_of(SETTINGS)))
    }

    /// An error is written to follow the file's name.
    pub fn parse(text: &[u8], has_model: bool) -> Result<Self> {
        let written: SettingsFile = serde_json::from_str(&crate::util::text::decode(text))
            .map_err(|error| anyhow!("cannot be read: {error}"))?;
        let (rtol, atol) = (written.rtol.unwrap_or(1e-3), written.atol.unwrap_or(1e-7));
        if rtol < 0.0 || atol < 0.0 {
            bail!("has a negative tolerance; rtol and atol are zero or more");
        }
        let source = match (written.url.filter(|_| !has_model), written.model_name) {
            (None, _) => ModelSource::Here,
            (Some(url), _) if url.starts_with(LIGHT_MODELS) => {
                ModelSource::Light(url[LIGHT_MODELS.len()..].into())
            }
            (Some(url), Some(model_name)) => ModelSource::Url { model_name, url },
            (Some(_), None) => bail!("has a url but no model_name to cache it under; add one"),
        };
        Ok(Self { tolerance: Tolerance::Numpy { rtol, atol }, source })
    }
}
