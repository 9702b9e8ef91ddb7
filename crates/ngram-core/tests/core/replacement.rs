//! Replacing a file: beside its readers and other writers, and for whom.

use std::fs::{self, File, TryLockError};
use std::io::Write;

use ngram_core::raw::{MappedFile, Replacement, file_system};

#[test]
fn a_lock_keeps_out_other_locks_and_no_reader() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.ngm");
    fs::write(&path, "old").unwrap();
    let [first, second] = [(); 2].map(|()| File::open(&path).unwrap());
    file_system::try_lock(&first).unwrap();
    assert!(matches!(file_system::try_lock(&second), Err(TryLockError::WouldBlock)));
    assert_eq!(fs::read(&path).unwrap(), b"old");
}

#[test]
fn only_an_abandoned_partial_file_is_removed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.ngm");
    let living = Replacement::begin(&path).unwrap();
    let abandoned = folder.path().join(".ngramkit-killed.partial");
    fs::write(&abandoned, "half").unwrap();
    drop(Replacement::begin(&path).unwrap());
    assert!(living.partial_path().exists() && !abandoned.exists());
    drop(living);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_mapped_file_outlives_its_removal() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.ngm");
    fs::write(&path, "old").unwrap();
    let mapped = MappedFile::open(&path).unwrap();
    file_system::remove_open(&path).unwrap();
    mapped.release_pages();
    assert_eq!(mapped.bytes(), b"old");
    mapped.check().unwrap();
    drop(mapped);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[cfg(windows)]
#[test]
fn a_file_that_another_program_will_not_share_stays() {
    use std::os::windows::fs::OpenOptionsExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.ngm");
    fs::write(&path, "old").unwrap();
    let replacement = Replacement::begin(&path).unwrap();
    replacement.file().write_all(b"new").unwrap();
    let held = File::options().read(true).share_mode(0).open(&path).unwrap();
    replacement.commit().unwrap_err();
    drop(held);
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn the_owner_group_and_permissions_are_kept() {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.ngm");
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    if chown(&path, Some(1234), Some(5678)).is_err() {
        ngram_testkit::skipped("run it as root to test another owner and group");
    }
    let access = |path: &std::path::Path| {
        let metadata = path.metadata().unwrap();
        (metadata.uid(), metadata.gid(), metadata.mode())
    };
    let before = access(&path);

    let replacement = Replacement::begin(&path).unwrap();
    assert_eq!(access(replacement.partial_path()), before);
    replacement.file().write_all(b"new").unwrap();
    replacement.commit().unwrap();
    assert_eq!(access(&path), before);
    assert_eq!(fs::read(&path).unwrap(), b"new");
}
