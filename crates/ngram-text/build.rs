//! Writes the table of character classes, so that programs compile no pattern when they start.

use std::fmt::Write;
use std::{env, error::Error, fs, path::Path};

use regex_syntax::hir::{Class, HirKind};
use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, is_nfc_quick, is_nfd_quick};

const PAGE: usize = 256;

const PATTERNS: [(&str, &str); 7] = [
    ("WORD", r"\w"),
    ("DIGIT", r"\d"),
    ("MARK", r"[\p{gcb=Extend}\p{gcb=SpacingMark}\p{gcb=ZWJ}]"),
    ("NONSPACING", r"\p{Mn}"),
    ("STOP", r"[\p{Sentence_Terminal}…]"),
    // Scripts written without spaces, with their punctuation and the full-width forms.
    (
        "UNSPACED",
        r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Tai_Le}\p{New_Tai_Lue}\p{Tai_Tham}\p{Tai_Viet}\p{Javanese}\p{Balinese}\x{3001}-\x{30FF}\x{FE30}-\x{FE6F}\x{FF01}-\x{FF9F}]",
    ),
    // Two neighbours outside this class are always in different graphemes.
    (
        "CLUSTERING",
        r"[\p{gcb=Extend}\p{gcb=SpacingMark}\p{gcb=ZWJ}\p{gcb=Prepend}\p{gcb=RI}\p{gcb=L}\p{gcb=V}\p{gcb=T}\p{Unassigned}]",
    ),
];

type Test = fn(char) -> bool;

const TESTS: [(&str, Test); 3] = [
    ("DECOMPOSES", |c| is_nfd_quick([c].into_iter()) != IsNormalized::Yes),
    ("HAS_LOWERCASE", |c| !c.to_lowercase().eq([c])),
    ("MAY_COMPOSE", |c| {
        canonical_combining_class(c) != 0 || is_nfc_quick([c].into_iter()) != IsNormalized::Yes
    }),
];

fn main() -> Result<(), Box<dyn Error>> {
    let mut classes = vec![0u16; char::MAX as usize + 1];
    let mut code = String::new();
    let mut bits = (0..16).map(|shift| 1u16 << shift);
    for ((name, pattern), bit) in PATTERNS.into_iter().zip(&mut bits) {
        let HirKind::Class(Class::Unicode(class)) = regex_syntax::parse(pattern)?.into_kind()
        else {
            return Err(format!("{pattern} is not a class").into());
        };
        class.iter().flat_map(|r| r.start()..=r.end()).for_each(|c| classes[c as usize] |= bit);
        writeln!(code, "pub(crate) const {name}: u16 = {bit};")?;
    }
    for ((name, test), bit) in TESTS.into_iter().zip(bits) {
        ('\0'..=char::MAX).filter(|&c| test(c)).for_each(|c| classes[c as usize] |= bit);
        writeln!(code, "pub(crate) const {name}: u16 = {bit};")?;
    }

    let mut pages: Vec<&[u16]> = Vec::new();
    let mut index = Vec::new();
    for page in classes.chunks(PAGE) {
        let known = pages.iter().position(|&other| other == page);
        index.push(u8::try_from(known.unwrap_or(pages.len()))?);
        pages.extend(known.is_none().then_some(page));
    }
    writeln!(code, "const PAGE: usize = {PAGE};")?;
    writeln!(code, "static INDEX: [u8; {}] = {index:?};", index.len())?;
    writeln!(code, "static PAGES: [[u16; PAGE]; {}] = {pages:?};", pages.len())?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("classes.rs"), code)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
