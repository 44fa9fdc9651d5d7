//! `rackwise token`, and the file that it keeps.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::thread;

use rstest::rstest;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Run, Sandbox};

fn token(sandbox: &Sandbox, arguments: &str) -> Run {
    sandbox.run(&format!("token {arguments} --tokens t.toml"))
}

fn listed(sandbox: &Sandbox) -> Vec<Value> {
    token(sandbox, "list --format json").exits(0).json()["tokens"].as_array().unwrap().clone()
}

fn names(sandbox: &Sandbox) -> Value {
    listed(sandbox).iter().map(|entry| entry["name"].clone()).collect()
}

fn mode(sandbox: &Sandbox) -> u32 {
    fs::metadata(sandbox.path("t.toml")).unwrap().permissions().mode() & 0o777
}

/// Four lines.
fn entry(name: &str, role: &str, digit: char) -> String {
    format!(
        "[[tokens]]\nname = '{name}'\nrole = '{role}'\nsha256 = '{}'\n",
        digit.to_string().repeat(64)
    )
}

#[test]
fn a_token_is_printed_once_and_only_its_hash_is_kept() {
    let sandbox = Sandbox::new();
    let added =
        token(&sandbox, "add de\"ploy --role operator --owner b --owner a --class urgent").exits(0);
    let secret = added.stdout.trim();
    let hash: String = Sha256::digest(secret).iter().map(|byte| format!("{byte:02x}")).collect();
    let file = sandbox.read("t.toml");
    assert!(file.contains(&hash) && !file.contains(secret) && !added.stderr.contains(secret));
    assert_eq!(mode(&sandbox), 0o600);
    let expected = json!({
        "name": "de\"ploy", "role": "operator", "owners": ["a", "b"], "classes": ["urgent"], "node": null
    });
    assert_eq!(listed(&sandbox), [expected]);
    assert!(token(&sandbox, "list").exits(0).stdout.contains("a, b"));
    let second = token(&sandbox, "add n1 --role agent --node n1 --format json").exits(0).json();
    assert_ne!(second["token"].as_str().unwrap(), secret);
}

#[rstest]
#[case::shared_with_a_group(0o640, 0o640)]
#[case::open_to_all(0o644, 0o600)]
fn a_file_made_beforehand_ends_up_private(#[case] before: u32, #[case] after: u32) {
    let sandbox = Sandbox::new();
    fs::set_permissions(sandbox.write("t.toml", "").path("t.toml"), Permissions::from_mode(before))
        .unwrap();
    token(&sandbox, "add a --role admin").exits(0);
    assert_eq!(mode(&sandbox), after);
}

#[test]
fn edits_keep_comments_and_the_last_token_can_go() {
    let sandbox = Sandbox::new();
    let text =
        format!("{}\n# the wall screen\n{}", entry("a", "admin", 'a'), entry("b", "viewer", 'b'));
    token(sandbox.write("t.toml", text.trim_end()), "add c --role viewer").exits(0);
    token(&sandbox, "remove a").exits(0);
    assert_eq!(names(&sandbox), json!(["b", "c"]));
    assert!(sandbox.read("t.toml").starts_with("# the wall screen\n[[tokens]]\nname = 'b'"));
    token(&sandbox, "remove c").exits(0);
    token(&sandbox, "remove b").exits(0);
    assert_eq!(names(&sandbox), json!([]));
}

#[rstest]
#[case::old_mac("\r")]
#[case::line_separator("\u{2028}")]
fn other_line_endings_do_not_make_a_file_one_long_comment(#[case] ending: &str) {
    let sandbox = Sandbox::new();
    let text = format!("# who may call\n{}", entry("a", "admin", 'a')).replace('\n', ending);
    token(sandbox.write("t.toml", &text), "list").exits(2);
    token(&sandbox, "add b --role viewer").exits(2);
    assert_eq!(sandbox.read("t.toml"), text);
}

#[test]
fn an_inline_list_can_be_edited() {
    let sandbox = Sandbox::new();
    let text =
        format!("tokens = [{{ name = 'a', role = 'admin', sha256 = '{}' }}]", "A".repeat(64));
    token(sandbox.write("t.toml", &text), "add b --role viewer").exits(0);
    assert_eq!(names(&sandbox), json!(["a", "b"]));
    token(sandbox.write("t.toml", &text), "remove a").exits(0);
    assert_eq!(names(&sandbox), json!([]));
}

#[test]
fn commands_run_at_once_lose_nothing() {
    let sandbox = &Sandbox::new();
    thread::scope(|scope| {
        for number in 0..12 {
            scope.spawn(move || token(sandbox, &format!("add t{number} --role viewer")).exits(0));
        }
    });
    assert_eq!(listed(sandbox).len(), 12);
}

#[rstest]
#[case::name_taken("add deploy --role admin", "a token `deploy` already")]
#[case::reserved_name("add local --role admin", "rename it")]
#[case::operator_of_nobody("add b --role operator", "has no owners")]
#[case::agent_of_nothing("add b --role agent", "has no node")]
#[case::limited_admin("add b --role admin --owner x", "limit only an operator")]
#[case::viewer_of_a_node("add b --role viewer --node n", "limits only an agent")]
#[case::misspelt_name("remove deplyo", "did you mean `deploy`?")]
fn a_refused_edit_changes_nothing(#[case] arguments: &str, #[case] words: &str) {
    let (sandbox, text) = (Sandbox::new(), entry("deploy", "viewer", 'a'));
    assert_eq!(token(sandbox.write("t.toml", &text), arguments).exits(2).says(words).stdout, "");
    assert_eq!(sandbox.read("t.toml"), text);
}

#[rstest]
#[case::misspelt_role(entry("b", "admn", 'b'), 7, "did you mean `admin`?")]
#[case::name_twice(entry("a", "admin", 'b'), 6, "token `a` is listed twice")]
#[case::hash_twice(entry("b", "admin", 'a'), 8, "this hash is listed twice")]
#[case::no_hash(entry("b", "admin", 'x'), 8, "not a SHA-256 hash")]
#[case::agent_of_nothing(entry("b", "agent", 'b'), 5, "has no node")]
fn a_mistake_in_the_file_is_located(
    #[case] second: String,
    #[case] line: u32,
    #[case] words: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("t.toml", entry("a", "admin", 'a') + &second);
    token(&sandbox, "add c --role viewer").exits(2).says(words).says(&format!("t.toml:{line}:"));
}

#[test]
fn a_token_pasted_into_the_file_is_not_shown() {
    let sandbox = Sandbox::new();
    let secret = token(&sandbox, "add a --role admin").exits(0).stdout;
    sandbox.write(
        "t.toml",
        format!("[[tokens]]\nname = 'a'\nrole = 'admin'\nsha256 = '{}'", secret.trim()),
    );
    let refused = token(&sandbox, "list").exits(2).says("never the token");
    assert!(!refused.stderr.contains(&secret[20..40]));
}
