//! Scores a word at a time, as a decoder does: `cargo run --example word_by_word MODEL WORD...`.

use std::env;
use std::error::Error;

use ngramkit::{LanguageModel, Lexicon, Model};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let model = Model::open(arguments.next().ok_or("name a model")?)?;
    let model = model.language_model();

    let mut state = model.begin();
    for word in arguments {
        let (score, next) = model.step(&state, model.id(&word));
        // A step cannot fail, so ask whether the file was sound before the score is used.
        model.check()?;
        println!("{word}\t{:.3}\t{}-gram", score.log10(), score.matched);
        state = next;
    }
    Ok(())
}
