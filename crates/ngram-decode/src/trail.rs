//! The labels that each hypothesis has written, and when: a tree in which they share their past.

use crate::{Alphabet, Word};

/// The last label of a path through the [`Trail`].
#[derive(Clone, Copy)]
pub(crate) struct Tip {
    /// The step's position plus 1; 0 before the first label.
    step: u32,
    /// One past the last frame of that label. It grows while the label repeats.
    pub(crate) end_frame: u32,
}

impl Tip {
    pub(crate) const START: Tip = Tip { step: 0, end_frame: 0 };
}

#[derive(Clone, Copy)]
struct Step {
    before: Tip,
    label: u32,
    start_frame: u32,
}

/// Invariant: a step comes after the one before it on its path.
#[derive(Default)]
pub(crate) struct Trail {
    steps: Vec<Step>,
}

impl Trail {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.steps.len()
    }

    /// The path `before`, and then `label` in `frame`.
    #[inline]
    pub(crate) fn push(&mut self, before: Tip, label: u32, frame: u32) -> Tip {
        self.steps.push(Step { before, label, start_frame: frame });
        Tip { step: self.steps.len() as u32, end_frame: frame + 1 }
    }

    /// The words of the path that ends at `tip`.
    pub(crate) fn words(&self, mut tip: Tip, alphabet: &Alphabet) -> Vec<Word> {
        let mut labels = Vec::new();
        while let Some(step) = self.step(tip) {
            labels.push((step.label, step.start_frame as usize..tip.end_frame as usize));
            tip = step.before;
        }
        let mut words: Vec<Word> = Vec::new();
        let mut is_in_word = false;
        for (label, frames) in labels.into_iter().rev() {
            let meaning = &alphabet.meanings()[label as usize];
            match words.last_mut() {
                Some(word) if is_in_word && !meaning.breaks_before => {
                    word.text += &meaning.text;
                    word.frames.end = frames.end;
                }
                _ if meaning.text.is_empty() => {}
                _ => words.push(Word { text: meaning.text.clone(), frames }),
            }
            is_in_word = !meaning.text.is_empty() && !meaning.breaks_after;
        }
        words
    }

    /// Forgets the steps that are on no path to one of `live`, and updates those.
    pub(crate) fn forget_all_but(&mut self, live: Vec<&mut Tip>) {
        // By `Tip::step`: first 1 for a step that is needed, and then its new number.
        let mut numbers = vec![0; self.steps.len() + 1];
        live.iter().for_each(|tip| numbers[tip.step as usize] = 1);
        for (position, step) in self.steps.iter().enumerate().rev() {
            numbers[step.before.step as usize] |= numbers[position + 1];
        }
        numbers[0] = 0;
        let mut old_number = 0;
        let mut new_number = 0;
        self.steps.retain_mut(|step| {
            old_number += 1;
            let is_needed = numbers[old_number] == 1;
            new_number += u32::from(is_needed);
            numbers[old_number] = new_number;
            step.before.step = numbers[step.before.step as usize];
            is_needed
        });
        live.into_iter().for_each(|tip| tip.step = numbers[tip.step as usize]);
    }

    fn step(&self, tip: Tip) -> Option<&Step> {
        self.steps.get(tip.step.checked_sub(1)? as usize)
    }
}
