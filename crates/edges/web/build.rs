//! Lists the Markdown files under `docs/` and `skill/`, to be embedded. Symbolic links are left out.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = env::var_os("OUT_DIR").unwrap_or_default();
    for folder in ["docs", "skill"] {
        let root = fs::canonicalize(Path::new("../../..").join(folder))?;
        let mut files = vec![];
        println!("cargo::rerun-if-changed={}", root.display());
        for found in walkdir::WalkDir::new(&root).sort_by_file_name() {
            let found = found?;
            let name = found.path().strip_prefix(&root).map_err(io::Error::other)?;
            if found.file_type().is_file() && name.extension().is_some_and(|end| end == "md") {
                files.push(format!("({name:?}, include_str!({:?})),", found.path()));
            }
        }
        fs::write(Path::new(&out).join(format!("{folder}.rs")), format!("&[{}]", files.concat()))?;
    }
    Ok(())
}
