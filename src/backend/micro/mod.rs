//! TFLite Micro on a microcontroller, which runs the server in `micro/`.
//!
//! A `line` carries bytes, a `connection` turns them into requests that survive noise, and a `board` brings
//! a connection back after a crash. The `interpreter` runs a case through those.

mod board;
mod connection;
mod frame;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod interpreter;
mod line;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;

use self::board::Board;
use self::interpreter::MicroModel;
use super::{Aftermath, BoardInfo, MicroBackend, Model, Runtime, RuntimeApi, RuntimeInfo};
use crate::outcome::Fault;

/// Reaches the board once, so that a firmware is built, and a mistake shows, before any deadline runs.
pub fn greet(settings: &MicroBackend) -> Result<BoardInfo> {
    Ok(Board::connect(settings)?.greeting.info)
}

pub fn open(settings: &MicroBackend) -> Result<Box<dyn Runtime>> {
    Ok(Box::new(MicroRuntime { settings: settings.clone(), board: None }))
}

struct MicroRuntime {
    settings: MicroBackend,
    /// Each worker connects for itself, when it starts.
    board: Option<Mutex<Board>>,
}

impl MicroRuntime {
    fn board(&self) -> Option<MutexGuard<'_, Board>> {
        self.board.as_ref().map(|board| board.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Runtime for MicroRuntime {
    fn info(&self) -> RuntimeInfo {
        let Some(board) = self.board() else { return RuntimeInfo::default() };
        RuntimeInfo {
            path: "tflite-micro".into(),
            version: board.greeting.build.clone(),
            kernels: format!("micro-{}", board.greeting.kernels),
            precision: super::Precision::Fp32.to_string(),
            board: Some(board.greeting.info.clone()),
            api: Some(RuntimeApi::Micro),
            ..RuntimeInfo::default()
        }
    }

    fn start(&mut self) -> Result<()> {
        self.board = Some(Board::connect(&self.settings)?.into());
        Ok(())
    }

    fn load<'a>(&'a self, bytes: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault> {
        let board = self.board.as_ref().ok_or_else(|| Fault::error("the runtime was not started"))?;
        Ok(Box::new(MicroModel::new(board, bytes)?))
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.board().into_iter().for_each(|mut board| board.timeout = timeout);
    }

    fn recover(&self, _case: Aftermath) -> Result<bool> {
        self.board().map_or(Ok(false), |mut board| board.recover())
    }
}
