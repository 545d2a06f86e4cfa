//! Patches that git writes, through the crate's interface.
#![cfg(test)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use hotpod_diff_view::{Change, Comparison, Diff, File, Line, LineKind, Patch, Place, Room, Tone};
use hotpod_git::Git;
use serde_json::json;

const PLACE: Place = Place { id: "d", address: Some("/entry") };

/// Git's patch for what `change` does to a folder that holds `files`.
fn patch(files: &[(&str, &str)], change: impl Fn(&Path)) -> String {
    let folder = tempfile::tempdir().unwrap();
    let git = Git::init(&folder.path().join("repo")).unwrap().with_author("a", "a@example.com");
    for (path, text) in files {
        fs::write(git.dir().join(path), text).unwrap();
    }
    let base = git.commit_all("before").unwrap();
    change(git.dir());
    let head = git.commit_all("after").unwrap();
    String::from_utf8(git.patch(base, head, false).unwrap()).unwrap()
}

fn edit(path: &str, before: &str, after: &str) -> Diff {
    let text = patch(&[(path, before)], |folder| fs::write(folder.join(path), after).unwrap());
    Patch::parse(&text).view(Room::PAGE)
}

fn lines(file: &File) -> Vec<&Line> {
    file.hunks.iter().flat_map(|hunk| &hunk.lines).collect()
}

fn text(line: &Line) -> String {
    line.spans.iter().map(|span| span.text.as_str()).collect()
}

fn changed(line: &Line) -> String {
    line.spans.iter().filter(|span| span.changed).map(|span| span.text.as_str()).collect()
}

/// A patch that adds one file.
fn addition(path: &str, lines: &[String]) -> String {
    let count = lines.len();
    let body: String = lines.iter().map(|line| format!("+{line}\n")).collect();
    format!("diff --git a/{path} b/{path}\nnew file mode 100644\n@@ -0,0 +1,{count} @@\n{body}")
}

#[test]
fn lines_are_numbered_coloured_and_marked() {
    let diff = edit(
        "sum.py",
        "import os\n\ndef total(a):\n    return a + 1  # one\n",
        "import os\n\ndef total(a):\n    print('in')\n    return a + 25  # one\n",
    );
    let lines = lines(&diff.files[0]);
    let numbers: Vec<_> = lines.iter().skip(2).map(|line| (line.old, line.new)).collect();
    assert_eq!(numbers, [(Some(3), Some(3)), (Some(4), None), (None, Some(4)), (None, Some(5))]);
    assert_eq!([changed(lines[3]), changed(lines[4]), changed(lines[5])], ["1", "", "25"]);
    assert_eq!((diff.added, diff.deleted), (2, 1));
    assert_eq!(
        json!(lines[5]),
        json!({"kind": "added", "new": 5, "spans": [
            {"text": "    "}, {"text": "return", "tone": "keyword"}, {"text": " a + "},
            {"text": "25", "tone": "constant", "changed": true}, {"text": "  "},
            {"text": "# one", "tone": "comment"},
        ]})
    );
}

#[test]
fn a_deleted_line_does_not_colour_those_that_stay() {
    let diff = edit("a.js", "/* off\nrun();\n", "run();\n");
    let lines = lines(&diff.files[0]);
    assert_eq!(lines[0].spans[0].tone, Some(Tone::Comment));
    assert_eq!(lines[1].spans[0].tone, Some(Tone::Function));
}

#[test]
fn a_hunk_that_starts_inside_a_comment_colours_the_code_after_it() {
    let first_tones = |path: &str, above: &str| -> Vec<_> {
        let hunk = format!("@@ -40,2 +40,3 @@\n{above}+return 1\n");
        let patch = format!("diff --git a/{path} b/{path}\n{hunk}");
        let diff = Patch::parse(&patch).view(Room::PAGE);
        lines(&diff.files[0]).iter().map(|line| line.spans[0].tone).collect()
    };
    let closed = [Tone::Comment, Tone::Comment, Tone::Keyword].map(Some);
    assert_eq!(first_tones("a.py", " while it runs.\n \"\"\"\n"), closed);
    assert_eq!(first_tones("a.ts", " * while it runs.\n */\n"), closed);
    assert_eq!(first_tones("a.py", " def run():\n \"\"\"\n")[2], Some(Tone::Comment));
}

#[test]
fn every_kind_of_change_and_name_is_read() {
    let before = [("gone", "1\n"), ("old é.txt", "a\nb\nc\n"), ("run", "x\n"), ("to-link", "y\n")];
    let text = patch(&before, |folder| {
        fs::remove_file(folder.join("gone")).unwrap();
        fs::rename(folder.join("old é.txt"), folder.join("新しい.txt")).unwrap();
        fs::set_permissions(folder.join("run"), fs::Permissions::from_mode(0o755)).unwrap();
        fs::remove_file(folder.join("to-link")).unwrap();
        symlink("run", folder.join("to-link")).unwrap();
        fs::create_dir(folder.join("a b")).unwrap();
        fs::write(folder.join("a b/c"), "diff --git a/x b/x\n++ b/x\n@@ -1 +1 @@\n").unwrap();
        fs::write(folder.join("q\"\n\u{202e}txt.exe"), "").unwrap();
        fs::write(folder.join("picture"), [0, 1, 2]).unwrap();
    });
    let diff = Patch::parse(&text).view(Room::PAGE);
    let read: Vec<_> = (diff.files.iter())
        .map(|file| {
            (file.name.as_str(), file.change, file.added, file.deleted, file.notes.join(" "))
        })
        .collect();
    let expected = [
        ("a b/c", Change::Added, 3, 0, ""),
        ("gone", Change::Deleted, 0, 1, ""),
        ("picture", Change::Added, 0, 0, "A binary file, which is not shown."),
        ("q\"<U+000A><U+202E>txt.exe", Change::Added, 0, 0, "An empty file."),
        ("run", Change::Modified, 0, 0, "Made executable. Its contents are the same."),
        ("to-link", Change::Deleted, 0, 1, ""),
        ("to-link", Change::Added, 1, 0, "A symbolic link."),
        ("old é.txt → 新しい.txt", Change::Renamed, 0, 0, "Its contents are the same."),
    ];
    assert_eq!(read, expected.map(|(a, b, c, d, notes)| (a, b, c, d, notes.to_owned())));
    assert_eq!(lines(&diff.files[6])[1].kind, LineKind::Note);
}

#[test]
fn hidden_characters_are_spelled_out_and_markup_stays_text() {
    let diff = edit("a.txt", "x\n", "if a\u{202e} <b>\u{200b}\u{1b}\t👩\u{200d}💻 a\u{200d}\n");
    let spelled = text(lines(&diff.files[0])[1]);
    assert_eq!(spelled, "if a<U+202E> <b><U+200B><U+001B>\t👩\u{200d}💻 a<U+200D>");
    let page = diff.html(PLACE).0;
    assert!(page.contains(r#"<span class="t-hidden">&lt;U+202E&gt;</span> &lt;b&gt;"#), "{page}");
}

#[test]
fn line_ends_show_only_where_they_differ() {
    let shown = |before, after| -> Vec<_> {
        lines(&edit("a.txt", before, after).files[0]).into_iter().map(text).collect()
    };
    assert_eq!(shown("a\r\nb\r\n", "a\r\nc\r\n"), ["a", "b", "c"]);
    assert_eq!(shown("a\nb\n", "a\nb\r\n"), ["a", "b", "b<CR>"]);
}

#[test]
fn a_long_patch_lists_every_file_and_pages_through_every_line() {
    let numbers = |count: usize| (0..count).map(|line| format!("line {line}")).collect::<Vec<_>>();
    let mut long = addition("lock", &numbers(7000)) + &addition("minified", &["x".repeat(1 << 20)]);
    long.extend((0..100).map(|file| addition(&format!("f{file}"), &numbers(100))));
    let patch = Patch::parse(&long);
    let diff = patch.view(Room::PAGE);
    assert_eq!((diff.files.len(), diff.added), (102, 17_001));
    assert!(diff.files.iter().map(|file| lines(file).len()).sum::<usize>() <= Room::PAGE.lines);
    assert_eq!([0, 1, 2].map(|index| diff.files[index].next), [Some(600), Some(0), None]);
    let page = diff.html(PLACE).0;
    for link in ["/entry?file=0&amp;from=600", "/entry?file=1&amp;from=0", "/entry?file=101&amp;"] {
        assert!(page.contains(link), "{link}");
    }

    let mut read = Vec::new();
    let mut from = Some(0);
    while let Some(file) = from.and_then(|from| patch.file(0, from)) {
        read.extend(lines(&file).into_iter().map(text));
        from = file.next;
    }
    assert_eq!(read, numbers(7000));
    assert_eq!(text(lines(&patch.file(1, 0).unwrap())[0]).len(), 1 << 20);
    assert_eq!(patch.file(0, usize::MAX).unwrap().hunks, []);
    assert_eq!(patch.file(102, 0), None);
}

#[test]
fn a_patch_cut_anywhere_still_reads() {
    let whole = patch(&[("é.txt", "ä\nb")], |folder| {
        fs::write(folder.join("é.txt"), "ä\nb ü\n").unwrap();
    });
    let mut lengths = Vec::new();
    for (cut, _) in whole.char_indices() {
        let diff = Patch::parse(&whole[..cut]).view(Room::PAGE);
        lengths.push(diff.files.first().map_or(0, |file| file.length));
    }
    assert!(lengths.is_sorted() && lengths.ends_with(&[4]), "{lengths:?}");
    assert_eq!(Patch::parse(&format!("{whole}-- \n2.43\n")).view(Room::PAGE).deleted, 1);
}

#[test]
fn two_patches_line_up_by_path() {
    let one = |path: &str, line: &str| addition(path, &[line.to_owned()]);
    let left = one("both", "left") + &one("same", "1") + &one("z-left", "1");
    let right = one("a-right", "1") + &one("both", "right") + &one("same", "1");
    let compared = Comparison::of([&Patch::parse(&left), &Patch::parse(&right)], Room::PAGE);
    let pairs: Vec<_> = (compared.pairs.iter())
        .map(|pair| (pair.path.as_str(), pair.sides.each_ref().map(Vec::len), pair.is_same))
        .collect();
    let expected = [
        ("a-right", [0, 1], false),
        ("both", [1, 1], false),
        ("same", [1, 1], true),
        ("z-left", [1, 0], false),
    ];
    assert_eq!(pairs, expected);
    assert_eq!(compared.pairs[1].sides[1][0].index, 1);
}

#[test]
fn a_file_reads_as_it_stands() {
    let file = File::source("src/main.rs", "fn main() {}\r\n\r\n", 0);
    assert_eq!(lines(&file).into_iter().map(text).collect::<Vec<_>>(), ["fn main() {}", ""]);
    let page = file.source_html(Place { id: "", address: None }).0;
    assert!(
        page.contains(r#"<div id="L1" data-new="1"><span><span class="t-keyword">fn"#),
        "{page}"
    );
}
