//! The arithmetic that `explain` writes out, evaluated.

use ngram_core::{LanguageModel, Smoothing};
use ngram_query::{Input, Label, Run, explain};
use ngram_testkit::{build_text, spaced};

use crate::support::{Case, WithoutCounts, assert_close, kneser_ney, run, with_options};

/// A calculator for `+`, `-`, `*`, `/` and brackets, with spaces around the first three.
struct Calculator<'a>(&'a str);

impl Calculator<'_> {
    fn takes(&mut self, symbol: &str) -> bool {
        self.0.strip_prefix(symbol).map(|rest| self.0 = rest).is_some()
    }

    fn sum(&mut self) -> f64 {
        let first = self.product();
        if self.takes(" + ") {
            first + self.sum()
        } else if self.takes(" - ") {
            first - self.product()
        } else {
            first
        }
    }

    fn product(&mut self) -> f64 {
        let mut value = self.operand();
        loop {
            if self.takes(" * ") {
                value *= self.operand();
            } else if self.takes("/") {
                value /= self.operand();
            } else {
                return value;
            }
        }
    }

    fn operand(&mut self) -> f64 {
        if self.takes("(") {
            let value = self.sum();
            assert!(self.takes(")"));
            return value;
        }
        let (number, rest) = self.0.split_at(self.0.find([' ', '/', ')']).unwrap_or(self.0.len()));
        self.0 = rest;
        number.parse().unwrap()
    }
}

fn check_steps(model: &impl LanguageModel, text: &str) {
    let lines = text.lines().zip(0..);
    let mut places = lines.flat_map(|(line, unit)| {
        (0..=line.split(' ').count() as u64).map(move |position| (unit, position))
    });
    explain(model, Input::text(text), Run::default(), |step| {
        let mut calculator = Calculator(step.arithmetic);
        assert_close(calculator.sum(), step.probability, 5e-3);
        assert_eq!(calculator.0, "");
        assert_close((-step.surprisal).exp2(), step.probability, 1e-12);
        assert_eq!(Some((step.unit, step.position)), places.next());
        assert_eq!(step.count.is_some(), model.estimator().is_some());
        assert!(step.token != Label::Word(""));
        Ok(())
    })
    .unwrap();
    assert_eq!(places.next(), None);
}

#[test]
fn the_arithmetic_comes_to_the_probability() {
    for seed in 0..40 {
        let mut case = Case::new(seed);
        for smoothing in Smoothing::all() {
            let options = case.choose(smoothing);
            check_steps(&with_options(&case.built.model, &options), &case.held_out);
        }
        check_steps(&WithoutCounts(kneser_ney(&case.built.model)), &case.held_out);
    }
}

#[test]
fn piped_columns_have_a_header_and_quote_their_quotes() {
    let built = build_text("a \" b\na b\n", &spaced(2));
    let explained =
        run(&built.path, &["score", "--explain", "--smoothing", "witten-bell"], "\" new");
    assert_eq!(
        explained.ok(),
        "probability\torder\tcount\tcontext_count\ttoken\tunknown\tsurprisal\tunit\tposition\tat_most\tarithmetic\n\
         0.0476190\t1\t1\t7\t\"\"\"\"\tFALSE\t4.3923\t0\t0\tNA\t0.3333 * 1/7\n\
         0.0000000\t1\t0\t7\tnew\tTRUE\tinf\t0\t1\tNA\t0.5 * 0/7\n\
         0.2857143\t1\t2\t7\t(the end)\tFALSE\t1.8074\t0\t2\tNA\t2/7\n"
    );
}
