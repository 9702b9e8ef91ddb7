//! Real corpora, against plain counting in Python. `NGRAMKIT_CORPORA` names their folder.

use std::collections::HashMap;

use ngram_testkit::corpus;
use ngram_text::{TextSettings, Tokens};

use crate::support::*;

/// The numbers of units, tokens and words, and each word's count.
fn count(units: &[String]) -> ([usize; 3], HashMap<&str, usize>) {
    let mut counts = HashMap::new();
    for token in units.iter().flat_map(|unit| unit.split(' ')) {
        *counts.entry(token).or_default() += 1;
    }
    ([units.len(), counts.values().sum(), counts.len()], counts)
}

#[test]
fn reuters() {
    let Some(path) = corpus("reuters-raw") else { return };
    let settings = TextSettings { tokens: Tokens::WordPunct, ..DOCUMENTS };
    let error = read_path(&path, &options(&[]), settings).unwrap_err().to_string();
    assert!(error.contains("17980, line 10: the text is not valid UTF-8"), "{error}");

    let (units, _) = read_path(&path, &options(&["encoding windows-1252"]), settings).unwrap();
    let (totals, counts) = count(&units);
    assert_eq!(totals, [10_788, 1_720_901, 41_600]);
    let mut top: Vec<_> = counts.into_iter().map(|(word, count)| (count, word)).collect();
    top.sort_unstable_by(|a, b| b.cmp(a));
    let top: Vec<_> = top[..20].iter().map(|(count, word)| format!("{word} {count}")).collect();
    assert_eq!(
        top.join(" "),
        ". 94687 , 72360 the 58251 of 35979 to 34035 in 26478 said 25224 and 25043 a 23492 \
         mln 18037 vs 14120 - 13705 for 12785 dlrs 11730 ' 11272 The 10968 000 10277 1 9977 \
         s 9298 pct 9093"
    );
}

#[test]
fn reviews() {
    let Some(path) = corpus("reviews.csv") else { return };
    let settings = TextSettings { tokens: Tokens::Words, lowercase: true, ..DOCUMENTS };
    let options = options(&["where label=1", "containing cinematography", "remove <br />"]);
    let (units, tally) = read_path(&path, &options, settings).unwrap();
    let (totals, counts) = count(&units);
    assert_eq!(totals, [556, 186_368, 16_559]);
    assert_eq!(counts["cinematography"], 586);
    assert_eq!((tally.documents, tally.filtered_out), (556, 33_530 - 556));
}
