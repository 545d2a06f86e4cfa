//! A task's text, from the messages of the commits that did it.

/// The most messages of a merge's own commits that a task's text uses. A longer list says more
/// about the way than about the goal.
const MOST_MERGED_MESSAGES: usize = 10;
/// Words that only lead up to a link or an issue's number.
const POINTING_WORDS: &str = "bug close closed closes fix fixed fixes issue link pr pr-url ref refs resolve resolved resolves reviewed-on see";

/// Writes a task's text: a title and a body with no hashes, links or trailers. It is empty if the
/// messages say nothing.
///
/// `merged` holds the messages of the commits that a merge brought in, oldest first. They are used
/// if the merge's own is no more than a title.
pub fn task_text(message: &str, merged: &[String]) -> String {
    let mut lines = plain_lines(message);
    if lines.len() <= 1 {
        for message in merged.iter().take(MOST_MERGED_MESSAGES) {
            lines.push(String::new());
            let known = lines.clone();
            let is_new = |line: &String| line.is_empty() || !known.contains(line);
            lines.extend(plain_lines(message).into_iter().filter(is_new));
        }
    }
    lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
    lines.join("\n").trim().to_owned()
}

/// The first line of a task's text.
pub fn title(text: &str) -> &str {
    text.trim_start().lines().next().unwrap_or_default().trim_start_matches('#').trim()
}

fn plain_lines(message: &str) -> Vec<String> {
    let kept = message.lines().filter(|line| !is_bookkeeping(line.trim()));
    let lines: Vec<_> = kept.filter_map(without_pointers).collect();
    lines.join("\n").trim().lines().map(str::to_owned).collect()
}

/// Whether git or a forge wrote the line, or it credits someone.
fn is_bookkeeping(line: &str) -> bool {
    let line = line.to_lowercase();
    let openings = [
        "merge pull request ",
        "merge branch ",
        "merge remote-tracking branch ",
        "merge commit ",
        "merge tag ",
        "auto merge of ",
        "see merge request ",
        "(cherry picked from ",
        "this reverts commit ",
        "change-id:",
        "git-svn-id:",
        "# conflicts:",
    ];
    let is_credit = line.split_once(':').is_some_and(|(key, _)| {
        !key.contains(' ') && (key.ends_with("-by") || key == "author" || key == "cc")
    });
    let is_rule = line.len() > 3 && line.chars().all(|letter| letter == '-');
    is_credit || is_rule || openings.iter().any(|opening| line.starts_with(opening))
}

/// The line without links, hashes and issue numbers. `None` if it was there only for their sake.
fn without_pointers(line: &str) -> Option<String> {
    if !line.split(' ').any(|word| is_pointer(word) || word.contains("](http")) {
        return Some(line.trim_end().to_owned());
    }
    let mut words: Vec<String> = Vec::new();
    for word in line.split(' ') {
        if let Some((label, _)) = word.split_once("](http") {
            let opened = words.iter_mut().rev().find(|word| word.starts_with('['));
            match (label.strip_prefix('['), opened) {
                (None, Some(opened)) => *opened = opened.replacen('[', "", 1),
                _ if is_pointer(label) => continue,
                _ => {}
            }
            words.push(label.trim_start_matches('[').to_owned());
        } else if !is_pointer(word) {
            words.push(word.to_owned());
        } else if words.last().is_some_and(|last| is_pointing_word(last)) {
            words.pop();
        }
    }
    let line = words.join(" ");
    let line = line.trim_end_matches([' ', ',']);
    line.contains(char::is_alphanumeric).then(|| line.to_owned())
}

fn bare(word: &str) -> &str {
    word.trim_matches(|letter: char| "()[]<>,.;:`'\"".contains(letter))
}

fn is_pointing_word(word: &str) -> bool {
    POINTING_WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(bare(word)))
}

fn is_pointer(word: &str) -> bool {
    let word = bare(word);
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_issue = word
        .rsplit_once('#')
        .is_some_and(|(repo, number)| is_number(number) && (repo.is_empty() || repo.contains('/')));
    let is_hash = (7..=40).contains(&word.len())
        && word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        && word.contains(|letter: char| letter.is_ascii_digit())
        && !is_number(word);
    // An address on a reserved name is an example of input, as a URL parser's commits have them.
    let is_link = ["http://", "https://"].iter().any(|scheme| word.starts_with(scheme))
        && !word.contains("example.")
        && !word.contains("://localhost");
    is_issue || is_hash || is_link
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_links_and_trailers_go_and_the_rest_stays() {
        let message = "Round 999.9 kB up (#329)\r\n\r\nBroken since 7574e0c by https://forge.test/a/b/pull/3\r\n\
            See [the SI guide](https://units.test/si) on 1000000 and http://example.com/a.\r\n\
            \x20   size(999_949)  # indented\r\n\r\nFixes #12, closes a/b#13.\r\nRefs: https://forge.test/9\r\n\r\n\
            ---------\r\n\r\nCo-authored-by: A <a@example.invalid>\r\nSigned-off-by: B\r\n";
        assert_eq!(
            task_text(message, &[]),
            "Round 999.9 kB up\n\nBroken since by\n\
             See the SI guide on 1000000 and http://example.com/a.\n    size(999_949)  # indented"
        );
        assert_eq!(task_text("fix: keep a defaced slash", &[]), "fix: keep a defaced slash");
    }

    #[test]
    fn a_merge_speaks_through_its_title_and_its_commits() {
        let merged = ["Add weeks".to_owned(), "Test weeks\n\nSigned-off-by: A".to_owned()];
        let text = task_text("Merge pull request #4 from a/weeks\n\nAdd weeks", &merged);
        assert_eq!(text, "Add weeks\n\nTest weeks");
        assert_eq!(title(&task_text("Merge branch 'weeks'", &merged)), "Add weeks");
        assert_eq!(task_text("Merge branch 'weeks'", &[]), "");
        assert_eq!(task_text("Fixes #3", &[]), "");
    }
}
