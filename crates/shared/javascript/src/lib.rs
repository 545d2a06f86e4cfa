//! Finds a syntax error in JavaScript, without running it.
//!
//! The parser keeps its own stack, so no nesting can overflow the thread's. It reads the grammar
//! alone, and so passes some scripts that Node refuses, such as one that declares a name twice.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

const LONGEST_SCRIPT_BYTES: usize = 1 << 20;
const LONGEST_PARSE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    #[error("line {line} lacks a “{token}”")]
    Missing { line: usize, token: String },
    #[error("it cannot be read from “{text}”, on line {line}")]
    Unexpected { line: usize, text: String },
}

fn parse(script: &[u8]) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_javascript::LANGUAGE.into()).ok()?;
    let started = Instant::now();
    let mut watch = |_: &ParseState| {
        if started.elapsed() < LONGEST_PARSE {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut watch);
    parser.parse_with_options(
        &mut |at, _| script.get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}

/// The innermost node of the first error.
fn first_error(tree: &Tree) -> Option<Node<'_>> {
    let root = Some(tree.root_node()).filter(Node::has_error);
    let mut cursor = tree.walk();
    std::iter::successors(root, |node| node.children(&mut cursor).find(Node::has_error)).last()
}

/// The grammar takes JSX, which Node does not.
fn first_jsx(tree: &Tree) -> Option<Node<'_>> {
    let mut cursor = tree.walk();
    while !cursor.node().kind().starts_with("jsx_") {
        if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return None;
            }
        }
    }
    Some(cursor.node())
}

/// A script's first syntax error. None is found in a script that is too long or too slow to read.
pub fn syntax_error(script: &[u8]) -> Option<SyntaxError> {
    if script.len() > LONGEST_SCRIPT_BYTES {
        return None;
    }
    let tree = parse(script)?;
    let node = first_error(&tree).or_else(|| first_jsx(&tree))?;
    let line = node.start_position().row + 1;
    if node.is_missing() {
        return Some(SyntaxError::Missing { line, token: node.kind().into() });
    }
    let rest = String::from_utf8_lossy(script.get(node.start_byte()..)?);
    let text = rest.chars().take_while(|c| !c.is_control() && *c != '`').take(40).collect();
    Some(SyntaxError::Unexpected { line, text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_node_runs_is_passed() {
        for script in [
            "\u{feff}// Saved on Windows.\r\nawait run({ 'a': () => {} });\r\n",
            "#!/usr/bin/env node\nimport data from './a.json' with { type: 'json' }",
            "class A { static #n = 1_000n; static { A.b ??= /[\\p{L}--a]/v } }",
            "for await (const { a = 1, ...b } of c?.(`${d}`)) if (a < b || b > a) break",
            "",
        ] {
            assert_eq!(syntax_error(script.as_bytes()), None, "{script}");
        }
    }

    #[test]
    fn an_error_names_its_line() {
        for script in [
            "this is not JavaScript",
            "assert.equal(1, 2;",
            "const a: number = 1;",
            "def check():",
            "let text = 'unended;",
            "<h1>Hello</h1>",
        ] {
            let error = syntax_error(format!("let fine;\n{script}\n").as_bytes());
            assert!(error.is_some_and(|error| error.to_string().contains("line 2")), "{script}");
        }
    }

    #[test]
    fn deep_nesting_overflows_no_stack() {
        let nested = format!("{}1{}", "(".repeat(20_000), ")".repeat(20_000));
        assert_eq!(syntax_error(nested.as_bytes()), None);
    }
}
