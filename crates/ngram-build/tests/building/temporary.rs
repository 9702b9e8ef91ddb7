//! The room that temporary files take while a build runs, which Linux shows in `/proc`.

use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use ngram_build::{Observer, Source, build};
use ngram_testkit::spaced;

use crate::support::{Folder, MIB, zipf_corpus};

/// Notes, at each step, the size of the files that this process has open in a folder.
struct DiskWatch {
    folder: PathBuf,
    sizes: Mutex<Vec<u64>>,
}

impl Observer for DiskWatch {
    fn advance(&self, _amount: u64) {
        let open = fs::read_dir("/proc/self/fd").unwrap().flatten().map(|entry| entry.path());
        let inside = open.filter(|fd| fd.read_link().is_ok_and(|to| to.starts_with(&self.folder)));
        let bytes = inside.filter_map(|fd| Some(fd.metadata().ok()?.len())).sum();
        self.sizes.lock().unwrap().push(bytes);
    }
}

#[test]
fn the_files_shrink_before_the_model_is_whole() {
    let folder = Folder::new();
    let spill = Folder::new();
    folder.write("in.txt", zipf_corpus(1, 300_000, 20_000, 60));
    let watch =
        DiskWatch { folder: spill.path("").canonicalize().unwrap(), sizes: Mutex::default() };
    let options = spaced(12).with_memory(28 * MIB).with_threads(1).with_temp_dir(spill.path(""));
    let sources = vec![Source::Path(folder.path("in.txt"))];
    let report = build(sources, &folder.path("out.ngm"), &options, &watch).unwrap();
    let sizes = watch.sizes.into_inner().unwrap();
    let peak = *sizes.iter().max().unwrap();
    let last = *sizes.last().unwrap();
    assert!(peak > report.spilled_bytes * 9 / 10 && peak <= report.spilled_bytes, "{peak}");
    assert!(last < peak / 2, "{last} of {peak}");
}
