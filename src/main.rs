//! The `rackwise` command.

fn main() -> std::process::ExitCode {
    rackwise::cli::main()
}
