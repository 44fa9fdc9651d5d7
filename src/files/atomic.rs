//! Bytes to the disk, all or none.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::disk::resolved;

/// Replaces a file in one step: a reader, or a crash, finds the old content or all of the new.
///
/// A symbolic link is followed, and an existing file keeps its permissions. A device or a pipe
/// cannot be replaced, and is written to directly.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, |file, existing| {
        existing.map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))
    })
}

/// The same for a file that only its owner may read, and its group if that was so before. It keeps
/// its owner, so that an edit by root does not lock a service out.
pub(super) fn write_privately(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    replace(path, bytes, |file, existing| {
        if let Some(existing) = existing {
            fchown(file, Some(existing.uid()), Some(existing.gid()))?;
        }
        let mode = existing.map(MetadataExt::mode).filter(|mode| mode & 0o007 == 0);
        file.set_permissions(PermissionsExt::from_mode(mode.unwrap_or(0o600)))
    })
}

fn replace(
    path: &Path,
    bytes: &[u8],
    set_access: impl FnOnce(&File, Option<&fs::Metadata>) -> io::Result<()>,
) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let path = resolved(path)?;
    let folder = path.parent().unwrap_or(&path);
    // `File::create_new` honours the umask, where tempfile's own files are always private.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    set_access(file.as_file(), existing.as_ref())?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn replacing_a_file_keeps_its_link_and_permissions_and_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        write_atomically(&file, b"old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();
        let opened_before = fs::File::open(&file).unwrap();

        write_atomically(&link, b"new").unwrap();

        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(std::io::read_to_string(opened_before).unwrap(), "old");
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}
