//! Who may read a file that has been replaced.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use ngram_core::raw::Replacement;

#[test]
fn the_owner_group_and_permissions_are_kept() {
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
