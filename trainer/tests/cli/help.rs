//! `--help` and `completions`.

use super::*;

#[test]
fn every_command_has_an_example_and_completes() {
    let folder = Folder::new();
    let (help, script) = (folder.run("--help"), folder.run("completions fish"));
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(commands.len() > 10, "{help}");
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = folder.run(&format!("{command} --help"));
        let examples = help.split_once("Example").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("nirom {command}")), "{help}");
        assert!(script.contains(&format!("-a \"{command}\"")), "{command}");
    }
}
