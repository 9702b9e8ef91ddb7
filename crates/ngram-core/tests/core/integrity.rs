//! Damage, and files that change while they are open.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use ngram_core::raw::CheckedWriter;
use ngram_core::{Error, Estimator, LanguageModel, Lexicon, Model, Smoothing, WordId};
use ngram_testkit::{build_text, golden, random_corpus, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

/// A model too large to be copied when it is opened.
static LARGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let token = |at: u32| {
        let word = 400_000f64.powf(random.random()) as u32;
        format!("{word:020}{}", if at % 20 == 19 { '\n' } else { ' ' })
    };
    let text: String = (0..700_000).map(token).collect();
    let bytes = fs::read(&build_text(&text, &spaced(4)).path).unwrap();
    assert!(bytes.len() > 4 << 20, "{}", bytes.len());
    bytes
});

/// A file whose time is an hour ago, so that any write changes it.
struct Stored {
    path: PathBuf,
    _folder: TempDir,
}

impl Stored {
    fn new(bytes: &[u8]) -> Stored {
        let folder = TempDir::new().unwrap();
        let stored = Stored { path: folder.path().join("model.ngm"), _folder: folder };
        fs::write(&stored.path, bytes).unwrap();
        stored.set_age(Duration::from_secs(3600));
        stored
    }

    fn for_writing(&self) -> File {
        File::options().write(true).open(&self.path).unwrap()
    }

    fn set_age(&self, age: Duration) {
        self.for_writing().set_modified(SystemTime::now() - age).unwrap();
        wait_until_a_look_is_due();
    }

    fn write_byte(&self, at: usize, byte: u8) {
        let mut file = self.for_writing();
        file.seek(SeekFrom::Start(at as u64)).unwrap();
        file.write_all(&[byte]).unwrap();
    }
}

fn wait_until_a_look_is_due() {
    std::thread::sleep(Duration::from_millis(1));
}

/// Spells, looks up and scores `tokens` seeded words.
fn answers(model: &Model, tokens: usize) -> Vec<(String, WordId, u64)> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let words = f64::from(model.words());
    let ids: Vec<_> = (0..tokens).map(|_| WordId(words.powf(random.random()) as u32)).collect();
    let estimator = Estimator::new(model, Smoothing::KneserNey, None, None).unwrap();
    let mut answers = Vec::new();
    let mut scratch = Default::default();
    // A few at a time, since many in one call would have the whole file checked first.
    for ids in ids.chunks(4) {
        estimator.score_each(&mut scratch, ids, |id, score| {
            let word = model.word(id);
            answers.push((word.to_owned(), model.id(word), score.probability().to_bits()));
        });
    }
    answers
}

/// Flips bits of `sound`, and returns in how many trials the answers changed, and in how many they
/// were passed as sound.
fn flip_bits(
    sound: &[u8],
    tokens: usize,
    open: impl Fn(&Stored) -> Result<Model, Error>,
) -> [u32; 2] {
    let stored = Stored::new(sound);
    let expected = answers(&open(&stored).unwrap(), tokens);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
    let mut changed = 0;
    let mut passed = 0;
    for trial in 0..300 {
        let places = [(); 3].map(|()| random.random_range(0..sound.len()));
        places.iter().for_each(|&at| stored.write_byte(at, sound[at] ^ 1 << (trial % 8)));
        if let Ok(model) = open(&stored) {
            let is_changed = answers(&model, tokens) != expected;
            let is_passed = model.check().is_ok();
            assert!(!(is_changed && is_passed), "bytes {places:?}");
            assert!(matches!(model.verify(), Err(Error::Damaged { .. })), "bytes {places:?}");
            changed += u32::from(is_changed);
            passed += u32::from(is_passed);
        }
        places.iter().for_each(|&at| stored.write_byte(at, sound[at]));
    }
    [changed, passed]
}

#[test]
fn a_job_on_a_large_model_checks_what_it_reads_and_little_else() {
    let [changed, passed] = flip_bits(&LARGE, 2000, |stored| Model::open(&stored.path));
    assert!(changed > 0, "{changed} {passed}");
    let [_, passed] = flip_bits(&LARGE, 10, |stored| Model::open(&stored.path));
    assert!(passed > 150, "{passed}");
}

#[test]
fn a_job_that_would_read_most_pages_checks_all_at_once() {
    let stored = Stored::new(&LARGE);
    let at = LARGE.len() * 9 / 10;
    stored.write_byte(at, !LARGE[at]);
    let model = Model::open(&stored.path).unwrap();
    model.expect_tokens(10);
    model.check().unwrap();
    std::thread::scope(|scope| [(); 3].map(|()| drop(scope.spawn(|| model.expect_tokens(50_000)))));
    assert!(matches!(model.check(), Err(Error::Damaged { .. })));
}

#[test]
fn a_job_on_a_mapped_model_of_version_1_checks_what_it_reads() {
    let sound = fs::read(golden("v1-prose")).unwrap();
    let [changed, _] = flip_bits(&sound, 500, |stored| Model::open_for_scan(&stored.path));
    assert!(changed > 50, "{changed}");
}

#[test]
fn a_long_job_misses_nothing_when_it_stops_checking_each_read() {
    let corpus: String = (0..12).map(random_corpus).collect();
    let sound = fs::read(&build_text(&corpus, &spaced(4)).path).unwrap();
    let [changed, _] = flip_bits(&sound, 3000, |stored| Model::open_for_scan(&stored.path));
    assert!(changed > 50, "{changed}");
}

#[test]
fn a_small_model_is_checked_whole_when_it_is_opened() {
    let stored = Stored::new(&fs::read(golden("v1-prose")).unwrap());
    stored.write_byte(70, 0);
    let error = Model::open(&stored.path).unwrap_err();
    assert!(matches!(&error, Error::Damaged { part, .. } if part == "vocabulary"), "{error}");
}

#[test]
fn a_small_model_outlives_its_file() {
    let stored = Stored::new(&fs::read(golden("v1-prose")).unwrap());
    let model = Model::open(&stored.path).unwrap();
    let expected = answers(&model, 100);
    fs::write(&stored.path, "other").unwrap();
    assert_eq!(model.checked(|| answers(&model, 100)).unwrap(), expected);
}

#[test]
fn a_write_to_pages_that_have_been_checked_is_noticed_for_good() {
    let stored = Stored::new(&LARGE);
    let model = Model::open(&stored.path).unwrap();
    model.verify().unwrap();
    stored.write_byte(70, !LARGE[70]);
    wait_until_a_look_is_due();
    assert!(matches!(model.check(), Err(Error::Overwritten { .. })));
    stored.write_byte(70, LARGE[70]);
    assert!(matches!(model.check(), Err(Error::Overwritten { .. })));

    let mut out = Vec::new();
    assert!(CheckedWriter::new(&mut out, || model.check()).write_all(b"result").is_err());
    assert!(out.is_empty());
}

#[cfg(unix)]
#[test]
fn truncation_in_the_middle_of_a_job_is_an_error_and_no_signal() {
    for open in [Model::open, Model::open_for_scan] {
        let stored = Stored::new(&LARGE);
        let model = open(stored.path.clone()).unwrap();
        let untouched = Stored::new(&LARGE);
        let other = Model::open(&untouched.path).unwrap();
        std::thread::scope(|scope| {
            let jobs = [(); 3].map(|()| {
                scope.spawn(|| {
                    std::iter::repeat_with(|| model.checked(|| answers(&model, 20_000)))
                        .find_map(Result::err)
                })
            });
            std::thread::sleep(Duration::from_millis(20));
            stored.for_writing().set_len(0).unwrap();
            for job in jobs {
                assert!(matches!(job.join().unwrap(), Some(Error::Overwritten { .. })));
            }
        });
        // As `cp` of the same file ends. What was read meanwhile was zeros.
        answers(&model, 100);
        fs::write(&stored.path, &*LARGE).unwrap();
        assert!(model.check().is_err());
        other.verify().unwrap();
    }
}

#[cfg(unix)]
#[test]
fn touching_renaming_over_and_removing_leave_a_model_usable() {
    let stored = Stored::new(&LARGE);
    let model = Model::open(&stored.path).unwrap();
    let expected = answers(&model, 100);
    let still_answers = || {
        wait_until_a_look_is_due();
        assert_eq!(model.checked(|| answers(&model, 100)).unwrap(), expected);
    };
    stored.set_age(Duration::ZERO);
    still_answers();
    stored.set_age(Duration::from_secs(60));
    still_answers();
    let newer = stored.path.with_extension("new");
    fs::write(&newer, "other").unwrap();
    fs::rename(&newer, &stored.path).unwrap();
    still_answers();
    fs::remove_file(&stored.path).unwrap();
    still_answers();
}

#[cfg(unix)]
#[test]
fn a_mapped_file_of_any_format_is_guarded_too() {
    let stored = Stored::new(&[7; 100_000]);
    let file = ngram_core::raw::MappedFile::open(&stored.path).unwrap();
    assert_eq!(file.bytes()[99_999], 7);
    file.check().unwrap();
    stored.for_writing().set_len(10).unwrap();
    assert_eq!(std::hint::black_box(file.bytes())[99_999], 0);
    assert!(matches!(file.check(), Err(Error::Overwritten { .. })));
}

#[test]
fn identity_follows_the_content_alone() {
    let identity = |text: &str| build_text(text, &spaced(2)).model.identity();
    assert_eq!(identity("a b\n"), identity("a b\n"));
    // The two headers differ in nothing but the hash of the checksums.
    assert_ne!(identity("a b\n"), identity("a c\n"));
    let path = golden("v1-prose");
    let copy = Model::from_bytes(fs::read(&path).unwrap()).unwrap();
    assert_eq!(copy.identity(), Model::open(path).unwrap().identity());
}
