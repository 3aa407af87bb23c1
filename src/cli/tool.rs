//! The subcommands that run no cases.

use anyhow::Result;

use crate::backend::library::Product;
use crate::config::Flag;
use crate::outcome::ExitStatus;

pub trait Tool {
    /// The words that name it.
    fn subcommands(&self) -> &'static [&'static str];

    fn flags(&self) -> Vec<Flag>;

    /// The flags whose outputs must not overwrite their inputs.
    fn files(&self) -> Vec<Flag> {
        self.flags()
    }

    /// The runtime whose default library it loads, and whether it may not download that.
    fn default_runtime(&self) -> Option<(&'static Product, bool)> {
        None
    }

    fn execute(&self) -> Result<ExitStatus>;
}
