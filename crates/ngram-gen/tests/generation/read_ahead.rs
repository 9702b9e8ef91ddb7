//! Reading ahead changes no sample and no error.

use ngram_gen::{Generator, ReadAhead, Workspace};

use crate::support::Case;

#[test]
fn each_call_gives_what_it_would_alone() {
    let (mut ahead, mut workspace) = (ReadAhead::default(), Workspace::default());
    for number in 0..40 {
        let mut case = Case::new(number);
        let options = case.options();
        let Ok(generator) = Generator::new(&case.built.model, &options) else { continue };
        let prompt = case.text.split_whitespace().next().filter(|_| number % 2 == 0).unwrap_or("");
        let seeds = (0..70).chain([5, 5, u64::MAX, 0, 1]).map(Some).chain([None; 40]);
        for asked in seeds {
            let made = ahead.sample(&generator, prompt, asked);
            let seed = made.as_ref().map_or(ahead.last_seed(), |sample| sample.seed);
            assert_eq!(seed, asked.unwrap_or(seed));
            let alone = generator.sample(prompt, seed, &mut workspace);
            let [made, alone] = [made, alone].map(|both| both.map_err(|error| error.to_string()));
            assert_eq!(made, alone, "case {number}, seed {seed}");
            if made.is_err() {
                break;
            }
        }
    }
}
