//! A C library that scores words with an n-gram model, one at a time, for decoders in other languages.
//!
//! The doc comments of exported items are those of the header, `include/ngramkit.h`. Every pointer is
//! checked for null, and every call runs inside `guarded`, so that no panic reaches C.

mod failure;

use std::ffi::{CStr, c_char};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{mem, ptr, slice};

use ngram_backoff::{AnyLanguageModel, AnyModel, AnyState};
use ngram_core::{LanguageModel, Lexicon, Smoothing, WordId};

use crate::failure::{Failure, guarded, last_error};

/// An open model.
pub struct NgramModel {
    model: AnyLanguageModel,
    /// What its states carry, so that others are refused. It is odd, so a zeroed state has none.
    tag: u64,
}

/// A word or marker of one model.
pub type NgramWord = u32;

/// What a model remembers of a text. Copy it by assignment, and never free it. Compare it with
/// `ngram_state_equal`, not by its bytes. It means nothing once its model is closed.
#[repr(C)]
pub struct NgramState {
    /// For the library alone.
    pub opaque: [u64; 40],
}

/// What a model makes of one word.
#[repr(C)]
pub struct NgramScore {
    /// The base-10 logarithm of its probability.
    pub log10_probability: f64,
    /// The length of the longest n-gram of the model that ends with it; at least 1.
    pub ngram_length: u32,
    /// Whether the model lacks it.
    pub is_unknown: bool,
}

/// What an [`NgramState`] holds.
#[derive(PartialEq, Hash)]
#[repr(C)]
struct TaggedState {
    tag: u64,
    state: AnyState,
}

// C holds a state by value, copies it, and never drops it.
const _: () = assert!(
    size_of::<TaggedState>() <= size_of::<NgramState>()
        && align_of::<TaggedState>() <= align_of::<NgramState>()
        && !mem::needs_drop::<TaggedState>()
);

/// Opens an .ngm file, an ARPA file or a KenLM binary. A model of counts scores by Kneser-Ney.
/// Returns NULL if it fails.
///
/// # Safety
/// `path` ends with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ngram_open(path: *const c_char) -> *mut NgramModel {
    let opened = guarded(|| {
        // SAFETY: it is not null, and the caller vouches for the rest.
        let path = unsafe { CStr::from_ptr(required(path, "path")?) };
        let file = AnyModel::open(path_of(path)?)?;
        let model = file.language_model(&Smoothing::KneserNey.into())?;
        Ok(Box::new(NgramModel { model, tag: file.identity() | 1 }))
    });
    opened.map_or(ptr::null_mut(), Box::into_raw)
}

/// Frees a model. NULL is allowed.
///
/// # Safety
/// `model` came from `ngram_open`, and no thread uses it again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ngram_close(model: *mut NgramModel) {
    if !model.is_null() {
        // SAFETY: `ngram_open` made it from a box, which the caller gives up.
        let model = unsafe { Box::from_raw(model) };
        guarded(|| {
            drop(model);
            Ok(())
        });
    }
}

/// Why the last call that failed on this thread did, in UTF-8; empty if none has. The text lasts
/// until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn ngram_last_error() -> *const c_char {
    last_error()
}

/// The longest n-gram of the model; 0 if it is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ngram_order(model: Option<&NgramModel>) -> u32 {
    guarded(|| Ok(present(model)?.model.order().get() as u32)).unwrap_or(0)
}

/// Looks up the `length` bytes at `text`, in UTF-8, as they are. A word that the model lacks gives
/// its unknown word. The markers are spelled as in ARPA files.
///
/// # Safety
/// `text` has `length` bytes, and `word` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ngram_word(
    model: Option<&NgramModel>,
    text: *const c_char,
    length: usize,
    word: *mut NgramWord,
) -> bool {
    let found = guarded(|| {
        let model = &present(model)?.model;
        // SAFETY: it is not null, and the caller vouches for the rest.
        let text = unsafe { slice::from_raw_parts(required(text, "text")?.cast(), length) };
        let id = str::from_utf8(text).map_or(model.unknown(), |text| model.id_or_marker(text));
        model.check()?;
        // SAFETY: as above.
        unsafe { required(word, "word")?.cast_mut().write(id.0) };
        Ok(())
    });
    found.is_some()
}

/// Sets `state` to the start of a sentence if `at_start`, and otherwise to no context at all.
///
/// # Safety
/// `state` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ngram_begin(
    model: Option<&NgramModel>,
    at_start: bool,
    state: *mut NgramState,
) -> bool {
    let begun = guarded(|| {
        let open = present(model)?;
        let first = if at_start { open.model.begin() } else { open.model.empty() };
        // SAFETY: the caller vouches for it.
        unsafe { open.store(first, state) }
    });
    begun.is_some()
}

/// Scores `word` after `before`, and sets `after` to the state that follows. Those two may be the
/// same. End a sentence with the word `</s>`.
///
/// # Safety
/// `before` is zeroed or was set by this library, and `after` and `score` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ngram_step(
    model: Option<&NgramModel>,
    before: *const NgramState,
    word: NgramWord,
    after: *mut NgramState,
    score: *mut NgramScore,
) -> bool {
    let stepped = guarded(|| {
        let open = present(model)?;
        let model = &open.model;
        let score = required(score, "score")?.cast_mut();
        let id = WordId(word);
        if id > model.start() && !model.is_word(id) {
            return Err(format!("{word} is no word of this model: get one from ngram_word").into());
        }
        // SAFETY: the caller vouches for it, and it is not read once `after` is written.
        let before = &unsafe { open.load(before) }?.state;
        let (found, next) = match id == model.start() {
            true => (model.score_of_start(before), model.begin()),
            false => model.step(before, id),
        };
        let found = NgramScore {
            log10_probability: found.log10(),
            ngram_length: found.matched.max(1).into(),
            is_unknown: id == model.unknown(),
        };
        // SAFETY: `score` is not null, and the caller vouches for the rest.
        unsafe {
            open.store(next, after)?;
            score.write(found);
        }
        Ok(())
    });
    stepped.is_some()
}

/// Whether two states of `model` are equal, so that they score every continuation alike. False if
/// either is not one of its states.
///
/// # Safety
/// Each is zeroed or was set by this library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ngram_state_equal(
    model: Option<&NgramModel>,
    one: *const NgramState,
    other: *const NgramState,
) -> bool {
    // SAFETY: the caller vouches for both.
    guarded(|| unsafe { Ok(present(model)?.load(one)? == present(model)?.load(other)?) })
        .unwrap_or(false)
}

/// A number that equal states of `model` share; 0 if this is not one of its states.
///
/// # Safety
/// `state` is zeroed or was set by this library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ngram_state_hash(
    model: Option<&NgramModel>,
    state: *const NgramState,
) -> u64 {
    let hash = guarded(|| {
        let mut hasher = DefaultHasher::new();
        // SAFETY: the caller vouches for it.
        unsafe { present(model)?.load(state) }?.hash(&mut hasher);
        Ok(hasher.finish())
    });
    hash.unwrap_or(0)
}

impl NgramModel {
    /// # Safety
    /// `state` is null, zeroed, or as some model's [`NgramModel::store`] left it, during `'a`.
    unsafe fn load<'a>(&self, state: *const NgramState) -> Result<&'a TaggedState, Failure> {
        let state = required(state, "state")?;
        // SAFETY: the tag comes first, and is initialised in all of those cases.
        if unsafe { state.cast::<u64>().read() } != self.tag {
            return Err("the state is not one of this model's: start with ngram_begin".into());
        }
        // SAFETY: only `store` writes a tag, and it writes the rest too.
        Ok(unsafe { &*state.cast() })
    }

    /// Fails, and writes nothing, if what was read from the model to make `state` was damaged.
    ///
    /// # Safety
    /// `place` is null, or can be written.
    unsafe fn store(&self, state: AnyState, place: *mut NgramState) -> Result<(), Failure> {
        self.model.check()?;
        let place = required(place, "state")?.cast::<TaggedState>().cast_mut();
        // SAFETY: the assertion beside `TaggedState` shows that it fits.
        unsafe { place.write(TaggedState { tag: self.tag, state }) };
        Ok(())
    }
}

fn present(model: Option<&NgramModel>) -> Result<&NgramModel, Failure> {
    model.ok_or_else(|| "the model is NULL".into())
}

fn required<T>(pointer: *const T, name: &str) -> Result<*const T, Failure> {
    if pointer.is_null() { Err(format!("the {name} is NULL").into()) } else { Ok(pointer) }
}

/// Any bytes on Unix, and UTF-8 elsewhere.
fn path_of(path: &CStr) -> Result<&Path, Failure> {
    #[cfg(unix)]
    let path: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(path.to_bytes());
    #[cfg(not(unix))]
    let path = path.to_str()?;
    Ok(Path::new(path))
}
