//! Claude Code: its flags, its output, and the models that it offers.

mod set_up;

use hotpod_wire::runs::Model;
use serde_json::Value;

use super::settings::string;
use super::{Client, PlanAndModels};
use crate::stream::{Stream, flattened, list, text};

pub(super) const CLIENT: Client = Client {
    program: "claude",
    adapters: &["claude-agent-acp", "claude-code-acp"],
    unattended: &["-p", "--print"],
    subcommand: &[],
    always: &[
        "--print",
        "--output-format=stream-json",
        "--verbose",
        "--no-session-persistence",
        "--strict-mcp-config",
    ],
    builds: &["--permission-mode=bypassPermissions"],
    judges: &[
        "--safe-mode",
        "--restricted",
        "--permission-mode=acceptEdits",
        "--tools=Read,Glob,Grep,Edit,Write",
    ],
    effort: Some("--effort="),
    folder_variable: Some((set_up::FOLDER, ".claude")),
    own_hosts: &["anthropic.com", "claude.ai", "claude.com", "datadoghq.com"],
    private_files: set_up::private_files,
    reads_variable: set_up::reads_variable,
    set_up: set_up::set_up,
    read,
    offer,
};

fn read(event: &Value, stream: &mut Stream) -> Option<()> {
    let session = text(event, "/session_id");
    match text(event, "/type")? {
        kind @ ("assistant" | "user") => {
            event.get("message")?;
            for block in list(event, "/message/content") {
                read_block(kind, block, stream);
            }
        }
        "result" if event.get("stats").is_none() => {
            let counts = [
                "/usage/output_tokens",
                "/usage/input_tokens",
                "/usage/cache_creation_input_tokens",
                "/usage/cache_read_input_tokens",
            ];
            stream.count(event, &counts, "/total_cost_usd");
            match text(event, "/result") {
                Some(error) if event.get("is_error") == Some(&Value::Bool(true)) => {
                    stream.fail(error.into())
                }
                Some(answer) if stream.last_message.as_deref() != Some(answer) => {
                    stream.say(answer)
                }
                _ => {}
            }
        }
        "system" => stream.model = string(event, "/model").or(stream.model.take()),
        _ => drop(event.get("uuid").and(session)?),
    }
    stream.note_session(session);
    Some(())
}

fn read_block(speaker: &str, block: &Value, stream: &mut Stream) -> Option<()> {
    match text(block, "/type")? {
        "text" if speaker == "assistant" => stream.say(text(block, "/text")?),
        "tool_use" => stream.use_tool(
            text(block, "/id").unwrap_or_default(),
            text(block, "/name")?,
            block.get("input"),
        ),
        "tool_result" => {
            let failed = block.get("is_error") == Some(&Value::Bool(true));
            stream.tool_result(
                text(block, "/tool_use_id").unwrap_or_default(),
                flattened(block.get("content")),
                failed,
            );
        }
        _ => {}
    }
    Some(())
}

fn offer() -> Option<PlanAndModels> {
    let help = CLIENT.help();
    // An option's description runs until the next option.
    let about = |option: &str| {
        help.split("\n  -").find(|part| part.starts_with(option)).unwrap_or_default()
    };
    let listed = about("-effort ").split(['(', ')']).nth(1).unwrap_or_default();
    let efforts = listed.split(',').map(str::trim).filter(|effort| !effort.is_empty());
    let efforts: Vec<_> = efforts.map(String::from).collect();
    let quoted = about("-model ")
        .split([' ', '\n', ',', '(', ')'])
        .filter_map(|word| word.strip_prefix('\'')?.strip_suffix('\''));
    let aliases = quoted.filter(|alias| alias.chars().all(|c| c.is_ascii_lowercase()));
    let models =
        aliases.map(|id| Model { id: id.into(), efforts: efforts.clone(), ..Model::default() });
    Some((set_up::plan(), models.collect()))
}
