//! Lists the Markdown files under `docs/` and `skill/`, to be embedded. Symbolic links are left out.

use std::path::Path;
use std::{env, fs, io};

fn list(root: &Path, below: &str, into: &mut Vec<String>) -> io::Result<()> {
    for child in fs::read_dir(root.join(below))? {
        let child = child?;
        let name = format!("{below}{}", child.file_name().display());
        if child.file_type()?.is_dir() {
            list(root, &format!("{name}/"), into)?;
        } else if child.file_type()?.is_file() && name.ends_with(".md") {
            into.push(format!("({name:?}, include_str!({:?})),", child.path()));
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let out = env::var_os("OUT_DIR").unwrap_or_default();
    for folder in ["docs", "skill"] {
        let (root, mut files) = (fs::canonicalize(Path::new("../../..").join(folder))?, vec![]);
        println!("cargo::rerun-if-changed={}", root.display());
        list(&root, "", &mut files)?;
        files.sort();
        fs::write(Path::new(&out).join(format!("{folder}.rs")), format!("&[{}]", files.concat()))?;
    }
    Ok(())
}
