//! Lines that the provider processes of one deployment append to, and all read.
//!
//! Each process keeps a shared lock on the journal's `.lock` file. A journal without a lock is
//! from a deployment that has ended, however it ended, and the next process to come removes it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const LOCK: &str = "lock";
const LINES: &str = "lines";

pub struct Journal {
    folder: PathBuf,
    lock: File,
    writer: File,
    reader: File,
    /// A line that its writer had not finished at the last read.
    unread: Vec<u8>,
}

impl Journal {
    pub fn open(parent: &Path, name: &str) -> io::Result<Self> {
        let folder = private_folder(parent)?;
        let _door = enter(&folder)?;
        remove_ended(&folder)?;
        let path = folder.join(name);
        let lock = lockable(&path.with_extension(LOCK))?;
        lock.lock_shared()?;
        let writer = File::options().append(true).create(true).open(path.with_extension(LINES))?;
        let reader = File::open(path.with_extension(LINES))?;
        Ok(Self { folder, lock, writer, reader, unread: Vec::new() })
    }

    /// One write, so that the lines of several processes do not mix.
    pub fn append(&mut self, line: &str) -> io::Result<()> {
        self.writer.write_all(format!("{line}\n").as_bytes())
    }

    /// The whole lines that have come since the last call.
    pub fn news(&mut self) -> io::Result<String> {
        self.reader.read_to_end(&mut self.unread)?;
        let whole = self.unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        Ok(String::from_utf8_lossy(self.unread.drain(..whole).as_slice()).into_owned())
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        let left = self.lock.unlock().and_then(|()| enter(&self.folder));
        if let Err(error) = left.and_then(|_door| remove_ended(&self.folder)) {
            tracing::debug!("a journal stays until the next run: {error}");
        }
    }
}

/// Keeps others from opening and removing journals until the file is closed.
fn enter(folder: &Path) -> io::Result<File> {
    let door = lockable(&folder.join("door"))?;
    door.lock()?;
    Ok(door)
}

fn remove_ended(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == LINES)
            && lockable(&path.with_extension(LOCK))?.try_lock().is_ok()
        {
            fs::remove_file(path.with_extension(LOCK))?;
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn lockable(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Whoever could write in the folder could talk steady out of a delete, or into one.
#[cfg(unix)]
fn private_folder(parent: &Path) -> io::Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    let user = tempfile::tempfile_in(parent)?.metadata()?.uid();
    let folder = parent.join(format!("steady-holds-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let found = fs::symlink_metadata(&folder)?;
    match found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0 {
        true => Ok(folder),
        false => Err(io::Error::other(format!("{} is not this user's alone", folder.display()))),
    }
}

/// Each user has a temporary folder of their own.
#[cfg(not(unix))]
fn private_folder(parent: &Path) -> io::Result<PathBuf> {
    let folder = parent.join("steady-holds");
    DirBuilder::new().recursive(true).create(&folder)?;
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(parent: &Path) -> usize {
        fs::read_dir(private_folder(parent).unwrap()).unwrap().count()
    }

    #[test]
    fn a_late_process_reads_the_lines_of_its_own_deployment() {
        let parent = tempfile::tempdir().unwrap();
        let open = |name| Journal::open(parent.path(), name).unwrap();
        let (mut first, mut stranger) = (open("a"), open("b"));
        first.append("one").unwrap();
        stranger.append("other").unwrap();
        let mut late = open("a");
        first.writer.write_all(b"tw").unwrap();
        assert_eq!(late.news().unwrap(), "one\n");
        first.append("o").unwrap();
        drop(first);
        assert_eq!(late.news().unwrap(), "two\n");
        drop((late, stranger));
        assert_eq!(files(parent.path()), 1, "only the door is left");
    }

    #[test]
    fn what_a_killed_process_left_is_not_read() {
        let parent = tempfile::tempdir().unwrap();
        let folder = private_folder(parent.path()).unwrap();
        for name in ["a.lines", "a.lock", "b.lines"] {
            fs::write(folder.join(name), "stale\n").unwrap();
        }
        let mut journal = Journal::open(parent.path(), "a").unwrap();
        assert_eq!(journal.news().unwrap(), "");
        assert_eq!(files(parent.path()), 3);
    }

    #[cfg(unix)]
    #[test]
    fn a_folder_that_others_can_write_in_is_refused() {
        use std::os::unix::fs::PermissionsExt;

        let parent = tempfile::tempdir().unwrap();
        let folder = private_folder(parent.path()).unwrap();
        fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
        let error = Journal::open(parent.path(), "a").err().unwrap();
        assert!(error.to_string().contains("is not this user's alone"));
    }
}
