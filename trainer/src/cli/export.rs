//! `nirom export`.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use nirom::{GENERATED, export_c, study::write_file};

use super::{model_file::ModelFile, note};

/// Write a model, and the library that runs it, as files for a C project
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nirom export model.nirom --c firmware/model")]
pub struct Args {
    /// The model
    model: PathBuf,
    /// The folder to write
    #[arg(long = "c", value_name = "DIR")]
    folder: PathBuf,
    /// What the model's identifiers start with, so that one program can hold several
    #[arg(long, default_value = "model")]
    name: String,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<ExitCode> {
    let model = ModelFile::read(&args.model)?;
    let mut changed = Vec::new();
    for file in export_c(&model.load()?, model.blob.bytes(), &args.name) {
        let path = args.folder.join(&file.path);
        match existing(&path)? {
            // Its time stays as it is, so nothing is rebuilt.
            Some(old) if old == file.text.as_bytes() => {}
            Some(_) if file.editable => note(format_args!("kept your {}", path.display())),
            old => {
                ensure!(
                    old.as_deref().is_none_or(is_generated),
                    "{} was not written by nirom: move it, or choose another folder",
                    path.display()
                );
                changed.push((path, file.text));
            }
        }
    }
    for (path, text) in changed {
        let folder = path.parent().unwrap_or(&args.folder);
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        write_file(&path, text.as_bytes())?;
    }
    writeln!(out, "Wrote {}. Its README.md says how to build it.", args.folder.display())?;
    Ok(ExitCode::SUCCESS)
}

fn is_generated(text: &[u8]) -> bool {
    let first_line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    String::from_utf8_lossy(first_line).contains(GENERATED)
}

fn existing(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

#[cfg(test)]
mod tests {
    use nirom::{Family, TrainConfig, spill};

    use super::*;

    #[test]
    fn exporting_again_loses_nothing_of_the_users() {
        let folder = tempfile::tempdir().unwrap();
        let (model, path) = (folder.path().join("m.nirom"), |name| folder.path().join(name));
        let config = TrainConfig { family: Family::PodGp, ..TrainConfig::default() };
        fs::write(&model, config.train(&spill::study(12, 0)).unwrap().blob.bytes()).unwrap();
        let export = |name: &str| {
            let args = Args { model: model.clone(), folder: path(""), name: name.into() };
            run(&args, &mut Vec::new())
        };
        let text = |name| fs::read_to_string(path(name)).unwrap();

        fs::write(path("model.c"), "int mine;").unwrap();
        assert!(export("a").unwrap_err().to_string().contains("model.c was not written by nirom"));
        assert!(text("model.c") == "int mine;" && !path("nirom.h").exists());

        fs::remove_file(path("model.c")).unwrap();
        export("a").unwrap();
        fs::write(path("main.c"), "int edited;").unwrap();
        export("b").unwrap();
        assert!(
            text("main.c") == "int edited;" && text("model.h").contains("#define B_INPUT_TAU 3")
        );
    }
}
