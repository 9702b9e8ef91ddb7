//! Whether a sample's quotes and brackets pair up.

use crate::opening::Opening;
use crate::plan::Plan;
use crate::sample::Draft;

/// Each opening mark and its closing one. Single quotes are left out: most are apostrophes.
const PAIRS: [(char, char); 9] = [
    ('(', ')'),
    ('[', ']'),
    ('{', '}'),
    ('"', '"'),
    ('“', '”'),
    ('„', '“'),
    ('«', '»'),
    ('「', '」'),
    ('（', '）'),
];

/// Whether the generated text closes all that it opens, and nothing that is not open. It may close
/// what the prompt left open, but need not: that may be a smiley.
#[cold]
pub(crate) fn is_balanced(plan: &Plan<'_>, opening: &Opening<'_>, draft: &Draft) -> bool {
    let mut text = opening.prompt.to_owned();
    draft.write_text(plan.model, &mut opening.joiner.clone(), &mut text);
    // The closing marks that are due, and whether each is owed by the generated text.
    let mut due: Vec<(char, bool)> = Vec::new();
    let mut before = ' ';
    for (at, mark) in text.char_indices() {
        let is_generated = at >= opening.prompt.len();
        let ends_phrase = before.is_alphanumeric() || ".,!?".contains(before);
        let pair = PAIRS.iter().find(|&&(opener, closer)| mark == opener || mark == closer);
        if due.pop_if(|&mut (closer, _)| closer == mark).is_none()
            && let Some(&(opener, closer)) = pair
        {
            if mark == opener && !(mark == closer && ends_phrase) {
                due.push((closer, is_generated));
            } else if is_generated {
                return false;
            }
        }
        before = mark;
    }
    due.iter().all(|&(_, is_owed)| !is_owed)
}
