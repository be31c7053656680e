//! Output files that appear whole or not at all.

use std::{
    fs::{self, OpenOptions},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use atomic_write_file::AtomicWriteFile;

use crate::{
    StudyError,
    error::{InFile, invalid, require},
    formats::linked::folder,
};

/// Writes `bytes` to `path` through an [`OutputFile`].
pub fn write_file(path: impl AsRef<Path>, bytes: &[u8]) -> Result<(), StudyError> {
    let mut file = OutputFile::create(&path)?;
    file.write_all(bytes).in_file(path.as_ref())?;
    file.commit()
}

/// Whether two paths lead to the same ordinary file, which need not exist yet.
pub fn same_file(a: &Path, b: &Path) -> bool {
    let resolve = |path: &Path| {
        let target = target(path).ok()??;
        Some(folder(&target).canonicalize().ok()?.join(target.file_name()?))
    };
    resolve(a).is_some_and(|a| Some(a) == resolve(b))
}

/// A file that replaces the one at its path only on [`Self::commit`], so that an error, a full
/// disk or Ctrl-C leaves the earlier file intact.
///
/// A symbolic link is followed, and an earlier file's permissions are kept. Devices, pipes and
/// `-` for standard output are written directly.
pub struct OutputFile {
    path: PathBuf,
    writer: BufWriter<Sink>,
    is_synced: bool,
}

enum Sink {
    Direct(Box<dyn Write + Send>),
    /// The draft has no name where the system allows it, so that a killed process leaves nothing.
    Draft(AtomicWriteFile),
}

impl OutputFile {
    /// Starts a file. Fails now if `path` could not be written later.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, StudyError> {
        let path = path.as_ref();
        let writer = BufWriter::with_capacity(1 << 16, Sink::open(path).in_file(path)?);
        Ok(Self { path: path.into(), writer, is_synced: false })
    }

    /// The path that the file was created with.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gets all data onto the disk. Call it on each of several files before committing any.
    pub fn sync(&mut self) -> Result<(), StudyError> {
        self.writer.flush().in_file(&self.path)?;
        if let (Sink::Draft(file), false) = (self.writer.get_ref(), self.is_synced) {
            file.sync_data().in_file(&self.path)?;
        }
        self.is_synced = true;
        Ok(())
    }

    /// Puts the file in place.
    pub fn commit(mut self) -> Result<(), StudyError> {
        self.writer.flush().in_file(&self.path)?;
        match self.writer.into_parts().0 {
            Sink::Draft(file) => file.commit().in_file(&self.path),
            Sink::Direct(_) => Ok(()),
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_synced = false;
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Sink {
    fn open(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            return Ok(Self::Direct(Box::new(io::stdout())));
        }
        require!(!path.is_dir(), "it is a folder, not a file");
        let Some(target) = target(path)? else {
            return Ok(Self::Direct(Box::new(OpenOptions::new().append(true).open(path)?)));
        };
        require!(folder(&target).is_dir(), "its folder does not exist");
        let is_read_only = fs::metadata(&target).is_ok_and(|file| file.permissions().readonly());
        require!(!is_read_only, "it is read-only");
        let mut options = AtomicWriteFile::options();
        // A network drive may not let even root give a file to another user.
        #[cfg(unix)]
        atomic_write_file::unix::OpenOptionsExt::preserve_owner(&mut options, false);
        options.open(target).map(Self::Draft)
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Direct(writer) => writer,
            Self::Draft(file) => file,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

/// The ordinary file at the end of any links from `path`; none for a device, pipe or descriptor.
fn target(path: &Path) -> io::Result<Option<PathBuf>> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if path == Path::new("-") || path.starts_with("/dev/fd") || path.starts_with("/proc") {
            return Ok(None);
        }
        match fs::symlink_metadata(&path) {
            Ok(entry) if entry.is_symlink() => path = folder(&path).join(fs::read_link(&path)?),
            Ok(entry) if !entry.is_file() => return Ok(None),
            _ => return Ok(Some(path)),
        }
    }
    Err(invalid!("its symbolic links form a loop"))
}
