//! A probability, written out as an expression that a calculator takes.

use ngram_core::raw::{Node, Suffixes};
use ngram_core::text::digits::{push_fixed, push_scientific};
use ngram_core::{Estimator, LanguageModel};

/// Appends the estimator's recurrence for the word that makes `ngrams` with `suffixes`. Terms that
/// are 0 and factors that are 1 are left out.
#[inline(always)]
pub(super) fn push_recurrence(
    estimator: &Estimator<'_>,
    suffixes: &Suffixes,
    ngrams: &[Node],
    out: &mut Vec<u8>,
) {
    let contexts = suffixes.contexts();
    let unseen_backoff = estimator.unseen_backoff(suffixes.history() + 1 - contexts.len());
    if unseen_backoff == 0.0 {
        return out.push(b'0');
    }
    let mut expression = Expression { out, has_factor: false, open_brackets: 0 };
    expression.factor(unseen_backoff);
    for (length, &context) in contexts.iter().enumerate().rev() {
        let is_full = length == suffixes.history();
        let blend = estimator.blend(length, context, is_full);
        let count = ngrams.get(length).map_or(0, |&node| estimator.count(length, node));
        let share = estimator.share(length, is_full);
        let is_last = blend.backoff == 0.0 || (count > 0 && !estimator.gives_probabilities());
        if is_last || (count > 0 && share > 0.0) {
            let discount = if count > 0 { estimator.discount(length, count) } else { 0.0 };
            let term = Term { share, count: count as f64, discount, total: share / blend.scale };
            if is_last {
                return expression.end_with(term);
            }
            expression.term_plus(term);
        }
        expression.factor(blend.backoff);
    }
    expression.end_with(Term {
        share: 1.0,
        count: 1.0,
        discount: 0.0,
        total: estimator.floor().recip(),
    });
}

/// Appends a probability as back-off weights times that of an n-gram. `probabilities` are the word's
/// after each context, from the longest down to the n-gram's own.
pub(super) fn push_backoffs(mut probabilities: impl Iterator<Item = f64>, out: &mut Vec<u8>) {
    let mut longer = probabilities.next().unwrap_or(0.0);
    let mut expression = Expression { out, has_factor: false, open_brackets: 0 };
    for shorter in probabilities.filter(|&probability| probability > 0.0) {
        expression.factor(longer / shorter);
        longer = shorter;
    }
    push_number(longer, out);
}

/// `share * (count - discount)/total`
struct Term {
    share: f64,
    count: f64,
    discount: f64,
    total: f64,
}

struct Expression<'a> {
    out: &'a mut Vec<u8>,
    /// The text ends with a `*`, so a sum that follows needs brackets.
    has_factor: bool,
    open_brackets: usize,
}

impl Expression<'_> {
    fn factor(&mut self, factor: f64) {
        if (factor - 1.0).abs() > 1e-6 {
            push_number(factor, self.out);
            self.out.extend(b" * ");
            self.has_factor = true;
        }
    }

    fn term_plus(&mut self, term: Term) {
        if std::mem::take(&mut self.has_factor) {
            self.out.push(b'(');
            self.open_brackets += 1;
        }
        self.term(term);
        self.out.extend(b" + ");
        self.has_factor = false;
    }

    fn end_with(mut self, term: Term) {
        self.term(term);
        self.out.extend(std::iter::repeat_n(b')', self.open_brackets));
    }

    fn term(&mut self, term: Term) {
        self.factor(term.share);
        if term.discount == 0.0 {
            push_number(term.count, self.out);
        } else {
            self.out.push(b'(');
            push_number(term.count, self.out);
            self.out.extend(b" - ");
            push_number(term.discount, self.out);
            self.out.push(b')');
        }
        self.out.push(b'/');
        push_number(term.total, self.out);
    }
}

/// Appends at least four digits that matter, without zeros at the end.
fn push_number(value: f64, out: &mut Vec<u8>) {
    match value {
        0.0 => return out.push(b'0'),
        0.1.. => push_fixed::<4>(value, out),
        0.001.. => push_fixed::<6>(value, out),
        _ => return push_scientific::<3>(value, out),
    }
    while out.pop_if(|digit| *digit == b'0').is_some() {}
    out.pop_if(|point| *point == b'.');
}
