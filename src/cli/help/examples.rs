//! The examples in `--help` and in the man page.

/// Paragraphs of a comment and one command line. Each belongs to the command that it calls.
const EXAMPLES: &str = include_str!("examples.txt");

/// The examples of a command, such as `rackwise token`, and of those below it.
pub(super) fn of(command: &str) -> impl Iterator<Item = &'static str> {
    EXAMPLES.split("\n\n").map(str::trim_end).filter(move |example| {
        let mut words = example.lines().nth(1).unwrap_or_default().split(' ');
        command.split(' ').all(|word| words.next() == Some(word))
    })
}
