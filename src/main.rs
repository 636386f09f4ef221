//! The `reweight` command.

fn main() -> std::process::ExitCode {
    reweight::cli::main()
}
