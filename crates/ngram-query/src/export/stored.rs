//! A model of stored probabilities as an ARPA file, with the very numbers that it has.

use std::io::Write;
use std::ops::Range;

use ngram_backoff::{AnyModel, StoredModel};
use ngram_core::raw::Node;
use ngram_core::{Lexicon, Stage};

use super::range::{Resolver, Words};
use super::rows::{ARPA_CLOSING, Prefix, arpa_heading, arpa_opening, push_arpa_row};
use super::spelling::Spellings;
use super::{Export, Exported, ranges};
use crate::{Error, Run};

pub(super) fn export(
    model: &AnyModel,
    what: Export,
    out: &mut (dyn Write + Send),
    run: Run<'_>,
) -> Result<Exported, Error> {
    let model = &model.to_stored("an export", run.observer)?;
    let order = model.file().order_or_own(what.order)?.get();
    model.file().verify()?;
    let (spellings, exported) = Spellings::new(model, what)?;
    let rows =
        Rows { model, order, json: what.json, spellings, words: Words::new(model.file(), order) };
    let mut write = |bytes: &[u8]| {
        model.check()?;
        run.observer.advance(bytes.len() as u64);
        out.write_all(bytes).map_err(Error::Output)
    };
    let heading = |text: String| if what.json { Vec::new() } else { text.into_bytes() };
    run.observer.stage(Stage::Writing, None);
    write(&heading(arpa_opening(&model.ngrams()[..order])))?;
    for length in 1..=order {
        write(&heading(arpa_heading(length)))?;
        run.in_order(
            ranges(model.file(), length),
            |resolver: &mut Resolver, range| rows.of_range(resolver, length, range),
            |bytes| write(&bytes),
        )?;
    }
    write(&heading(ARPA_CLOSING.into()))?;
    out.flush().map_err(Error::Output)?;
    Ok(exported)
}

/// What all threads share to write rows.
struct Rows<'a> {
    model: &'a StoredModel,
    order: usize,
    json: bool,
    spellings: Spellings,
    words: Words,
}

impl Rows<'_> {
    fn of_range(
        &self,
        resolver: &mut Resolver,
        length: usize,
        range: Range<Node>,
    ) -> Result<Vec<u8>, Error> {
        let mut out =
            Vec::with_capacity((range.end.0 - range.start.0) as usize * (32 + 8 * length));
        resolver.resolve(self.model.file(), &self.words, length, range, None)?;
        let Some((own, ancestors)) = resolver.generations.split_last() else { return Ok(out) };
        for generation in &resolver.generations {
            generation.words.iter().for_each(|&word| self.spellings.prefetch(word));
        }
        let mut prefix = Prefix::default();
        let push_number = |number, out: &mut Vec<u8>| self.push_number(number, out);
        for (at, (member, &word)) in own.members.iter().zip(&own.words).enumerate() {
            let node = member.context.node;
            // The source lacked this one: it is stored only because a longer n-gram needs it.
            let Some(probability) = self.model.log10_probability(length, node) else { continue };
            let backoff = (length < self.order).then(|| self.model.log10_backoff(length, node));
            if length > 1 {
                prefix.move_to(ancestors, own.parents[at], &self.spellings);
            }
            let phrase = (&prefix.text[..], word);
            push_arpa_row(
                (probability, backoff),
                phrase,
                &self.spellings,
                self.json,
                push_number,
                &mut out,
            );
        }
        Ok(out)
    }

    /// The shortest text that reads back as `number`. JSON has no infinity, and gets ARPA's -99.
    fn push_number(&self, number: f32, out: &mut Vec<u8>) {
        let number = if self.json && !number.is_finite() { -99.0 } else { number };
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format(number);
        out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    }
}
