//! Imports run one way, in the order of the table in docs/architecture.md.

use std::path::Path;

#[test]
fn a_folder_imports_only_from_those_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let table = page.split("## Folders").nth(1).unwrap().split("\n## ").next().unwrap();
    let first_cells = table.lines().filter_map(|row| row.strip_prefix("| `")?.split('|').next());
    let order: Vec<&str> =
        first_cells.flat_map(|cell| cell.split(['`', ',', ' '])).filter(|name| !name.is_empty()).collect();
    let rank = |folder: &str| order.iter().position(|known| *known == folder);

    let import = regex::Regex::new(r"\bcrate::(\w+)").unwrap();
    let mut upward = Vec::new();
    for file in walkdir::WalkDir::new(root.join("src")).into_iter().map(|entry| entry.unwrap().into_path()) {
        let relative = file.strip_prefix(root.join("src")).unwrap().with_extension("");
        let folder = relative.iter().next().unwrap_or_default().to_str().unwrap();
        if file.extension().is_none_or(|extension| extension != "rs")
            || ["lib", "main", "fuzzing", "testing"].contains(&folder)
        {
            continue;
        }
        let folder_rank = rank(folder).unwrap_or_else(|| panic!("{folder} is not in the table"));
        let source = std::fs::read_to_string(&file).unwrap();
        let used = import.captures_iter(&source).map(|found| found[1].to_owned());
        upward.extend(
            used.filter(|other| rank(other) > Some(folder_rank))
                .map(|other| format!("{} uses {other}", relative.display())),
        );
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
