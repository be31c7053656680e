//! The `nirom` command.

mod cli;

fn main() -> std::process::ExitCode {
    // A parser's panic on a damaged file becomes an error, which is reported as such.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if !nirom::study::panic_is_caught() {
            report(info);
        }
    }));
    cli::main()
}
