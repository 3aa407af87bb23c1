//! Decides what becomes of each flag, by its group and its type, so that a new flag needs no word here.

use crate::cli::flags::heading;
use crate::cli::given::{Given, GivenFlag};
use crate::device::remote::{Argument, Role};

const BASELINE_FLAGS: [&str; 3] = ["baseline", "update_baseline", "fail_on"];
const SAVING_FLAGS: [&str; 2] = ["save_failures", "output"];

/// With `host_keeps_books`, the host selects the cases and writes the results, so those flags stay.
pub fn arguments(given: &Given, host_keeps_books: bool) -> Vec<Argument> {
    let stays = |flag: &GivenFlag| {
        [heading::OUTPUT, heading::SELECTION].contains(&flag.heading.as_str())
            && !is_one_of(flag, &SAVING_FLAGS)
            || is_one_of(flag, &BASELINE_FLAGS)
    };
    let is_report = given.command.last().is_some_and(|name| name == "report");
    let argument = |flag: &GivenFlag| {
        let role = match &flag.name {
            _ if !flag.is_path || flag.value == "-" => Role::Text,
            Some(_) if is_one_of(flag, &SAVING_FLAGS) || flag.heading == heading::OUTPUT || is_report => {
                Role::Output
            }
            _ if host_keeps_books && flag.heading == heading::CASES => Role::Cases,
            _ => Role::Input,
        };
        let prefix = flag.name.as_ref().map(|name| format!("--{name}=")).unwrap_or_default();
        Argument { prefix, value: flag.value.clone(), role }
    };
    given.flags.iter().filter(|flag| !(host_keeps_books && stays(flag))).map(argument).collect()
}

pub fn is_one_of(flag: &GivenFlag, names: &[&str]) -> bool {
    flag.name.as_deref().is_some_and(|name| names.contains(&name))
}
