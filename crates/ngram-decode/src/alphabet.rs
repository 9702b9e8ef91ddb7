//! The labels of a CTC network, and what each one writes.

use ngram_core::raw::hash::FastMap;

use crate::Error;

/// Marks the edge of a word in a subword piece, as in SentencePiece.
const WORD_EDGE: char = '▁';
/// Marks a piece that continues a word, as in WordPiece.
const CONTINUATION: &str = "##";
const UNKNOWN_CHARACTER: &str = "⁇";
const UNKNOWN_PIECE: &str = "▁⁇▁";

/// What each column of the logits stands for: characters, or subword (BPE) pieces.
#[derive(Clone, Debug)]
pub struct Alphabet {
    labels: Vec<String>,
    meanings: Vec<Meaning>,
    blank: u32,
    is_bpe: bool,
    blank_was_added: bool,
}

/// What a label does to the text. The blank does nothing.
#[derive(Clone, Debug)]
pub(crate) struct Meaning {
    /// It ends the word before it.
    pub(crate) breaks_before: bool,
    pub(crate) text: String,
    /// It ends the word that its own text is in.
    pub(crate) breaks_after: bool,
}

impl Alphabet {
    /// Reads `labels` as tokenizers spell them.
    ///
    /// They are pieces if any begins with `▁` or `##`; if both occur, the commoner is the mark. The
    /// blank is `""`, `<pad>`, `[PAD]`, `<blank>`, `<blk>` or, among characters, `_`; if there is
    /// none, one is added at the end. Among characters, `|` is the space unless there is a space.
    /// `<unk>` and `[UNK]` are written `⁇`.
    pub fn new(labels: &[impl AsRef<str>]) -> Result<Alphabet, Error> {
        let mut labels: Vec<String> = labels.iter().map(|label| label.as_ref().into()).collect();
        let continuing = labels.iter().filter(|label| label.starts_with(CONTINUATION)).count();
        let beginning = labels.iter().filter(|label| label.starts_with(WORD_EDGE)).count();
        // Either kind of vocabulary may have a few pieces that are spelled with the other's mark.
        let is_word_piece = continuing > beginning;
        let is_bpe = continuing + beginning > 0;
        for label in &mut labels {
            if is_special_named(label, "unk") {
                *label = if is_bpe { UNKNOWN_PIECE } else { UNKNOWN_CHARACTER }.into();
            } else if is_word_piece {
                *label = from_word_piece(label);
            }
        }
        // Some networks have both a blank and padding, so the surest name goes first.
        for name in ["blank", "blk", "pad"] {
            stand_in(&mut labels, "", |label| is_special_named(label, name));
        }
        if !is_bpe {
            stand_in(&mut labels, "", |label| label == "_");
            stand_in(&mut labels, " ", |label| label == "|");
        }
        Alphabet::from_normalized(labels, is_bpe)
    }

    /// Takes labels that are already as [`Alphabet::labels`] gives them.
    pub fn from_normalized(mut labels: Vec<String>, is_bpe: bool) -> Result<Alphabet, Error> {
        let mut positions = FastMap::default();
        for (second, label) in labels.iter().enumerate() {
            if let Some(first) = positions.insert(label, second) {
                return Err(Error::DuplicateLabel { label: label.clone(), first, second });
            }
        }
        let blank = labels.iter().position(String::is_empty).unwrap_or(labels.len());
        let blank_was_added = blank == labels.len();
        if blank_was_added {
            labels.push(String::new());
        }
        if labels.len() == 1 {
            return Err(Error::NoLabels);
        }
        let meanings = labels.iter().map(|label| Meaning::of(label, is_bpe)).collect();
        Ok(Alphabet { labels, meanings, blank: blank as u32, is_bpe, blank_was_added })
    }

    /// A label for each column. The blank is `""`, and a piece that starts a word begins with `▁`.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// Whether the labels are subword pieces.
    pub fn is_bpe(&self) -> bool {
        self.is_bpe
    }

    /// Whether the labels given had no blank, so that the last column is taken for it.
    pub fn blank_was_added(&self) -> bool {
        self.blank_was_added
    }

    #[inline]
    pub(crate) fn blank(&self) -> u32 {
        self.blank
    }

    #[inline]
    pub(crate) fn meanings(&self) -> &[Meaning] {
        &self.meanings
    }

    /// The characters that the labels write, leaving out labels such as `<s>`.
    pub(crate) fn characters(&self) -> impl Iterator<Item = char> {
        let texts = self.meanings.iter().map(|meaning| &meaning.text);
        texts.filter(|text| special_name(text).is_none()).flat_map(|text| text.chars())
    }
}

impl Meaning {
    fn of(label: &str, is_bpe: bool) -> Meaning {
        let is_edge =
            |character: char| character.is_whitespace() || is_bpe && character == WORD_EDGE;
        let text = label.trim_matches(is_edge);
        Meaning {
            breaks_before: label.starts_with(is_edge),
            text: text.into(),
            breaks_after: !text.is_empty() && label.ends_with(is_edge),
        }
    }
}

/// Renames to `role` the first label that `suits`, unless a label has that name already.
fn stand_in(labels: &mut [String], role: &str, suits: impl Fn(&str) -> bool) {
    if labels.iter().all(|label| label != role)
        && let Some(label) = labels.iter_mut().find(|label| suits(label))
    {
        *label = role.into();
    }
}

/// WordPiece marks the pieces that continue a word, and SentencePiece those that start one.
fn from_word_piece(label: &str) -> String {
    match label.strip_prefix(CONTINUATION) {
        Some(rest) => rest.into(),
        None if label.is_empty() || label.starts_with(WORD_EDGE) => label.into(),
        None if special_name(label).is_some() => label.into(),
        None => format!("{WORD_EDGE}{label}"),
    }
}

/// What is between the brackets of a label such as `<pad>` or `[UNK]`.
fn special_name(label: &str) -> Option<&str> {
    label.strip_prefix(['<', '['])?.strip_suffix(['>', ']']).filter(|name| !name.is_empty())
}

fn is_special_named(label: &str, name: &str) -> bool {
    special_name(label).is_some_and(|found| found.eq_ignore_ascii_case(name))
}
