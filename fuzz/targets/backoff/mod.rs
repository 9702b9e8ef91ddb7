//! What the targets `arpa`, `kenlm` and `stored` do with a file.

use std::io::Cursor;

use ngram_backoff::{AnyModel, Mixture, StoreOptions, store};
use ngram_core::{LanguageModel, Lexicon, Smoothing, WordId};
use ngram_query::{Run, Table, export};

/// Any of it may fail, and none of it may panic or hang. What is written must open.
pub fn exercise(bytes: Vec<u8>) {
    let Ok(model) = AnyModel::from_bytes(bytes) else { return };
    query(&model);
    let ngrams = model.ngrams().into_iter().fold(0, u64::saturating_add);
    let mut options = StoreOptions::default();
    options.threads = Some(1);
    options.memory = Some(64 << 20);
    rewrite(&model, &options);
    if let Ok(mixture) = Mixture::new(vec![model.clone(); 2], &[0.3, 0.7]) {
        query(&mixture.clone().into());
        rewrite(&mixture.into(), &options);
    }
    options.quantize = Some(2);
    options.max_ngrams = Some(ngrams / 2 + 1);
    rewrite(&model, &options);
    let _ = export(&model, Table::Arpa.into(), std::io::sink(), Run::default());
}

fn query(model: &AnyModel) {
    let scorer = model.language_model(&Smoothing::KneserNey.into()).expect("it takes the default");
    let mut state = scorer.begin();
    let mut ids = vec![scorer.start()];
    let mut listed = Vec::new();
    // The likeliest words lead to the longest n-grams.
    for _ in 0..8 {
        scorer.distribution(&state, &mut listed);
        let likeliest = listed.iter().max_by(|one, other| one.1.total_cmp(&other.1));
        let id = likeliest.map_or(WordId::END, |&(id, _)| id);
        state = scorer.step(&state, id).1;
        ids.push(if scorer.is_word(id) { scorer.id(scorer.word(id)) } else { id });
    }
    scorer.score_each(&mut Default::default(), &ids, |_, _| {});
}

fn rewrite(model: &AnyModel, options: &StoreOptions) {
    let mut image = Cursor::new(Vec::new());
    if store(model, &mut image, options, &()).is_ok() {
        query(&AnyModel::from_bytes(image.into_inner()).expect("what was written opens"));
    }
}
