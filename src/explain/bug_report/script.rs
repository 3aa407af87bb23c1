//! Makes one fault's script from `repro.py`, which has the parts for every fault.

use serde_json::Value;

const TEMPLATE: &str = include_str!("repro.py");
/// After a line's code, this tags the line. On a line of its own, it tags the lines up to [`END`].
const ONLY: &str = "# only: ";
const END: &str = "# end";
const NOTE_ON_TAGS: &str = "# The runner fills in";

/// Keeps the parts that have one of `tags`, and gives each of `settings` its value.
pub fn script(tags: &[&str], settings: &[(&str, Value)]) -> String {
    let applies = |listed: &str| listed.split(' ').any(|tag| tags.contains(&tag));
    let (mut text, mut open_parts) = (String::new(), Vec::new());
    for line in TEMPLATE.lines().filter(|line| !line.starts_with(NOTE_ON_TAGS)) {
        match line.split_once(ONLY) {
            Some((code, listed)) if code.trim().is_empty() => open_parts.push(applies(listed)),
            None if line.trim() == END => _ = open_parts.pop(),
            _ if open_parts.contains(&false) => {}
            Some((_, listed)) if !applies(listed) => {}
            Some((code, _)) => text += &filled_in(code.trim_end(), settings),
            None => text += &filled_in(line, settings),
        }
    }
    text
}

fn filled_in(line: &str, settings: &[(&str, Value)]) -> String {
    let is_set_here =
        |(name, _): &&(&str, Value)| line.split_once(" = ").is_some_and(|(set, _)| set == *name);
    let Some((name, value)) = settings.iter().find(is_set_here) else { return format!("{line}\n") };
    let comment = line.find("  # ").map_or("", |start| &line[start..]);
    format!("{name} = {}{comment}\n", literal(value))
}

/// Strings come from users and models, so they are written in printable ASCII, and can never end early.
fn literal(value: &Value) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    match value {
        Value::String(text) => format!("\"{}\"", String::from_iter(text.chars().map(escaped))),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", ")),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        number => number.to_string(),
    }
}
